/* The ways to read a key that someone typed, and what to say if none of them finds an entry. */
#pragma once

#include "state/interface/reader.h"
#include "state/queries/query.h"

struct key_reading {
    struct builder text; /* followed by a NUL */
    bool is_tagged;      /* it is a file's name with a tag, and no key's own text */

    /* A key that is likely to be in one group is sought there, and only then in all. */
    enum {
        SEARCH_AT_ONCE,
        SEARCH_LIKELY_GROUP,
        SEARCH_AFTER_LIKELY
    } search;
};

/* In the order in which to try them. */
struct key_readings {
    struct key_reading all[5];
    size_t count;
};

/* Free them even after a failure. */
int key_readings_make(struct key_readings *readings, const char *typed);
void key_readings_free(struct key_readings *readings);

/*
 * Selects the key within `groups`, and returns 1; or 0 if they cannot have it. The selection
 * borrows from `key`, which the caller frees.
 */
int key_reading_select(const struct key_reading *reading, const struct state *state,
                       struct selection groups, struct builder *key, struct selection *sought);

/* Notes that the key is absent, or fails with the reason why no selected state could have it. */
int key_explain_absence(const struct query *query, const struct key_readings *readings);
