#include "store/disk/watched_paths.h"

#include "block/ino.h"
#include "store/disk/database.h"

#include <assert.h>

static_assert(VFS_WATCHED == 13, "the number in the query");

/*
 * Climbs from each marked directory to the top of its slot, whose name is no part of the path. The
 * limit on the length ends a circle in a damaged catalog.
 */
static const char paths_query[] =
    "WITH RECURSIVE climb(ino, path) AS ("
    "  SELECT ino, '' FROM xattrs WHERE name = 'blockfs.watched'"
    "  UNION ALL SELECT parent, '/' || name || path FROM climb JOIN names USING(ino)"
    "   WHERE parent != 13 AND length(path) < 4096)"
    " SELECT iif(path = '', '/', path), CAST(id.value AS TEXT)"
    " FROM climb JOIN names USING(ino), xattrs AS id"
    " WHERE parent = 13 AND id.ino = 13 AND id.name = 'blockfs.id' AND id.value NOT NULL";

static int visit_rows(sqlite3 *db, watched_path_visitor *visit, void *context)
{
    sqlite3_stmt *query = NULL;
    int error = database_prepare(db, paths_query, &query);
    if (error)
        return error;
    int result;
    while ((result = sqlite3_step(query)) == SQLITE_ROW) {
        const char *directory = (const char *)sqlite3_column_text(query, 0);
        const char *store_id = (const char *)sqlite3_column_text(query, 1);
        int its_error = directory && store_id ? visit(directory, store_id, context)
                                              : database_check(db, SQLITE_NOMEM);
        error = error ? error : its_error;
    }
    int last_error = database_check(db, result);
    sqlite3_finalize(query);
    return error ? error : last_error;
}

static int visit_catalog(const struct disk *disk, watched_path_visitor *visit, void *context)
{
    sqlite3 *db = NULL;
    int64_t version;
    int result = database_open_to_read(disk, &db);
    int error = database_check(db, result);
    if (!error)
        error = database_number(db, "PRAGMA user_version", &version);
    if (!error)
        error = format_check(disk, (uint32_t)version);
    if (!error)
        error = visit_rows(db, visit, context);
    sqlite3_close(db);
    return error;
}

int watched_paths_visit(const char *store, watched_path_visitor *visit, void *context)
{
    struct disk disk;
    int error = disk_lock(&disk, store);
    if (!error)
        error = visit_catalog(&disk, visit, context);
    disk_release(&disk);
    return error;
}
