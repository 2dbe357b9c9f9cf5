#include "spark/formats/seek_table.h"

#include "spark/formats/decoder.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MAX_POINTS = 4095,
    MIN_SPACING = 128 * 1024
};

/* A small Zstandard stream can hold terabytes of zeros. */
#define MAX_DECODED_FOR_SIZE (UINT64_C(64) << 30)

static size_t bytes_for(size_t points)
{
    return sizeof(struct seek_table) + points * sizeof(struct seek_point);
}

size_t seek_table_bytes(const struct seek_table *table)
{
    return bytes_for(table->count);
}

static void drop_every_other(struct seek_table *table)
{
    table->count = (table->count + 1) / 2;
    for (size_t i = 1; i < table->count; i++)
        table->points[i] = table->points[2 * i];
}

int seek_draft_start(struct seek_draft *draft)
{
    *draft = (struct seek_draft){malloc(bytes_for(MAX_POINTS)), MIN_SPACING};
    if (!draft->table)
        return -ENOMEM;
    draft->table->size = 0;
    draft->table->count = 1;
    draft->table->points[0] = (struct seek_point){0, 0};
    return 0;
}

void seek_draft_add(struct seek_draft *draft, uint64_t size, bool can_restart, uint64_t stored)
{
    struct seek_table *table = draft->table;
    if (table->count == MAX_POINTS) {
        drop_every_other(table);
        draft->spacing *= 2;
    }
    if (can_restart && table->size - table->points[table->count - 1].plain >= draft->spacing)
        table->points[table->count++] = (struct seek_point){table->size, stored};
    table->size += size;
}

struct seek_table *seek_draft_end(struct seek_draft *draft)
{
    struct seek_table *shrunk =
        draft->table ? realloc(draft->table, seek_table_bytes(draft->table)) : NULL;
    return shrunk ? shrunk : draft->table;
}

static int scan(struct decoder *decoder, enum codec codec, struct seek_draft *draft,
                struct damage *damage)
{
    struct piece piece;
    int result;
    while ((result = decoder_next(decoder, UINT64_MAX, &piece, damage)) > 0) {
        seek_draft_add(draft, piece.size, piece.can_restart, piece.stored_offset);
        if (codec == CODEC_ZSTD && draft->table->size > MAX_DECODED_FOR_SIZE)
            return -EFBIG;
    }
    return result;
}

int seek_table_build(const struct stream *stream, struct quota memory, struct seek_table **table,
                     struct damage *damage)
{
    struct decoder *decoder = decoder_new_within(memory);
    struct seek_draft draft;
    int error = seek_draft_start(&draft) == 0 && decoder ? 0 : -ENOMEM;
    if (!error) {
        decoder_start(decoder, stream->stored, stream->codec, 0);
        error = scan(decoder, stream->codec, &draft, damage);
    }
    decoder_free(decoder);
    if (error)
        free(draft.table);
    else
        *table = seek_draft_end(&draft);
    return error;
}

struct seek_point seek_table_find(const struct seek_table *table, uint64_t plain)
{
    size_t low = 0;
    for (size_t high = table->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (table->points[middle].plain <= plain)
            low = middle;
        else
            high = middle;
    }
    return table->points[low];
}
