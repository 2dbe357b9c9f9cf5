#include "spark/managers/sweep.h"

#include "base/error.h"
#include "base/store_folder.h"
#include "spark/managers/mount_root.h"

#include <blockfs/block_id.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    SUBDIR_FILE_LEVEL = 2
};

/* Returns zero or a negative errno. The walk goes on either way. */
typedef int entry_visitor(const FTSENT *entry, void *context);

static bool is_inner_manager(const FTSENT *entry)
{
    return entry->fts_info == FTS_D && entry->fts_level > 0 &&
           bfs_is_manager_folder(entry->fts_name);
}

static bool is_kept_folder(const FTSENT *entry)
{
    return entry->fts_level > 0 && strcmp(entry->fts_name, WATCH_KEPT_FOLDER) == 0;
}

/* FTS_XDEV alone would enter a bind mount of the same filesystem. */
static bool is_mount_point(const FTSENT *entry)
{
    struct statx folder;
    return entry->fts_info == FTS_D && entry->fts_level > 0 &&
           statx(AT_FDCWD, entry->fts_accpath, AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, 0,
                 &folder) == 0 &&
           folder.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* fts changes directory as it goes, and checks each step, so a swapped link cannot lead it away. */
static int walk_tree(bool enters_managers, entry_visitor *visit, void *context)
{
    FTS *tree = fts_open((char *[]){".", NULL}, FTS_PHYSICAL | FTS_XDEV, NULL);
    if (!tree)
        return error_with_errno(-errno, "cannot walk a folder");
    int error = 0;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (is_kept_folder(entry) || is_mount_point(entry) ||
            (!enters_managers && is_inner_manager(entry)))
            fts_set(tree, entry, FTS_SKIP);
        if (is_kept_folder(entry))
            continue;
        int its_error = visit(entry, context);
        if (its_error < 0)
            error = its_error;
    }
    fts_close(tree);
    return error;
}

static bool is_unreadable(const FTSENT *entry)
{
    return entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS;
}

struct last_use {
    bool has_files;
    time_t newest; /* of any file, or of the directory if it has no files */
};

/* The times of directories are left out, since removing temporary files changes them. */
static int note_use(const FTSENT *entry, void *context)
{
    struct last_use *last_use = context;
    if (is_unreadable(entry) || is_inner_manager(entry) || is_mount_point(entry) ||
        (entry->fts_info == FTS_F && file_has_flag(entry->fts_accpath, WRITER_ATTRIBUTE)))
        return -EBUSY;
    if (entry->fts_info == FTS_D && entry->fts_level == 0)
        last_use->newest = entry->fts_statp->st_mtime;
    if (entry->fts_info == FTS_F &&
        (!last_use->has_files || entry->fts_statp->st_mtime > last_use->newest))
        *last_use = (struct last_use){true, entry->fts_statp->st_mtime};
    return 0;
}

bool sweep_is_idle(uint64_t seconds)
{
    struct last_use last_use = {.has_files = false};
    return walk_tree(false, note_use, &last_use) == 0 &&
           difftime(time(NULL), last_use.newest) >= (double)seconds;
}

static int fail(const struct sweep *sweep, const char *action, const char *below, int error)
{
    return error_with_errno(-error, "cannot %s %s%s", action, sweep->folder, below);
}

static const char *path_below(const FTSENT *entry)
{
    return entry->fts_path + strlen(".");
}

static int remove_entry(const struct sweep *sweep, const FTSENT *entry, struct sweep_totals *totals)
{
    bool is_directory = entry->fts_info == FTS_DP;
    if (!sweep->is_dry_run &&
        unlinkat(AT_FDCWD, entry->fts_accpath, is_directory ? AT_REMOVEDIR : 0))
        return errno == ENOENT ? 0 : fail(sweep, "remove", path_below(entry), errno);
    totals->files += !is_directory;
    totals->bytes += is_directory ? 0 : (uint64_t)entry->fts_statp->st_size;
    return 0;
}

static int remove_and_report(const struct sweep *sweep, const FTSENT *entry)
{
    struct sweep_totals totals = {0, 0};
    int error = remove_entry(sweep, entry, &totals);
    if (totals.files > 0)
        sweep->removed(path_below(entry), totals, sweep->context);
    return error;
}

static bool is_temp_name(const char *name)
{
    struct bfs_block_id id;
    if (bfs_block_id_of_file(name, &id))
        return bfs_block_id_type(&id) == BFS_TYPE_TEMP;
    return bfs_block_id_of_pending_file(name, &id);
}

static int remove_if_temp(const FTSENT *entry, void *context)
{
    const struct sweep *sweep = context;
    if (is_unreadable(entry))
        return fail(sweep, "read", path_below(entry), entry->fts_errno);
    if (entry->fts_info != FTS_F || entry->fts_level != SUBDIR_FILE_LEVEL ||
        !is_temp_name(entry->fts_name) || file_has_flag(entry->fts_accpath, WRITER_ATTRIBUTE))
        return 0;
    return remove_and_report(sweep, entry);
}

int sweep_temp_files(const struct sweep *sweep)
{
    return walk_tree(false, remove_if_temp, (void *)sweep);
}

struct removal {
    const struct sweep *sweep;
    struct sweep_totals totals;
};

static int remove_any(const FTSENT *entry, void *context)
{
    struct removal *removal = context;
    if (is_unreadable(entry))
        return fail(removal->sweep, "read", path_below(entry), entry->fts_errno);
    if (entry->fts_info == FTS_D || entry->fts_level == 0)
        return 0;
    return remove_entry(removal->sweep, entry, &removal->totals);
}

int sweep_everything(const struct sweep *sweep)
{
    struct removal removal = {.sweep = sweep};
    int error = walk_tree(false, remove_any, &removal);
    if (error == 0 && !sweep->is_dry_run && (chdir("..") < 0 || rmdir(basename(sweep->folder)) < 0))
        error = fail(sweep, "remove", "", errno);
    if (error == 0 || removal.totals.files > 0)
        sweep->removed("", removal.totals, sweep->context);
    return error;
}

struct expiry {
    const struct sweep *sweep;
    uint64_t seconds;
};

static int remove_if_old(const struct expiry *expiry, const FTSENT *file)
{
    bool is_old = expiry->seconds == 0 ||
                  difftime(time(NULL), file->fts_statp->st_mtime) >= (double)expiry->seconds;
    if (!is_old || (file->fts_info == FTS_F && file_has_flag(file->fts_accpath, WRITER_ATTRIBUTE)))
        return 0;
    return remove_and_report(expiry->sweep, file);
}

/* fsck sets whole directories aside. Each goes once it is empty. */
static int remove_if_lost(const FTSENT *entry, void *context)
{
    const struct expiry *expiry = context;
    if (is_unreadable(entry))
        return fail(expiry->sweep, "read", path_below(entry), entry->fts_errno);
    if (entry->fts_info == FTS_D || entry->fts_level == 0)
        return 0;
    if (entry->fts_info != FTS_DP)
        return remove_if_old(expiry, entry);
    if (expiry->sweep->is_dry_run || rmdir(entry->fts_accpath) == 0 || errno == ENOTEMPTY)
        return 0;
    return fail(expiry->sweep, "remove", path_below(entry), errno);
}

int sweep_lost_and_found(const struct sweep *sweep, uint64_t seconds)
{
    return walk_tree(true, remove_if_lost, &(struct expiry){sweep, seconds});
}

/* The name of a map's file, to which quarantine may have added .2, .3 and so on. */
static bool is_quarantined_name(const char *name)
{
    char original[BFS_NAME_MAX + 1];
    const char *dot = strrchr(name, '.');
    bool is_numbered = dot && dot[1 + strspn(dot + 1, "0123456789")] == '\0';
    snprintf(original, sizeof original, "%.*s", is_numbered ? (int)(dot - name) : BFS_NAME_MAX,
             name);
    struct bfs_block_id id;
    return bfs_block_id_of_file(original, &id) &&
           (id.kind == BFS_KIND_SHUFFLE_DATA || id.kind == BFS_KIND_SHUFFLE_INDEX ||
            id.kind == BFS_KIND_SHUFFLE_CHECKSUM);
}

static bool is_in_lost_and_found(const struct sweep *sweep, const FTSENT *file)
{
    const char *folder = file->fts_level > 1 ? file->fts_parent->fts_name : basename(sweep->folder);
    return strcmp(folder, "lost+found") == 0;
}

/* A running job may remove a file during the walk. That is no error. */
static int remove_if_quarantined(const FTSENT *entry, void *context)
{
    const struct expiry *expiry = context;
    if (is_unreadable(entry) && entry->fts_errno != ENOENT)
        return fail(expiry->sweep, "read", path_below(entry), entry->fts_errno);
    if (entry->fts_info != FTS_F || !is_in_lost_and_found(expiry->sweep, entry) ||
        !is_quarantined_name(entry->fts_name))
        return 0;
    return remove_if_old(expiry, entry);
}

int sweep_quarantined(const struct sweep *sweep, uint64_t seconds)
{
    return walk_tree(true, remove_if_quarantined, &(struct expiry){sweep, seconds});
}
