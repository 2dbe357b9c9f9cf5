/*
 * This layer's start and end, and its thread. That saves what was written to memory, watches
 * mappings end, and gives unused memory back to the system.
 */
#ifndef BLOCKFS_STORE_DATA_WRITEBACK_H
#define BLOCKFS_STORE_DATA_WRITEBACK_H

#include "store/data/data.h"

/* Needs no lock. */
void data_init(struct data *data, struct checkpointer *checkpointer, struct keeper *keeper);

/* A stored file that is loaded has a backing file, until recovery finds otherwise. */
void data_load_node(struct node *node);

/* Saves all that is in memory and has a name. Drops the lock meanwhile. Returns the first error. */
int data_save_all(struct data *data);

/* Frees all payloads, and the files that are still open, unclosed. No other thread is left. */
void data_free(struct data *data);

#endif
