/*
 * What payloads/ really holds. A stray is a file there under a name that the store never gives.
 */
#include "base/error.h"
#include "store/disk/backing.h"
#include "store/fsck/draft.h"

#include <errno.h>
#include <fts.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char tables[] =
    "CREATE TEMP TABLE files(ino INTEGER PRIMARY KEY, size, allocated, mtime, uid, gid, name);"
    "CREATE TEMP TABLE strays(ino, size, allocated, mtime, uid, gid, name)";

struct inventory {
    struct draft *draft;
    size_t prefix_length;
    sqlite3_stmt *add_file;
    sqlite3_stmt *add_stray;
    uint64_t count;
};

/*
 * The inode whose backing file has exactly this name, or zero if the store never gives that name.
 */
static vfs_ino number_of(const char *name)
{
    const char *slash = strchr(name, '/');
    vfs_ino ino = slash ? strtoull(slash + 1, NULL, 10) : 0;
    bool could_be_given = ino >= VFS_FIRST_FREE && ino < VFS_MAX_INO;
    return could_be_given && strcmp(name, backing_name_of(ino).text) == 0 ? ino : 0;
}

static int add(struct inventory *inventory, const FTSENT *file)
{
    const struct stat *stat = file->fts_statp;
    const char *name = file->fts_path + inventory->prefix_length;
    if (strcmp(name, BACKING_COPY) == 0)
        return 0;
    vfs_ino ino = number_of(name);
    sqlite3_stmt *insert = ino ? inventory->add_file : inventory->add_stray;
    const int64_t values[] = {(int64_t)ino,   stat->st_size, (int64_t)backing_allocated(stat, 0),
                              stat->st_mtime, stat->st_uid,  stat->st_gid};
    int column = 0;
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        sqlite3_bind_int64(insert, ++column, values[i]);
    sqlite3_bind_text(insert, ++column, ino ? NULL : name, -1, SQLITE_STATIC);
    int error = database_check(inventory->draft->db, sqlite3_step(insert));
    sqlite3_reset(insert);
    struct fsck *fsck = inventory->draft->fsck;
    fsck->on_progress(++inventory->count, fsck->context);
    return error;
}

/* A file that cannot be seen must not be taken for one that is missing. */
static int walk(struct inventory *inventory, char *payloads)
{
    FTS *tree =
        fts_open((char *[]){payloads, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!tree)
        return error_with_errno(-errno, "cannot list %s", payloads);
    int error = 0;
    const FTSENT *entry;
    while (!error && (errno = 0, entry = fts_read(tree))) {
        if (entry->fts_info == FTS_F)
            error = add(inventory, entry);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
                 entry->fts_info == FTS_NS)
            error = error_with_errno(-entry->fts_errno, "cannot examine %s", entry->fts_path);
    }
    if (!error && errno)
        error = error_with_errno(-errno, "cannot list %s", payloads);
    fts_close(tree);
    return error;
}

int inventory_take(struct draft *draft)
{
    char payloads[PATH_MAX + sizeof "/" DISK_PAYLOADS];
    snprintf(payloads, sizeof payloads, "%s/" DISK_PAYLOADS, draft->disk.path);
    struct inventory inventory = {.draft = draft, .prefix_length = strlen(payloads) + 1};
    int error = database_run(draft->db, tables);
    if (!error)
        error = database_prepare(draft->db, "INSERT INTO files VALUES(?,?,?,?,?,?,?)",
                                 &inventory.add_file);
    if (!error)
        error = database_prepare(draft->db, "INSERT INTO strays VALUES(?,?,?,?,?,?,?)",
                                 &inventory.add_stray);
    if (!error && disk_holds(&draft->disk, DISK_PAYLOADS))
        error = walk(&inventory, payloads);
    sqlite3_finalize(inventory.add_file);
    sqlite3_finalize(inventory.add_stray);
    return error;
}

static int move_stray(void *context, int count, char **values, char **columns)
{
    (void)count;
    (void)columns;
    const struct disk *disk = context;
    char place[PATH_MAX];
    char shard[PATH_MAX];
    snprintf(place, sizeof place, DISK_PAYLOADS "/%s",
             backing_name_of(strtoull(values[0], NULL, 10)).text);
    memcpy(shard, place, sizeof shard);
    if ((mkdirat(disk->fd, dirname(shard), 0700) == 0 || errno == EEXIST) &&
        renameat2(disk->fd, values[1], disk->fd, place, RENAME_NOREPLACE) == 0)
        return 0;
    return error_with_errno(-errno, "cannot move %s/%s", disk->path, values[1]);
}

int inventory_move_strays(struct draft *draft)
{
    static const char query[] =
        "SELECT ino, '" DISK_PAYLOADS "/' || name FROM files WHERE name NOT NULL";
    return database_check(draft->db,
                          sqlite3_exec(draft->db, query, move_stray, &draft->disk, NULL));
}
