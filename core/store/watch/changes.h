/* Events that have been read and not yet acted on, one for each name. One thread uses it. */
#pragma once

#include "store/watch/pass.h"

/* All zeros is an empty set. */
struct changes {
    struct pending *by_name;
};

static inline bool changes_are_empty(const struct changes *changes)
{
    return !changes->by_name;
}

/* False if it is too full, or memory is short. Then only a scan can make up for the event. */
bool changes_add(struct changes *changes, const struct event *event);

/*
 * The same for an event on a temp block. Spark makes and deletes those by the thousand, so once a
 * directory has had many, it is listed in place of a look at each name. Takes the tree's lock.
 */
bool changes_add_temp(struct changes *changes, struct tree *tree, const struct event *event);

/* Acts on them all, and leaves the set empty. */
void changes_apply(struct changes *changes, struct pass *pass);

/* For when a scan takes their place: counts the blocks that only these events show, and clears. */
void changes_abandon(struct changes *changes, struct pass *pass);

void changes_clear(struct changes *changes);
