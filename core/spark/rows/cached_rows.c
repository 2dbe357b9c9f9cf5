/*
 * Each batch tells its own stored types, so a guess needs no survey: what the sample leaves open is
 * settled batch by batch.
 */
#include "spark/rows/cached_rows.h"

#include "base/error.h"
#include "spark/rows/known.h"
#include "spark/values/batch_json.h"
#include "spark/values/packed_batch.h"

#include <errno.h>

static uint32_t columns_in(const struct row_sample *sample, size_t index)
{
    return packed_batch_of(row_sample_at(sample, index).bytes).column_count;
}

/* A batch with other columns than the first one is refused when it is printed. */
static bool fits_sample(const struct sql_type *schema, const struct row_sample *sample,
                        struct batch_misfit *misfit)
{
    for (size_t i = 0; i < sample->count; i++)
        if (columns_in(sample, i) == columns_in(sample, 0) &&
            !batch_fits(row_sample_at(sample, i).bytes, schema, misfit))
            return false;
    return true;
}

/* Nulls show less than bytes of an unknown type do, and those less than any type. */
static struct sql_type sampled_type(const struct row_sample *sample, uint32_t column)
{
    struct sql_type best = {.kind = SQL_VOID};
    for (size_t i = 0; i < sample->count && (best.kind == SQL_VOID || best.is_hex); i++) {
        if (columns_in(sample, i) != columns_in(sample, 0))
            continue;
        struct sql_type type = batch_column_type(row_sample_at(sample, i).bytes, column);
        best = type.kind == SQL_VOID ? best : type;
    }
    return best;
}

static int guess(struct row_format *format, const struct row_sample *sample)
{
    uint32_t count = columns_in(sample, 0);
    struct sql_type *schema;
    int error = known_schema(&format->known, count, &format->arena, &schema);
    if (error)
        return error;
    struct sql_type *types = arena_array(&format->arena, count, sizeof *types);
    if (!types)
        return error_explain(-ENOMEM, "out of memory");
    for (uint32_t i = 0; i < count; i++) {
        if (schema->fields[i].type)
            continue;
        types[i] = sampled_type(sample, i);
        schema->fields[i].type = &types[i];
    }
    format->schema = schema;
    format->is_guessed = true;
    return 0;
}

int cached_rows_fit(struct row_format *format, const struct row_sample *sample,
                    const struct row_survey *survey)
{
    (void)survey;
    struct batch_misfit misfit;
    if (format->schema)
        return fits_sample(format->schema, sample, &misfit)
                   ? 0
                   : error_explain(-EBADMSG, "the schema does not fit the rows: %s", misfit.text);
    known_check_count(&format->known, columns_in(sample, 0));
    int error = guess(format, sample);
    if (error || format->known.count == 0 || fits_sample(format->schema, sample, &misfit))
        return error;
    known_drop(&format->known, misfit.text);
    format->schema = NULL;
    return guess(format, sample);
}

uint64_t cached_rows_guess_cost(const struct row_sample *sample)
{
    uint64_t count = columns_in(sample, 0);
    return count <= GUESS_MOST_COLUMNS ? 2 * count * GUESS_BYTES_PER_COLUMN : 0;
}

int cached_rows_put(const struct row_format *format, struct builder *out, struct bytes packed)
{
    return batch_put_rows(out, packed, format->schema, format->is_guessed);
}
