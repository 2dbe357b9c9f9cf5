/* Rows in and out of SQLite. */
#include "store/disk/catalog.h"

#include "store/disk/database.h"
#include "store/disk/lock.h"

#include <bsd/string.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum statement {
    PUT_STORE,
    PUT_NODE,
    PUT_NAME,
    PUT_XATTR,
    DELETE_NODE,
    DELETE_NAMES,
    DELETE_XATTRS,
    GET_STORE,
    GET_NODES,
    GET_NAMES,
    GET_XATTRS,
    STATEMENT_COUNT,
};

static const char *const statement_texts[STATEMENT_COUNT] = {
    [PUT_STORE] =
        "UPDATE store SET next_ino=?, settled_ino=?, epoch=?, synced_epoch=?, disk_mount=?",
    [PUT_NODE] = "REPLACE INTO nodes VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
    [PUT_NAME] = "INSERT INTO names VALUES(?,?,?,?,?,?)",
    [PUT_XATTR] = "INSERT INTO xattrs VALUES(?,?,?)",
    [DELETE_NODE] = "DELETE FROM nodes WHERE ino=?",
    [DELETE_NAMES] = "DELETE FROM names WHERE ino=?",
    [DELETE_XATTRS] = "DELETE FROM xattrs WHERE ino=?",
    [GET_STORE] = "SELECT *, (SELECT count(*) FROM nodes) FROM store",
    [GET_NODES] = "SELECT * FROM nodes",
    [GET_NAMES] = "SELECT ino, parent, name, kept_until, type IS NOT NULL FROM names",
    [GET_XATTRS] = "SELECT * FROM xattrs",
};

struct catalog {
    sqlite3 *db;
    sqlite3_stmt *statements[STATEMENT_COUNT];
    int64_t
        shrink_from; /* free pages; raised after a failure, so that each commit does not retry */
};

int catalog_open(const struct disk *disk, struct catalog **catalog)
{
    struct catalog *opened = calloc(1, sizeof *opened);
    if (!opened)
        return -ENOMEM;
    int error = database_open(disk, &opened->db);
    /* A full disk must not keep the store from opening. The next open tries again. */
    if (!error)
        blocks_view_renew(opened->db);
    for (int i = 0; i < STATEMENT_COUNT && !error; i++)
        error = database_check(opened->db, sqlite3_prepare_v3(opened->db, statement_texts[i], -1,
                                                              SQLITE_PREPARE_PERSISTENT,
                                                              &opened->statements[i], NULL));
    if (error)
        catalog_close(opened);
    else
        *catalog = opened;
    return error;
}

void catalog_close(struct catalog *catalog)
{
    if (!catalog)
        return;
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(catalog->statements[i]);
    sqlite3_close(catalog->db);
    free(catalog);
}

/* A statement, and the column that comes next. Binding borrows, so it cannot fail. */
struct row_cursor {
    sqlite3_stmt *statement;
    int column;
};

static void put_number(struct row_cursor *row, uint64_t number)
{
    sqlite3_bind_int64(row->statement, ++row->column, (sqlite3_int64)number);
}

static void put_number_if(struct row_cursor *row, bool exists, uint64_t number)
{
    if (exists)
        put_number(row, number);
    else
        sqlite3_bind_null(row->statement, ++row->column);
}

static void put_text(struct row_cursor *row, const char *text)
{
    sqlite3_bind_text(row->statement, ++row->column, text, -1, SQLITE_STATIC);
}

static void put_time(struct row_cursor *row, struct timespec time)
{
    put_number(row, (uint64_t)time.tv_sec);
    put_number(row, (uint64_t)time.tv_nsec);
}

static struct row_cursor begin_row(struct catalog *catalog, enum statement statement, uint64_t key)
{
    struct row_cursor row = {catalog->statements[statement], 0};
    put_number(&row, key);
    return row;
}

static int execute(struct row_cursor row)
{
    int error = database_check(sqlite3_db_handle(row.statement), sqlite3_step(row.statement));
    sqlite3_reset(row.statement);
    return error;
}

static int write_store(struct catalog *catalog, const struct store_row *store)
{
    struct row_cursor row = begin_row(catalog, PUT_STORE, store->next_ino);
    put_number(&row, store->settled_ino);
    put_number(&row, store->epoch);
    put_number(&row, store->synced_epoch);
    put_text(&row, store->disk_mount);
    return execute(row);
}

static int write_node(struct catalog *catalog, const struct node_row *node)
{
    struct row_cursor row = begin_row(catalog, PUT_NODE, node->ino);
    put_number(&row, node->mode);
    put_number(&row, node->uid);
    put_number(&row, node->gid);
    put_number(&row, node->device);
    put_text(&row, node->target);
    put_number(&row, node->size);
    put_number(&row, node->allocated);
    put_time(&row, node->atime);
    put_time(&row, node->mtime);
    put_time(&row, node->ctime);
    put_number(&row, node->level);
    put_number(&row, node->level_is_set);
    put_number_if(&row, node->epoch != EPOCH_NONE, node->epoch);
    put_number(&row, node->guard.exposure);
    put_number_if(&row, node->guard.has_digest, node->guard.digest);
    put_number_if(&row, node->origin, node->origin);
    put_number_if(&row, node->origin, node->disk_ino);
    return execute(row);
}

static int write_names(struct catalog *catalog, const struct inode_rows *rows)
{
    int error = rows->had_rows ? execute(begin_row(catalog, DELETE_NAMES, rows->node.ino)) : 0;
    for (const struct name_row *name = rows->names; name && !error; name = name->next) {
        struct row_cursor row = begin_row(catalog, PUT_NAME, rows->node.ino);
        put_number(&row, name->parent);
        put_text(&row, name->name);
        put_number_if(&row, name->is_block, name->type);
        put_number_if(&row, name->is_block, name->manager);
        put_number_if(&row, name->kept_until, name->kept_until);
        error = execute(row);
    }
    return error;
}

static int write_xattrs(struct catalog *catalog, const struct inode_rows *rows)
{
    int error = rows->had_rows ? execute(begin_row(catalog, DELETE_XATTRS, rows->node.ino)) : 0;
    for (const struct xattr_row *xattr = rows->xattrs; xattr && !error; xattr = xattr->next) {
        struct row_cursor row = begin_row(catalog, PUT_XATTR, rows->node.ino);
        put_text(&row, xattr->name);
        sqlite3_bind_blob(row.statement, ++row.column, xattr->value, (int)xattr->size,
                          SQLITE_STATIC);
        error = execute(row);
    }
    return error;
}

static int delete_rows(struct catalog *catalog, vfs_ino ino)
{
    int error = 0;
    for (enum statement table = DELETE_NODE; table <= DELETE_XATTRS && !error; table++)
        error = execute(begin_row(catalog, table, ino));
    return error;
}

int catalog_begin(struct catalog *catalog, const struct store_row *row)
{
    assert_may_block();
    int error = database_run(catalog->db, "BEGIN IMMEDIATE");
    return error ? error : write_store(catalog, row);
}

int catalog_put(struct catalog *catalog, const struct inode_rows *rows)
{
    if (rows->is_removal)
        return delete_rows(catalog, rows->node.ino);
    int error = write_node(catalog, &rows->node);
    if (!error && rows->replaces_names)
        error = write_names(catalog, rows);
    if (!error && rows->replaces_xattrs)
        error = write_xattrs(catalog, rows);
    return error;
}

int catalog_end(struct catalog *catalog, int error)
{
    if (!error)
        error = database_run(catalog->db, "COMMIT");
    if (!sqlite3_get_autocommit(catalog->db))
        database_run(catalog->db, "ROLLBACK");
    return error;
}

/* VACUUM copies what is in use, which is then less than half of what has been deleted. */
void catalog_shrink(struct catalog *catalog)
{
    enum {
        MIN_FREE_PAGES = 256
    };
    int64_t free_pages;
    int64_t pages;
    if (database_number(catalog->db, "PRAGMA freelist_count", &free_pages) < 0 ||
        free_pages < MAX(MIN_FREE_PAGES, catalog->shrink_from) ||
        database_number(catalog->db, "PRAGMA page_count", &pages) < 0 || free_pages < pages / 3 * 2)
        return;
    int error = database_run(catalog->db, "VACUUM; PRAGMA wal_checkpoint(PASSIVE)");
    catalog->shrink_from = error ? free_pages + free_pages / 8 : 0;
}

static uint64_t get_number(struct row_cursor *row)
{
    return (uint64_t)sqlite3_column_int64(row->statement, row->column++);
}

static bool next_is_null(const struct row_cursor *row)
{
    return sqlite3_column_type(row->statement, row->column) == SQLITE_NULL;
}

/* SQL's NULL reads as empty, which is no valid name or target. NULL if memory is short. */
static const char *get_text(struct row_cursor *row)
{
    bool is_null = next_is_null(row);
    const unsigned char *text = sqlite3_column_text(row->statement, row->column++);
    return is_null ? "" : (const char *)text;
}

static struct timespec get_time(struct row_cursor *row)
{
    time_t seconds = (time_t)get_number(row);
    return (struct timespec){seconds, (long)get_number(row)};
}

static int read_store(struct row_cursor row, const struct catalog_reader *reader)
{
    struct store_row store;
    store.next_ino = get_number(&row);
    store.settled_ino = get_number(&row);
    store.epoch = (sync_epoch)get_number(&row);
    store.synced_epoch = (sync_epoch)get_number(&row);
    const char *disk_mount = get_text(&row);
    if (!disk_mount)
        return -ENOMEM;
    strlcpy(store.disk_mount, disk_mount, sizeof store.disk_mount);
    return reader->store(reader->context, &store, get_number(&row));
}

static int read_node(struct row_cursor row, const struct catalog_reader *reader)
{
    struct node_row node;
    node.ino = get_number(&row);
    node.mode = (mode_t)get_number(&row);
    node.uid = (uid_t)get_number(&row);
    node.gid = (gid_t)get_number(&row);
    node.device = get_number(&row);
    node.target = get_text(&row);
    node.size = get_number(&row);
    node.allocated = get_number(&row);
    node.atime = get_time(&row);
    node.mtime = get_time(&row);
    node.ctime = get_time(&row);
    node.level = (enum bfs_level)get_number(&row);
    node.level_is_set = get_number(&row);
    bool has_epoch = !next_is_null(&row);
    node.epoch = (sync_epoch)get_number(&row);
    if (!has_epoch)
        node.epoch = EPOCH_NONE;
    node.guard.exposure = (enum exposure)get_number(&row);
    node.guard.has_digest = !next_is_null(&row);
    node.guard.digest = get_number(&row);
    node.origin = (unsigned)get_number(&row);
    node.disk_ino = get_number(&row);
    return node.target ? reader->node(reader->context, &node) : -ENOMEM;
}

static int read_name(struct row_cursor row, const struct catalog_reader *reader)
{
    struct loaded_name name;
    name.ino = get_number(&row);
    name.parent = get_number(&row);
    name.name = get_text(&row);
    name.kept_until = (uint32_t)get_number(&row);
    name.is_block = get_number(&row);
    return name.name ? reader->name(reader->context, &name) : -ENOMEM;
}

static int read_xattr(struct row_cursor row, const struct catalog_reader *reader)
{
    vfs_ino ino = get_number(&row);
    struct vfs_xattr xattr = {.name = get_text(&row)};
    xattr.size = (size_t)sqlite3_column_bytes(row.statement, row.column);
    xattr.value = xattr.size > 0 ? sqlite3_column_blob(row.statement, row.column) : "";
    return xattr.name && xattr.value ? reader->xattr(reader->context, ino, xattr) : -ENOMEM;
}

typedef int row_reader(struct row_cursor row, const struct catalog_reader *reader);

static int read_table(sqlite3_stmt *query, row_reader *read, const struct catalog_reader *reader)
{
    int error = 0;
    int result = SQLITE_OK;
    while (!error && (result = sqlite3_step(query)) == SQLITE_ROW)
        error = read((struct row_cursor){query, 0}, reader);
    if (!error)
        error = database_check(sqlite3_db_handle(query), result);
    sqlite3_reset(query);
    return error;
}

int catalog_read(struct catalog *catalog, const struct catalog_reader *reader)
{
    int error = read_table(catalog->statements[GET_STORE], read_store, reader);
    if (!error)
        error = read_table(catalog->statements[GET_NODES], read_node, reader);
    if (!error)
        error = read_table(catalog->statements[GET_NAMES], read_name, reader);
    if (!error)
        error = read_table(catalog->statements[GET_XATTRS], read_xattr, reader);
    return error;
}
