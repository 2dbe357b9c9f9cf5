/*
 * The JVM's own objects. A record is the graph of the objects between two resets, then their slots,
 * then a struct tail. If no reset comes for long, that graph would have to be copied again for each
 * record. The reader then spells the objects itself, and the record is their JSON and a tail.
 */
#include "base/error.h"
#include "java/stream.h"
#include "spark/rows/java_block.h"
#include "spark/rows/java_kinds.h"
#include "spark/values/jvm_json.h"
#include "spark/values/secrets.h"

#include <errno.h>

enum {
    LONG_RUN_SIZE = 4 << 20,
    LONG_RUN_OBJECTS = 4096
};

struct tail {
    uint32_t object_count; /* zero for JSON */
    uint32_t is_paired;
};

static struct java_slots waiting(const struct java_block *block)
{
    return (struct java_slots){(const void *)block->objects.start,
                               block->objects.size / sizeof(java_ref)};
}

static int give(struct builder *from, struct tail tail, struct bytes *record)
{
    put_bytes(from, &tail, sizeof tail);
    *record = built(from);
    return from->has_failed ? -ENOMEM : 1;
}

static int give_graph(struct java_block *block, struct bytes *record)
{
    put_bytes(&block->java.graph, block->objects.start, block->objects.size);
    return give(&block->java.graph, (struct tail){(uint32_t)waiting(block).count, block->is_paired},
                record);
}

static int give_json(struct java_block *block, struct bytes *record)
{
    struct builder *json = &block->reader->record;
    json->size = 0;
    const char *flaw =
        jvm_put_lines(json, built(&block->java.graph), waiting(block), block->is_paired);
    return flaw ? row_reader_refuse(block->reader, "%s", flaw)
                : give(json, (struct tail){.object_count = 0}, record);
}

static bool read_row(struct java_block *block)
{
    java_ref row[] = {graph_reader_object(&block->java), JAVA_NULL};
    if (block->is_paired)
        row[1] = java_block_value(block);
    if (block->java.in.has_stopped)
        return false;
    put_bytes(&block->objects, row, block->is_paired ? sizeof row : sizeof *row);
    if (block->is_single)
        block->error = row_reader_guard(block->reader, secret_within(built(&block->java.graph)));
    return true;
}

static int read_run(struct java_block *block, struct bytes *record, int most)
{
    (void)most;
    block->objects.size = 0;
    if (!java_block_next(block))
        return 0;
    size_t start = block->java.graph.size;
    bool is_long = false;
    while (!is_long && read_row(block) && !block->is_single && !java_block_is_at_reset(block))
        is_long = block->java.graph.size - start > LONG_RUN_SIZE ||
                  waiting(block).count >= LONG_RUN_OBJECTS;
    if (block->objects.has_failed || block->java.lacks_memory)
        return -ENOMEM;
    /* After a failure that may pass, a second try must find the same records, and no half one. */
    bool is_final = !block->error || block->error == -EPERM || block->error == -EIO;
    if (block->objects.size == 0 || !is_final || (block->is_single && block->error))
        return 0;
    return is_long || start > JAVA_FIRST_NODE ? give_json(block, record)
                                              : give_graph(block, record);
}

static int read_objects(struct row_reader *reader, struct bytes *records, int most)
{
    return java_block_read(reader, read_run, records, most);
}

static int put_objects(const struct row_format *format, struct builder *out, struct bytes record)
{
    (void)format;
    struct tail tail;
    record.size -= sizeof tail;
    memcpy(&tail, record.start + record.size, sizeof tail);
    if (tail.object_count == 0) {
        put_bytes(out, record.start, record.size);
        return 0;
    }
    record.size -= tail.object_count * sizeof(java_ref);
    struct java_slots objects = {(const void *)(record.start + record.size), tail.object_count};
    const char *flaw = jvm_put_lines(out, record, objects, tail.is_paired);
    return flaw ? error_explain(-EBADMSG, "%s", flaw) : 0;
}

static int is_java_stream(struct row_reader *reader)
{
    return java_block_starts(reader, NULL);
}

const struct row_kind java_objects_kind = {
    .name = "an RDD's Java objects",
    .content = "JVM objects",
    .blocks = JAVA_BLOCKS,
    .recognise = is_java_stream,
    .read = read_objects,
    .put = put_objects,
};

/* ---- An empty partition, whose bytes do not tell what the others hold ---- */

static int has_only_header(struct row_reader *reader)
{
    struct bytes head;
    return row_reader_peek_ahead(reader, sizeof(uint32_t) + 1, &head) == 0 &&
           java_stream_starts(head.start, head.size);
}

const struct row_kind java_empty_kind = {
    .name = "an empty partition",
    .blocks = BLOCKS_OF(RDD),
    .recognise = has_only_header,
    .read = read_objects,
    .put = put_objects,
};
