#ifndef BLOCKFS_STORE_OPS_WRITERS_H
#define BLOCKFS_STORE_OPS_WRITERS_H

#include <blockfs/store.h>
#include <stdbool.h>

/* Whether any file is open for writing. It locks the store. */
bool vfs_has_writers(struct bfs_store *store);

#endif
