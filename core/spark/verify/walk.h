/*
 * A walk through serialized values, which looks for a zero where the format allows none. It holds
 * no more than the decoder does, and stops without a finding at whatever it does not understand.
 */
#ifndef BLOCKFS_SPARK_VERIFY_WALK_H
#define BLOCKFS_SPARK_VERIFY_WALK_H

#include "spark/formats/decoder.h"

/* Set `decoder`, which has been started, and zero the rest. A stopped walk reads only zeros. */
struct value_walk {
    struct decoder *decoder;
    const uint8_t *next;
    size_t left;     /* of the decoder's last piece */
    uint64_t offset; /* in the decoded bytes */
    bool has_stopped;
    bool has_found_zero; /* just before `offset` */
};

/* Each of these stops the walk at the end of the bytes. */
uint8_t walk_peek(struct value_walk *walk);
uint64_t walk_number(struct value_walk *walk, size_t size); /* big-endian */
void walk_skip(struct value_walk *walk, uint64_t size);

/* These two take what cannot be zero or hold one, and stop with a finding if it does. */
uint8_t walk_code(struct value_walk *walk);
void walk_text(struct value_walk *walk, uint64_t size);

/* For bytes that make no sense. That is a finding if zeros follow, which may have begun in them. */
void walk_stop_at_nonsense(struct value_walk *walk);

#endif
