#include "spark/rows/row_reader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

void row_reader_restart(struct row_reader *reader, uint64_t offset)
{
    if (reader->state)
        reader->free_state(reader->state);
    reader->state = NULL;
    reader->is_midway = false;
    reader->deferred = 0;
    reader->piece.size = reader->joined.size = reader->record.size = reader->taken = 0;
    reader->offset = offset;
}

void row_reader_free(struct row_reader *reader)
{
    row_reader_restart(reader, 0);
    builder_free(&reader->joined);
    builder_free(&reader->record);
}

int row_reader_refuse(struct row_reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->flaw, sizeof reader->flaw, format, arguments);
    va_end(arguments);
    return -EBADMSG;
}

int row_reader_guard(struct row_reader *reader, enum secret secret)
{
    if (secret == SECRET_NONE)
        return 0;
    reader->secret = secret;
    return reader->reach == ROWS_AND_SECRETS ? 0 : -EPERM;
}

const char *secret_name(enum secret secret)
{
    static const char *const names[] = {
        [SECRET_TASK_BINARY] = "task binary",
        [SECRET_HADOOP_CONFIGURATION] = "Hadoop configuration",
        [SECRET_PYTHON_TASK] = "Python task",
    };
    return names[secret];
}

static int fill_piece(struct row_reader *reader)
{
    if (reader->piece.size > 0)
        return 1;
    int error = reader->deferred;
    reader->deferred = 0;
    return error ? error : reader->fetch(reader->context, &reader->piece);
}

static int gather(struct row_reader *reader, size_t size)
{
    struct bytes *piece = &reader->piece;
    while (reader->joined.size < size) {
        int result = fill_piece(reader);
        if (result <= 0)
            return result;
        size_t count = MIN(piece->size, size - reader->joined.size);
        if (!builder_grow(&reader->joined, count))
            return -ENOMEM;
        put_bytes(&reader->joined, piece->start, count);
        *piece = (struct bytes){piece->start + count, piece->size - count};
    }
    return 1;
}

int row_reader_peek(struct row_reader *reader, size_t size, struct bytes *bytes)
{
    struct builder *joined = &reader->joined;
    joined->size -= reader->taken;
    if (reader->taken > 0)
        memmove(joined->start, joined->start + reader->taken, joined->size);
    reader->taken = 0;
    int result = gather(reader, size);
    *bytes = built(joined);
    return result;
}

int row_reader_peek_ahead(struct row_reader *reader, size_t size, struct bytes *bytes)
{
    int result = row_reader_peek(reader, size, bytes);
    if (result < 0 && reader->piece.size == 0)
        reader->deferred = result;
    return result;
}

void row_reader_take(struct row_reader *reader, size_t size)
{
    reader->offset += size;
    reader->taken += size;
    if (reader->taken == reader->joined.size)
        reader->taken = reader->joined.size = 0;
}

static bool append(struct builder *out, const uint8_t *bytes, size_t size)
{
    if (out)
        put_bytes(out, bytes, size);
    return !out || !out->has_failed;
}

int row_reader_move(struct row_reader *reader, uint64_t size, struct builder *out)
{
    struct bytes *piece = &reader->piece;
    size_t count = MIN(size, reader->joined.size - reader->taken);
    if (count > 0 && !append(out, reader->joined.start + reader->taken, count))
        return -ENOMEM;
    row_reader_take(reader, count);
    for (size -= count; size > 0; size -= count) {
        int result = fill_piece(reader);
        if (result <= 0)
            return result;
        count = MIN(size, piece->size);
        if (!append(out, piece->start, count))
            return -ENOMEM;
        *piece = (struct bytes){piece->start + count, piece->size - count};
        reader->offset += count;
    }
    return 1;
}
