#include "state/flink/keyspace.h"

#include "base/error.h"
#include "state/flink/handle.h"

#include <errno.h>
#include <stdlib.h>

/*
 * An open database holds up to 64 descriptors, `state diff` has two pools, and a process is usually
 * limited to 1024.
 */
enum {
    MAX_IDLE_KEYSPACES = 4
};

static void close_keyspace(struct keyspace *keyspace)
{
    keyspace->subtask.format->close(keyspace);
    bfs_buffer_free(keyspace->stream);
    free(keyspace);
}

static void close_idle_beyond(struct keyspace_pool *pool, size_t allowed)
{
    size_t idle = 0;
    for (struct keyspace **link = &pool->first; *link;) {
        struct keyspace *keyspace = *link;
        if (keyspace->users > 0 || ++idle <= allowed) {
            link = &keyspace->next;
            continue;
        }
        *link = keyspace->next;
        close_keyspace(keyspace);
    }
}

/* Returns NULL after a failure. */
static struct keyspace *open_keyspace(const struct subtask *subtask, int *error)
{
    const struct keyspace_format *format = subtask->format;
    struct keyspace *keyspace =
        calloc(1, format->size + (subtask->keyed->group_count * format->group_size));
    if (!keyspace) {
        *error = error_with_errno(-ENOMEM, "cannot read %s", subtask->folder);
        return NULL;
    }
    *keyspace = (struct keyspace){*subtask, .lock = PTHREAD_MUTEX_INITIALIZER};
    *error = format->open
                 ? format->open(keyspace)
                 : handle_open(subtask->folder, &subtask->keyed->stream, &keyspace->stream);
    if (!*error)
        return keyspace;
    close_keyspace(keyspace);
    return NULL;
}

/* Returns NULL after a failure. Each success needs a release(). */
static struct keyspace *acquire(const struct subtask *subtask, int *error)
{
    struct keyspace_pool *pool = subtask->pool;
    pthread_mutex_lock(&pool->lock);
    struct keyspace **link = &pool->first;
    while (*link && (*link)->subtask.keyed != subtask->keyed)
        link = &(*link)->next;
    struct keyspace *keyspace = *link ? *link : open_keyspace(subtask, error);
    if (keyspace) {
        *link = keyspace->next;
        keyspace->next = pool->first;
        pool->first = keyspace;
        keyspace->users++;
    }
    pthread_mutex_unlock(&pool->lock);
    return keyspace;
}

static void release(struct keyspace *keyspace)
{
    struct keyspace_pool *pool = keyspace->subtask.pool;
    pthread_mutex_lock(&pool->lock);
    keyspace->users--;
    close_idle_beyond(pool, MAX_IDLE_KEYSPACES);
    pthread_mutex_unlock(&pool->lock);
}

int keyspace_check(const struct subtask *subtask)
{
    int error = 0;
    struct keyspace *keyspace = acquire(subtask, &error);
    if (keyspace)
        release(keyspace);
    return error;
}

int keyspace_measure(const struct subtask *subtask, size_t state, struct state_size *size)
{
    int error = 0;
    struct keyspace *keyspace = acquire(subtask, &error);
    if (!keyspace)
        return error;
    error = subtask->format->measure(keyspace, state, size);
    release(keyspace);
    return error;
}

void keyspace_want(const struct subtask *subtask, ssize_t state, struct fetch *fetch)
{
    const struct keyspace_format *format = subtask->format;
    if (!format->want_for_open) {
        handle_want(&subtask->keyed->stream, fetch);
        return;
    }
    int error = 0;
    struct keyspace *keyspace =
        format->want_for_open(subtask, fetch) && state >= 0 ? acquire(subtask, &error) : NULL;
    if (!keyspace)
        return;
    format->want_for_scan(keyspace, (size_t)state, fetch);
    release(keyspace);
}

int keyspace_start_scan(const struct subtask *subtask, struct scan_request request,
                        struct keyspace_scan **scan)
{
    int error = 0;
    struct keyspace_scan *started = calloc(1, subtask->format->scan_size);
    if (!started)
        return error_with_errno(-ENOMEM, "cannot read %s", subtask->folder);
    *started = (struct keyspace_scan){acquire(subtask, &error), .request = request,
                                      .group = request.first_group};
    if (!started->keyspace)
        free(started);
    else if (subtask->format->start && (error = subtask->format->start(started)) < 0)
        keyspace_end_scan(started);
    else
        *scan = started;
    return error;
}

void keyspace_end_scan(struct keyspace_scan *scan)
{
    scan->keyspace->subtask.format->end(scan);
    release(scan->keyspace);
    free(scan);
}

int keyspace_report(const struct keyspace *keyspace, int error, const char *damage)
{
    return handle_report(keyspace->subtask.folder, &keyspace->subtask.keyed->stream, error, damage);
}

void keyspace_pool_close(struct keyspace_pool *pool)
{
    close_idle_beyond(pool, 0);
}
