/*
 * What a run of changes comes to for each key, in memory. All zeros is an empty overlay. One thread
 * uses it at a time, and no error is raised.
 */
#pragma once

#include "state/spark/records.h"

struct overlay {
    struct builder changes; /* in the order in which they came */
    struct slot *slots;     /* a hash table of the last change of each key */
    size_t slot_count;
    size_t key_count;
    size_t cursor;         /* of overlay_next(), in `changes` */
    struct builder merged; /* the last value that had to be put together */
};

/* Copies the change. Fails with -ENOMEM. */
int overlay_add(struct overlay *overlay, const struct record *change);

size_t overlay_memory(const struct overlay *overlay);

/*
 * Applies the changes of its key to an entry that came before them all, and makes overlay_next()
 * leave that key out. The entry may become a RECORD_DELETE. Its value lives until the next call.
 * Fails with -ENOMEM.
 */
int overlay_apply(struct overlay *overlay, struct record *entry);

/*
 * Returns 1 with one change that stands for all of a key's, 0 after the last key, or -ENOMEM. The
 * change lives until the next call.
 */
int overlay_next(struct overlay *overlay, struct record *change);

/* Leaves it empty. */
void overlay_free(struct overlay *overlay);
