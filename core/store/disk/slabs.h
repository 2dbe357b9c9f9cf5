/*
 * Small objects of which there are millions: nodes and their names. malloc() adds 8 to 23 bytes to
 * each, which is a tenth of all that a block costs. A slab holds objects of one size side by side,
 * and goes back to malloc() once it is empty. The caller does the locking.
 */
#pragma once

#include <bsd/sys/queue.h>
#include <stddef.h>

enum {
    SLAB_GRAIN = 8, /* sizes are rounded up to this, and objects are aligned to it */
    SLAB_MAX_OBJECT = 384
};

LIST_HEAD(slab_list, slab);

/* All zeros is an empty set. */
struct slabs {
    struct slab_list with_room[SLAB_MAX_OBJECT / SLAB_GRAIN + 1];
};

/* Gives zeroed memory, or NULL. */
void *slab_take(struct slabs *slabs, size_t size);

/* Accepts NULL. */
void slab_give(void *object);

/* Once all objects have been given back. */
void slabs_free(struct slabs *slabs);
