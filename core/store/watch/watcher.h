/* The thread that follows one watched directory, and how requests wait for it. These need no lock.
 */
#pragma once

#include "store/watch/watched.h"

/* Sets watched->watcher. The first scan begins at once, and requests wait for it. */
int watcher_start(struct watched *watched);

/* Acts on what has happened so far, ends the thread, and frees it. Does nothing if there is none.
 */
void watcher_stop(struct watched *watched);

/*
 * Has the thread act on all that has happened so far, if anything has. Returns what to pass to
 * watcher_await(), so that one request can have several watchers work at once.
 */
uint64_t watcher_ask(struct watcher *watcher);

/* Returns once that is done, or once the thread has not moved for two seconds. */
void watcher_await(struct watcher *watcher, uint64_t ticket);

/* Whether a request has given up on it, and it has not moved since. Then none waits for it. */
bool watcher_is_stalled(struct watcher *watcher);
