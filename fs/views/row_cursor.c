#include "fs/views/row_cursor.h"

#include "base/cancel.h"
#include "base/error.h"
#include "fs/views/decoders.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_LIMIT = 8 << 10,
    MOST_TEXT = 1 << 30,
    LINES_AT_ONCE = 8, /* few, since their text is charged to the user */
    ROWS_SAMPLED = 1024,
    BYTES_SAMPLED = 256 << 10,
    BYTES_PER_SCHEMA_CHARACTER = 48, /* "a INT," takes a field, its two names and a type */
};

static int charge_for(struct row_cursor *cursor, uint64_t more)
{
    return charge_set(&cursor->charge, sizeof *cursor + cursor->format_bytes + cursor->lines.limit +
                                           cursor->reader.joined.limit + more);
}

/* Returns whether the builder has just failed for its limit, and now has a higher one. */
static bool raise_limit(struct row_cursor *cursor, struct builder *builder)
{
    bool has_failed = builder->has_failed;
    builder->has_failed = false;
    if (!has_failed || builder->limit >= MOST_TEXT || charge_for(cursor, builder->limit) < 0)
        return false;
    builder->limit *= 2;
    return true;
}

static int fetch(void *context, struct bytes *piece)
{
    struct row_cursor *cursor = context;
    ssize_t size = cursor->decoded->view->read(cursor->decoded, cursor->handle, cursor->window,
                                               sizeof cursor->window, cursor->fetched);
    if (size <= 0)
        return (int)size;
    *piece = (struct bytes){cursor->window, (size_t)size};
    cursor->fetched += (uint64_t)size;
    return 1;
}

static int refuse(const struct row_cursor *cursor, const char *cause)
{
    if (!cursor->decoded->view->is_current(cursor->decoded))
        return -ESTALE;
    return error_explain(-EIO, "%s: cannot show its rows: %s", cursor->label, cause);
}

static int read_rows(struct row_cursor *cursor, bool waits, struct bytes *rows, int most)
{
    struct row_reader *reader = &cursor->reader;
    int result;
    do {
        if ((result = cancel_check()) == 0)
            result = row_kind_read(reader, rows, most);
    } while ((result == -ENOMEM && raise_limit(cursor, &reader->joined)) ||
             (result == -EAGAIN && waits && (result = decoder_use_wait()) == 0));
    if (result != -EBADMSG)
        return result;
    char cause[ERROR_TEXT_SIZE];
    snprintf(cause, sizeof cause, "%s, at decoded offset %" PRIu64, reader->flaw, reader->offset);
    return refuse(cursor, cause);
}

void row_cursor_seek(struct row_cursor *cursor, struct seek_point point)
{
    cursor->at = point;
    cursor->lines.size = 0;
    cursor->fetched = point.stored;
    row_reader_restart(&cursor->reader, point.stored);
}

int row_cursor_next(struct row_cursor *cursor, bool waits)
{
    cursor->at = (struct seek_point){cursor->at.plain + cursor->lines.size, cursor->reader.offset};
    cursor->lines.size = 0;
    struct bytes rows[LINES_AT_ONCE];
    int count = read_rows(cursor, waits, rows, LINES_AT_ONCE);
    if (count <= 0)
        return count;
    int error = 0;
    struct error_catch misfit;
    misfit.visit = NULL; /* An initializer would clear several KiB each time. */
    int done = 0;
    do {
        error_catch(&misfit);
        while (done < count && (error = row_kind_put_lines(cursor->reader.kind, &cursor->format,
                                                           &cursor->lines, rows[done])) == 0)
            done++;
        error_release(&misfit);
    } while (error == -ENOMEM && raise_limit(cursor, &cursor->lines));
    if (error)
        row_cursor_seek(cursor, cursor->at);
    if (error == -EBADMSG)
        return refuse(cursor, misfit.first.cause);
    return error ? error : 1;
}

static int take_sample(struct row_cursor *cursor, struct row_sample *sample)
{
    int result = 0;
    struct bytes row = {.size = 0};
    while (result == 0 && sample->count < ROWS_SAMPLED && sample->bytes.size < BYTES_SAMPLED &&
           (result = read_rows(cursor, true, &row, 1)) > 0) {
        /* A builder takes up to twice what it holds. */
        if ((result = charge_for(cursor, 2 * (sample->bytes.size + row.size))) == 0)
            result = row_sample_add(sample, row, 0);
    }
    sample->kind = cursor->reader.kind;
    return result;
}

/* It runs within fit_format(), whose catcher is only for the errors of the format itself. */
static int survey_file(void *cursor, row_observer *observe, void *state)
{
    struct error_catch *misfit = error_catcher();
    error_release(misfit);
    int result;
    row_cursor_seek(cursor, (struct seek_point){0, 0});
    for (struct bytes rows[ROWS_AT_ONCE];
         (result = read_rows(cursor, true, rows, ROWS_AT_ONCE)) > 0;)
        for (int i = 0; i < result; i++)
            observe(state, rows[i]);
    error_catch(misfit);
    return result;
}

static int fit_format(struct row_cursor *cursor, const char *schema,
                      const struct row_sample *sample)
{
    struct error_catch misfit = {.visit = NULL};
    error_catch(&misfit);
    int error = schema ? row_format_parse(&cursor->format, bytes_of(schema)) : 0;
    if (!error)
        error = row_kind_fit(&cursor->format, sample, &(struct row_survey){survey_file, cursor});
    error_release(&misfit);
    return error == -EBADMSG ? refuse(cursor, misfit.first.cause) : error;
}

static int find_format(struct row_cursor *cursor, const char *schema)
{
    struct row_sample sample = {.count = 0};
    int error = take_sample(cursor, &sample);
    if (!error) {
        cursor->format_bytes =
            schema ? strlen(schema) * BYTES_PER_SCHEMA_CHARACTER : sample.kind->guess_cost(&sample);
        error = charge_for(cursor, sample.bytes.capacity);
    }
    if (!error)
        error = fit_format(cursor, schema, &sample);
    row_sample_free(&sample);
    return error ? error : charge_for(cursor, 0);
}

int row_cursor_open(struct view_node *decoded, const char *label, const char *schema,
                    struct caller caller, struct row_cursor **cursor)
{
    struct row_cursor *made = *cursor = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    made->label = label;
    made->decoded = decoded;
    made->charge.user = caller.uid;
    made->lines.limit = FIRST_LIMIT;
    made->reader = (struct row_reader){fetch, made, BFS_KIND_SHUFFLE, .joined.limit = FIRST_LIMIT};
    int error = charge_for(made, 0);
    if (!error)
        error = decoded->view->open(decoded, caller, &made->handle);
    if (!error)
        error = find_format(made, schema);
    row_cursor_seek(made, (struct seek_point){0, 0});
    return error;
}

void row_cursor_close(struct row_cursor *cursor)
{
    if (!cursor)
        return;
    if (cursor->handle)
        cursor->decoded->view->close(cursor->decoded, cursor->handle);
    builder_free(&cursor->lines);
    row_reader_free(&cursor->reader);
    arena_free(&cursor->format.arena);
    charge_set(&cursor->charge, 0);
    free(cursor);
}
