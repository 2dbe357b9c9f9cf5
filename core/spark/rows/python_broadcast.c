#include "spark/rows/python_broadcast.h"

#include "spark/rows/pickle_rows.h"
#include "spark/values/pickle.h"
#include "spark/values/pickle_opcodes.h"

enum {
    HEAD_SIZE = 256
};

/* Only the first two bytes of protocol 2 are also the number of a class in Spark's Kryo. */
static int recognise(struct row_reader *reader)
{
    struct bytes head;
    int result = row_reader_peek(reader, HEAD_SIZE, &head);
    if (reader->is_compressed)
        return 0;
    if (result < 0)
        return result;
    return pickle_has_header(head) &&
           (head.start[1] > 2 || pickle_starts(head, result > 0 ? UINT32_MAX : head.size));
}

/* The whole block is one record, since the end of a pickle may refer to its start. */
static int read_pickle(struct row_reader *reader, struct bytes *records, int most)
{
    (void)most;
    int result = row_reader_peek(reader, (size_t)UINT32_MAX + 1, records);
    if (result != 0)
        return result < 0 ? result : row_reader_refuse(reader, "its pickle has 4 GiB or more");
    if (records->size == 0)
        return 0;
    int error = pickle_rows_guard(reader, *records);
    if (error)
        return error;
    row_reader_take(reader, records->size);
    return 1;
}

const struct row_kind python_broadcast_kind = {
    .name = "a Python broadcast's pickle",
    .content = "pickles",
    .blocks = BLOCKS_OF(BROADCAST),
    .recognise = recognise,
    .read = read_pickle,
    .put = pickle_rows_put_variable,
};
