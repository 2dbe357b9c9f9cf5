/*
 * The types that have no parts. Numbers are big-endian.
 *
 *     String          var (length + 1, or 0 for null), and each UTF-16 unit as a var
 *     StringValue     the same with the plain length
 *     BigInteger      i32: 0 to 3 for null, 0, 1 and 10; or 4 + the number of bytes that follow
 *     BigDecimal      a BigInteger and, unless that is null, an i32 scale
 *     Instant         i64 seconds, i32 nanoseconds
 *     LocalDate       i32 year, u8 month, u8 day
 *     LocalTime       u8 hour, u8 minute, u8 second, i32 nanoseconds
 *     Date, Time      i64 milliseconds
 *     Timestamp       i64 milliseconds, i32 nanoseconds of the second
 *
 * A time is null if its first number is the lowest possible one.
 */
#include "base/decimal.h"
#include "java/time.h"
#include "state/flink_types/decoding.h"

enum {
    BIG_NULL = 0,
    BIG_FIRST_LENGTH = 4,
    NULL_TIME = 0x80
};

static uint16_t take_var_unit(struct cursor *in)
{
    uint32_t unit = take_var(in);
    return unit <= UINT16_MAX ? (uint16_t)unit : cursor_fail(in);
}

static bool decode_string(struct decoding *decoding)
{
    uint32_t length = take_var(decoding->in);
    if (length == 0)
        return put_null(decoding);
    json_put_utf16(decoding->out, decoding->in, length - 1, take_var_unit);
    return true;
}

bool scalar_skip_string(struct cursor *in)
{
    uint32_t length = take_var(in);
    size_t size = 0;
    for (; length > 1 && size < in->rest.size; size++)
        length -= in->rest.start[size] < 0x80;
    take_bytes(in, size);
    return length <= 1 && !in->has_failed;
}

static bool decode_big_number(struct decoding *decoding, bool has_scale)
{
    static const uint8_t constants[] = {0, 0, 1, 10};
    uint64_t length = take_unsigned(decoding->in, 4);
    if (length == BIG_NULL)
        return put_null(decoding);
    struct bytes unscaled = length < BIG_FIRST_LENGTH
                                ? (struct bytes){&constants[length], 1}
                                : take_bytes(decoding->in, length - BIG_FIRST_LENGTH);
    int32_t scale = has_scale ? take_i32(decoding->in) : 0;
    if (unscaled.size > DECIMAL_MAX_BYTES)
        return put_undecoded(decoding, unscaled);
    put_byte(decoding->out, '"');
    bool is_good = put_big_scaled(decoding->out, unscaled, scale, DECIMAL_SCIENTIFIC);
    put_byte(decoding->out, '"');
    return is_good;
}

static bool decode_local_date(struct cursor *in, struct builder *out)
{
    struct date date = {.year = take_i32(in)};
    date.month = take_u8(in);
    date.day = take_u8(in);
    return java_put_local_date(out, date);
}

static bool decode_local_time(struct cursor *in, struct builder *out)
{
    struct local_time time = {.hour = take_u8(in)};
    time.minute = take_u8(in);
    time.second = take_u8(in);
    time.nanos = (uint32_t)take_i32(in);
    return java_put_local_time(out, time);
}

static bool decode_bare_time(enum type_kind kind, struct cursor *in, struct builder *out)
{
    int64_t first;
    switch (kind) {
    case TYPE_LOCAL_DATE:
        return decode_local_date(in, out);
    case TYPE_LOCAL_TIME:
        return decode_local_time(in, out);
    case TYPE_LOCAL_DATE_TIME:
        if (!decode_local_date(in, out))
            return false;
        put_byte(out, 'T');
        return decode_local_time(in, out);
    case TYPE_INSTANT:
        first = take_i64(in);
        return java_put_instant(out, first, take_i32(in));
    case TYPE_JDBC_TIMESTAMP:
        first = take_i64(in);
        return java_put_jdbc_timestamp(out, first, take_i32(in));
    case TYPE_JDBC_DATE:
        java_put_jdbc_date(out, take_i64(in));
        return true;
    case TYPE_JDBC_TIME:
        java_put_jdbc_time(out, take_i64(in));
        return true;
    default:
        java_put_date(out, take_i64(in));
        return true;
    }
}

static bool is_null_time(const struct type *type, struct cursor in)
{
    if (type->kind == TYPE_LOCAL_TIME)
        return take_u8(&in) == NULL_TIME;
    if (type->kind == TYPE_LOCAL_DATE || type->kind == TYPE_LOCAL_DATE_TIME)
        return take_i32(&in) == INT32_MIN;
    return take_i64(&in) == INT64_MIN;
}

static bool decode_time(struct decoding *decoding, const struct type *type)
{
    if (is_null_time(type, *decoding->in)) {
        take_bytes(decoding->in, type->width);
        return put_null(decoding);
    }
    put_byte(decoding->out, '"');
    bool is_good = decode_bare_time(type->kind, decoding->in, decoding->out);
    put_byte(decoding->out, '"');
    return is_good;
}

static bool decode_enum(const struct type *type, struct cursor *in, struct builder *out)
{
    int32_t id = take_i32(in);
    size_t index = type->enum_ids ? 0 : (size_t)id;
    while (type->enum_ids && index < type->table.count && type->enum_ids[index] != id)
        index++;
    if (index < type->table.count)
        put_string(out, type->table.labels[index].json);
    return index < type->table.count;
}

static void decode_window(struct cursor *in, struct builder *out)
{
    put_byte(out, '[');
    put_decimal(out, take_i64(in));
    put_byte(out, ',');
    put_decimal(out, take_i64(in));
    put_byte(out, ']');
}

bool scalar_decode(struct decoding *decoding, const struct type *type)
{
    struct cursor *in = decoding->in;
    struct builder *out = decoding->out;
    switch (type->kind) {
    case TYPE_BOOLEAN:
        put_string(out, take_bool(in) ? "true" : "false");
        return true;
    case TYPE_INTEGER:
        put_decimal(out, as_signed(take_unsigned(in, type->width), type->width));
        return true;
    case TYPE_CHAR:
        json_put_utf16(out, in, 1, take_wide_unit);
        return true;
    case TYPE_FLOAT:
        json_put_float(out, (uint32_t)take_unsigned(in, 4));
        return true;
    case TYPE_DOUBLE:
        json_put_double(out, take_unsigned(in, 8));
        return true;
    case TYPE_STRING:
        return decode_string(decoding);
    case TYPE_STRING_VALUE:
        json_put_utf16(out, in, take_var(in), take_var_unit);
        return true;
    case TYPE_BYTES:
        json_put_hex(out, take_blob(in));
        return true;
    case TYPE_BIG_INTEGER:
    case TYPE_BIG_DECIMAL:
        return decode_big_number(decoding, type->kind == TYPE_BIG_DECIMAL);
    case TYPE_VOID:
        take_bytes(in, type->width);
        return put_null(decoding);
    case TYPE_NO_NAMESPACE:
        return take_u8(in) == 0 && put_null(decoding);
    case TYPE_TIME_WINDOW:
        decode_window(in, out);
        return true;
    case TYPE_ENUM:
        return decode_enum(type, in, out);
    default:
        return type_is_time(type) ? decode_time(decoding, type) : give_up(decoding);
    }
}
