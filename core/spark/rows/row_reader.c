#include "spark/rows/row_reader.h"

#include <errno.h>
#include <sys/param.h>

#define NOT_SQL "it is encrypted (spark.io.encryption.enabled), or an RDD's and not Spark SQL's"

void row_reader_restart(struct row_reader *reader, uint64_t offset)
{
    reader->piece.size = 0;
    reader->joined.size = 0;
    reader->offset = offset;
}

static int refuse(struct row_reader *reader, const char *at_start, const char *later)
{
    reader->flaw = reader->offset == 0 ? at_start : later;
    return -EBADMSG;
}

/* Returns 1 once `size` bytes are joined. Memory grows with the bytes, not with a stated length. */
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

static int check_length(struct row_reader *reader, uint32_t size)
{
    static const char damaged[] = "a row's length is damaged";
    if (size == JAVA_STREAM_MAGIC)
        return refuse(reader, "it holds an RDD's Java objects, not rows of Spark SQL", damaged);
    if (size % 8 != 0 || size > INT32_MAX)
        return refuse(reader, "it holds no rows: " NOT_SQL, damaged);
    if (size > ROW_MAX_SIZE)
        return refuse(reader, "its first row is larger than the limit of 256 MiB, or " NOT_SQL,
                      "a row is larger than the limit of 256 MiB, or its length is damaged");
    return 1;
}

/* The bytes end within what should be a row. */
static int refuse_rest(struct row_reader *reader)
{
    const struct builder *rest = &reader->joined;
    bool is_foreign = rest->size >= ROW_LENGTH_SIZE && be32dec(rest->start) >= ROW_LIKELY_SIZE;
    return refuse(reader,
                  is_foreign ? "it holds no rows: " NOT_SQL
                             : "its first row is cut short, or " NOT_SQL,
                  "a row is cut short");
}

int row_reader_join(struct row_reader *reader, struct bytes *row)
{
    struct builder *joined = &reader->joined;
    int result = gather(reader, ROW_LENGTH_SIZE);
    if (result > 0)
        result = check_length(reader, be32dec(joined->start));
    if (result > 0)
        result = gather(reader, ROW_LENGTH_SIZE + (size_t)be32dec(joined->start));
    if (result == 0 && joined->size > 0)
        return refuse_rest(reader);
    if (result <= 0)
        return result;
    *row = (struct bytes){joined->start + ROW_LENGTH_SIZE, joined->size - ROW_LENGTH_SIZE};
    reader->offset += joined->size;
    joined->size = 0;
    return 1;
}
