/*
 * Flink does not use Avro's binary encoding, so libavro cannot read its values. They follow the
 * schema in the same order, but are written by Flink's DataOutputEncoder:
 *
 *     int, long, float, double    big-endian, of a fixed width
 *     string, bytes               blob
 *     enum, union                 i32 index, and for a union that branch
 *     array, map                  blocks of a var count and that many items, up to a count of zero
 *
 * NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it.
 */
#include "base/decimal.h"
#include "state/flink_types/avro.h"
#include "state/flink_types/decoding.h"

enum {
    MAX_DEPTH = 8 * TYPE_MAX_DEPTH, /* a record that contains itself nests beyond its type */
    VALUES_AT_LEAST = 1 << 16,
    VALUES_PER_BYTE = 64
};

struct avro_reading {
    struct decoding *decoding;
    unsigned depth;
    size_t values_left; /* a null or an empty record takes no bytes */
};

static bool read_node(struct avro_reading *reading, const struct avro_node *node);

static bool put_binary(struct builder *out, const struct avro_node *node, struct bytes bytes)
{
    put_byte(out, '"');
    if (!node->is_decimal || !put_big_scaled(out, bytes, node->scale, DECIMAL_PLAIN))
        put_hex(out, bytes);
    put_byte(out, '"');
    return true;
}

static bool read_record(struct avro_reading *reading, const struct avro_node *node)
{
    struct builder *out = reading->decoding->out;
    put_byte(out, '{');
    for (size_t i = 0; i < node->count; i++) {
        put_comma(reading->decoding, i);
        put_string(out, node->parts[i].name.json);
        put_byte(out, ':');
        if (!read_node(reading, node->parts[i].node))
            return false;
    }
    put_byte(out, '}');
    return true;
}

static bool read_key(struct decoding *decoding, struct map_names *names)
{
    size_t start = decoding->out->size;
    if (!json_put_utf8(decoding->out, take_blob(decoding->in)))
        return false;
    map_names_add(names, decoding->out, start);
    return true;
}

static bool read_blocks(struct avro_reading *reading, const struct avro_node *node)
{
    struct cursor *in = reading->decoding->in;
    struct builder *out = reading->decoding->out;
    bool is_map = node->kind == AVRO_MAP;
    struct map_names names = {.spans.start = NULL};
    bool is_good = true;
    size_t index = 0;
    put_byte(out, is_map ? '{' : '[');
    for (uint32_t left = 0; is_good && (left > 0 || (left = take_var(in)) > 0); left--) {
        put_comma(reading->decoding, index++);
        is_good = (!is_map || read_key(reading->decoding, &names)) &&
                  read_node(reading, node->parts[0].node);
    }
    put_byte(out, is_map ? '}' : ']');
    map_names_finish(&names, out);
    return is_good;
}

static bool read_choice(struct avro_reading *reading, const struct avro_node *node)
{
    uint64_t index = take_unsigned(reading->decoding->in, 4);
    if (index >= node->count)
        return false;
    if (node->kind == AVRO_UNION)
        return read_node(reading, node->parts[index].node);
    put_string(reading->decoding->out, node->parts[index].name.json);
    return true;
}

static bool read_any(struct avro_reading *reading, const struct avro_node *node)
{
    struct cursor *in = reading->decoding->in;
    struct builder *out = reading->decoding->out;
    switch (node->kind) {
    case AVRO_NULL:
        return put_null(reading->decoding);
    case AVRO_BOOLEAN:
        put_string(out, take_bool(in) ? "true" : "false");
        return true;
    case AVRO_INT32:
        put_decimal(out, take_i32(in));
        return true;
    case AVRO_INT64:
        put_decimal(out, take_i64(in));
        return true;
    case AVRO_FLOAT:
        json_put_float(out, (uint32_t)take_unsigned(in, 4));
        return true;
    case AVRO_DOUBLE:
        json_put_double(out, take_unsigned(in, 8));
        return true;
    case AVRO_STRING:
        return json_put_utf8(out, take_blob(in));
    case AVRO_BYTES:
        return put_binary(out, node, take_blob(in));
    case AVRO_FIXED:
        return put_binary(out, node, take_bytes(in, node->size));
    case AVRO_RECORD:
        return read_record(reading, node);
    case AVRO_ARRAY:
    case AVRO_MAP:
        return read_blocks(reading, node);
    default:
        return read_choice(reading, node);
    }
}

static bool read_node(struct avro_reading *reading, const struct avro_node *node)
{
    if (reading->depth >= MAX_DEPTH || reading->values_left == 0)
        return give_up(reading->decoding);
    reading->values_left--;
    reading->depth++;
    bool is_good = read_any(reading, node);
    reading->depth--;
    return is_good && !reading->decoding->in->has_failed;
}

bool avro_decode(struct decoding *decoding, const struct type *type)
{
    struct avro_reading reading = {.decoding = decoding,
                                   .values_left =
                                       VALUES_AT_LEAST + VALUES_PER_BYTE * decoding->in->rest.size};
    return read_node(&reading, type->avro->root);
}

/* NOLINTEND(misc-no-recursion) */
