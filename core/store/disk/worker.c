#include "store/disk/worker.h"

#include "base/cores.h"
#include "store/disk/lock.h"

#include <time.h>

void worker_init(struct worker *worker, pthread_mutex_t *lock, void (*step)(void *context),
                 void *context)
{
    *worker = (struct worker){
        .lock = lock, .wake = PTHREAD_COND_INITIALIZER, .step = step, .context = context};
}

static void *run(void *context)
{
    struct worker *worker = context;
    lock_acquire(worker->lock, TREE_LOCK);
    while (!worker->is_stopping)
        worker->step(worker->context);
    lock_release(worker->lock, TREE_LOCK);
    return NULL;
}

int worker_start(struct worker *worker)
{
    int error = thread_spawn(&worker->thread, run, worker);
    worker->is_running = error == 0;
    return error;
}

void worker_stop(struct worker *worker)
{
    if (!worker->is_running)
        return;
    lock_acquire(worker->lock, TREE_LOCK);
    worker->is_stopping = true;
    worker_wake(worker);
    lock_release(worker->lock, TREE_LOCK);
    pthread_join(worker->thread, NULL);
    worker->is_running = false;
}

void worker_wake(struct worker *worker)
{
    pthread_cond_signal(&worker->wake);
}

bool worker_sleep(struct worker *worker, int64_t deadline_ms)
{
    if (worker->is_stopping)
        return false;
    if (deadline_ms == WORKER_FOREVER)
        return pthread_cond_wait(&worker->wake, worker->lock) == 0;
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    return pthread_cond_clockwait(&worker->wake, worker->lock, CLOCK_MONOTONIC, &deadline) == 0;
}
