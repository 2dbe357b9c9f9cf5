/* The catalog's file: opening it, and the translation of SQLite's errors. */
#ifndef BLOCKFS_STORE_DISK_DATABASE_H
#define BLOCKFS_STORE_DISK_DATABASE_H

#include "store/disk/disk.h"

#include <sqlite3.h>
#include <stdint.h>

/* Opens or creates the file, in the present format. The caller closes `*db` whatever the result. */
int database_open(const struct disk *disk, sqlite3 **db);

/* Zero for SQLITE_OK, SQLITE_ROW and SQLITE_DONE. Otherwise logs the cause and gives an errno. */
int database_check(sqlite3 *db, int result);

int database_run(sqlite3 *db, const char *statements);

/* Runs a query that gives one number. */
int database_number(sqlite3 *db, const char *query, int64_t *number);

/*
 * blocks_view.c: the view `blocks`, which users query. It holds no data and blockfs never reads it,
 * so it can change with no new format, and an older release still opens the store.
 */

/* Gives a catalog of the present format this build's view. A failure changes nothing. */
int blocks_view_renew(sqlite3 *db);

#endif
