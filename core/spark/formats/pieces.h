/* A broadcast's pieces, broadcast_N_piece0 and on, which are slices of one stream. */
#pragma once

#include "spark/formats/damage.h"
#include "spark/formats/finder.h"

/* Spark refuses broadcasts over 8 GiB, which are 2048 pieces of its default size. */
#define MAX_PIECES (1 << 20)

/* The number of a piece, or -1 if `id` is none. */
int64_t piece_number(const struct bfs_block_id *id);

/*
 * Joins the pieces in numeric order. The buffer borrows the finder's context, holds one piece open
 * at a time, and is for one thread at a time. -ENOENT if there are none; -EIO with `damage` if one
 * is missing or short. The loss of the last pieces shows only to a codec.
 */
int pieces_join(struct finder finder, int64_t broadcast, struct bfs_buffer **joined,
                struct damage *damage);
