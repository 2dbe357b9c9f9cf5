/*
 * Spark commits a map's output by renaming the index and then the data, and removes it file by
 * file. So a file without its partner is damage only if nothing shows that one of those is under
 * way.
 */
#include "spark/verify/recheck.h"

#include "base/file_io.h"
#include "spark/managers/mount_status.h"
#include "spark/verify/watched_file.h"

#include <bsd/sys/time.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <jansson.h>
#include <linux/magic.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/*
 * The walk may have come between Spark's two renames, or its two unlinks. This is how long the
 * second of them is given to happen.
 */
enum {
    SETTLING_MICROSECONDS = 200 * 1000
};

struct recheck {
    const struct block_scan *scan;
    pthread_mutex_t lock;
    json_t *names_by_dir; /* maps a directory's path to the names that it holds now */
};

struct recheck *recheck_new(const struct block_scan *scan)
{
    struct recheck *recheck = malloc(sizeof *recheck);
    if (recheck)
        *recheck = (struct recheck){scan, PTHREAD_MUTEX_INITIALIZER, json_object()};
    return recheck;
}

void recheck_free(struct recheck *recheck)
{
    if (recheck)
        json_decref(recheck->names_by_dir);
    free(recheck);
}

/* NAME.UUID counts as NAME. */
static void add_name(json_t *names, const char *name)
{
    struct bfs_block_id id;
    size_t length = bfs_block_id_of_pending_file(name, &id) ? (size_t)(strrchr(name, '.') - name)
                                                            : strlen(name);
    json_object_setn_new_nocheck(names, name, length, json_true());
}

/*
 * Lists a manager's directory with all of its sub-directories, because the one that a name belongs
 * in depends on settings that no file records. A mount's views leave out temporary files, so for a
 * view this lists the directory behind it.
 */
static json_t *list_names(const struct manager_dir *dir)
{
    char source[PATH_MAX];
    char *roots[] = {manager_dir_source(dir, source) ? source : dir->path, NULL};
    json_t *names = json_object();
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!tree)
        return names;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info != FTS_D)
            add_name(names, entry->fts_name);
        else if (entry->fts_level > FTS_ROOTLEVEL && !is_spark_subdir(entry->fts_path))
            fts_set(tree, entry, FTS_SKIP);
    }
    fts_close(tree);
    return names;
}

/*
 * The walk ends before any check begins. So it is enough to wait once, and to list each directory
 * once more, however many files are missing.
 */
static bool has_appeared(struct recheck *recheck, const struct manager_dir *dir, const char *name)
{
    pthread_mutex_lock(&recheck->lock);
    if (json_object_size(recheck->names_by_dir) == 0)
        usleep(SETTLING_MICROSECONDS);
    if (!json_object_get(recheck->names_by_dir, dir->path))
        json_object_set_new_nocheck(recheck->names_by_dir, dir->path, list_names(dir));
    bool is_there =
        json_object_get(json_object_get(recheck->names_by_dir, dir->path), name) != NULL;
    pthread_mutex_unlock(&recheck->lock);
    return is_there;
}

/*
 * If the file was renamed during the walk, its partner may have arrived in a directory that the
 * walk had already passed.
 */
static bool has_changed_or_gone(const struct block_scan *scan, const struct found_block *file)
{
    struct stat status;
    struct timespec now;
    if (stat(file->path, &status) < 0)
        return true;
    clock_gettime(CLOCK_REALTIME, &now);
    return timespeccmp(&scan->began, &status.st_ctim, <) && timespeccmp(&status.st_ctim, &now, <);
}

bool recheck_is_changing(struct recheck *recheck, const struct block_set *set)
{
    const struct found_block *lone = NULL;
    for (size_t i = 0; i < set->count; i++) {
        const struct found_block *file = &set->files[i];
        if (file->kind == BFS_KIND_SHUFFLE_CHECKSUM || file->kind == BFS_KIND_MERGED_META)
            continue;
        if (file->is_pending)
            return true;
        lone = file;
    }
    if (!lone)
        return false;
    char partner[BFS_NAME_MAX + 1];
    bool is_index = lone->kind == BFS_KIND_SHUFFLE_INDEX || lone->kind == BFS_KIND_MERGED_INDEX;
    snprintf(partner, sizeof partner, "%.*s.%s", (int)lone->stem_length, lone->name,
             is_index ? "data" : "index");
    return has_appeared(recheck, lone->dir, partner) || has_changed_or_gone(recheck->scan, lone);
}

/* These refuse a lease unless their server has granted one. */
static bool is_on_network(int fd)
{
    struct statfs filesystem;
    return fstatfs(fd, &filesystem) < 0 || filesystem.f_type == NFS_SUPER_MAGIC ||
           filesystem.f_type == CIFS_SUPER_MAGIC || filesystem.f_type == SMB2_SUPER_MAGIC;
}

/*
 * The kernel refuses a read lease on a file that is open for writing. Closing ends the lease.
 * Whoever opens the file meanwhile causes a signal, and SIGURG is ignored by default.
 */
static enum activity ask_by_lease(int folder, const char *path)
{
    int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return ACTIVITY_UNKNOWN;
    enum activity activity = ACTIVITY_NONE;
    if (is_on_network(fd) || fcntl(fd, F_SETSIG, SIGURG) < 0)
        activity = ACTIVITY_UNKNOWN;
    else if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
        activity = errno == EAGAIN ? ACTIVITY_WRITING : ACTIVITY_UNKNOWN;
    close(fd);
    return activity;
}

/* The mount does not see a watched file's writers. One that is not on Spark's disk is a kept one.
 */
static enum activity ask_watched(const char *source, const struct found_block *file)
{
    int manager = open_directory_without_links(AT_FDCWD, source);
    if (manager < 0)
        return ACTIVITY_UNKNOWN;
    int folder = watched_file_open_parent(manager, file);
    close(manager);
    if (folder == -ENOENT || folder == -ESTALE)
        return folder == -ENOENT ? ACTIVITY_NONE : ACTIVITY_WRITING;
    if (folder < 0)
        return ACTIVITY_UNKNOWN;
    enum activity activity = ask_by_lease(folder, file->name);
    close(folder);
    return activity;
}

static enum activity activity_of(const struct found_block *file)
{
    char source[PATH_MAX];
    struct stat now;
    if (lstat(file->path, &now) < 0)
        return errno == ENOENT ? ACTIVITY_WRITING : ACTIVITY_UNKNOWN;
    if (!found_block_is_unchanged(file, &now))
        return ACTIVITY_WRITING;
    if (!file->dir->is_on_fuse)
        return ask_by_lease(AT_FDCWD, file->path);
    if (manager_dir_watched_source(file->dir, source))
        return ask_watched(source, file);
    return file_is_being_written(file->path) ? ACTIVITY_WRITING : ACTIVITY_NONE;
}

enum activity recheck_activity(const struct block_set *set)
{
    enum activity most = ACTIVITY_NONE;
    for (const struct found_block *file = set->files; file < set->files + set->count; file++) {
        enum activity activity = file->is_pending ? ACTIVITY_NONE : activity_of(file);
        most = MAX(most, activity);
    }
    return most;
}
