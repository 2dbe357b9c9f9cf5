/*
 * A walk through serialized values that come in pieces, so that a block of any size needs no more
 * memory than one piece. It stops at whatever it does not understand, and notes if that was a zero
 * where the format allows none, which is how lost writes show.
 */
#pragma once

#include "base/builder.h"

/* Set `next_piece` and `context`, or else `next` and `left`. A stopped walk reads only zeros. */
struct value_walk {
    struct bytes (*next_piece)(void *context); /* empty at the end */
    void *context;
    const uint8_t *next;
    size_t left;     /* of the last piece */
    uint64_t offset; /* from the start of the first */
    bool has_stopped;
    bool has_found_zero; /* just before `offset` */
};

/* Each of these stops the walk at the end of the bytes. */
uint8_t walk_peek(struct value_walk *walk);
uint64_t walk_number(struct value_walk *walk, size_t size); /* big-endian */
void walk_skip(struct value_walk *walk, uint64_t size);

/* Memory grows with the bytes that are there, not with `size`. It ends early if `out` fails. */
void walk_copy(struct value_walk *walk, uint64_t size, struct builder *out);

/* These two take what cannot be zero or hold one, and stop with a finding if it does. */
uint8_t walk_code(struct value_walk *walk);
void walk_text(struct value_walk *walk, uint64_t size);

/* For bytes that make no sense. That is a finding if zeros follow, which may have begun in them. */
void walk_stop_at_nonsense(struct value_walk *walk);
