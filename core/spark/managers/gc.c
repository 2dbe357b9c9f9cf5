#include "spark/managers/gc.h"

#include "base/error.h"
#include "base/file_io.h"
#include "base/log.h"
#include "base/store_folder.h"
#include "spark/managers/gc_leftovers.h"
#include "spark/managers/mount_root.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* A folder that is being cleared. */
struct clearing {
    struct gc *gc;
    const char *manager; /* NULL unless it is a manager's */
    char folder[2 * PATH_MAX];
};

static void count_removal(const char *below, struct sweep_totals removed, void *context)
{
    const struct clearing *clearing = context;
    struct gc *gc = clearing->gc;
    char path[3 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s", clearing->folder, below);
    gc->removed(clearing->manager, path, removed, gc->context);
    gc->totals.files += removed.files;
    gc->totals.bytes += removed.bytes;
}

static struct sweep sweep_of(struct clearing *clearing)
{
    return (struct sweep){clearing->folder, clearing->gc->is_dry_run, count_removal, clearing};
}

/* Status gives paths from the top of the filesystem, and a bind mount of local/ starts below it. */
static void locate(struct clearing *clearing, const struct mount_root *root, const char *path)
{
    if (root->part == PART_LOCAL)
        snprintf(clearing->folder, sizeof clearing->folder, "%s%s", root->path,
                 strchrnul(path, '/'));
    else
        snprintf(clearing->folder, sizeof clearing->folder, "%s/%s", root->path, path);
}

/*
 * Root may run this over other users' trees, so the path must still lead to the very same folder.
 * Only a folder on the mount has a number to check; for any other, `ino` is zero.
 */
static int enter_folder(const char *path, ino_t ino)
{
    int fd = open_directory_without_links(AT_FDCWD, path);
    if (fd < 0)
        return fd;
    struct stat folder;
    int error = fstat(fd, &folder) < 0 || fchdir(fd) < 0 ? -errno : 0;
    close(fd);
    return error || !ino || folder.st_ino == ino ? error : -ESTALE;
}

/* Returns false if Spark has removed the manager's folder, or it is not ours to clear. */
static bool locate_manager(struct clearing *clearing, const struct mount_root *root,
                           const json_t *manager)
{
    const char *path = json_string_value(json_object_get(manager, "path"));
    const char *watched_path = json_string_value(json_object_get(manager, "source"));
    clearing->manager = json_string_value(json_object_get(manager, "name"));
    if (path)
        locate(clearing, root, path);
    else if (watched_path)
        snprintf(clearing->folder, sizeof clearing->folder, "%s", watched_path);
    return path || (watched_path && clearing->gc->includes_watched);
}

static int clear_manager(struct clearing *clearing, struct gc_run *run, const json_t *manager)
{
    ino_t ino = (ino_t)json_integer_value(json_object_get(manager, "inode"));
    int error = enter_folder(clearing->folder, ino);
    if (error < 0)
        return error_with_errno(error, "cannot enter %s", clearing->folder);
    struct sweep sweep = sweep_of(clearing);
    bool goes_whole = clearing->gc->removes_managers &&
                      sweep_is_idle(clearing->gc->min_age_seconds) &&
                      !gc_manager_must_stay(run, clearing->folder, ino != 0);
    return goes_whole ? sweep_everything(&sweep) : sweep_temp_files(&sweep);
}

static bool watches_any(const json_t *status)
{
    size_t i;
    const json_t *watched;
    json_array_foreach(json_object_get(status, "watched"), i, watched)
        if (json_is_true(json_object_get(watched, "watching")))
            return true;
    return false;
}

static uint64_t kept_number(const json_t *manager, const char *name)
{
    return (uint64_t)json_integer_value(json_object_get(json_object_get(manager, "kept"), name));
}

/* A manager whose owner lives has gained its kept blocks from that, and not from gc. */
static struct sweep_totals kept_of_ended(const json_t *status)
{
    struct sweep_totals kept = {0, 0};
    size_t i;
    const json_t *manager;
    json_array_foreach(json_object_get(status, "managers"), i, manager) {
        if (json_is_true(json_object_get(manager, "alive")))
            continue;
        kept.files += kept_number(manager, "blocks");
        kept.bytes += kept_number(manager, "disk_bytes") + kept_number(manager, "memory_bytes");
    }
    return kept;
}

/* Only the daemon knows which of the removed blocks it had room to keep. */
static int count_kept(struct gc *gc, const struct mount_root *root, struct sweep_totals before)
{
    json_auto_t *status = mount_status_read(root);
    if (!status)
        return -EIO;
    struct sweep_totals after = kept_of_ended(status);
    if (after.files > before.files && after.bytes >= before.bytes)
        gc->kept = (struct sweep_totals){MIN(after.files - before.files, gc->totals.files),
                                         MIN(after.bytes - before.bytes, gc->totals.bytes)};
    return 0;
}

int gc_managers(struct gc *gc, const struct mount_root *root)
{
    json_auto_t *status = mount_status_read(root);
    if (!status)
        return -EIO;
    struct clearing clearing = {.gc = gc};
    struct gc_run run;
    locate(&clearing, root, "local");
    int error = gc_run_begin(&run, gc, status, clearing.folder);
    int result = gc_leftovers(&run);
    error = error ? error : result;
    size_t i;
    const json_t *manager;
    json_array_foreach(json_object_get(status, "managers"), i, manager) {
        const json_t *alive = json_object_get(manager, "alive");
        if (!locate_manager(&clearing, root, manager))
            continue;
        enum leftover_fate fate = leftover_fate_of(&run, clearing.folder);
        gc->unjudged += !json_is_boolean(alive) && fate == LEFTOVER_NONE;
        if (!json_is_false(alive) || fate == LEFTOVER_GONE)
            continue;
        result = clear_manager(&clearing, &run, manager);
        error = error ? error : result;
    }
    gc_run_end(&run);
    gc->skipped_watched = !gc->includes_watched && watches_any(status);
    bool may_be_kept = gc->removes_managers && !gc->is_dry_run && gc->totals.files > 0;
    result = may_be_kept ? count_kept(gc, root, kept_of_ended(status)) : 0;
    return error ? error : result;
}

static int clear_folder(struct clearing *clearing, int (*clear)(const struct sweep *, uint64_t))
{
    if (chdir(clearing->folder) < 0)
        return error_with_errno(-errno, "cannot enter %s", clearing->folder);
    struct sweep sweep = sweep_of(clearing);
    return clear(&sweep, clearing->gc->min_age_seconds);
}

int gc_quarantined(struct gc *gc, const char *directory)
{
    struct clearing clearing = {.gc = gc};
    snprintf(clearing.folder, sizeof clearing.folder, "%s", directory);
    return clear_folder(&clearing, sweep_quarantined);
}

/* Through a bind mount, quarantine leaves its files in the managers' folders under local/. */
int gc_lost_and_found(struct gc *gc, const struct mount_root *root)
{
    struct clearing clearing = {.gc = gc};
    locate(&clearing, root, "local");
    int error = clear_folder(&clearing, sweep_quarantined);
    struct mount_root whole = *root;
    if (!mount_root_widen(&whole))
        return error_explain(-EXDEV,
                             "the mount's own lost+found is out of reach of %s, which binds only "
                             "local/; run this where the whole is mounted",
                             root->path);
    locate(&clearing, &whole, "lost+found");
    int later_error = clear_folder(&clearing, sweep_lost_and_found);
    return error ? error : later_error;
}

int gc_kept(struct gc *gc, const char *directory, const char *store_id)
{
    char real[PATH_MAX];
    if (!realpath(directory, real))
        return error_with_errno(-errno, "%s", directory);
    struct clearing clearing = {.gc = gc};
    snprintf(clearing.folder, sizeof clearing.folder, "%s/" WATCH_KEPT_FOLDER, real);
    int kept = open_directory_without_links(AT_FDCWD, clearing.folder);
    if (kept == -ELOOP || kept == -ENOTDIR)
        return error_explain(kept, "%s is left alone, as it is not a folder", clearing.folder);
    if (kept == -ENOENT && !store_id)
        log_line(BFS_LOG_INFO,
                 "%s has no " WATCH_KEPT_FOLDER "; --kept takes the directories of watch=", real);
    if (kept < 0)
        return kept == -ENOENT ? 0 : error_with_errno(kept, "cannot enter %s", clearing.folder);
    struct sweep sweep = sweep_of(&clearing);
    int error = kept_links_sweep(&sweep, kept, store_id);
    close(kept);
    return error;
}
