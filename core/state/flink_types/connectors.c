/*
 *     a reader's split    blob of (i32 version, blob)
 *     a coordinator       i32 0 or 1, i32 version, blob
 *
 * fromSequence() and DataGeneratorSource share these, which are only recognized:
 *
 *     split               version 1: utf id, i64 next number, i64 last
 *     enumerator          version 1: n x split
 */
#include "state/flink_types/connectors.h"

#include "state/flink_types/layouts.h"

typedef bool layout(int32_t version, struct cursor *in, struct builder *out, struct builder *id);

static bool fits(layout *decode, int32_t version, struct bytes bytes, struct builder *out,
                 struct builder *id)
{
    size_t out_size = out->size;
    size_t id_size = id->size;
    struct cursor in = cursor_over(bytes);
    if (decode(version, &in, out, id) && cursor_is_done(&in))
        return true;
    out->size = out_size;
    id->size = id_size;
    return false;
}

static bool sequence_split(int32_t version, struct cursor *in, struct builder *out,
                           struct builder *id)
{
    (void)out;
    (void)id;
    return version == 1 && take_utf(in).size > 0 && take_bytes(in, 2 * sizeof(int64_t)).size > 0;
}

/* With no split the bytes are four zeros, which any source could have written. */
static bool sequence_enumerator(int32_t version, struct cursor *in, struct builder *out,
                                struct builder *id)
{
    size_t count = take_count(in, 1);
    for (size_t i = 0; i < count; i++)
        if (!sequence_split(version, in, out, id))
            return false;
    return count > 0;
}

struct connector {
    const char *name;
    layout *split;
    layout *enumerator;
    bool is_decoded;
};

static const struct connector connectors[] = {
    {"a KafkaSource", kafka_split, kafka_enumerator, true},
    {"a FileSource", file_split, file_enumerator, true},
    {"a sequence or a generator", sequence_split, sequence_enumerator, false},
};

/* A split or an enumerator, as the connector's own serializer wrote it. */
struct versioned {
    bool is_split;
    bool is_whole;
    int32_t version;
    struct bytes bytes;
};

static struct versioned take_versioned(struct cursor in, bool is_split, bool is_framed)
{
    struct versioned part = {.is_split = is_split, .version = take_i32(&in)};
    part.bytes = take_blob(&in);
    part.is_whole = is_framed && cursor_is_done(&in);
    return part;
}

static struct versioned split_in(struct bytes element)
{
    struct cursor in = cursor_over(element);
    struct bytes split = take_blob(&in);
    return take_versioned(cursor_over(split), true, cursor_is_done(&in));
}

static struct versioned enumerator_in(struct bytes stored)
{
    struct cursor in = cursor_over(stored);
    bool is_framed = take_unsigned(&in, 4) <= 1;
    return take_versioned(in, false, is_framed);
}

static const struct connector *find_connector(struct versioned part, struct builder *out,
                                              struct builder *id)
{
    for (size_t i = 0; part.is_whole && i < sizeof connectors / sizeof *connectors; i++)
        if (fits(part.is_split ? connectors[i].split : connectors[i].enumerator, part.version,
                 part.bytes, out, id))
            return &connectors[i];
    return NULL;
}

static bool decode(struct versioned part, struct builder *out, struct builder *id)
{
    const struct connector *connector = find_connector(part, out, id);
    return connector && connector->is_decoded;
}

bool connector_decode_element(struct bytes state, struct bytes element, struct builder *out,
                              struct builder *split_id)
{
    if (bytes_equal(state, bytes_of("topic-partition-offset-states")))
        return fits(kafka_consumer_offset, 0, element, out, split_id);
    return bytes_equal(state, bytes_of(SPLITS_STATE)) && decode(split_in(element), out, split_id);
}

bool connector_decode_coordinator(struct bytes stored, struct builder *out)
{
    struct builder unused = {.start = NULL};
    bool is_known = decode(enumerator_in(stored), out, &unused);
    builder_free(&unused);
    return is_known;
}

static struct connector_mark mark_of(struct versioned part)
{
    struct builder json = {.start = NULL};
    struct builder id = {.start = NULL};
    const struct connector *connector = find_connector(part, &json, &id);
    builder_free(&json);
    builder_free(&id);
    return (struct connector_mark){connector ? connector->name : NULL, part.version};
}

struct connector_mark connector_of_split(struct bytes element)
{
    return mark_of(split_in(element));
}

struct connector_mark connector_of_coordinator(struct bytes stored)
{
    return mark_of(enumerator_in(stored));
}
