/*
 * The work of the state commands, each in the file of its name. The answer goes to the query's
 * write_lines() or add_row(). A failure returns a negative errno and raises an error.
 */
#pragma once

#include "state/queries/query.h"

/* ---- After query_open() ---- */

/* A row for each state, with its growth if there are two sides. Returns 1 if a size is inexact. */
int state_list(const struct query *query);

/* A row for each of the keys whose entries in one state take the most bytes. */
int state_top(const struct query *query);

/* A line for each entry that differs between the two sides. */
int state_diff(const struct query *query);

struct dump_totals {
    uint64_t rows;
    uint64_t undecoded;
    bool is_cut_short;   /* the lines could not be written */
    bool is_key_refused; /* no selected state could have the query's key */
};

/* A line for each entry. If one state fails, the others are still dumped. */
int state_dump(const struct query *query, struct dump_totals *totals);

/* ---- After query_find() has found PLACE_DATABASES ---- */

int databases_list(const struct query *query);
int databases_dump(const struct query *query);

/* ---- After query_find() ---- */

struct file_total {
    uint64_t files;
    uint64_t bytes;
};

struct unneeded_totals {
    struct file_total unneeded;
    struct file_total unsure; /* which get no row */
    const char *doubt;        /* NULL, or a static sentence on why many are unsure */
};

/* A row for each file that no retained checkpoint needs. After a failure there is none. */
int state_unneeded(const struct query *query, struct unneeded_totals *totals);

/* ---- On a query that is not yet opened ---- */

struct check_totals {
    size_t errors;
    size_t not_checked; /* of those, the ones that leave a part of the snapshot in doubt */
};

/*
 * A row for each finding. An error becomes a finding too, and is not raised. `new_job` is NULL, or
 * the path of a snapshot of the job that is to restore the first side.
 */
struct check_totals state_check(const struct query *query, const char *new_job);
