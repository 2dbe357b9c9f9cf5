#include "spark/values/cached_batch.h"

#include "spark/values/packed_batch.h"

void cached_batch_begin(struct builder *packed, uint32_t column_count)
{
    packed->size = 0;
    put_bytes(packed, &(struct packed_batch){.column_count = column_count},
              sizeof(struct packed_batch));
    put_repeated(packed, 0, column_count * sizeof(struct packed_column));
}

/* A builder's bytes are aligned for any type, though a copy of them need not be. */
static struct packed_column *column_at(struct builder *packed, uint32_t column)
{
    return (struct packed_column *)(packed->start + sizeof(struct packed_batch)) + column;
}

void cached_batch_end_column(struct builder *packed, uint32_t column)
{
    if (!packed->has_failed)
        column_at(packed, column)->end = packed->size;
}

void cached_batch_set_rows(struct builder *packed, uint32_t row_count)
{
    if (!packed->has_failed)
        ((struct packed_batch *)packed->start)->row_count = row_count;
}

void cached_batch_set_type(struct builder *packed, uint32_t column, const struct sql_type *stored)
{
    if (packed->has_failed)
        return;
    struct packed_column *described = column_at(packed, column);
    described->kind = stored->kind;
    described->precision = stored->precision;
    described->scale = stored->scale;
}

struct packed_batch packed_batch_of(struct bytes packed)
{
    struct packed_batch batch;
    memcpy(&batch, packed.start, sizeof batch);
    return batch;
}

static size_t description_offset(size_t index)
{
    return sizeof(struct packed_batch) + index * sizeof(struct packed_column);
}

struct bytes packed_column_at(struct bytes packed, uint32_t index, struct sql_type *stored)
{
    struct packed_column before = {.end = description_offset(packed_batch_of(packed).column_count)};
    struct packed_column column;
    if (index > 0)
        memcpy(&before, packed.start + description_offset(index - 1), sizeof before);
    memcpy(&column, packed.start + description_offset(index), sizeof column);
    *stored = (struct sql_type){column.kind, .precision = column.precision, .scale = column.scale};
    return (struct bytes){packed.start + before.end, column.end - before.end};
}
