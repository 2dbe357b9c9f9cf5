#include "spark/rows/block_kind.h"

enum {
    HEAD_SIZE = 256 /* it holds the name of the first object's class */
};

/* Java's serializer names each class, and Kryo only those that are not registered. */
static const char *kind_of_cached(struct row_block block)
{
    static const char batch_class[] = "CachedBatc"; /* Kryo marks a name's last letter. */
    const char *kind = "a cached partition of an RDD or a DataFrame";
    struct block_rows rows = {.decoder = NULL};
    struct bytes head;
    if (block_rows_open(&rows, block, 0) == 0 && rows.reader.fetch(&rows, &head) > 0) {
        if (memmem(head.start, head.size < HEAD_SIZE ? head.size : HEAD_SIZE, batch_class,
                   strlen(batch_class)))
            kind = "a cached partition of a DataFrame, in columnar batches";
        else if (head.size >= ROW_LENGTH_SIZE && be32dec(head.start) == JAVA_STREAM_MAGIC)
            kind = "a cached partition of an RDD, in Java objects or pickles";
    }
    block_rows_free(&rows);
    return kind;
}

const char *kind_without_rows(struct row_block block)
{
    switch (block.id.kind) {
    case BFS_KIND_RDD:
        return kind_of_cached(block);
    case BFS_KIND_BROADCAST:
        return "a broadcast's value, or a piece of it";
    case BFS_KIND_SHUFFLE_INDEX:
    case BFS_KIND_MERGED_INDEX:
        return "an index, which holds only offsets";
    case BFS_KIND_SHUFFLE_CHECKSUM:
        return "a map's checksums";
    case BFS_KIND_MERGED_META:
        return "the list of the maps in a merged file";
    case BFS_KIND_TASK_RESULT:
        return "a task's result";
    case BFS_KIND_STREAM:
    case BFS_KIND_PYTHON_STREAM:
        return "a stream's input";
    case BFS_KIND_TEMP_LOCAL:
        return "a task's spill";
    case BFS_KIND_PYTHON_WORKER_LOG:
    case BFS_KIND_TEST_LOG:
        return "a log";
    case BFS_KIND_CACHE:
        return "a session's cached artifact";
    default:
        return NULL;
    }
}
