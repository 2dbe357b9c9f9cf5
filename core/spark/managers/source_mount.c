/*
 * The source for a directory on a mount. It is walked like any other, but may be a read-only view
 * of a manager that lies elsewhere: on the mount, or, if the manager is watched, on Spark's own
 * disk.
 */
#include "spark/managers/source_files.h"

#include "base/file_io.h"
#include "base/text.h"
#include "block/ino.h"
#include "spark/managers/bypass.h"
#include "spark/managers/mount_root.h"

#include <blockfs/block_info.h>
#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ANY_TYPE "@(shuffle|rdd|broadcast)"

static bool is_on_fuse(const char *path)
{
    struct statfs filesystem;
    return statfs(path, &filesystem) == 0 && filesystem.f_type == FUSE_SUPER_MAGIC;
}

/*
 * On a mount, a manager may be named after its executor. So shuffle/12 is a manager, although it
 * looks like one of Spark's sub-directories.
 */
bool mount_is_type_directory(const char *folder)
{
    for (enum bfs_block_type type = 0; type < BFS_TYPE_COUNT; type++)
        if (strcmp(basename(folder), bfs_block_type_name(type)) == 0)
            return is_on_fuse(folder);
    return false;
}

/*
 * Returns the directory's path below the root of its mount, as a pointer into `real`. Returns NULL
 * unless it is on a mount of a whole blockfs filesystem.
 */
static char *path_on_mount(const char *folder, struct mount_root *root, char real[PATH_MAX])
{
    if (mount_root_resolve(folder, root, real) < 0 || root->part != PART_WHOLE)
        return NULL;
    return real + strlen(root->path);
}

static bool is_in_rows_view(const char *below)
{
    return fnmatch("/views/rows", below, FNM_LEADING_DIR) == 0 ||
           fnmatch("/views/json", below, FNM_LEADING_DIR) == 0 ||
           fnmatch("/views/apps/*/rows", below, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

bool mount_repeats_shuffles(const char *folder)
{
    const char *name = basename(folder);
    if (fnmatch("@(reducers|rows|json)", name, FNM_EXTMATCH) != 0)
        return false;
    char real[PATH_MAX];
    struct mount_root root;
    const char *below = path_on_mount(folder, &root, real);
    return below &&
           (fnmatch("/views/apps/*/reducers", below, FNM_PATHNAME) == 0 || is_in_rows_view(below));
}

/* Users can write files of any name in the type directories, except where those hold aliases. */
bool mount_may_have_inventory(const char *folder, ino_t inode)
{
    const int flags = FNM_PATHNAME | FNM_EXTMATCH;
    char real[PATH_MAX];
    struct mount_root root;
    const char *below = path_on_mount(folder, &root, real);
    return below && ((inode & VFS_ALIAS_DIR_BIT && fnmatch("/" ANY_TYPE "/*", below, flags) == 0) ||
                     fnmatch("/views/apps/*/" ANY_TYPE "/*", below, flags) == 0);
}

static bool is_decoded(const struct manager_dir *dir)
{
    char real[PATH_MAX];
    struct mount_root root;
    const char *below = dir->has_inventory ? NULL : path_on_mount(dir->path, &root, real);
    return below && (starts_with(below, "/views/decoded/") || is_in_rows_view(below));
}

/*
 * Returns the name of the manager whose blocks the directory shows, or NULL. `real` gets the
 * directory's path as far as that name.
 */
static const char *shown_manager(const struct manager_dir *dir, struct mount_root *root,
                                 char real[PATH_MAX])
{
    static const char *const views[] = {"/" ANY_TYPE "/*", "/views/spark/*", "/views/reducers/*",
                                        "/views/apps/*/" ANY_TYPE "/*"};
    const int flags = FNM_PATHNAME | FNM_EXTMATCH;
    char *below = path_on_mount(dir->path, root, real);
    for (size_t i = 0; below && i < sizeof views / sizeof *views; i++) {
        if (fnmatch(views[i], below, flags | FNM_LEADING_DIR) != 0)
            continue;
        while (fnmatch(views[i], below, flags) != 0)
            *strrchr(below, '/') = '\0';
        return basename(below);
    }
    return NULL;
}

static const json_t *find_manager(const json_t *status, const char *name)
{
    size_t i;
    const json_t *manager;
    json_array_foreach(json_object_get(status, "managers"), i, manager) {
        const char *its_name = json_string_value(json_object_get(manager, "name"));
        if (its_name && strcmp(its_name, name) == 0)
            return manager;
    }
    return NULL;
}

/* What lies behind a directory. Each path is empty if there is none, or Spark has removed it. */
struct behind {
    char writable[PATH_MAX]; /* on the mount, if the directory is a view of that one */
    char watched[PATH_MAX];  /* on Spark's disk */
};

static void look_behind(const struct manager_dir *dir, struct behind *behind)
{
    char real[PATH_MAX];
    struct mount_root root;
    const char *name = shown_manager(dir, &root, real);
    json_auto_t *status = name ? mount_status_read(&root) : NULL;
    const json_t *manager = status ? find_manager(status, name) : NULL;
    const char *watched = json_string_value(json_object_get(manager, "source"));
    const char *folder = json_string_value(json_object_get(manager, "path"));
    if (!watched || strlcpy(behind->watched, watched, PATH_MAX) >= PATH_MAX)
        behind->watched[0] = '\0';

    int length = PATH_MAX;
    if (folder) {
        length = snprintf(behind->writable, PATH_MAX, "%s/%s", root.path, folder);
    } else if (manager && !json_is_string(json_object_get(manager, "kept_until"))) {
        bool is_default = strcmp(name, BFS_DEFAULT_MANAGER) == 0;
        length = snprintf(behind->writable, PATH_MAX, "%s/shuffle%s%s", root.path,
                          is_default ? "" : "/", is_default ? "" : name);
    }
    if (length >= PATH_MAX || strcmp(behind->writable, real) == 0)
        behind->writable[0] = '\0';
}

static int add_name(const char *name, struct found_block block, void *names)
{
    free(block.on_disk);
    return json_object_set_new_nocheck(names, name, json_true()) == 0 ? 0 : -ENOMEM;
}

/* Views leave out temporary files, so this lists the directory behind one. */
static void list_names(const struct manager_dir *dir, json_t *names)
{
    if (dir->has_inventory &&
        bypass_list(dir->path, &(struct list_scope){.prefix = NULL}, add_name, names) == 0)
        return;
    struct behind behind;
    look_behind(dir, &behind);
    directory_list_names(behind.writable[0] ? behind.writable : dir->path, names);
}

/* A mount has a range as a file, even if its data lies in a manager that was not listed. */
static int open_range(const char *folder, const char *name, struct bfs_buffer **buffer)
{
    char path[PATH_MAX];
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX;
    return fits ? bfs_buffer_open(path, buffer) : -ENOENT;
}

/* ---- Watched blocks ---- */

static int open_block(const struct found_block *block, struct bfs_buffer **buffer)
{
    int fd = bypass_open(block);
    if (fd < 0)
        return directory_open(block, buffer);
    int error = bfs_buffer_of_range(fd, 0, block->size, buffer);
    close(fd);
    return error < 0 ? directory_open(block, buffer) : 0;
}

/* As bypass_open(), but only where Spark has put the file. */
static int open_live(const struct found_block *block)
{
    return block->on_disk && !block->on_disk->was_kept ? bypass_open(block) : -ENOENT;
}

static int stat_block(const struct found_block *block, struct stat *now)
{
    int fd = open_live(block);
    if (fd >= 0) {
        int error = fstat(fd, now) < 0 ? -errno : 0;
        close(fd);
        return error;
    }
    /* What the kernel has cached may lag, so this first makes it ask the daemon. */
    struct statx fresh;
    statx(AT_FDCWD, block->path, AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS,
          &fresh);
    return directory_stat(block, now);
}

static bool is_kept(const struct found_block *block)
{
    int fd = open_live(block);
    if (fd >= 0) {
        close(fd);
        return false;
    }
    return (block->on_disk && block->on_disk->was_kept) || directory_is_kept(block);
}

static int open_if_it_holds(int manager, const char *folder, const struct found_block *file)
{
    int fd = open_directory_without_links(manager, folder);
    if (fd < 0)
        return fd == -ELOOP || fd == -ENOTDIR ? -ENOENT : fd;
    struct stat found;
    bool is_there =
        fstatat(fd, file->name, &found, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(found.st_mode);
    if (is_there && found_block_is_unchanged(file, &found))
        return fd;
    close(fd);
    return is_there ? -ESTALE : -ENOENT;
}

/*
 * Opens the directory that holds `file` on Spark's disk, following no link. Which one that is
 * depends on how many local directories Spark had, so each is tried. -ENOENT if Spark has deleted
 * the file, and -ESTALE if it has changed since it was found.
 */
static int open_watched_parent(int manager, const struct found_block *file)
{
    DIR *listing = list_directory(open_directory_without_links(manager, "."));
    if (!listing)
        return -errno;
    int parent = open_if_it_holds(manager, ".", file);
    for (const struct dirent *entry; parent == -ENOENT && (entry = readdir(listing));)
        if (bfs_is_subdir_name(entry->d_name))
            parent = open_if_it_holds(manager, entry->d_name, file);
    closedir(listing);
    return parent;
}

/* The mount does not see a watched file's writers. A file that Spark has deleted has none. */
static enum activity ask_watched(const char *watched, const struct found_block *file)
{
    int manager = open_directory_without_links(AT_FDCWD, watched);
    if (manager < 0)
        return ACTIVITY_UNKNOWN;
    int folder = open_watched_parent(manager, file);
    close(manager);
    if (folder == -ENOENT || folder == -ESTALE)
        return folder == -ENOENT ? ACTIVITY_NONE : ACTIVITY_WRITING;
    if (folder < 0)
        return ACTIVITY_UNKNOWN;
    enum activity activity = directory_ask_by_lease(folder, file->name);
    close(folder);
    return activity;
}

static enum activity activity(const struct found_block *block)
{
    int fd = open_live(block);
    if (fd >= 0)
        return directory_ask_open_file(fd);
    struct behind behind;
    look_behind(block->dir, &behind);
    if (behind.watched[0])
        return ask_watched(behind.watched, block);
    return file_has_flag(block->path, WRITER_ATTRIBUTE) ? ACTIVITY_WRITING : ACTIVITY_NONE;
}

/*
 * A watched block is read-only on the mount, so it moves on Spark's disk, with the caller's rights.
 * Files cannot be renamed out of a bind mount, so there they go to a lost+found in the manager's
 * directory, and not to the mount's own.
 */
static int find_aside(const struct found_block *block, struct aside *aside)
{
    struct behind behind;
    struct mount_root root;
    look_behind(block->dir, &behind);
    if (!behind.watched[0] && !behind.writable[0]) {
        bool is_whole = mount_root_find(block->dir->path, &root) == 0 && root.part == PART_WHOLE;
        return directory_aside_in(is_whole ? root.path : block->dir->path, block, aside);
    }
    strlcpy(aside->top_path, behind.watched[0] ? behind.watched : behind.writable, PATH_MAX);
    aside->top =
        behind.watched[0] ? open_directory_without_links(AT_FDCWD, behind.watched) : -EROFS;
    aside->from = aside->top < 0 ? aside->top : open_watched_parent(aside->top, block);
    return aside->from == -ENOENT ? -ESTALE : MIN(aside->from, 0);
}

const struct source mount_source = {
    .recognises = is_on_fuse,
    .list = directory_list,
    .open = open_block,
    .open_range = open_range,
    .is_decoded = is_decoded,
    .alias_bit = VFS_ALIAS_BIT,
    .stat = stat_block,
    .activity = activity,
    .list_names = list_names,
    .is_kept = is_kept,
    .find_aside = find_aside,
};
