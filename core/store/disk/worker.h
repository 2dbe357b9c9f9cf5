/* A background thread that works and sleeps under a lock, which in the store is the tree's. */
#pragma once

#include "base/monotonic.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct worker {
    pthread_t thread;
    pthread_mutex_t *lock;
    pthread_cond_t wake;
    void (*step)(void *context);
    void *context;
    bool is_running;
    bool is_stopping;
};

/* Deadlines are times by monotonic_ms(), or this. */
#define WORKER_FOREVER INT64_MAX

/* ---- The caller does not hold the lock ---- */

/* Once started, the thread calls `step` with the lock held, again and again until it is stopped. */
void worker_init(struct worker *worker, pthread_mutex_t *lock, void (*step)(void *context),
                 void *context);

/* The thread takes no signals. */
int worker_start(struct worker *worker);

/* Waits for the thread to end. Does nothing if it is not running. */
void worker_stop(struct worker *worker);

/* ---- The caller holds the lock ---- */

void worker_wake(struct worker *worker);

/* Sleeps until woken. Returns false if the deadline has passed or the worker is stopping. */
bool worker_sleep(struct worker *worker, int64_t deadline_ms);
