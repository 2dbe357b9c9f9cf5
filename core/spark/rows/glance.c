#include "spark/rows/glance.h"

#include <xxhash.h>

enum {
    MOST_BYTES = 32 << 20,
    HEAD_SIZE = 4096,
};

static struct glance glance_at_bytes(const struct bfs_buffer *stored)
{
    uint8_t head[HEAD_SIZE];
    ssize_t size = bfs_buffer_read(stored, head, sizeof head, 0);
    if (size < 0)
        return (struct glance){.is_readable = false};
    return (struct glance){
        true, .digest = XXH3_64bits_withSeed(head, (size_t)size, bfs_buffer_size(stored))};
}

struct glance glance_at(struct block_rows *rows, struct row_block segment)
{
    struct glance glance = {.is_readable = block_rows_open(rows, segment, 0) == 0};
    struct bytes row;
    int result = 0;
    while (glance.is_readable && rows->reader.offset < MOST_BYTES &&
           (result = row_reader_next(&rows->reader, &row)) > 0) {
        glance.rows++;
        glance.digest += XXH3_64bits(row.start, row.size);
    }
    return result < 0 ? glance_at_bytes(rows->stream.stored) : glance;
}
