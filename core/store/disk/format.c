/*
 * A released step is never edited. A change of format is a new step, and a new store in
 * tests/fixtures/stores, where each released format has one that every build must open whole.
 */
#include "store/disk/database.h"

#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* docs/store.md describes each column. Inodes 2 to 9 are the type directories, in their order. */
static const char make_format_1[] =
    "CREATE TABLE store(next_ino INT, settled_ino INT, epoch INT, synced_epoch INT,"
    " disk_mount TEXT);"
    "INSERT INTO store VALUES(16, 16, 1, 0, '');"
    "CREATE TABLE nodes(ino INTEGER PRIMARY KEY, mode INT, uid INT, gid INT, device INT,"
    " target TEXT, size INT, allocated INT, atime INT, atime_ns INT, mtime INT, mtime_ns INT,"
    " ctime INT, ctime_ns INT, level INT, level_is_set INT, epoch INT, exposure INT, digest INT);"
    "CREATE TABLE names(ino INT, parent INT, name TEXT, type INT, manager INT, kept_until INT,"
    " PRIMARY KEY(ino, parent, name)) WITHOUT ROWID;"
    "CREATE TABLE xattrs(ino INT, name TEXT, value BLOB, PRIMARY KEY(ino, name)) WITHOUT ROWID;"
    "CREATE VIEW blocks AS SELECT"
    " iif(n.manager = n.type + 2, 'default', (SELECT name FROM names WHERE ino = n.manager))"
    "  AS manager,"
    " n.name AS name,"
    " (SELECT name FROM names WHERE ino = n.type + 2) AS type,"
    " size,"
    " CASE level WHEN 1 THEN 'DISK_ONLY' WHEN 2 THEN 'MEMORY_AND_DISK' ELSE 'MEMORY_ONLY' END"
    "  AS level,"
    " (SELECT CAST(value AS TEXT) FROM xattrs"
    "  WHERE ino = n.ino AND name = 'user.blockfs.class_tag') AS class_tag,"
    " NOT EXISTS(SELECT 1 FROM xattrs WHERE ino = n.ino AND name = 'user.blockfs.tell_master'"
    "  AND CAST(value AS TEXT) = 'false') AS tell_master,"
    " n.ino AS inode,"
    " datetime(mtime, 'unixepoch') AS modified,"
    " datetime(n.kept_until, 'unixepoch') AS kept_until"
    " FROM names AS n JOIN nodes USING(ino) WHERE n.type IS NOT NULL;";

/*
 * Watched directories, whose top is inode 13, and the column `app`. That is an attribute of Spark's
 * folder while there is one, which the manager names by its number, and then of the manager itself.
 */
static const char make_format_2[] =
    "ALTER TABLE nodes ADD COLUMN watched INT;"
    "ALTER TABLE nodes ADD COLUMN source_ino INT;"
    "INSERT OR IGNORE INTO nodes SELECT 13, 16384 + 493, uid, gid, 0, NULL, 4096, 4096, atime,"
    " atime_ns, mtime, mtime_ns, ctime, ctime_ns, 0, 0, NULL, 0, NULL, NULL, NULL"
    " FROM nodes WHERE ino = 12;"
    "DROP VIEW blocks;"
    "CREATE VIEW blocks AS SELECT"
    " iif(n.manager = n.type + 2, 'default', (SELECT name FROM names WHERE ino = n.manager))"
    "  AS manager,"
    " n.name AS name,"
    " (SELECT name FROM names WHERE ino = n.type + 2) AS type,"
    " size,"
    " CASE level WHEN 1 THEN 'DISK_ONLY' WHEN 2 THEN 'MEMORY_AND_DISK' ELSE 'MEMORY_ONLY' END"
    "  AS level,"
    " (SELECT CAST(value AS TEXT) FROM xattrs"
    "  WHERE ino = n.ino AND name = 'user.blockfs.class_tag') AS class_tag,"
    " NOT EXISTS(SELECT 1 FROM xattrs WHERE ino = n.ino AND name = 'user.blockfs.tell_master'"
    "  AND CAST(value AS TEXT) = 'false') AS tell_master,"
    " n.ino AS inode,"
    " datetime(mtime, 'unixepoch') AS modified,"
    " datetime(n.kept_until, 'unixepoch') AS kept_until,"
    " (SELECT CAST(value AS TEXT) FROM xattrs WHERE name = 'user.blockfs.app' AND ino = ifnull("
    "  (SELECT CAST(value AS INT) FROM xattrs WHERE ino = n.manager AND name = 'blockfs.folder'),"
    "  n.manager)) AS app"
    " FROM names AS n JOIN nodes USING(ino) WHERE n.type IS NOT NULL;";

static const char *const steps[] = {make_format_1, make_format_2};

const struct format present_format = {steps, sizeof steps / sizeof *steps};

int format_check(const struct disk *disk, uint32_t version)
{
    if (version <= present_format.version)
        return 0;
    return error_explain(-EPROTONOSUPPORT,
                         "the store %s has format version %" PRIu32
                         ", from a newer blockfs; this one "
                         "reads up to version %" PRIu32,
                         disk->path, version, present_format.version);
}

static int stamp(sqlite3 *db, uint32_t version)
{
    char pragmas[96];
    snprintf(pragmas, sizeof pragmas, "PRAGMA application_id = %d; PRAGMA user_version = %" PRIu32,
             FORMAT_APPLICATION_ID, version);
    return database_run(db, pragmas);
}

int format_migrate(sqlite3 *db, struct format format)
{
    int64_t version;
    int error = database_number(db, "PRAGMA user_version", &version);
    if (error || (uint32_t)version >= format.version)
        return error;
    error = database_run(db, "BEGIN IMMEDIATE");
    for (; version < format.version && !error; version++)
        error = database_run(db, format.steps[version]);
    if (!error)
        error = stamp(db, format.version);
    if (!error)
        error = database_run(db, "COMMIT");
    if (!sqlite3_get_autocommit(db))
        database_run(db, "ROLLBACK");
    return error;
}
