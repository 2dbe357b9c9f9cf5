#include "spark/verify/quarantine.h"

#include "base/file_io.h"
#include "base/log.h"
#include "spark/managers/mount_root.h"
#include "spark/verify/watched_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOST_AND_FOUND "lost+found"

/* One file's way to lost+found. Each descriptor is negative until it is open. */
struct move {
    const struct found_block *file;
    int from;
    int top; /* what holds lost+found */
    char top_path[PATH_MAX];
};

static int open_folder(const char *path)
{
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

/* The mount is read-only here, so the file moves on Spark's disk, with the caller's rights. */
static int open_watched(struct move *move)
{
    move->top = open_directory_without_links(AT_FDCWD, move->top_path);
    move->from = move->top < 0 ? move->top : watched_file_open_parent(move->top, move->file);
    return move->from < 0 ? move->from : 0;
}

/*
 * Files cannot be renamed out of a bind mount, so there they cannot go to the mount's own
 * lost+found, and go to one in the manager's directory.
 */
static int open_in_place(struct move *move)
{
    const char *manager = move->file->dir->path;
    struct mount_root root;
    bool is_on_mount = mount_root_find(manager, &root) == 0 && root.part == PART_WHOLE;
    char parent[PATH_MAX];
    parent_path_of(move->file->path, parent);
    snprintf(move->top_path, sizeof move->top_path, "%s", is_on_mount ? root.path : manager);
    move->top = open_folder(move->top_path);
    move->from = move->top < 0 ? move->top : open_folder(parent);
    return move->from < 0 ? move->from : 0;
}

/* Spark could not remove its own directory if that held a folder of root's. */
static int open_lost_and_found(int top)
{
    bool is_new = mkdirat(top, LOST_AND_FOUND, 0700) == 0;
    if (!is_new && errno != EEXIST)
        return -errno;
    int fd = open_directory_without_links(top, LOST_AND_FOUND);
    struct stat owner;
    if (fd >= 0 && is_new && geteuid() == 0 && fstat(top, &owner) == 0 &&
        fchown(fd, owner.st_uid, owner.st_gid) < 0 && errno != EPERM) {
        int error = -errno;
        close(fd);
        return error;
    }
    return fd;
}

/*
 * The same map can be quarantined again, or come from another executor, so a name that is taken
 * gets a number.
 */
static int move_into(int folder, const struct move *move)
{
    const struct found_block *file = move->file;
    char name[BFS_NAME_MAX + sizeof ".4294967295"];
    snprintf(name, sizeof name, "%s", file->name);
    for (unsigned copy = 2; renameat2(move->from, file->name, folder, name, RENAME_NOREPLACE) < 0;
         copy++) {
        if (errno != EEXIST)
            return errno == ENOENT && faccessat(move->from, file->name, F_OK, 0) < 0 ? 0 : -errno;
        snprintf(name, sizeof name, "%s.%u", file->name, copy);
    }
    log_line(BFS_LOG_INFO, "moved %s to %s/" LOST_AND_FOUND "/%s", file->path, move->top_path,
             name);
    return 0;
}

static bool move_aside(const struct found_block *file)
{
    struct move move = {.file = file, .from = -1, .top = -1};
    bool is_watched = manager_dir_watched_source(file->dir, move.top_path);
    int error = is_watched ? open_watched(&move) : open_in_place(&move);
    int folder = error ? error : open_lost_and_found(move.top);
    error = folder < 0 ? folder : move_into(folder, &move);
    const int opened[] = {folder, move.from, move.top};
    for (size_t i = 0; i < sizeof opened / sizeof *opened; i++)
        if (opened[i] >= 0)
            close(opened[i]);
    if (move.from == -ENOENT && !is_watched)
        return true; /* Spark has removed its whole folder. */
    if (move.from == -ENOENT || move.from == -ESTALE)
        log_line(BFS_LOG_INFO, "%s stays: Spark has deleted or rewritten it", file->path);
    else if (error < 0)
        log_line(BFS_LOG_INFO, "cannot move %s to %s/" LOST_AND_FOUND ": %s", file->path,
                 move.top_path, strerror(-error));
    return error == 0;
}

static bool is_in_view(const struct block_set *set)
{
    char source[PATH_MAX];
    for (const struct found_block *file = set->files; file < set->files + set->count; file++) {
        if (file->type == BFS_TYPE_SHUFFLE && !manager_dir_watched_source(file->dir, source) &&
            manager_dir_source(file->dir, source)) {
            log_line(BFS_LOG_INFO,
                     "cannot move %s, as that is a read-only view; run this on %s instead",
                     file->path, source);
            return true;
        }
    }
    return false;
}

/* Hours can pass between the check and the move, in which Spark may have run the map again. */
static bool is_rewritten(const struct block_set *set)
{
    struct stat now;
    for (const struct found_block *file = set->files; file < set->files + set->count; file++) {
        if (!file->is_pending && lstat(file->path, &now) == 0 &&
            !found_block_is_unchanged(file, &now)) {
            log_line(BFS_LOG_INFO, "%s stays: it has changed since it was checked", file->path);
            return true;
        }
    }
    return false;
}

/* The data goes first: a shuffle service may have the index in its cache. */
bool quarantine(const struct block_set *set, const struct verdict *verdict)
{
    static const enum bfs_block_kind order[] = {BFS_KIND_SHUFFLE_DATA, BFS_KIND_SHUFFLE_INDEX,
                                                BFS_KIND_SHUFFLE_CHECKSUM};
    if (is_in_view(set) || is_rewritten(set))
        return false;
    bool has_moved = false;
    for (size_t i = 0; i < sizeof order / sizeof *order; i++) {
        const struct found_block *file = block_set_file(set, order[i]);
        if (!file)
            continue;
        if (file == verdict->doubtful_data || file == verdict->doubtful_sums)
            log_line(BFS_LOG_INFO, "%s stays: it may be another map's", file->path);
        else if (move_aside(file))
            has_moved = true;
        else
            return false;
    }
    if (!has_moved)
        log_line(BFS_LOG_INFO, "%s stays: only a map's output can be quarantined",
                 set->files->path);
    return has_moved;
}
