/* The checks of one verifier, and what they share. It is private to this folder. */
#pragma once

#include "java/walk.h"
#include "spark/formats/checksum.h"
#include "spark/formats/decoder.h"
#include "spark/formats/segments.h"
#include "spark/managers/block_scan.h"
#include "spark/verify/verdict.h"

#include <pthread.h>

/*
 * No file records how a block was serialized, but Spark writes all partitions of an RDD alike, and
 * all maps of a shuffle. So a block's kin show how it should start. Threads may share a struct kin.
 */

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

/* The first call reads the start of every block that needs no transfer. */
struct kin_form kin_form_of(struct kin *kin, const struct found_block *file);

/*
 * A second look at files that seem lost or damaged, to tell them from those that are just now being
 * written, committed or removed. Threads may share one. The caller sets and owns all three fields.
 */
struct recheck {
    const struct block_scan *scan;
    pthread_mutex_t lock;
    json_t *names_by_dir; /* an object, empty at first: the names that each directory holds now */
};

/*
 * For a map's output that lacks a file: whether a commit or a removal is under way. The first call
 * that needs a second look sleeps for 200 ms.
 */
bool recheck_is_changing(struct recheck *recheck, const struct block_set *set);

/* The most that any finished file of the set shows. */
enum activity recheck_activity(const struct block_set *set);

/* What all verifiers of one scan borrow. */
struct verify_context {
    const struct block_scan *scan;
    struct recheck *recheck;
    struct kin *kin;
    bool trusts_checksums; /* a segment that fails Spark's is damaged, even if it decodes */
};

/* Each thread has one. */
struct verifier {
    struct verify_context context;
    struct decoder *decoder;
    struct checksum_window window;
    struct index_offsets offsets;
    struct index_offsets sums;

    /* The set that is being checked, and what has been found in it so far. */
    const struct block_set *set;
    struct verdict verdict;
};

/* For a map's output or a merged file. At least one of the two files is not NULL. */
void check_output(struct verifier *verifier, const struct found_block *index,
                  const struct found_block *data);

/* For any other block, or a broadcast's pieces. */
void check_stream(struct verifier *verifier);

/*
 * Whether a map's index and data file belong together. If they are in different managers'
 * directories, they may not: every application and every attempt uses the same names, and the true
 * partner of each may be on a disk that was not scanned.
 */

/* What checking the data against the index has shown. */
struct pair_evidence {
    bool has_stated_size;
    bool has_matching_sum; /* for a segment that is not empty */
    bool has_broken_part;  /* one that does not decode */
};

/* Whether the two are in one directory, or other maps show that theirs are one executor's. */
bool partners_share_executor(const struct block_scan *scan, const struct block_set *set);

/* Weighs the files' own bytes too. The set has both files, and `data` needs no offsets. */
bool partners_are_proven(const struct block_scan *scan, const struct block_set *set,
                         const struct segments *data, struct pair_evidence evidence);

/*
 * A failing disk or a power cut leaves zeros in a file. Where no checksum covers them, they pass
 * for data unless the format rules them out. They can be data: Kryo writes a null as one zero.
 */

enum stream_state {
    STREAM_DECODES, /* as does any that has no codec */
    STREAM_FAILS,   /* though its codec is certain */
    STREAM_PIECE    /* of a broadcast that has other pieces only in memory */
};

/* A block, or a segment of one. All is borrowed. */
struct zero_search {
    const struct found_block *file;
    const struct bfs_buffer *stored;
    enum codec codec;
    enum stream_state state;
};

struct zero_finding {
    struct damage damage; /* its `problem` is NULL if there is no finding */
    const char *causes;
};

/*
 * Uses the verifier's decoder. Of zeros that may be data, it makes a note in the verifier's
 * verdict. Fails as the buffer does.
 */
int zeros_find(struct verifier *verifier, struct zero_search search, struct zero_finding *finding);

/*
 * A partition that PySpark has cached: batches of pickled values, each as a byte array of Kryo's.
 */
bool starts_pickles(const uint8_t *head, size_t size);

/* Checks the first and the last byte of each batch. */
void walk_pickles(struct value_walk *walk);
