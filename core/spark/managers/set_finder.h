/* A struct finder that opens the files of one set of blocks, and the ranges within them. */
#ifndef BLOCKFS_SPARK_MANAGERS_SET_FINDER_H
#define BLOCKFS_SPARK_MANAGERS_SET_FINDER_H

#include "spark/formats/finder.h"
#include "spark/managers/block_scan.h"

/* Set `set` and `folder`, which are borrowed, and zero the rest. This must outlive the finder. */
struct set_search {
    const struct block_set *set;
    const char *folder; /* where the user pointed, whose source may serve ranges itself; or NULL */
    const char *index_damage; /* what is wrong with the index, when a range fails with -EIO */
    size_t next;
};

struct finder set_finder(struct set_search *search);

#endif
