#include "spark/rows/row_reader.h"

#include <errno.h>
#include <sys/param.h>

void row_reader_restart(struct row_reader *reader, uint64_t offset)
{
    reader->piece.size = reader->joined.size = reader->taken = 0;
    reader->offset = offset;
}

static int gather(struct row_reader *reader, size_t size)
{
    struct bytes *piece = &reader->piece;
    while (reader->joined.size < size) {
        int result = piece->size > 0 ? 1 : reader->fetch(reader->context, piece);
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

void row_reader_take(struct row_reader *reader, size_t size)
{
    reader->offset += size;
    reader->taken += size;
    if (reader->taken == reader->joined.size)
        reader->taken = reader->joined.size = 0;
}
