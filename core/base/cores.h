/* Starts threads: one in the background, or one on each core that the process may use. */
#pragma once

#include <pthread.h>
#include <stddef.h>

size_t usable_cores(void);

/* As pthread_create(), but the thread takes no signals, and the error is negative. */
int thread_spawn(pthread_t *thread, void *(*body)(void *), void *context);

/*
 * Calls `work` in at most `most` threads at once, and waits for them. The caller's own thread is
 * number 0, and may be the only one, so each call should take work until none is left.
 */
void run_on_cores(size_t most, void (*work)(void *context, size_t number), void *context);

/* The same with `wanted` threads however few the cores are, for work that mostly waits. */
void run_on_threads(size_t wanted, void (*work)(void *context, size_t number), void *context);
