/*
 * Lets several threads work on numbered jobs, and print in the order of the numbers. Each job has
 * its turn from when the one before it ends. Thread-safe.
 */
#ifndef BLOCKFS_TOOLS_CLI_STATE_TURNS_H
#define BLOCKFS_TOOLS_CLI_STATE_TURNS_H

#include <pthread.h>
#include <stdbool.h>

struct turns {
    _Atomic size_t next_job;
    _Atomic size_t current;
    pthread_mutex_t lock;
    pthread_cond_t has_moved;
};

#define TURNS_INITIALIZER                                                        \
    {                                                                            \
        .lock = PTHREAD_MUTEX_INITIALIZER, .has_moved = PTHREAD_COND_INITIALIZER \
    }

/* Whoever is given a number below the count of jobs must end that turn. */
static inline size_t turns_take(struct turns *turns)
{
    return turns->next_job++;
}

static inline bool turn_has_come(const struct turns *turns, size_t job)
{
    return turns->current == job;
}

void turn_await(struct turns *turns, size_t job);

/* The turn must have come. */
void turn_end(struct turns *turns);

#endif
