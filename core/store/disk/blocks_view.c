#include "store/disk/database.h"

#include <errno.h>

/* SQLite stores this text as it is. docs/store.md describes the columns. */
static const char definition[] =
    "CREATE VIEW blocks AS SELECT"
    " iif(n.manager = n.type + 2, 'default', (SELECT name FROM names WHERE ino = n.manager))"
    "  AS manager,"
    " n.name AS name,"
    " (SELECT name FROM names WHERE ino = n.type + 2) AS type,"
    " size,"
    " CASE WHEN watched THEN (SELECT CAST(value AS TEXT) FROM xattrs"
    "  WHERE ino = n.ino AND name = 'blockfs.level') WHEN level = 1 THEN 'DISK_ONLY'"
    "  WHEN level = 2 THEN 'MEMORY_AND_DISK' ELSE 'MEMORY_ONLY' END AS level,"
    " (SELECT CAST(value AS TEXT) FROM xattrs"
    "  WHERE ino = n.ino AND name = 'user.blockfs.class_tag') AS class_tag,"
    " NOT EXISTS(SELECT 1 FROM xattrs WHERE ino = n.ino AND name = 'user.blockfs.tell_master'"
    "  AND CAST(value AS TEXT) = 'false') AS tell_master,"
    " n.ino AS inode,"
    " datetime(mtime, 'unixepoch') AS modified,"
    " datetime(n.kept_until, 'unixepoch') AS kept_until,"
    " (SELECT CAST(value AS TEXT) FROM xattrs WHERE name = 'user.blockfs.app' AND ino = ifnull("
    "  (SELECT CAST(value AS INT) FROM xattrs WHERE ino = n.manager AND name = 'blockfs.folder'),"
    "  n.manager)) AS app,"
    " CASE WHEN watched THEN iif(level = 1, 'disk', 'memory') END AS tier"
    " FROM names AS n JOIN nodes USING(ino) WHERE n.type IS NOT NULL";

int blocks_view_renew(sqlite3 *db)
{
    int64_t is_present = 0;
    char *query = sqlite3_mprintf("SELECT count(*) FROM sqlite_schema WHERE sql = %Q", definition);
    int error = query ? database_number(db, query, &is_present) : -ENOMEM;
    sqlite3_free(query);
    if (error || is_present)
        return error;
    error = database_run(db, "BEGIN IMMEDIATE; DROP VIEW IF EXISTS blocks");
    if (!error)
        error = database_run(db, definition);
    if (!error)
        error = database_run(db, "COMMIT");
    if (!sqlite3_get_autocommit(db))
        database_run(db, "ROLLBACK");
    return error;
}
