#include "state/flink/keyspace_pool.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>

/*
 * An open database holds up to 64 descriptors, `state diff` has two pools, and a process is usually
 * limited to 1024.
 */
enum {
    MAX_IDLE_KEYSPACES = 4
};

struct pooled_keyspace {
    struct pooled_keyspace *next;
    struct keyspace *keyspace;
    size_t users;
};

static void close_idle_beyond(struct keyspace_pool *pool, size_t allowed)
{
    size_t idle = 0;
    for (struct pooled_keyspace **link = &pool->keyspaces; *link;) {
        struct pooled_keyspace *pooled = *link;
        if (pooled->users > 0 || ++idle <= allowed) {
            link = &pooled->next;
            continue;
        }
        *link = pooled->next;
        pooled->keyspace->subtask.format->close(pooled->keyspace);
        free(pooled);
    }
}

static int open_keyspace(const struct subtask *subtask, struct pooled_keyspace **opened)
{
    *opened = calloc(1, sizeof **opened);
    if (!*opened)
        return error_with_errno(-ENOMEM, "cannot read %s", subtask->folder);
    int error = subtask->format->open(*subtask, &(*opened)->keyspace);
    if (error)
        free(*opened);
    return error;
}

static int acquire_locked(struct keyspace_pool *pool, const struct subtask *subtask,
                          struct keyspace **keyspace)
{
    struct pooled_keyspace **link = &pool->keyspaces;
    while (*link && (*link)->keyspace->subtask.keyed != subtask->keyed)
        link = &(*link)->next;
    struct pooled_keyspace *pooled = *link;
    int error = pooled ? 0 : open_keyspace(subtask, &pooled);
    if (error)
        return error;
    *link = pooled->next;
    pooled->next = pool->keyspaces;
    pool->keyspaces = pooled;
    pooled->users++;
    *keyspace = pooled->keyspace;
    return 0;
}

int keyspace_pool_acquire(struct keyspace_pool *pool, const struct subtask *subtask,
                          struct keyspace **keyspace)
{
    pthread_mutex_lock(&pool->lock);
    int error = acquire_locked(pool, subtask, keyspace);
    pthread_mutex_unlock(&pool->lock);
    return error;
}

void keyspace_pool_release(struct keyspace_pool *pool, struct keyspace *keyspace)
{
    pthread_mutex_lock(&pool->lock);
    for (struct pooled_keyspace *pooled = pool->keyspaces; pooled; pooled = pooled->next)
        pooled->users -= pooled->keyspace == keyspace;
    close_idle_beyond(pool, MAX_IDLE_KEYSPACES);
    pthread_mutex_unlock(&pool->lock);
}

void keyspace_pool_close(struct keyspace_pool *pool)
{
    close_idle_beyond(pool, 0);
}
