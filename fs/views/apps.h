/* views/apps/APP/: TYPE/MANAGER/NAME, reducers/S/R/ and rows/S/R/, over all of its managers. */
#ifndef BLOCKFS_FS_VIEWS_APPS_H
#define BLOCKFS_FS_VIEWS_APPS_H

#include "fs/views/rows_file.h"

/* The store and `rows` must outlive the node. */
int apps_view_make(struct bfs_store *store, const struct rows_context *rows, struct stat stat,
                   struct view_node **node);

#endif
