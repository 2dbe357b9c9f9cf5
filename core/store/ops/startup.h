/* What a daemon does with a store before it is open. Errors are raised. */
#pragma once

#include <blockfs/store.h>
#include <stddef.h>

/*
 * Fails as vfs_start_origins() would for these directories, but changes nothing. All paths are
 * absolute, and have no symbolic link in them. The store need not exist.
 */
int vfs_check_watched(const char *store, char *const *directories, size_t count);

/*
 * As bfs_store_open(). If the store's disk is too full for that, the blocks that the store keeps
 * in watched directories of that disk give way, the oldest first.
 */
int vfs_open_store(const char *path, const struct bfs_store_options *options,
                   struct bfs_store **store);
