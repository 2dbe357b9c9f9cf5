#include "spark/managers/block_walk.h"

#include "base/error.h"
#include "base/kept_folder.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/store_folder.h"
#include "base/text.h"

#include <blockfs/block_info.h>
#include <bsd/sys/time.h>
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_CAPACITY 256

struct block_walker {
    FTS *tree;
    const char *top_name; /* the real name of the directory, even if it was given as "." */
    struct block_list *list;
};

static const char *manager_of(const struct block_walker *walk, const FTSENT *file)
{
    for (const FTSENT *up = file->fts_parent; up->fts_level > FTS_ROOTLEVEL; up = up->fts_parent)
        if (bfs_is_manager_folder(up->fts_name))
            return up->fts_name;
    return bfs_is_manager_folder(walk->top_name) ? walk->top_name : BFS_DEFAULT_MANAGER;
}

static int make_room(struct block_list *list)
{
    if (list->count < list->capacity)
        return 0;
    size_t capacity = list->capacity ? 2 * list->capacity : FIRST_CAPACITY;
    struct found_block *blocks = reallocarray(list->blocks, capacity, sizeof *blocks);
    if (!blocks)
        return -ENOMEM;
    list->blocks = blocks;
    list->capacity = capacity;
    return 0;
}

/* The answer is cached in fts_number, which fts leaves to its caller, of the file's parent. */
static bool is_in_subdir(const FTSENT *file)
{
    enum {
        UNKNOWN,
        SUBDIR,
        NOT_SUBDIR
    };
    FTSENT *folder = file->fts_parent;
    if (folder->fts_number == UNKNOWN) {
        char path[PATH_MAX];
        parent_path_of(file->fts_path, path);
        folder->fts_number = is_spark_subdir(path) ? SUBDIR : NOT_SUBDIR;
    }
    return folder->fts_number == SUBDIR;
}

/*
 * Only the latest manager's directory is reused. If the walk comes back to one after a manager
 * inside it, it gets a second struct, so compare them by path or inode and not by address.
 */
static const struct manager_dir *manager_dir_of(struct block_list *list, const FTSENT *file)
{
    char folder[PATH_MAX];
    char above[PATH_MAX];
    parent_path_of(file->fts_path, folder);
    parent_path_of(folder, above);
    const char *path = is_in_subdir(file) ? above : folder;
    if (list->dirs && strcmp(list->dirs->path, path) == 0)
        return list->dirs;
    struct manager_dir *dir = manager_dir_new(path);
    if (dir) {
        dir->next = list->dirs;
        list->dirs = dir;
    }
    return dir;
}

static int add_block(const struct block_walker *walk, const FTSENT *file, struct found_block block)
{
    struct block_list *list = walk->list;
    if (make_room(list) < 0)
        return -ENOMEM;
    block.path = strdup(file->fts_path);
    block.manager = strdup(manager_of(walk, file));
    block.dir = manager_dir_of(list, file);
    block.name = block.path ? block.path + file->fts_pathlen - file->fts_namelen : NULL;
    list->blocks[list->count++] = block;
    progress_show("Looking for blocks: %zu found", list->count);
    return block.path && block.manager && block.dir ? 0 : -ENOMEM;
}

/* A running job may remove a file during the walk. That is no error. */
static void note_unreadable(const struct block_walker *walk, const FTSENT *entry, int error)
{
    if (error == ENOENT)
        return;
    log_line(BFS_LOG_INFO, "cannot read %s: %s", entry->fts_path, strerror(error));
    walk->list->unreadable++;
}

static bool is_in_scope(const struct walk_scope *scope, const char *name, struct found_block *block)
{
    struct bfs_block_id id;
    if (scope->prefix && !starts_with(name, scope->prefix))
        return false;
    block->is_pending = !bfs_block_id_of_file(name, &id);
    if (block->is_pending && !(scope->wants_pending && bfs_block_id_of_pending_file(name, &id)))
        return false;
    block->kind = id.kind;
    block->type = bfs_block_id_type(&id);
    return !scope->skips_checksums || id.kind != BFS_KIND_SHUFFLE_CHECKSUM;
}

static bool holds(const char *directory, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX &&
           access(path, F_OK) == 0;
}

bool directory_is_store(const char *directory)
{
    return holds(directory, DISK_CATALOG) && holds(directory, DISK_PAYLOADS);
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
    if (!is_in_scope(&walk->list->scope, file->fts_name, &block)) {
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
        return add_block(walk, file, block);
    }
    return 0;
}

static bool is_passed_over(const struct block_walker *walk, const FTSENT *folder)
{
    return strcmp(folder->fts_name, "lost+found") == 0 || repeats_shuffles(folder->fts_path) ||
           strcmp(folder->fts_name, WATCH_KEPT_FOLDER) == 0 ||
           (walk->list->scope.is_one_manager && !is_spark_subdir(folder->fts_path));
}

static int visit(const struct block_walker *walk, FTSENT *entry)
{
    switch (entry->fts_info) {
    case FTS_D:
        if (entry->fts_level > FTS_ROOTLEVEL && is_passed_over(walk, entry))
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

int block_walk(const char *directory, struct block_list *list)
{
    if (directory_is_store(directory))
        return error_explain(
            -EMEDIUMTYPE,
            "%s is a store, whose blocks show only on its mount: give the mount point, "
            "or check the store itself with 'blockfs fsck'",
            directory);
    int error = walk_directory(directory, list);
    progress_clear();
    return error < 0 ? error_explain(error, "cannot read %s: %s", directory, strerror(-error)) : 0;
}

bool found_block_is_unchanged(const struct found_block *block, const struct stat *now)
{
    return (uint64_t)now->st_size == block->size &&
           timespeccmp(&now->st_mtim, &block->modified, ==);
}

bool is_in_same_dir(const struct found_block *a, const struct found_block *b)
{
    return a && b && a->dir->device == b->dir->device && a->dir->inode == b->dir->inode;
}

void found_block_free(struct found_block *block)
{
    free(block->path);
    free(block->manager);
}

void block_list_free(struct block_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        found_block_free(&list->blocks[i]);
    free(list->blocks);
    manager_dir_free_all(list->dirs);
    *list = (struct block_list){.blocks = NULL};
}
