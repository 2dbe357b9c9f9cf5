/*
 * Finds a shuffle's key from a sample. No file names it, but a row's reducer is Spark's hash of the
 * key modulo the number of reducers. So this tries columns, and the types that their bytes allow,
 * until one choice puts every row where it lies.
 */
#ifndef BLOCKFS_SPARK_SKEW_SEARCH_H
#define BLOCKFS_SPARK_SKEW_SEARCH_H

#include "spark/rows/row_kind.h"
#include "spark/skew/key.h"

enum key_verdict {
    KEY_FOUND,
    KEY_UNEXPLAINED, /* no choice explains the reducers */
    KEY_UNCERTAIN,   /* one does, but may do so by chance */
};

struct key_question {
    const struct row_sample *sample; /* not empty */
    const struct row_format *format;
    uint32_t reducers;
    const struct key *planned; /* the key's columns, without types, if the plan is known; or NULL */
    struct arena *arena;       /* for the types that are guessed for a nested key */
};

struct key_answer {
    enum key_verdict verdict;
    struct key key;  /* its types are constants, the schema's, or in the question's arena */
    struct key twin; /* other columns that hold the same values in the sample; or none */
};

/* Takes a few tenths of a second at most. Fails with -ENOMEM. */
int key_search(const struct key_question *question, struct key_answer *answer);

#endif
