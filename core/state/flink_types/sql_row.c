/*
 * Outside a row, a compact decimal or timestamp is a big-endian i64, a longer timestamp has an i32
 * after that, a variant is two i32 lengths and their bytes, and anything else is a blob.
 *
 * NOLINTBEGIN(misc-no-recursion): it follows a type, which TYPE_MAX_DEPTH bounds.
 */
#include "state/flink_types/sql_row.h"

#include "base/decimal.h"
#include "java/time.h"
#include "state/flink_types/decoding.h"

/* A row or an array. */
struct container {
    struct bytes whole;
    size_t count;
    const uint8_t *null_bits;
    const uint8_t *slots;
    size_t slot_size;
    size_t bytes_left; /* for its variable parts, which damage could make overlap without end */
};

static bool decode_variable(struct decoding *decoding, const struct type *type, struct bytes bytes);

static struct bytes take_at_offset(struct container *container, struct cursor *slot, uint64_t size)
{
    struct cursor rest = cursor_over(container->whole);
    take_bytes(&rest, take_little_endian(slot, 4));
    struct bytes bytes = take_bytes(&rest, size <= container->bytes_left ? size : SIZE_MAX);
    container->bytes_left -= bytes.size;
    slot->has_failed |= rest.has_failed;
    return bytes;
}

static struct bytes take_variable(struct container *container, struct cursor *slot)
{
    size_t last = slot->rest.start[SQL_SLOT_SIZE - 1];
    if (last & SQL_IN_SLOT)
        return take_bytes(slot, last - SQL_IN_SLOT < SQL_SLOT_SIZE ? last - SQL_IN_SLOT : SIZE_MAX);
    return take_at_offset(container, slot, take_little_endian(slot, 4));
}

static bool put_timestamp(struct builder *out, int64_t millis, int64_t nanos)
{
    put_byte(out, '"');
    bool is_good = java_put_local_date_time(out, millis, nanos);
    put_byte(out, '"');
    return is_good;
}

static bool put_compact(struct builder *out, const struct type *type, int64_t number)
{
    if (type->kind == TYPE_SQL_TIMESTAMP)
        return put_timestamp(out, number, 0);
    put_byte(out, '"');
    put_scaled(out, number, type->scale, DECIMAL_PLAIN);
    put_byte(out, '"');
    return true;
}

static bool is_compact(const struct type *type)
{
    return (type->kind == TYPE_SQL_DECIMAL || type->kind == TYPE_SQL_TIMESTAMP) &&
           sql_is_compact(type);
}

static bool decode_long_timestamp(struct builder *out, struct container *container,
                                  struct cursor *slot)
{
    int64_t nanos = (int64_t)take_little_endian(slot, 4);
    struct cursor millis = cursor_over(take_at_offset(container, slot, 8));
    return put_timestamp(out, (int64_t)take_little_endian(&millis, 8), nanos);
}

static bool decode_slot(struct decoding *decoding, const struct type *type,
                        struct container *container, struct cursor *slot)
{
    struct builder *out = decoding->out;
    if (is_compact(type))
        return put_compact(out, type, (int64_t)take_little_endian(slot, 8));
    switch (type->kind) {
    case TYPE_BOOLEAN:
        put_string(out, take_bool(slot) ? "true" : "false");
        return true;
    case TYPE_INTEGER:
        put_decimal(out, as_signed(take_little_endian(slot, type->width), type->width));
        return true;
    case TYPE_FLOAT:
        json_put_float(out, (uint32_t)take_little_endian(slot, 4));
        return true;
    case TYPE_DOUBLE:
        json_put_double(out, take_little_endian(slot, 8));
        return true;
    case TYPE_SQL_TIMESTAMP:
        return decode_long_timestamp(out, container, slot);
    case TYPE_UNKNOWN: /* even whether the slot holds its value is unknown */
        return give_up(decoding);
    default:
        return decode_variable(decoding, type, take_variable(container, slot));
    }
}

static bool decode_element(struct decoding *decoding, const struct type *type,
                           struct container *container, size_t index)
{
    if (container->null_bits[index / 8] >> (index % 8) & 1)
        return put_null(decoding);
    struct cursor slot = cursor_over(
        (struct bytes){container->slots + index * container->slot_size, container->slot_size});
    return decode_slot(decoding, type, container, &slot) && !slot.has_failed;
}

static bool open_row(struct bytes bytes, size_t columns, struct container *row)
{
    size_t header_size = sql_row_header_size(columns);
    if (bytes.size < header_size + columns * SQL_SLOT_SIZE)
        return false;
    *row = (struct container){bytes,         columns,   bytes.start + 1, bytes.start + header_size,
                              SQL_SLOT_SIZE, bytes.size};
    return true;
}

static bool open_array(struct bytes bytes, const struct type *element, struct container *array)
{
    bool is_narrow = element->kind == TYPE_BOOLEAN || element->kind == TYPE_INTEGER ||
                     element->kind == TYPE_FLOAT;
    struct cursor in = cursor_over(bytes);
    *array = (struct container){.whole = bytes,
                                .count = take_little_endian(&in, 4),
                                .slot_size = is_narrow ? element->width : SQL_SLOT_SIZE,
                                .bytes_left = bytes.size};
    array->null_bits = take_bytes(&in, (array->count + 31) / 32 * 4).start;
    array->slots = take_bytes(&in, array->count * array->slot_size).start;
    return !in.has_failed;
}

static bool decode_sequence(struct decoding *decoding, const struct type *type, struct bytes bytes)
{
    const struct type *parts = type->table.parts;
    bool is_row = type->kind == TYPE_ROW;
    struct container container;
    if (is_row ? !open_row(bytes, type->table.count, &container)
               : !open_array(bytes, parts, &container))
        return false;
    if (is_row)
        note_row_kind(decoding, bytes.start[0]);
    put_byte(decoding->out, '[');
    for (size_t i = 0; i < container.count; i++) {
        put_comma(decoding, i);
        if (!decode_element(decoding, &parts[is_row ? i : 0], &container, i))
            return false;
    }
    put_byte(decoding->out, ']');
    return true;
}

static bool decode_map(struct decoding *decoding, const struct type *parts, struct bytes bytes)
{
    struct cursor in = cursor_over(bytes);
    struct container keys;
    struct container values;
    if (!open_array(take_bytes(&in, take_little_endian(&in, 4)), &parts[0], &keys) ||
        !open_array(in.rest, &parts[1], &values) || keys.count != values.count)
        return false;
    struct map_names names = {.spans.start = NULL};
    bool is_good = true;
    put_byte(decoding->out, '{');
    for (size_t i = 0; i < keys.count && is_good; i++) {
        put_comma(decoding, i);
        size_t start = map_key_begin(decoding);
        is_good = decode_element(decoding, &parts[0], &keys, i) &&
                  map_key_end(decoding, start, &names) &&
                  decode_element(decoding, &parts[1], &values, i);
    }
    put_byte(decoding->out, '}');
    map_names_finish(&names, decoding->out);
    return is_good;
}

/* A cast from binary can put any bytes in a string. */
static bool decode_text(struct decoding *decoding, struct bytes bytes)
{
    size_t size_before = decoding->out->size;
    if (json_put_utf8(decoding->out, bytes))
        return true;
    decoding->out->size = size_before;
    return put_undecoded(decoding, bytes);
}

static bool decode_variable(struct decoding *decoding, const struct type *type, struct bytes bytes)
{
    bool is_good;
    switch (type->kind) {
    case TYPE_SQL_STRING:
        return decode_text(decoding, bytes);
    case TYPE_BYTES:
        json_put_hex(decoding->out, bytes);
        return true;
    case TYPE_SQL_DECIMAL:
        put_byte(decoding->out, '"');
        is_good = put_big_scaled(decoding->out, bytes, type->scale, DECIMAL_PLAIN);
        put_byte(decoding->out, '"');
        return is_good;
    case TYPE_ROW:
    case TYPE_SQL_ARRAY:
        return decode_sequence(decoding, type, bytes);
    case TYPE_SQL_MAP:
        return decode_map(decoding, type->table.parts, bytes);
    case TYPE_SQL_RAW:
        decode_enclosed(decoding, type_part(type, TYPE_SQL_RAW, 0), bytes);
        return true;
    case TYPE_VARIANT:
        return put_undecoded(decoding, bytes);
    default:
        return give_up(decoding);
    }
}

bool sql_decode(struct decoding *decoding, const struct type *type)
{
    struct cursor *in = decoding->in;
    struct cursor start = *in;
    if (is_compact(type))
        return put_compact(decoding->out, type, take_i64(in));
    if (type->kind == TYPE_SQL_TIMESTAMP) {
        int64_t millis = take_i64(in);
        return put_timestamp(decoding->out, millis, take_i32(in));
    }
    if (type->kind == TYPE_VARIANT) {
        size_t size = take_count(in, 1);
        take_bytes(in, size + take_count(in, 1));
        return put_undecoded(decoding, taken_since(&start, in));
    }
    return decode_variable(decoding, type, take_blob(in));
}

/* NOLINTEND(misc-no-recursion) */
