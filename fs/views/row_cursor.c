#include "fs/views/row_cursor.h"

#include "base/cancel.h"
#include "fs/views/decoders.h"
#include "spark/rows/guess.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    FIRST_LIMIT = 8 << 10,
    MOST_TEXT = 1 << 30,
    ROWS_SAMPLED = 1024,
    BYTES_SAMPLED = 256 << 10,
    BYTES_PER_SCHEMA_CHARACTER = 48, /* "a INT," takes a field, its two names and a type */
};

static int charge_for(struct row_cursor *cursor, uint64_t more)
{
    return charge_set(&cursor->charge, sizeof *cursor + cursor->format_bytes + cursor->line.limit +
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

static int next_row(struct row_cursor *cursor, struct bytes *row)
{
    struct row_reader *reader = &cursor->reader;
    int result = cancel_check();
    if (result < 0)
        return result;
    do
        result = row_reader_next(reader, row);
    while (result == -ENOMEM && raise_limit(cursor, &reader->joined));
    if (result == -EBADMSG)
        sql_fail(&cursor->problem, result, "%s, at decoded offset %" PRIu64, reader->flaw,
                 reader->offset);
    return result;
}

void row_cursor_seek(struct row_cursor *cursor, struct seek_point point)
{
    cursor->at = point;
    cursor->line.size = 0;
    cursor->fetched = point.stored;
    row_reader_restart(&cursor->reader, point.stored);
}

int row_cursor_next(struct row_cursor *cursor)
{
    cursor->at = (struct seek_point){cursor->at.plain + cursor->line.size, cursor->reader.offset};
    cursor->line.size = 0;
    struct bytes row;
    int error = next_row(cursor, &row);
    if (error <= 0)
        return error;
    do
        error = row_format_put(&cursor->format, &cursor->line, row, &cursor->problem);
    while (error == -ENOMEM && raise_limit(cursor, &cursor->line));
    if (error)
        row_cursor_seek(cursor, cursor->at);
    return error ? error : 1;
}

int row_cursor_wait_for_next(struct row_cursor *cursor)
{
    int result;
    do
        result = row_cursor_next(cursor);
    while (result == -EAGAIN && (result = decoder_use_wait()) == 0);
    return result;
}

/* A builder takes up to twice what it holds. */
static int take_sample(struct row_cursor *cursor, struct row_sample *sample)
{
    int error = 0;
    while (!error && sample->count < ROWS_SAMPLED && sample->bytes.size < BYTES_SAMPLED) {
        struct bytes row;
        int result = next_row(cursor, &row);
        if (result <= 0 && result != -EAGAIN)
            return result;
        if (result == -EAGAIN)
            error = decoder_use_wait();
        else if ((error = charge_for(cursor, 2 * (sample->bytes.size + row.size))) == 0)
            error = row_sample_add(sample, row, 0);
    }
    return error;
}

static int survey_file(void *context, struct guess *guess)
{
    struct row_cursor *cursor = context;
    int result = 0;
    row_cursor_seek(cursor, (struct seek_point){0, 0});
    for (struct bytes row; result >= 0 && (result = next_row(cursor, &row)) != 0;) {
        if (result > 0)
            guess_observe(guess, row);
        else if (result == -EAGAIN)
            result = decoder_use_wait();
    }
    return result;
}

static int find_format(struct row_cursor *cursor, const char *schema)
{
    struct row_sample sample = {.count = 0};
    int error = take_sample(cursor, &sample);
    size_t columns = schema ? 0 : guess_column_count(&sample);
    cursor->format_bytes =
        schema ? strlen(schema) * BYTES_PER_SCHEMA_CHARACTER
               : (columns <= GUESS_MAX_COLUMNS ? columns : 0) * GUESS_BYTES_PER_COLUMN;
    if (!error)
        error = charge_for(cursor, sample.bytes.capacity);
    if (!error && schema)
        error = row_format_parse(&cursor->format, bytes_of(schema), &cursor->problem);
    if (!error)
        error = schema ? row_format_fit(&cursor->format, &sample, &cursor->problem)
                       : row_format_guess(&cursor->format, &sample, survey_file, cursor,
                                          &cursor->problem);
    row_sample_free(&sample);
    return error ? error : charge_for(cursor, 0);
}

int row_cursor_open(struct view_node *decoded, const char *schema, struct caller caller,
                    struct row_cursor **cursor)
{
    struct row_cursor *made = *cursor = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    made->decoded = decoded;
    made->charge.user = caller.uid;
    made->line.limit = FIRST_LIMIT;
    made->reader = (struct row_reader){fetch, made, .joined.limit = FIRST_LIMIT};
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
    builder_free(&cursor->line);
    builder_free(&cursor->reader.joined);
    arena_free(&cursor->format.arena);
    charge_set(&cursor->charge, 0);
    free(cursor);
}
