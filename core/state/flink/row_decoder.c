/*
 *     kind      key, after the key group                       value
 *     LIST      key, namespace                                 elements, with a comma between them
 *     MAP       key, namespace, map key                        bool null, value
 *     TIMER     i64 with its top bit flipped, key, namespace   empty
 *     others    key, namespace                                 the value
 *
 * If neither key nor namespace has a fixed width, each is followed by its length, but not in a
 * timer. With a TTL, an i64 time comes before each element or value.
 */
#include "state/flink/row_decoder.h"

#include "state/flink_types/value.h"

enum {
    LIST_SEPARATOR = ',',
    TIMESTAMP_SIZE = 8
};

static void set_null(struct builder *field)
{
    field->size = 0;
    put_string(field, "null");
}

/*
 * Checks the length that Flink writes after a part of a key. It is little-endian, in as few bytes
 * as it takes.
 */
static bool take_own_length(struct cursor *in, size_t length)
{
    do
        if (take_u8(in) != (uint8_t)length)
            return false;
    while ((length >>= 8) > 0);
    return !in->has_failed;
}

/* A key with a part in hex counts as undecoded, so that its bytes are shown too. */
static bool decode_key_part(const struct type *type, bool has_length, struct cursor *in,
                            struct builder *field, bool *is_whole)
{
    struct cursor start = *in;
    field->size = 0;
    enum value_outcome outcome = value_take(type, in, field, NULL);
    *is_whole &= outcome == VALUE_DECODED;
    if (outcome != VALUE_UNDECODED &&
        (!has_length || take_own_length(in, taken_since(&start, in).size)))
        return true;
    set_null(field);
    return false;
}

static bool decode_key(const struct state_schema *schema, struct cursor *in, struct row *row)
{
    bool has_lengths = schema->kind != STATE_TIMER && schema->key->width == 0 &&
                       schema->namespace->width == 0 && schema->namespace->kind != TYPE_UNKNOWN;
    bool is_whole = true;
    return decode_key_part(schema->key, has_lengths, in, &row->key, &is_whole) &&
           decode_key_part(schema->namespace, has_lengths, in, &row->namespace, &is_whole) &&
           (schema->kind != STATE_MAP ||
            decode_key_part(schema->item, false, in, &row->item, &is_whole)) &&
           cursor_is_done(in) && is_whole;
}

void row_start(struct row_decoder *decoder, const struct state_schema *schema,
               const struct raw_entry *entry, struct row *row)
{
    struct cursor key = cursor_over(entry->key);
    decoder->schema = schema;
    row->key_group = entry->key_group;
    row->kind = state_kind_name(schema->kind);
    row->is_timer = schema->kind == STATE_TIMER;
    decoder->rest =
        cursor_over(schema->kind == STATE_TIMER ? take_bytes(&key, TIMESTAMP_SIZE) : entry->value);
    decoder->count = 0;
    set_null(&row->namespace);
    set_null(&row->item);
    row->key_bytes = decode_key(schema, &key, row) ? (struct bytes){NULL, 0} : entry->key;
}

/*
 * A list's elements can contain commas themselves, so only decoding finds the end of one. Without
 * any comma ahead, it must be the last, unless the list came from the heap, which stores none.
 */
static enum value_outcome take_element(struct row_decoder *decoder, struct row *row)
{
    struct cursor *in = &decoder->rest;
    struct cursor after = *in;
    enum value_outcome outcome =
        value_take(decoder->schema->value, &after, &row->value, &row->row_kinds);
    if (outcome != VALUE_UNDECODED &&
        (after.rest.size == 0 || (after.rest.size > 1 && after.rest.start[0] == LIST_SEPARATOR))) {
        *in = after;
        return outcome;
    }
    struct bytes rest = take_bytes(in, in->rest.size);
    row->value.size = row->row_kinds.size = 0;
    row->is_rest_of_list = decoder->has_unsplit_rest ||
                           (rest.size > 0 && memchr(rest.start, LIST_SEPARATOR, rest.size));
    return row->is_rest_of_list
               ? VALUE_UNDECODED
               : value_decode_all(decoder->schema->value, rest, &row->value, &row->row_kinds);
}

static bool decode_value(struct row_decoder *decoder, struct row *row)
{
    const struct state_schema *schema = decoder->schema;
    struct cursor *in = &decoder->rest;
    row->has_timestamp = schema->has_ttl && in->rest.size >= TIMESTAMP_SIZE;
    row->timestamp = row->has_timestamp ? take_i64(in) : 0;
    struct cursor start = *in;
    enum value_outcome outcome = VALUE_UNDECODED;
    if (row->has_timestamp != schema->has_ttl)
        take_bytes(in, in->rest.size);
    else if (schema->kind == STATE_LIST)
        outcome = take_element(decoder, row);
    else
        outcome = value_decode_all(schema->value, take_bytes(in, in->rest.size), &row->value,
                                   &row->row_kinds);
    if (outcome == VALUE_UNDECODED)
        set_null(&row->value);
    if (outcome != VALUE_DECODED || schema->value->kind == TYPE_KRYO)
        row->value_bytes = taken_since(&start, in);
    take_bytes(in, in->rest.size > 0);
    return outcome == VALUE_DECODED;
}

/*
 * A map's value starts with a flag that is true for null. After that flag, Flink 1 still writes a
 * serialized null, and Flink 2 writes nothing.
 */
static bool decode_map_value(struct row_decoder *decoder, struct row *row)
{
    struct cursor flag = decoder->rest;
    bool is_null = take_bool(&flag);
    if (!flag.has_failed && !is_null) {
        decoder->rest = flag;
        return decode_value(decoder, row);
    }
    set_null(&row->value);
    if (flag.has_failed)
        row->value_bytes = decoder->rest.rest;
    return is_null;
}

bool row_next(struct row_decoder *decoder, struct row *row)
{
    enum state_kind kind = decoder->schema ? decoder->schema->kind : STATE_VALUE;
    if (!decoder->schema ||
        (kind == STATE_LIST ? decoder->rest.rest.size == 0 : decoder->count > 0))
        return false;
    row->value.size = row->row_kinds.size = 0;
    row->value_bytes = (struct bytes){NULL, 0};
    row->has_timestamp = row->is_rest_of_list = false;
    if (kind == STATE_LIST) {
        row->item.size = 0;
        put_decimal(&row->item, decoder->count);
    }
    decoder->count++;
    if (kind == STATE_TIMER)
        put_decimal(&row->value, take_i64(&decoder->rest) ^ INT64_MIN);
    row->is_decoded = kind == STATE_TIMER || (kind == STATE_MAP ? decode_map_value(decoder, row)
                                                                : decode_value(decoder, row));
    row->is_decoded &= row->key_bytes.start == NULL;
    row->bytes_left = decoder->rest.rest.size;
    return true;
}

struct bytes entry_key(const struct state_schema *schema, const struct raw_entry *entry,
                       struct builder *scratch)
{
    struct cursor in = cursor_over(entry->key);
    take_bytes(&in, schema->kind == STATE_TIMER ? TIMESTAMP_SIZE : 0);
    struct cursor start = in;
    scratch->size = 0;
    return value_decode(schema->key, &in, scratch) ? taken_since(&start, &in) : start.rest;
}
