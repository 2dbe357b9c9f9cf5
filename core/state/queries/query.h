/*
 * What the state commands are asked, and the part of one or two snapshots that this selects.
 * answers.h has the calls that answer a query. Failures raise an error.
 */
#pragma once

#include "state/interface/place.h"

#include <jansson.h>

struct ttl {
    struct bytes state;
    uint64_t milliseconds;
};

/* One of the snapshots that a query is about. */
struct query_side {
    const char *path;
    int64_t checkpoint;        /* its number in a job, or LAST_CHECKPOINT */
    struct state_place place;  /* after query_find() */
    struct snapshot *snapshot; /* after query_open() */
};

/* The strings are borrowed, and NULL where nothing was asked. */
struct query {
    struct query_side sides[2]; /* the earlier comes first */
    size_t side_count;
    const char *operator_name;
    const char *state_name;
    const char *key;
    int64_t top;    /* how many of the largest keys to list, or zero */
    bool wants_all; /* the unkeyed states too */
    const struct ttl *ttls;
    size_t ttl_count;

    /* Gets whole lines of JSON, from one thread at a time. A negative errno ends the query. */
    int (*write_lines)(struct bytes lines);

    /* Takes over a row of a listing, which is NULL if memory ran out. */
    void (*add_row)(json_t *row);
    bool is_for_table; /* so rows get some more fields, which are only for people */
};

/* Finds out which engine wrote what is at a path or a file: URI. Failures raise errors. */
int place_find(const char *given, struct state_place *place);

/* Finds out what is at each side's path. */
int query_find(struct query *query);

/*
 * Opens the snapshots, and loads the selected operators. Fails if the query names an operator or a
 * state that no side has, or if it `reads_entries` of state that cannot be read. Call query_close()
 * either way.
 */
int query_open(struct query *query, bool reads_entries);
void query_close(struct query *query);

bool query_has_operator(const struct query *query, const struct state_operator *op);
bool query_has_state(const struct query *query, struct bytes name);

/* Each steps from NULL through the selected operators or keyed states. False after the last. */
bool query_next_operator(const struct query *query, const struct snapshot *snapshot,
                         struct state_operator **op);
bool query_next_state(const struct query *query, const struct state_operator *op,
                      const struct state **state);

/* Whether dump and diff are to read this unkeyed state, which they do only when asked. */
bool query_reads_unkeyed(const struct query *query, const struct state *state);

/* Lines are gathered in a builder up to about this size, and then flushed. */
#define FLUSH_SIZE ((size_t)64 * 1024)

/* Writes the lines, and empties the builder. */
int query_flush(const struct query *query, struct builder *lines);
