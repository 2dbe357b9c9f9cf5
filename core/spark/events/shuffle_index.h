/* Finds a history's shuffles by a number of theirs, such as a stage's or an accumulator's. */
#pragma once

#include "spark/events/history.h"

struct indexed_shuffle {
    int64_t number;
    struct logged_shuffle *shuffle;
};

struct shuffle_index {
    struct indexed_shuffle *all;
    size_t count;
};

/*
 * `field` is the offsetof() an int64_t in `struct logged_shuffle`. Those that have -1 there are
 * left out. The index lives in the history's arena, and is empty if that lacks memory.
 */
struct shuffle_index index_shuffles(struct history *history, size_t field);

/* The part of the index that has this number. */
struct shuffle_index shuffles_with(struct shuffle_index index, int64_t number);

/* The first of those, or NULL. */
struct logged_shuffle *shuffle_with(struct shuffle_index index, int64_t number);
