/* The catalog's file: opening it, and the translation of SQLite's errors. */
#pragma once

#include "store/disk/disk.h"

#include <sqlite3.h>
#include <stdint.h>

/* Opens or creates the file, in the present format. The caller closes `*db` whatever the result. */
int database_open(const struct disk *disk, sqlite3 **db);

/*
 * Opens the file as it is, even if it is damaged, and creates no -wal or -shm file beside it.
 * SQLite takes no locks, so the caller holds the store's. Returns SQLite's result. The caller
 * closes `*db`.
 */
int database_open_to_read(const struct disk *disk, sqlite3 **db);

/* Zero for SQLITE_OK, SQLITE_ROW and SQLITE_DONE. Otherwise logs the cause and gives an errno. */
int database_check(sqlite3 *db, int result);

int database_run(sqlite3 *db, const char *statements);
int database_prepare(sqlite3 *db, const char *text, sqlite3_stmt **statement);

/* Runs a query that gives one number. */
int database_number(sqlite3 *db, const char *query, int64_t *number);

/*
 * blocks_view.c: the view `blocks`, which users query. It holds no data and blockfs never reads it,
 * so it can change with no new format, and an older release still opens the store.
 */

/* Gives a catalog of the present format this build's view. A failure changes nothing. */
int blocks_view_renew(sqlite3 *db);

/* format.c: the catalog's format, and the steps from each earlier one. Failures are logged. */

#define FORMAT_APPLICATION_ID 0x626c6b66 /* "blkf" */

struct format {
    const char *const *steps; /* steps[N] is the SQL that turns version N into N + 1 */
    uint32_t version;
};

/* What this build writes. */
extern const struct format present_format;

/* -EPROTONOSUPPORT if the version is newer than this build. */
int format_check(const struct disk *disk, uint32_t version);

/*
 * Takes all steps that `db` lacks in one transaction, so a failure or a crash leaves it as it was.
 */
int format_migrate(sqlite3 *db, struct format format);
