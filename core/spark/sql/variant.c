/*
 * Version 1 of Parquet's variant encoding. Numbers are little-endian. A value's first byte has its
 * class in the low 2 bits, and details in the rest.
 *
 *     metadata   version and width | count | count + 1 offsets | the names of all fields
 *     object     count | an index into the names for each field | count + 1 offsets | values
 *     array      count | count + 1 offsets | values
 */
#include "spark/sql/spelling.h"

#include "base/calendar.h"
#include "base/cursor.h"
#include "base/decimal.h"
#include "java/real.h"

enum {
    MAX_DEPTH = 1000
};

enum value_class {
    PRIMITIVE,
    SHORT_STRING,
    OBJECT,
    ARRAY,
};

enum primitive {
    NULL_VALUE,
    TRUE_VALUE,
    FALSE_VALUE,
    INT8,
    INT16,
    INT32,
    INT64,
    DOUBLE,
    DECIMAL4,
    DECIMAL8,
    DECIMAL16,
    DATE,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    FLOAT,
    BINARY,
    LONG_STRING,
    UUID = 20,
};

struct variant {
    struct builder *out;
    size_t width; /* of the names' offsets */
    struct bytes offsets;
    struct bytes names;
    size_t unread; /* Values that overlap could make endless text, so each byte counts once. */
};

static int64_t take_signed(struct cursor *in, size_t width)
{
    return as_signed(take_little_endian(in, width), width);
}

/* Spark drops the last zeros of the fraction. */
static void put_short_decimal(struct builder *out, struct cursor *in, size_t width)
{
    uint8_t scale = take_u8(in);
    uint8_t big_endian[16];
    for (size_t i = width; i-- > 0;)
        big_endian[i] = take_u8(in);
    put_big_scaled(out, (struct bytes){big_endian, width}, scale, DECIMAL_PLAIN);
    if (scale == 0 || out->has_failed)
        return;
    while (out->start[out->size - 1] == '0')
        out->size--;
    out->size -= out->start[out->size - 1] == '.';
}

static void put_timestamp(struct builder *out, int64_t micros, const char *ending)
{
    put_byte(out, '"');
    put_date_time(out, floor_div(micros, MICROS_PER_SECOND), ' ',
                  (uint32_t)floor_mod(micros, MICROS_PER_SECOND) * 1000, FRACTION_SHORTEST);
    put_string(out, ending);
}

static void put_primitive(struct builder *out, struct cursor *in, enum primitive type)
{
    static const char *const constants[] = {"null", "true", "false"};
    if (type <= FALSE_VALUE) {
        put_string(out, constants[type]);
    } else if (type <= INT64) {
        put_decimal(out, take_signed(in, (size_t)1 << (type - INT8)));
    } else if (type == DOUBLE) {
        java_put_double(out, take_little_endian(in, 8));
    } else if (type <= DECIMAL16) {
        put_short_decimal(out, in, (size_t)4 << (type - DECIMAL4));
    } else if (type == DATE) {
        put_byte(out, '"');
        put_date(out, take_signed(in, 4));
        put_byte(out, '"');
    } else if (type <= TIMESTAMP_NTZ) {
        put_timestamp(out, take_signed(in, 8), type == TIMESTAMP ? "+00:00\"" : "\"");
    } else if (type == FLOAT) {
        java_put_float(out, (uint32_t)take_little_endian(in, 4));
    } else if (type == BINARY) {
        sql_put_base64(out, take_bytes(in, take_little_endian(in, 4)));
    } else if (type == LONG_STRING) {
        json_put_text(out, take_bytes(in, take_little_endian(in, 4)));
    } else if (type == UUID) {
        put_byte(out, '"');
        put_uuid(out, take_bytes(in, 16));
        put_byte(out, '"');
    } else {
        cursor_fail(in);
    }
}

static bool put_name(const struct variant *variant, uint64_t index)
{
    struct cursor offsets = cursor_over(variant->offsets);
    take_bytes(&offsets, index * variant->width);
    uint64_t start = take_little_endian(&offsets, variant->width);
    uint64_t end = take_little_endian(&offsets, variant->width);
    if (offsets.has_failed || start > end || end > variant->names.size)
        return false;
    json_put_text(variant->out, (struct bytes){variant->names.start + start, end - start});
    put_byte(variant->out, ':');
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */
static bool put_value(struct variant *variant, struct cursor in, unsigned depth);

static bool put_children(struct variant *variant, struct cursor *in, bool is_object,
                         unsigned details, unsigned depth)
{
    size_t offset_width = (details & 3) + 1;
    size_t index_width = is_object ? (details >> 2 & 3) + 1 : 0;
    uint64_t count = take_little_endian(in, details & (is_object ? 0x10 : 0x4) ? 4 : 1);
    struct cursor indexes = cursor_over(take_bytes(in, count * index_width));
    struct cursor offsets = cursor_over(take_bytes(in, (count + 1) * offset_width));
    bool fits = !in->has_failed && depth < MAX_DEPTH;
    put_byte(variant->out, is_object ? '{' : '[');
    for (uint64_t i = 0; fits && i < count; i++) {
        struct cursor child = *in;
        take_bytes(&child, take_little_endian(&offsets, offset_width));
        put_string(variant->out, i > 0 ? "," : "");
        fits = (!is_object || put_name(variant, take_little_endian(&indexes, index_width))) &&
               put_value(variant, child, depth + 1);
    }
    put_byte(variant->out, is_object ? '}' : ']');
    return fits;
}

static bool put_value(struct variant *variant, struct cursor in, unsigned depth)
{
    size_t size = in.rest.size;
    uint8_t header = take_u8(&in);
    enum value_class class = header & 3;
    if (class == PRIMITIVE)
        put_primitive(variant->out, &in, header >> 2);
    else if (class == SHORT_STRING)
        json_put_text(variant->out, take_bytes(&in, header >> 2));
    else if (!put_children(variant, &in, class == OBJECT, header >> 2, depth))
        return false;
    if (in.has_failed || size - in.rest.size > variant->unread)
        return false;
    variant->unread -= size - in.rest.size;
    return true;
}
/* NOLINTEND(misc-no-recursion) */

bool sql_put_variant(struct builder *out, struct bytes variant)
{
    struct cursor in = cursor_over(variant);
    struct bytes value = take_bytes(&in, take_little_endian(&in, 4));
    uint8_t header = take_u8(&in);
    struct variant whole = {.out = out, .width = (header >> 6) + 1U, .unread = value.size};
    whole.offsets = take_bytes(&in, (take_little_endian(&in, whole.width) + 1) * whole.width);
    whole.names = in.rest;
    return !in.has_failed && (header & 0xf) == 1 && put_value(&whole, cursor_over(value), 0);
}
