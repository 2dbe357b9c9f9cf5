/*
 * The rows of a join's hash relation. Java's and Kryo's streams carry the same bodies, in their own
 * byte order. Each call reads from `body`, which gives those bytes without the stream's framing,
 * and works as row_kind_read(). It sets the reader's two counts, `flaw` and `record`.
 */
#pragma once

#include "spark/rows/row_reader.h"

/* How far a body has been read. Set `is_big_endian`, and zero the rest. */
struct relation {
    bool is_big_endian;

    bool has_header;
    uint64_t rows_left;
    struct long_map *map;
};

/* From the start of an UnsafeHashedRelation's body to its end. */
int relation_read_hashed(struct relation *relation, struct row_reader *body, struct bytes *rows,
                         int most);

/* From the start of a LongToUnsafeRowMap's body to its end. That does not tell the columns. */
int relation_read_long_map(struct relation *relation, struct row_reader *body, struct bytes *rows,
                           int most);

void relation_free(struct relation *relation);
