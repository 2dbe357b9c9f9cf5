#include "state/flink/source_pool.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>

/*
 * An open database holds up to 64 descriptors, `state diff` has two pools, and a process is usually
 * limited to 1024.
 */
enum {
    MAX_IDLE_SOURCES = 4
};

struct pooled_source {
    struct pooled_source *next;
    struct source *source;
    size_t users;
};

static void close_idle_beyond(struct source_pool *pool, size_t allowed)
{
    size_t idle = 0;
    for (struct pooled_source **link = &pool->sources; *link;) {
        struct pooled_source *pooled = *link;
        if (pooled->users > 0 || ++idle <= allowed) {
            link = &pooled->next;
            continue;
        }
        *link = pooled->next;
        pooled->source->subtask.format->close(pooled->source);
        free(pooled);
    }
}

static int open_source(const struct subtask *subtask, struct pooled_source **opened)
{
    *opened = calloc(1, sizeof **opened);
    if (!*opened)
        return error_with_errno(-ENOMEM, "cannot read %s", subtask->folder);
    int error = subtask->format->open(*subtask, &(*opened)->source);
    if (error)
        free(*opened);
    return error;
}

static int acquire_locked(struct source_pool *pool, const struct subtask *subtask,
                          struct source **source)
{
    struct pooled_source **link = &pool->sources;
    while (*link && (*link)->source->subtask.keyed != subtask->keyed)
        link = &(*link)->next;
    struct pooled_source *pooled = *link;
    int error = pooled ? 0 : open_source(subtask, &pooled);
    if (error)
        return error;
    *link = pooled->next;
    pooled->next = pool->sources;
    pool->sources = pooled;
    pooled->users++;
    *source = pooled->source;
    return 0;
}

int source_pool_acquire(struct source_pool *pool, const struct subtask *subtask,
                        struct source **source)
{
    pthread_mutex_lock(&pool->lock);
    int error = acquire_locked(pool, subtask, source);
    pthread_mutex_unlock(&pool->lock);
    return error;
}

void source_pool_release(struct source_pool *pool, struct source *source)
{
    pthread_mutex_lock(&pool->lock);
    for (struct pooled_source *pooled = pool->sources; pooled; pooled = pooled->next)
        pooled->users -= pooled->source == source;
    close_idle_beyond(pool, MAX_IDLE_SOURCES);
    pthread_mutex_unlock(&pool->lock);
}

void source_pool_close(struct source_pool *pool)
{
    close_idle_beyond(pool, 0);
}
