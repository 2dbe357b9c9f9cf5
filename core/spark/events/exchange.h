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
#include "spark/sql/expr.h"

/* How the rows are placed. */
enum exchange_method {
    EXCHANGE_OTHER, /* also where there is no Exchange, as for an RDD */
    EXCHANGE_HASH,
    EXCHANGE_RANGE,
    EXCHANGE_SINGLE,
    EXCHANGE_ROUND_ROBIN,
};

/* One of the expressions that are hashed, or sorted by. */
struct exchange_key {
    /* As "lower(email)", also where Spark has computed that into a column such as `_w0`. */
    const char *words;
    const struct expr *expr; /* over the Exchange's columns, and without a sort's direction */
    const size_t *reads;     /* the columns that it reads, each once, in the order of its text */
    size_t read_count;
    bool is_column; /* its value is that of reads[0], so it needs no evaluating */
};

/* Names come without the ids that Spark adds to them. */
struct exchange {
    enum exchange_method method;
    const char *partitioning; /* "hashpartitioning(name, 200)" */
    const char **columns;     /* NULL if the plan's text does not have them */
    size_t column_count;
    struct exchange_key *keys; /* of a hash or a range: all, or none if the text lacks some */
    size_t key_count;
    const char *zone; /* the session's time zone, which the plan's reader may add; or NULL */
};

/* The result borrows nothing. It lives in the arena, which also remembers a lack of memory. */
void exchange_parse(const char *node, const char *plan, struct arena *arena,
                    struct exchange *exchange);
