/*
 * Finds a shuffle's key from a sample. No file names it, but a row's reducer is Spark's hash of the
 * key modulo the number of reducers. So this tries columns, and the types that their bytes allow,
 * until one choice puts every row where it lies.
 */
#pragma once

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

enum {
    MOST_READINGS = 12 /* binary, three arrays and eight structs */
};

/*
 * Gives the types as which a column could have been hashed, and returns their number. The likeliest
 * comes first, and a schema that was given leaves just one. New types live in the question's arena,
 * which is also where a lack of memory is left.
 */
size_t readings_of_column(const struct key_question *question, size_t column,
                          const struct sql_type *types[MOST_READINGS]);

/* Several types are stored as an INT or a BIGINT is. Gives one that the number suggests, or
 * `stored`. */
enum sql_kind reading_of_number(enum sql_kind stored, int64_t number);
