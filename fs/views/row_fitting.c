#include "fs/views/row_fitting.h"

#include "base/error.h"

#include <errno.h>

enum {
    BYTES_PER_SCHEMA_CHARACTER = 48, /* "a INT," takes a field, its two names and a type */
};

static int take_sample(struct record_cursor *cursor, struct row_sample *sample,
                       struct charge *charge)
{
    const struct row_reader *reader = &cursor->reader;
    int result = 0;
    struct bytes record = {.size = 0};
    while (result == 0 && row_sample_wants(sample->count, reader->offset) &&
           (result = record_cursor_read(cursor, &record, 1)) > 0) {
        /* A builder takes up to twice what it holds. */
        if ((result = charge_set(charge, 2 * (sample->bytes.size + record.size))) == 0)
            result = row_sample_add(sample, record, 0);
    }
    sample->kind = reader->kind;
    sample->column_count = reader->column_count;
    return result;
}

/* It runs within fit(), whose catcher is only for the errors of the format itself. */
static int survey_file(void *cursor, row_observer *observe, void *state)
{
    struct error_catch *misfit = error_catcher();
    error_release(misfit);
    int result;
    record_cursor_seek(cursor, (struct record_place){0, 0});
    for (struct bytes records[ROWS_AT_ONCE];
         (result = record_cursor_read(cursor, records, ROWS_AT_ONCE)) > 0;)
        for (int i = 0; i < result; i++)
            observe(state, records[i]);
    error_catch(misfit);
    return result;
}

static int fit(struct record_cursor *cursor, const char *schema, const struct row_sample *sample,
               struct row_format *format)
{
    struct error_catch misfit = {.visit = NULL};
    error_catch(&misfit);
    int error = schema ? row_format_parse(format, bytes_of(schema)) : 0;
    if (!error)
        error = row_kind_fit(format, sample, &(struct row_survey){survey_file, cursor});
    error_release(&misfit);
    return error == -EBADMSG ? row_source_refuse(&cursor->source, misfit.first.cause) : error;
}

int row_fitting_run(struct record_cursor *cursor, const char *schema, struct fitted_format *fitted)
{
    fitted->format.kind = cursor->reader.kind;
    if (!fitted->format.kind->fit)
        return 0;
    struct row_sample sample = {.count = 0};
    uint64_t cost = 0;
    int error = take_sample(cursor, &sample, &fitted->charge);
    if (!error && sample.count > 0) {
        cost =
            schema ? strlen(schema) * BYTES_PER_SCHEMA_CHARACTER : sample.kind->guess_cost(&sample);
        error = charge_set(&fitted->charge, cost + sample.bytes.capacity);
        if (!error)
            error = fit(cursor, schema, &sample, &fitted->format);
    }
    row_sample_free(&sample);
    return error ? error : charge_set(&fitted->charge, cost);
}

void fitted_format_free(struct fitted_format *fitted)
{
    arena_free(&fitted->format.arena);
    charge_set(&fitted->charge, 0);
}
