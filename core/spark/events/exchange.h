/*
 * Reads an Exchange out of a plan's text. Its node says
 *
 *     Exchange hashpartitioning(name#3, 200), ENSURE_REQUIREMENTS, [plan_id=76]
 *
 * and the formatted plan, which Spark logs by default, has its columns on the line above those
 * words:
 *
 *     Input [2]: [id#0L, name#3]
 *     Arguments: hashpartitioning(name#3, 200), ENSURE_REQUIREMENTS, [plan_id=76]
 */
#pragma once

#include "base/arena.h"

enum exchange_kind {
    EXCHANGE_UNKNOWN,       /* it hashes something, but the text does not say which columns */
    EXCHANGE_BY_COLUMNS,    /* it hashes `keys` */
    EXCHANGE_BY_EXPRESSION, /* it hashes something that is no column */
    EXCHANGE_NOT_BY_HASH,
};

struct exchange_key {
    size_t column;
    bool is_cast_to_bigint;
};

/* Names come without the ids that Spark adds to them. */
struct exchange {
    enum exchange_kind kind;
    const char *partitioning; /* "hashpartitioning(name, 200)" */
    const char **columns;     /* NULL if the plan's text does not have them */
    size_t column_count;
    struct exchange_key *keys;
    size_t key_count;
};

/* The result lives in the arena, which also remembers a lack of memory. */
void exchange_parse(const char *node, const char *plan, struct arena *arena,
                    struct exchange *exchange);
