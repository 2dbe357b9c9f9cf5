#include "spark/skew/column_shares.h"

#include "spark/sql/unsafe.h"

enum {
    SLOT_SIZE = 8
};

static size_t field_size(struct bytes row, const struct sql_type *schema, size_t column)
{
    struct sql_value value;
    if (!sql_field_at(row, schema->field_count, column, schema->fields[column].type, &value))
        return SLOT_SIZE;
    return SLOT_SIZE + sql_padded(value.bytes.size);
}

const double *column_shares_of(const struct row_sample *sample, const struct sql_type *schema,
                               struct arena *arena)
{
    size_t count = schema->field_count;
    double *shares = count > 0 ? arena_array(arena, count, sizeof *shares) : NULL;
    if (!shares)
        return NULL;
    uint64_t total = 0;
    for (size_t i = 0; i < sample->count; i++) {
        struct bytes row = row_sample_at(sample, i).bytes;
        for (size_t column = 0; column < count; column++) {
            size_t size = field_size(row, schema, column);
            shares[column] += (double)size;
            total += size;
        }
    }
    for (size_t column = 0; total > 0 && column < count; column++)
        shares[column] /= (double)total;
    return shares;
}
