/*
 * Spark commits a map's output by renaming the index and then the data, and removes it file by
 * file. So a file without its partner is damage only if nothing shows that one of those is under
 * way.
 */
#include "spark/verify/checks.h"

#include <bsd/sys/time.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/*
 * The walk may have come between Spark's two renames, or its two unlinks. This is how long the
 * second of them is given to happen.
 */
enum {
    SETTLING_MICROSECONDS = 200 * 1000
};

/*
 * The walk ends before any check begins. So it is enough to wait once, and to list each directory
 * once more, however many files are missing.
 */
static bool has_appeared(struct recheck *recheck, const struct manager_dir *dir, const char *name)
{
    pthread_mutex_lock(&recheck->lock);
    if (json_object_size(recheck->names_by_dir) == 0)
        usleep(SETTLING_MICROSECONDS);
    if (!json_object_get(recheck->names_by_dir, dir->path)) {
        json_t *names = json_object();
        dir->source->list_names(dir, names);
        json_object_set_new_nocheck(recheck->names_by_dir, dir->path, names);
    }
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
    if (file->dir->source->stat(file, &status) < 0)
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

static enum activity activity_of(const struct found_block *file)
{
    struct stat now;
    int error = file->dir->source->stat(file, &now);
    if (error < 0)
        return error == -ENOENT ? ACTIVITY_WRITING : ACTIVITY_UNKNOWN;
    return found_block_is_unchanged(file, &now) ? file->dir->source->activity(file)
                                                : ACTIVITY_WRITING;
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
