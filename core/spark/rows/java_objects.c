/*
 * The JVM's own objects. A record is the graph of the objects between two resets, then their slots,
 * then a struct tail. If no reset comes for long, that graph would have to be copied again for each
 * record. The reader then spells the objects itself, and the record is their JSON and a tail.
 * In a shuffle, either has the size of each pair just before its tail.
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
    uint32_t pair_count;   /* zero outside a shuffle */
};

/* A record, taken apart. */
struct run {
    struct bytes body; /* the graph, or the JSON */
    struct java_slots objects;
    const uint8_t *sizes; /* each a uint32_t, without alignment */
    size_t pair_count;
};

static struct java_slots waiting(const struct java_block *block)
{
    return (struct java_slots){(const void *)block->objects.start,
                               block->objects.size / sizeof(java_ref)};
}

static int give(const struct java_block *block, struct builder *from, size_t object_count,
                struct bytes *record)
{
    struct tail tail = {(uint32_t)object_count, (uint32_t)(block->sizes.size / sizeof(uint32_t))};
    put_bytes(from, block->sizes.start, block->sizes.size);
    put_bytes(from, &tail, sizeof tail);
    *record = built(from);
    return from->has_failed ? -ENOMEM : 1;
}

static int give_graph(struct java_block *block, struct bytes *record)
{
    put_bytes(&block->java.graph, block->objects.start, block->objects.size);
    return give(block, &block->java.graph, waiting(block).count, record);
}

static int give_json(struct java_block *block, struct bytes *record)
{
    struct builder *json = &block->reader->record;
    json->size = 0;
    const char *flaw = jvm_put_lines(json, built(&block->java.graph), waiting(block),
                                     block->is_paired ? JVM_PAIRS : JVM_OBJECTS);
    return flaw ? row_reader_refuse(block->reader, "%s", flaw) : give(block, json, 0, record);
}

static bool read_row(struct java_block *block)
{
    uint64_t start = block->java.in.offset;
    java_ref row[] = {graph_reader_object(&block->java), JAVA_NULL};
    if (block->is_paired)
        row[1] = java_block_value(block);
    if (block->java.in.has_stopped)
        return false;
    put_bytes(&block->objects, row, block->is_paired ? sizeof row : sizeof *row);
    if (block->is_paired)
        put_bytes(&block->sizes, &(uint32_t){(uint32_t)(block->java.in.offset - start)},
                  sizeof(uint32_t));
    if (block->is_single)
        block->error = row_reader_guard(block->reader, secret_within(built(&block->java.graph)));
    return true;
}

static int read_run(struct java_block *block, struct bytes *record, int most)
{
    (void)most;
    block->objects.size = block->sizes.size = 0;
    if (!java_block_next(block))
        return 0;
    size_t start = block->java.graph.size;
    bool is_long = false;
    while (!is_long && read_row(block) && !block->is_single && !java_block_is_at_reset(block))
        is_long = block->java.graph.size - start > LONG_RUN_SIZE ||
                  waiting(block).count >= LONG_RUN_OBJECTS;
    if (block->objects.has_failed || block->sizes.has_failed || block->java.lacks_memory)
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

static struct run run_in(struct bytes record)
{
    struct tail tail;
    const uint8_t *end = record.start + record.size - sizeof tail;
    memcpy(&tail, end, sizeof tail);
    const uint8_t *sizes = end - (tail.pair_count * sizeof(uint32_t));
    const uint8_t *slots = sizes - (tail.object_count * sizeof(java_ref));
    return (struct run){{record.start, (size_t)(slots - record.start)},
                        {(const void *)slots, tail.object_count},
                        sizes,
                        tail.pair_count};
}

static int put_objects(const struct row_format *format, struct builder *out, struct bytes record)
{
    (void)format;
    struct run run = run_in(record);
    if (run.objects.count == 0) {
        put_bytes(out, run.body.start, run.body.size);
        return 0;
    }
    const char *flaw =
        jvm_put_lines(out, run.body, run.objects, run.pair_count > 0 ? JVM_PAIRS : JVM_OBJECTS);
    return flaw ? error_explain(-EBADMSG, "%s", flaw) : 0;
}

/* The key in a line "[KEY,VALUE]" that jvm_put_lines() has made. */
static struct bytes key_in(const uint8_t *line)
{
    const uint8_t *at = line + 1;
    bool is_in_text = false;
    for (int depth = 0; *at != ',' || depth > 0 || is_in_text; at++) {
        if (*at == '"')
            is_in_text = !is_in_text;
        else if (is_in_text)
            at += *at == '\\';
        else
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    }
    return (struct bytes){line + 1, (size_t)(at - line - 1)};
}

static int visit_pairs(struct bytes record, struct pair_visitor *visitor)
{
    struct run run = run_in(record);
    bool is_spelled = run.objects.count == 0;
    visitor->keys.size = 0;
    const char *flaw =
        is_spelled ? NULL : jvm_put_lines(&visitor->keys, run.body, run.objects, JVM_KEYS);
    if (flaw || visitor->keys.has_failed)
        return flaw ? error_explain(-EBADMSG, "%s", flaw) : -ENOMEM;
    const uint8_t *line = is_spelled ? run.body.start : visitor->keys.start;
    for (size_t i = 0; i < run.pair_count; i++) {
        const uint8_t *end = rawmemchr(line, '\n');
        struct bytes key = is_spelled ? key_in(line) : (struct bytes){line, (size_t)(end - line)};
        uint32_t size;
        memcpy(&size, run.sizes + (i * sizeof size), sizeof size);
        visitor->visit(visitor->context, &(struct pair){key, size, .tag = PAIR_NO_TAG});
        line = end + 1;
    }
    return 0;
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
    .visit_pairs = visit_pairs,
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
