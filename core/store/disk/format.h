/* The catalog's format, and the steps from each earlier one. Failures are logged. */
#ifndef BLOCKFS_STORE_DISK_FORMAT_H
#define BLOCKFS_STORE_DISK_FORMAT_H

#include "store/disk/database.h"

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

#endif
