/*
 * Lets threads work on numbered parts of an output at once, and still write them in order. A part's
 * turn comes when the one before it has ended. Until then its lines are held in memory, of which
 * all parts together get 64 MiB.
 */
#pragma once

#include "state/queries/query.h"

#include <pthread.h>

/* What the threads share. */
struct turns {
    const struct query *query; /* that writes the lines */
    _Atomic bool has_failed;   /* an error was raised, and nothing more is written */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_changed;
    size_t current; /* the part that may write */
    size_t held_bytes;
    struct held_lines *spares; /* written, and kept because fresh pages are slow to get */
};

#define TURNS_OF(a_query)                                      \
    {                                                          \
        .query = (a_query), .lock = PTHREAD_MUTEX_INITIALIZER, \
        .has_changed = PTHREAD_COND_INITIALIZER                \
    }

/* One thread's part. It starts with `turns` and `number`, and otherwise zeros. */
struct turn {
    struct turns *turns;
    size_t number;
    struct builder lines; /* the thread appends to it, and frees it after its last part */
    struct held_lines *held;
};

/* Empties `lines`: writes them if it is the part's turn, and else holds them. It may wait. */
void turn_pass_lines(struct turn *turn);

/* Waits for the part's turn, writes the rest, and lets the next part write. */
void turn_end(struct turn *turn);

/* Once every part has ended. The next part is number 0 again. */
void turns_reset(struct turns *turns);
