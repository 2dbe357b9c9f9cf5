/*
 * Finds a shuffle's key from a sample. No file names it, but a row's reducer is Spark's hash of the
 * key modulo the number of reducers. So this tries columns, and the types that their bytes allow,
 * until one choice puts every row where it lies.
 */
#pragma once

#include "spark/events/exchange.h"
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
    const struct exchange *plan; /* with 1 to KEY_MAX_PARTS keys over these columns; or NULL */
    struct arena *arena;         /* for programs, and the types that are guessed for a nested key */
};

struct key_answer {
    enum key_verdict verdict;
    struct key key;  /* its types are constants, the schema's, or in the question's arena */
    struct key twin; /* other columns that hold the same values in the sample; or none */
    bool has_inputs; /* the key's values may not be those that Spark compares */
};

/* Takes a few tenths of a second at most. Fails with -ENOMEM. */
int key_search(const struct key_question *question, struct key_answer *answer);

/*
 * unhashed.c: takes the plan's word for the key, where no hash confirms it. `is_unexplained` says
 * that a search has ended so. Fails with -ENOMEM.
 */
int key_take_unhashed(const struct key_question *question, bool is_unexplained,
                      struct key_answer *answer);

bool keys_have_same_values(const struct row_sample *sample, const struct key *a,
                           const struct key *b);

/* Whether one of the first values in the sample lies in two reducers, as no key's does. */
bool key_is_scattered(const struct row_sample *sample, const struct key *key);

/* ---- The ways to read a part: readings.c and computed.c ---- */

enum {
    MOST_READINGS = 12 /* binary, three arrays and eight structs */
};

/*
 * Gives the types as which a column could have been hashed, and returns their number. The likeliest
 * comes first, and a type that is given or proved leaves no others. New types live in the
 * question's arena, which is also where a lack of memory is left.
 */
size_t readings_of_column(const struct key_question *question, size_t column,
                          const struct sql_type *types[MOST_READINGS]);

struct key_part part_of_column(const struct key_question *question, size_t column,
                               const struct sql_type *type);

/* Appends a struct key_part for each program that the expression may be, the likeliest first. Of
 * those that give the sample the same hashes, it takes one. */
void readings_of_expression(const struct key_question *question, const struct exchange_key *key,
                            const char *zone, struct builder *parts);

/* A constant, for a kind that has no parameters. */
const struct sql_type *plain_type(enum sql_kind kind);

/* Several types are stored as an INT or a BIGINT is. Gives one that the number suggests, or
 * `stored`. */
enum sql_kind reading_of_number(enum sql_kind stored, int64_t number);
