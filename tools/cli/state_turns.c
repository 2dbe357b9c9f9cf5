#include "tools/cli/state_turns.h"

void turn_await(struct turns *turns, size_t job)
{
    pthread_mutex_lock(&turns->lock);
    while (!turn_has_come(turns, job))
        pthread_cond_wait(&turns->has_moved, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
}

void turn_end(struct turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    turns->current++;
    pthread_cond_broadcast(&turns->has_moved);
    pthread_mutex_unlock(&turns->lock);
}
