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
