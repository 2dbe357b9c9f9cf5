#include "fs/views/record_cursor.h"

#include "base/cancel.h"
#include "base/error.h"
#include "fs/views/decoded_file.h"
#include "fs/views/decoders.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    FIRST_LIMIT = 8 << 10
};

static int fetch(void *context, struct bytes *piece)
{
    struct record_cursor *cursor = context;
    struct view_node *decoded = cursor->source.decoded;
    ssize_t size;
    do
        size = decoded->view->read(decoded, cursor->handle, cursor->window, sizeof cursor->window,
                                   cursor->fetched);
    while (size == -EAGAIN && cursor->waits && (size = decoder_use_wait()) == 0);
    cursor->has_fetch_failed = size < 0;
    if (size <= 0)
        return (int)size;
    *piece = (struct bytes){cursor->window, (size_t)size};
    cursor->fetched += (uint64_t)size;
    return 1;
}

int row_source_refuse(const struct row_source *source, const char *cause)
{
    if (!source->decoded->view->is_current(source->decoded))
        return -ESTALE;
    return error_explain(-EIO, "%s: cannot show its rows: %s", source->label, cause);
}

void record_cursor_seek(struct record_cursor *cursor, struct record_place place)
{
    cursor->next = place;
    cursor->behind = place.records;
    cursor->fetched = place.offset;
    row_reader_restart(&cursor->reader, place.offset);
}

/*
 * After -ENOMEM. Returns whether trying again is of use. A kind's own buffers take their limit from
 * `record`, so that one stands for them too, and it is charged twice for a kind that has any.
 */
static bool raise_limit(struct record_cursor *cursor, bool has_state)
{
    struct row_reader *reader = &cursor->reader;
    if (reader->joined.has_failed)
        return charge_raise_limit(&cursor->charge, &reader->joined);
    reader->record.has_failed = false;
    if (cursor->has_fetch_failed ||
        (has_state && charge_set(&cursor->state_charge, 2 * reader->record.limit) < 0))
        return false;
    reader->record.has_failed = true;
    return charge_raise_limit(&cursor->charge, &reader->record);
}

/* First passes over the records that a restart has put between the reader and `next`. */
static int read_next(struct record_cursor *cursor, struct bytes *records, int most)
{
    for (;;) {
        uint64_t behind = cursor->behind;
        int result = cancel_check();
        if (result == 0)
            result = row_kind_read(&cursor->reader, records,
                                   behind > 0 ? (int)MIN(behind, (uint64_t)most) : most);
        if (result <= 0 || behind == 0)
            return result;
        cursor->behind -= (uint64_t)result;
    }
}

static int explain(const struct record_cursor *cursor, int error)
{
    if (error != -EBADMSG)
        return error;
    char cause[ERROR_TEXT_SIZE];
    snprintf(cause, sizeof cause, "%s, at decoded offset %" PRIu64, cursor->reader.flaw,
             cursor->reader.offset);
    return row_source_refuse(&cursor->source, cause);
}

int record_cursor_read(struct record_cursor *cursor, struct bytes *records, int most)
{
    const struct row_reader *reader = &cursor->reader;
    int result;
    while ((result = read_next(cursor, records, most)) < 0) {
        int error = explain(cursor, result);
        bool has_state = reader->state != NULL;
        if (reader->is_midway || error != -EAGAIN)
            record_cursor_seek(cursor, cursor->next);
        if (error != -ENOMEM || !raise_limit(cursor, has_state))
            return error;
    }
    if (reader->is_midway)
        cursor->next.records += (uint64_t)result;
    else
        cursor->next = (struct record_place){reader->offset, 0};
    return result;
}

int record_cursor_open(struct record_cursor *cursor, struct row_source source, struct caller caller)
{
    cursor->waits = true;
    cursor->source = source;
    cursor->charge.user = cursor->state_charge.user = caller.uid;
    cursor->reader = (struct row_reader){fetch,
                                         cursor,
                                         decoded_file_id(source.decoded)->kind,
                                         decoded_file_is_compressed(source.decoded),
                                         ROWS_BUT_NO_SECRETS,
                                         .joined.limit = FIRST_LIMIT,
                                         .record.limit = FIRST_LIMIT};
    int error = charge_set(&cursor->charge, sizeof *cursor + (size_t)2 * FIRST_LIMIT);
    if (!error)
        error = source.decoded->view->open(source.decoded, caller, &cursor->handle);
    if (error)
        return error;
    do
        error = row_kind_recognise(&cursor->reader);
    while ((error == -ENOMEM || cursor->reader.joined.has_failed) && raise_limit(cursor, false));
    return explain(cursor, error);
}

void record_cursor_close(struct record_cursor *cursor)
{
    if (cursor->handle)
        cursor->source.decoded->view->close(cursor->source.decoded, cursor->handle);
    row_reader_free(&cursor->reader);
    charge_set(&cursor->charge, 0);
    charge_set(&cursor->state_charge, 0);
}
