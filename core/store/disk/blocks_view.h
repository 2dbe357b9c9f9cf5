/*
 * The view `blocks`, which users query. It holds no data and blockfs never reads it, so it can
 * change with no new format, and an older release still opens the store.
 */
#ifndef BLOCKFS_STORE_DISK_BLOCKS_VIEW_H
#define BLOCKFS_STORE_DISK_BLOCKS_VIEW_H

#include <sqlite3.h>

/* Gives a catalog of the present format this build's view. A failure changes nothing. */
int blocks_view_renew(sqlite3 *db);

#endif
