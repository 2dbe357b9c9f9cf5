/* Runs a function on each core that the process may use. */
#ifndef BLOCKFS_BASE_CORES_H
#define BLOCKFS_BASE_CORES_H

#include <stddef.h>

/*
 * Calls `work` in at most `most` threads at once, and waits for them. The caller's own thread is
 * number 0, and may be the only one, so each call should take work until none is left.
 */
void run_on_cores(size_t most, void (*work)(void *context, size_t number), void *context);

#endif
