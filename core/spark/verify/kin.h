/*
 * No file records how a block was serialized, but Spark writes all partitions of an RDD alike, and
 * all maps of a shuffle. So a block's kin show how it should start. Threads may share one of these.
 */
#ifndef BLOCKFS_SPARK_VERIFY_KIN_H
#define BLOCKFS_SPARK_VERIFY_KIN_H

#include "spark/managers/block_scan.h"

#include <pthread.h>

enum block_form {
    FORM_UNKNOWN, /* such as Kryo's, or SQL rows, which may hold any bytes */
    FORM_COMPRESSED,
    FORM_JAVA,
    FORM_PICKLES,
    FORM_ENCRYPTED
};

struct kin_form {
    enum block_form form;
    bool is_close; /* it comes from the same RDD or shuffle, in the same manager's directory */
};

/* The caller sets and owns the first three. */
struct kin {
    const struct block_scan *scan;
    pthread_mutex_t lock;
    json_t *tallies; /* an object, empty at first; by the name of the circle */
    bool is_surveyed;
};

/* The first call reads the start of every block. */
struct kin_form kin_form_of(struct kin *kin, const struct found_block *file);

#endif
