#include "spark/rows/row_format.h"

#include "spark/sql/ddl.h"
#include "spark/sql/row_json.h"
#include "spark/sql/schema_json.h"

#include <errno.h>

/* A changed byte must not pass for another layout, so it takes more misfits than this. */
enum {
    MOST_DAMAGED_ROWS = 2
};

/* Without a byte order mark, and the white space in front. */
static struct bytes trimmed(struct bytes text)
{
    size_t at = bytes_start_with(text, bytes_of("\ufeff")) ? 3 : 0;
    while (at < text.size && text.start[at] && strchr(" \t\r\n", text.start[at]))
        at++;
    return at > 0 ? (struct bytes){text.start + at, text.size - at} : text;
}

int row_format_parse(struct row_format *format, struct bytes text, struct sql_problem *problem)
{
    const struct sql_type *schema;
    int error = text.size <= SQL_MAX_DDL_SIZE && bytes_start_with(trimmed(text), bytes_of("{"))
                    ? sql_parse_json_type(trimmed(text), &format->arena, &schema, problem)
                    : sql_parse_schema(text, &format->arena, &schema, problem);
    if (error)
        return error;
    if (schema->kind != SQL_STRUCT)
        return sql_fail(problem, -EINVAL, "it is no struct");
    format->schema = schema;
    return 0;
}

int row_format_put(const struct row_format *format, struct builder *out, struct bytes row,
                   struct sql_problem *problem)
{
    size_t start = out->size;
    int error =
        (format->is_guessed ? guess_put_row : sql_put_row)(out, format->schema, row, problem);
    if (error) {
        struct sql_problem cause = *problem;
        return sql_fail(problem, error, "%s: %s",
                        format->is_guessed ? "a row is damaged, or needs a schema"
                                           : "a row is damaged, or the schema does not fit it",
                        cause.text);
    }
    put_byte(out, '\n');
    if (!out->has_failed)
        return 0;
    out->size = start;
    return sql_fail(problem, -ENOMEM, "out of memory");
}

static int guess_by_count(struct guess *guess, size_t count, const struct row_sample *sample,
                          row_survey *survey, void *context, struct sql_problem *problem)
{
    int error = guess_start(guess, sample, count, problem);
    return error ? error : survey(context, guess);
}

/* Numbers in the sample may look like offsets, and then the rows have more columns than it shows.
 */
int row_format_guess(struct row_format *format, const struct row_sample *sample, row_survey *survey,
                     void *context, struct sql_problem *problem)
{
    struct guess first;
    struct guess second = {.columns = NULL};
    int error =
        guess_by_count(&first, guess_column_count(sample), sample, survey, context, problem);
    bool is_in_doubt = !error && first.misfits > MOST_DAMAGED_ROWS &&
                       first.misfit_count != first.count && first.misfit_count <= GUESS_MAX_COLUMNS;
    if (is_in_doubt)
        error = guess_by_count(&second, first.misfit_count, sample, survey, context, problem);
    format->is_guessed = true;
    if (!error)
        error = guess_finish(is_in_doubt && second.misfits == 0 ? &second : &first, &format->arena,
                             &format->schema, problem);
    guess_free(&first);
    guess_free(&second);
    return error;
}

int row_format_fit(struct row_format *format, const struct row_sample *sample,
                   struct sql_problem *problem)
{
    if (!format->schema) {
        format->is_guessed = true;
        return guess_schema(sample, &format->arena, &format->schema, problem);
    }
    /* Only the verdict is wanted, so the text gets no room. */
    struct builder nowhere = {.limit = 1};
    struct sql_problem cause;
    size_t misfits = 0;
    for (size_t i = 0; i < sample->count; i++)
        misfits +=
            sql_put_row(&nowhere, format->schema, row_sample_at(sample, i).bytes, &cause) < 0;
    builder_free(&nowhere);
    if (misfits == 0)
        return 0;
    size_t count = guess_column_count(sample);
    if (count != format->schema->field_count)
        return sql_fail(problem, -EBADMSG,
                        "the schema does not fit the rows: it has %zu columns, and they have %zu",
                        format->schema->field_count, count);
    return sql_fail(problem, -EBADMSG, "the schema does not fit the rows%s: %s",
                    misfits < sample->count ? ", or some are damaged" : "", cause.text);
}
