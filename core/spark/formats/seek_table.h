/* A stream's decoded size, and places from which decoding can start. Immutable once built. */
#pragma once

#include "base/quota.h"
#include "spark/formats/stream.h"

struct seek_point {
    uint64_t plain;
    uint64_t stored;
};

/* One allocation of at most 64 KiB, however long the stream. The first point is at zero. */
struct seek_table {
    uint64_t size;
    size_t count;
    struct seek_point points[];
};

/*
 * Decodes only what it must: the last block of each LZ4 stream, and all of Zstandard, up to 64 GiB.
 * Fails as decoder_next(), or with -EFBIG. Free the table with free().
 */
int seek_table_build(const struct stream *stream, struct quota memory, struct seek_table **table,
                     struct damage *damage);

/* A table in the making, for any bytes that are computed from others in order. */
struct seek_draft {
    struct seek_table *table;
    uint64_t spacing;
};

/* Fails with -ENOMEM, and the end then gives NULL. */
int seek_draft_start(struct seek_draft *draft);
struct seek_table *seek_draft_end(struct seek_draft *draft);

/* Adds `size` bytes. If `can_restart`, they can be computed again from `stored` on. */
void seek_draft_add(struct seek_draft *draft, uint64_t size, bool can_restart, uint64_t stored);

size_t seek_table_bytes(const struct seek_table *table);

/* The last point at or before a decoded offset. */
struct seek_point seek_table_find(const struct seek_table *table, uint64_t plain);
