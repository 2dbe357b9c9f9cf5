#include "store/fsck/fsck.h"

#include "base/error.h"
#include "store/fsck/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NEW_CATALOG "catalog.new"

static int open_draft(struct draft *draft, const char *path)
{
    int error = disk_lock(&draft->disk, path);
    if (error)
        return error;
    if (!disk_holds(&draft->disk, DISK_CATALOG) && !disk_holds(&draft->disk, DISK_PAYLOADS))
        return error_explain(-ENOENT, "%s is not a store: it has no " DISK_CATALOG, path);
    draft->fsck->needs_recovery = disk_holds(&draft->disk, DISK_MARKER);
    int result = sqlite3_open("", &draft->db);
    return database_check(draft->db, result);
}

static int check(struct draft *draft)
{
    int error = salvage_catalog(draft);
    if (!error)
        error = database_run(draft->db, "BEGIN");
    if (!error)
        error = inventory_take(draft);
    if (!error)
        error = rules_apply(draft);
    if (!error)
        error = database_run(draft->db, "COMMIT");
    return error ? error
                 : database_number(draft->db, "SELECT count(*) FROM files", &draft->fsck->files);
}

/*
 * Moves the old catalog to a new directory, and the new one into its place. The catalog moves
 * before its write-ahead log: if a crash left it behind without the log, it would look whole, but
 * be out of date.
 */
static int swap_catalogs(const struct disk *disk, char backup_dir[PATH_MAX])
{
    static const char *const parts[] = {DISK_CATALOG, DISK_CATALOG "-wal", DISK_CATALOG "-shm",
                                        DISK_CATALOG "-journal"};
    snprintf(backup_dir, PATH_MAX, "%s/damaged.XXXXXX", disk->path);
    int fd = mkdtemp(backup_dir) ? open(backup_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        return -errno;
    int error = syncfs(disk->fd) < 0 ? -errno : 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts && !error; i++)
        if (renameat(disk->fd, parts[i], fd, parts[i]) < 0 && errno != ENOENT)
            error = -errno;
    close(fd);
    if (!error && renameat(disk->fd, NEW_CATALOG, disk->fd, DISK_CATALOG) < 0)
        error = -errno;
    if (rmdir(backup_dir) == 0)
        backup_dir[0] = '\0';
    return error || syncfs(disk->fd) == 0 ? error : -errno;
}

static int install(struct draft *draft)
{
    const struct disk *disk = &draft->disk;
    unlinkat(disk->fd, NEW_CATALOG, 0);
    int error = draft_run(draft, "VACUUM INTO '%q/" NEW_CATALOG "'", disk->path);
    if (!error)
        error = inventory_move_strays(draft);
    if (error)
        return error;
    error = swap_catalogs(disk, draft->fsck->old_catalog);
    return error ? error_with_errno(error, "cannot replace the catalog of %s", disk->path) : 0;
}

int fsck_run(const char *path, struct fsck *fsck)
{
    struct draft draft = {.fsck = fsck};
    int error = open_draft(&draft, path);
    if (!error)
        error = check(&draft);
    if (!error && fsck->should_repair && fsck->problems > 0)
        error = install(&draft);
    sqlite3_close(draft.db);
    disk_release(&draft.disk);
    return error;
}
