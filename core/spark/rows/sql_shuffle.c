#include "spark/rows/sql_shuffle.h"

#include "spark/rows/unsafe_rows.h"

#include <bsd/sys/endian.h>
#include <errno.h>

#define NOT_SQL "it is encrypted (spark.io.encryption.enabled), or an RDD's and not Spark SQL's"

enum {
    ROW_LIKELY_SIZE = 16 << 20, /* other bytes, taken for a length, mostly give more */
    ROW_MAX_SIZE = 256 << 20,
};

static int refuse(struct row_reader *reader, const char *at_start, const char *later)
{
    return row_reader_refuse(reader, "%s", reader->offset == 0 ? at_start : later);
}

/* Gives the next row with its length in front. Returns as row_kind_read() does. */
static int peek_row(struct row_reader *reader, struct bytes *bytes)
{
    int result = row_reader_peek(reader, ROW_LENGTH_SIZE, bytes);
    uint32_t size = result > 0 ? be32dec(bytes->start) : 0;
    if (size % 8 != 0 || size > INT32_MAX)
        return refuse(reader, "it holds no rows: " NOT_SQL, "a row's length is damaged");
    if (size > ROW_MAX_SIZE)
        return refuse(reader, "its first row is larger than the limit of 256 MiB, or " NOT_SQL,
                      "a row is larger than the limit of 256 MiB, or its length is damaged");
    if (result > 0)
        result = row_reader_peek(reader, ROW_LENGTH_SIZE + size, bytes);
    if (result != 0 || bytes->size == 0)
        return result;
    return refuse(reader,
                  size >= ROW_LIKELY_SIZE ? "it holds no rows: " NOT_SQL
                                          : "its first row is cut short, or " NOT_SQL,
                  "a row is cut short");
}

/* Most rows lie whole within a piece, and are given in place. */
static int read_in_place(struct row_reader *reader, struct bytes *rows, int most)
{
    struct bytes rest = reader->piece;
    int count = 0;
    while (count < most && rest.size >= ROW_LENGTH_SIZE) {
        size_t size = be32dec(rest.start);
        size_t taken = ROW_LENGTH_SIZE + size;
        if (taken > rest.size || size % 8 != 0)
            break;
        rows[count++] = (struct bytes){rest.start + ROW_LENGTH_SIZE, size};
        rest = (struct bytes){rest.start + taken, rest.size - taken};
    }
    reader->offset += reader->piece.size - rest.size;
    reader->piece = rest;
    return count;
}

static int read_rows(struct row_reader *reader, struct bytes *rows, int most)
{
    struct bytes bytes;
    int result = reader->joined.size == 0 ? read_in_place(reader, rows, most) : 0;
    if (result > 0 || (result = peek_row(reader, &bytes)) <= 0)
        return result;
    rows[0] = (struct bytes){bytes.start + ROW_LENGTH_SIZE, be32dec(bytes.start)};
    row_reader_take(reader, ROW_LENGTH_SIZE + rows[0].size);
    return 1;
}

/* It has no `recognise`: any other shuffle is taken for one, so that reading names what is wrong.
 */
const struct row_kind sql_shuffle_kind = {
    .name = "rows of Spark SQL",
    .content = "SQL rows",
    .read = read_rows,
    .fit = unsafe_rows_fit_shuffled,
    .guess_cost = guess_cost,
    .put = unsafe_rows_put,
};
