#include "spark/verify/verify.h"

#include "base/file_io.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOST_AND_FOUND "lost+found"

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
static int move_into(int folder, const struct found_block *file, const struct aside *aside)
{
    char name[BFS_NAME_MAX + sizeof ".4294967295"];
    snprintf(name, sizeof name, "%s", file->name);
    for (unsigned copy = 2; renameat2(aside->from, file->name, folder, name, RENAME_NOREPLACE) < 0;
         copy++) {
        if (errno != EEXIST)
            return errno == ENOENT && faccessat(aside->from, file->name, F_OK, 0) < 0 ? 0 : -errno;
        snprintf(name, sizeof name, "%s.%u", file->name, copy);
    }
    log_line(BFS_LOG_INFO, "moved %s to %s/" LOST_AND_FOUND "/%s", file->path, aside->top_path,
             name);
    return 0;
}

static void close_aside(const struct aside *aside)
{
    if (aside->from >= 0)
        close(aside->from);
    if (aside->top >= 0)
        close(aside->top);
}

static bool move_aside(const struct found_block *file)
{
    struct aside aside;
    int found = file->dir->source->find_aside(file, &aside);
    int folder = found < 0 ? found : open_lost_and_found(aside.top);
    int error = folder < 0 ? folder : move_into(folder, file, &aside);
    if (folder >= 0)
        close(folder);
    close_aside(&aside);
    if (found == -ENOENT)
        return true; /* Spark has removed its whole folder. */
    if (found == -ESTALE)
        log_line(BFS_LOG_INFO, "%s stays: Spark has deleted or rewritten it", file->path);
    else if (error < 0)
        log_line(BFS_LOG_INFO, "cannot move %s to %s/" LOST_AND_FOUND ": %s", file->path,
                 aside.top_path, strerror(-error));
    return error == 0;
}

static bool is_read_only(const struct block_set *set)
{
    for (size_t i = 0; i < set->count && set->files->type == BFS_TYPE_SHUFFLE; i++) {
        const struct found_block *file = &set->files[i];
        struct aside aside;
        int error = file->dir->source->find_aside(file, &aside);
        close_aside(&aside);
        if (error == -EROFS) {
            log_line(BFS_LOG_INFO,
                     "cannot move %s, as that is a read-only view; run this on %s instead",
                     file->path, aside.top_path);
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
        if (!file->is_pending && file->dir->source->stat(file, &now) == 0 &&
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
    if (is_read_only(set) || is_rewritten(set))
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
