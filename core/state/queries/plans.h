/* Fetches what a query will read of a remote snapshot, as interface/fetch.h describes. */
#pragma once

#include "state/queries/key_search.h"

/* The files with which the selected operators are loaded. */
int query_fetch_operators(const struct query *query, const struct snapshot *snapshot);

/*
 * Those with the entries of the selected states, once their operators are loaded. `key` is NULL for
 * all keys. A query that `measures` takes in every unkeyed state.
 */
int query_fetch_entries(const struct query *query, const struct snapshot *snapshot,
                        const struct key_reading *key, bool measures);
