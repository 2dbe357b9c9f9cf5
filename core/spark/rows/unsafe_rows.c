#include "spark/rows/unsafe_rows.h"

#include "base/error.h"
#include "spark/sql/row_json.h"

#include <errno.h>

static int check_schema(const struct sql_type *schema, const struct row_sample *sample)
{
    /* Only the verdict is wanted, so the text gets no room. */
    struct builder nowhere = {.limit = 1};
    struct bytes misfit = {.start = NULL};
    size_t misfits = 0;
    for (size_t i = 0; i < sample->count; i++) {
        struct bytes row = row_sample_at(sample, i).bytes;
        if (sql_put_row(&nowhere, schema, row) < 0) {
            misfit = row;
            misfits++;
        }
    }
    builder_free(&nowhere);
    if (misfits == 0 && (sample->column_count == 0 || sample->column_count == schema->field_count))
        return 0;
    size_t count = guess_column_count(sample);
    if (count != schema->field_count)
        return error_explain(
            -EBADMSG, "the schema does not fit the rows: it has %zu column%s, and they have %zu",
            schema->field_count, schema->field_count == 1 ? "" : "s", count);
    return error_explain(-EBADMSG, "the schema does not fit the rows%s: %s",
                         misfits < sample->count ? ", or some are damaged" : "",
                         sql_misfit_of(schema, misfit).text);
}

int unsafe_rows_fit(struct row_format *format, const struct row_sample *sample,
                    const struct row_survey *survey)
{
    return format->schema ? check_schema(format->schema, sample)
                          : guess_format(format, sample, survey, true);
}

int unsafe_rows_fit_shuffled(struct row_format *format, const struct row_sample *sample,
                             const struct row_survey *survey)
{
    return format->schema ? check_schema(format->schema, sample)
                          : guess_format(format, sample, survey, false);
}

static int put_object(const struct row_format *format, struct builder *out, struct bytes row)
{
    if (sql_put_row(out, format->schema, row) == 0)
        return 0;
    if (format->is_guessed)
        return guess_put_loosely(out, format->schema, row);
    return error_explain(-EBADMSG, "a row is damaged, or the schema does not fit it: %s",
                         sql_misfit_of(format->schema, row).text);
}

int unsafe_rows_put(const struct row_format *format, struct builder *out, struct bytes row)
{
    int error = put_object(format, out, row);
    put_byte(out, '\n');
    return error;
}
