/*
 * The source for any directory. Blocks may lie directly in it, in Spark's sub-directories, or in
 * the directories of many managers. Symbolic links below it are not followed, and lost+found is not
 * entered, since what lies there may be torn. Nor is .blockfs-kept. A store is refused, since its
 * files have numbers for names.
 */
#include "spark/managers/source_files.h"

#include "base/error.h"
#include "base/file_io.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/store_folder.h"
#include "block/buffer_kinds.h"
#include "spark/managers/bypass.h"
#include "spark/managers/mount_root.h"
#include "spark/managers/rules.h"

#include <blockfs/block_info.h>
#include <bsd/string.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

void parent_path_of(const char *path, char parent[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    if (slash)
        snprintf(parent, PATH_MAX, "%.*s", (int)(slash - path) + (slash == path), path);
    else
        strlcpy(parent, ".", PATH_MAX);
}

static bool is_manager_folder(const char *folder)
{
    char real[PATH_MAX];
    return realpath(folder, real) && bfs_is_manager_folder(basename(real));
}

/*
 * Whether every block in `folder` is one that Spark's hash would put there. That is so if Spark had
 * one local directory, and any multiple of 64 sub-directories.
 */
static bool blocks_hash_to(const char *folder)
{
    unsigned long subdir = strtoul(basename(folder), NULL, 16) % BFS_SUBDIR_COUNT;
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    const struct dirent *entry;
    struct bfs_block_id id;
    while ((entry = readdir(listing)) &&
           (!bfs_block_id_of_file(entry->d_name, &id) || bfs_block_subdir(entry->d_name) == subdir))
        continue;
    closedir(listing);
    return entry == NULL;
}

/*
 * Names such as 20250101 or bad are hex numbers too. So a name of more than two digits counts only
 * if its parent is a manager's directory, or if its blocks hash to it.
 */
bool is_spark_subdir(const char *folder)
{
    const char *name = basename(folder);
    if (!bfs_is_subdir_name(name))
        return false;
    char parent[PATH_MAX];
    parent_path_of(folder, parent);
    return !mount_is_type_directory(parent) &&
           (strlen(name) == 2 || is_manager_folder(parent) || blocks_hash_to(folder));
}

/* ---- Listing ---- */

struct block_walker {
    FTS *tree;
    const char *top_name; /* the real name of the directory, even if it was given as "." */
    struct block_list *list;
};

static const char *manager_of(const struct block_walker *walk, const FTSENT *folder)
{
    for (const FTSENT *up = folder; up->fts_level > FTS_ROOTLEVEL; up = up->fts_parent)
        if (bfs_is_manager_folder(up->fts_name))
            return up->fts_name;
    return bfs_is_manager_folder(walk->top_name) ? walk->top_name : BFS_DEFAULT_MANAGER;
}

/* The answer is cached in fts_number, which fts leaves to its caller. */
static bool is_subdir(FTSENT *folder, const char *path)
{
    enum {
        UNKNOWN,
        SUBDIR,
        NOT_SUBDIR
    };
    if (folder->fts_number == UNKNOWN)
        folder->fts_number = is_spark_subdir(path) ? SUBDIR : NOT_SUBDIR;
    return folder->fts_number == SUBDIR;
}

/* Returns NULL without memory. */
static struct manager_dir *add_dir(struct block_list *list, const char *path)
{
    struct manager_dir *dir = malloc(sizeof *dir);
    if (!dir)
        return NULL;
    struct stat status = {0};
    char attribute[MAX(BFS_CLASS_TAG_MAX, NAME_MAX) + 1] = "";
    char real[PATH_MAX];
    char in_path[NAME_MAX + 1];
    stat(path, &status);
    getxattr(path, APP_ATTRIBUTE, attribute, sizeof attribute - 1);
    const char *app = app_of_manager(attribute, realpath(path, real), in_path);
    *dir = (struct manager_dir){.next = list->dirs,
                                .source = source_of(path),
                                .path = strdup(path),
                                .app = app ? strdup(app) : NULL,
                                .user = status.st_uid,
                                .device = status.st_dev,
                                .inode = status.st_ino};
    list->dirs = dir;
    return dir->path && (dir->app || !app) ? dir : NULL;
}

/*
 * Only the latest manager's directory is reused. If the walk comes back to one after a manager
 * inside it, it gets a second struct, so compare them by path or inode and not by address.
 */
static struct manager_dir *manager_dir_of(struct block_list *list, FTSENT *parent, const char *file)
{
    char folder[PATH_MAX];
    char above[PATH_MAX];
    parent_path_of(file, folder);
    parent_path_of(folder, above);
    const char *path = is_subdir(parent, folder) ? above : folder;
    return list->dirs && strcmp(list->dirs->path, path) == 0 ? list->dirs : add_dir(list, path);
}

static int add_block(const struct block_walker *walk, FTSENT *folder, const char *path,
                     struct found_block block)
{
    struct manager_dir *dir = manager_dir_of(walk->list, folder, path);
    if (dir)
        dir->has_inventory = block.on_disk != NULL;
    block.dir = dir;
    return block_list_add(walk->list, block, path, manager_of(walk, folder));
}

/* A running job may remove a file during the walk. That is no error. */
static void note_unreadable(const struct block_walker *walk, const FTSENT *entry, int error)
{
    if (error == ENOENT)
        return;
    log_line(BFS_LOG_INFO, "cannot read %s: %s", entry->fts_path, strerror(error));
    walk->list->unreadable++;
}

static void mention_store(const FTSENT *catalog)
{
    char folder[PATH_MAX];
    parent_path_of(catalog->fts_path, folder);
    if (directory_is_store(folder))
        log_line(BFS_LOG_INFO,
                 "%s is passed over: it is a store, whose blocks show only on its mount", folder);
}

static int visit_file(const struct block_walker *walk, const FTSENT *file)
{
    struct found_block block = {.path = NULL};
    struct stat status;
    if (!list_scope_admits(&walk->list->scope, file->fts_name, &block)) {
        walk->list->other_files++;
        if (strcmp(file->fts_name, DISK_CATALOG) == 0)
            mention_store(file);
    } else if (lstat(file->fts_path, &status) < 0) {
        note_unreadable(walk, file, errno);
    } else if (!S_ISREG(status.st_mode)) {
        log_line(BFS_LOG_INFO,
                 "%s is passed over: it has a block's name, but is not a regular file",
                 file->fts_path);
        walk->list->other_files++;
    } else {
        block.size = (uint64_t)status.st_size;
        block.inode = status.st_ino;
        block.modified = status.st_mtim;
        return add_block(walk, file->fts_parent, file->fts_path, block);
    }
    return 0;
}

struct inventory_walk {
    const struct block_walker *walk;
    FTSENT *folder;
};

/* The path is the one that fts would have made. */
static int visit_item(const char *name, struct found_block block, void *context)
{
    const struct inventory_walk *at = context;
    char path[PATH_MAX + NAME_MAX + 1]; /* the folder's was short enough to open */
    char *end = stpcpy(path, at->folder->fts_path);
    if (end[-1] != '/')
        *end++ = '/';
    strlcpy(end, name, NAME_MAX + 1);
    return add_block(at->walk, at->folder, path, block);
}

/* Adds nothing if it returns false. The folder must then be walked, which meets any error again. */
static bool list_by_inventory(const struct block_walker *walk, FTSENT *folder)
{
    struct block_list *list = walk->list;
    const char *name = folder->fts_level == FTS_ROOTLEVEL ? walk->top_name : folder->fts_name;
    if (!list->scope.may_bypass_mount || !bfs_is_manager_folder(name) ||
        !mount_may_have_inventory(folder->fts_path, folder->fts_ino))
        return false;
    size_t before = list->count;
    int error = bypass_list(folder->fts_path, &list->scope, visit_item,
                            &(struct inventory_walk){walk, folder});
    if (error < 0)
        block_list_truncate(list, before);
    return error == 0;
}

static bool is_passed_over(const struct block_walker *walk, const FTSENT *folder)
{
    return strcmp(folder->fts_name, "lost+found") == 0 ||
           mount_repeats_shuffles(folder->fts_path) ||
           strcmp(folder->fts_name, WATCH_KEPT_FOLDER) == 0 ||
           (walk->list->scope.is_one_manager && !is_spark_subdir(folder->fts_path));
}

static int visit(const struct block_walker *walk, FTSENT *entry)
{
    switch (entry->fts_info) {
    case FTS_D:
        if ((entry->fts_level > FTS_ROOTLEVEL && is_passed_over(walk, entry)) ||
            list_by_inventory(walk, entry))
            fts_set(walk->tree, entry, FTS_SKIP);
        return 0;
    case FTS_DP:
    case FTS_DC:
        return 0;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        note_unreadable(walk, entry, entry->fts_errno);
        return 0;
    default:
        return visit_file(walk, entry);
    }
}

static int visit_all(const struct block_walker *walk)
{
    for (FTSENT *entry; (entry = fts_read(walk->tree));) {
        int error = visit(walk, entry);
        if (error < 0)
            return error;
    }
    return -errno; /* fts_read clears it at the end */
}

static int walk_directory(const char *directory, struct block_list *list)
{
    char real_path[PATH_MAX];
    struct stat top;
    if (!realpath(directory, real_path) || stat(real_path, &top) != 0)
        return -errno;
    if (!S_ISDIR(top.st_mode))
        return -ENOTDIR;

    char *roots[] = {(char *)directory, NULL};
    struct block_walker walk = {.top_name = strrchr(real_path, '/') + 1, .list = list};
    walk.tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!walk.tree)
        return -errno;
    int error = visit_all(&walk);
    fts_close(walk.tree);
    return error;
}

int directory_list(const char *directory, struct block_list *list)
{
    if (directory_is_store(directory))
        return error_explain(
            -EMEDIUMTYPE,
            "%s is a store, whose blocks show only on its mount: give the mount point, "
            "or check the store itself with 'blockfs fsck'",
            directory);
    int error = walk_directory(directory, list);
    progress_clear();
    if (error == -ENOENT && strstr(directory, "://")) /* It may have credentials in it. */
        return error_explain(-ENOTSUP, "give blocks as a path, or as an application's http: or "
                                       "https: URL; only --events and 'blockfs state' take others");
    return error < 0 ? error_with_errno(error, "cannot read %s", directory) : 0;
}

static void add_name(json_t *names, const char *name)
{
    struct bfs_block_id id;
    size_t length = bfs_block_id_of_pending_file(name, &id) ? (size_t)(strrchr(name, '.') - name)
                                                            : strlen(name);
    json_object_setn_new_nocheck(names, name, length, json_true());
}

/*
 * Lists a manager's directory with all of its sub-directories, because the one that a name belongs
 * in depends on settings that no file records.
 */
void directory_list_names(const char *manager, json_t *names)
{
    char *roots[] = {(char *)manager, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!tree)
        return;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info != FTS_D)
            add_name(names, entry->fts_name);
        else if (entry->fts_level > FTS_ROOTLEVEL && !is_spark_subdir(entry->fts_path))
            fts_set(tree, entry, FTS_SKIP);
    }
    fts_close(tree);
}

static void list_names(const struct manager_dir *dir, json_t *names)
{
    directory_list_names(dir->path, names);
}

/* ---- One block ---- */

int directory_open(const struct found_block *block, struct bfs_buffer **buffer)
{
    return buffer_open_with(block->path, O_NOFOLLOW, buffer);
}

int directory_stat(const struct found_block *block, struct stat *now)
{
    return lstat(block->path, now) < 0 ? -errno : 0;
}

/* A copy of a mount may have the attribute too. */
bool directory_is_kept(const struct found_block *block)
{
    return file_has_flag(block->path, KEPT_ATTRIBUTE);
}

/* These refuse a lease unless their server has granted one. */
static bool is_on_network(int fd)
{
    struct statfs filesystem;
    return fstatfs(fd, &filesystem) < 0 || filesystem.f_type == NFS_SUPER_MAGIC ||
           filesystem.f_type == CIFS_SUPER_MAGIC || filesystem.f_type == SMB2_SUPER_MAGIC;
}

enum activity directory_ask_open_file(int fd)
{
    int answer = is_on_network(fd) ? -ENOTSUP : lease_finds_writer(fd);
    close(fd);
    return answer < 0 ? ACTIVITY_UNKNOWN : answer ? ACTIVITY_WRITING : ACTIVITY_NONE;
}

enum activity directory_ask_by_lease(int folder, const char *path)
{
    int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? ACTIVITY_UNKNOWN : directory_ask_open_file(fd);
}

static enum activity activity(const struct found_block *block)
{
    return directory_ask_by_lease(AT_FDCWD, block->path);
}

static int open_folder(const char *path)
{
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int directory_aside_in(const char *top, const struct found_block *block, struct aside *aside)
{
    char parent[PATH_MAX];
    parent_path_of(block->path, parent);
    strlcpy(aside->top_path, top, sizeof aside->top_path);
    aside->top = open_folder(top);
    aside->from = aside->top < 0 ? aside->top : open_folder(parent);
    return MIN(aside->from, 0);
}

static int find_aside(const struct found_block *block, struct aside *aside)
{
    return directory_aside_in(block->dir->path, block, aside);
}

const struct source directory_source = {
    .list = directory_list,
    .open = directory_open,
    .stat = directory_stat,
    .activity = activity,
    .list_names = list_names,
    .is_kept = directory_is_kept,
    .find_aside = find_aside,
};
