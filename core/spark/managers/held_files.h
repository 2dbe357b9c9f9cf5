/*
 * Copies of small files in memory. Reading a shuffle reducer by reducer comes back to each map's
 * files for every segment, and opening them costs more than reading it. Descriptors are not held
 * instead, since they would keep the space of files that Spark deletes. One thread uses it at a
 * time.
 */
#pragma once

#include "spark/managers/source.h"

/* All zeros holds none. */
struct held_files {
    struct held_file *by_block;
    uint64_t bytes;
};

/* As block_open(). The buffer must be freed before the files are. */
int held_files_open(struct held_files *files, const struct found_block *block,
                    struct bfs_buffer **buffer);

void held_files_free(struct held_files *files);
