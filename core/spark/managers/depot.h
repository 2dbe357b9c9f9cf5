/*
 * Holds what a command has fetched from an application, so that it asks for each thing once. A
 * failure is held too, with its cause, and is not raised. Thread-safe.
 */
#pragma once

#include "spark/formats/index.h"
#include "spark/managers/parcel.h"

struct depot {
    /* Reducers that will all be read, so that a map's small segments may come together. */
    uint32_t first_reducer, end_reducer;

    struct spool spool;
    pthread_mutex_t lock; /* for all below, and all that a remote block holds */
    pthread_cond_t has_arrived;
    struct holding *spare; /* that have been read to their ends, the latest first */
};

/* A block, or a map with both of its files. Set the fields above the gap, and zero the rest. */
struct remote_block {
    struct depot *depot;
    struct parcel_origin origin;
    _Atomic uint64_t size; /* becomes exact when the whole has been fetched */

    struct holding *holdings;
};

void depot_init(struct depot *depot, uint32_t first_reducer, uint32_t end_reducer);

/* Call remote_free() for each block first. */
void depot_free(struct depot *depot);

/* Each buffer must be freed before the block is. */
int remote_open(struct remote_block *block, struct bfs_buffer **buffer);
int remote_open_index(struct remote_block *map, struct bfs_buffer **buffer);
int remote_open_segments(struct remote_block *map, uint32_t first, uint32_t end,
                         struct bfs_buffer **buffer);

/* Fills in a map's offsets, and returns true, if the whole of it is held. */
bool remote_copy_offsets(struct remote_block *map, uint64_t *offsets);

/* As `failure` in struct source. */
const char *remote_failure(struct remote_block *block, int *error);

/* Drops the bytes that no buffer uses. */
void remote_forget(struct remote_block *block);

void remote_free(struct remote_block *block);
