/*
 * The bodies of Kryo's values that hold no others. Numbers of a fixed width are big-endian in
 * Kryo 2, and little-endian in Kryo 5.
 *
 * Kryo 5 has serializers for java.time. Kryo 2 is older than that, and writes these classes as it
 * does any other: field by field, in the order of the fields' names.
 *
 * NOLINTBEGIN(misc-no-recursion): kryo.c bounds it.
 */
#include "base/decimal.h"
#include "java/kryo.h"
#include "java/time.h"

#include <endian.h>

enum {
    FLAG = 0x80,
    MORE_FOLLOWS = 0x40,
    OFFSET_UNIT = 900,
    OFFSET_IN_SECONDS = 127
};

static uint64_t take_fixed(const struct kryo_reader *reader, size_t width)
{
    return reader->is_version_5 ? take_little_endian(reader->in, width)
                                : take_unsigned(reader->in, width);
}

/* Unlike LEB128, its ninth byte is the last, and has all eight bits. */
static uint64_t take_long_var(struct cursor *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        uint8_t byte = take_u8(in);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return number | (uint64_t)take_u8(in) << 56;
}

int32_t kryo_take_int(struct cursor *in)
{
    return (int32_t)zigzag_decode(take_var(in));
}

uint64_t kryo_take_flagged(struct cursor *in, bool *flag)
{
    uint8_t first = take_u8(in);
    *flag = first & FLAG;
    return (first & (MORE_FOLLOWS - 1)) | (first & MORE_FOLLOWS ? (uint64_t)take_var(in) << 6 : 0);
}

static uint16_t take_ascii_unit(struct cursor *in)
{
    return take_u8(in) & 0x7f;
}

/* ASCII, with the top bit set on its last character; or a length plus one, and each UTF-16 unit. */
bool kryo_read_string(struct cursor *in, struct builder *out)
{
    size_t length = 0;
    bool flag;
    while (length < in->rest.size && in->rest.start[length] < FLAG)
        length++;
    if (length > 0) {
        json_put_unquoted(out, in, length + 1, take_ascii_unit);
        return true;
    }
    length = kryo_take_flagged(in, &flag);
    if (length > 0)
        json_put_unquoted(out, in, length - 1, take_utf_unit);
    return length > 0;
}

static uint16_t take_little_unit(struct cursor *in)
{
    return (uint16_t)take_little_endian(in, 2);
}

static void read_primitive(struct kryo_reader *reader, enum kryo_form form)
{
    struct cursor *in = reader->in;
    struct builder *out = reader->out;
    if (form == KRYO_INTEGER)
        put_decimal(out, kryo_take_int(in));
    else if (form == KRYO_LONG)
        put_decimal(out, zigzag_decode(take_long_var(in)));
    else if (form == KRYO_DOUBLE)
        json_put_double(out, take_fixed(reader, 8));
    else if (form == KRYO_FLOAT)
        json_put_float(out, (uint32_t)take_fixed(reader, 4));
    else if (form == KRYO_BOOLEAN)
        put_string(out, take_bool(in) ? "true" : "false");
    else if (form == KRYO_BYTE)
        put_decimal(out, as_signed(take_u8(in), 1));
    else if (form == KRYO_SHORT)
        put_decimal(out, as_signed(take_fixed(reader, 2), 2));
    else
        json_put_utf16(out, in, 1, reader->is_version_5 ? take_little_unit : take_wide_unit);
}

/* After their length plus one. */
static struct bytes take_sized(struct cursor *in)
{
    return take_bytes(in, (uint64_t)take_var(in) - 1);
}

static bool read_big_number(struct kryo_reader *reader, bool has_scale)
{
    struct bytes unscaled = take_sized(reader->in);
    int32_t scale = has_scale ? kryo_take_int(reader->in) : 0;
    return put_big_scaled(reader->out, unscaled, scale, DECIMAL_SCIENTIFIC);
}

static bool read_uuid(struct kryo_reader *reader)
{
    uint64_t halves[2];
    for (size_t i = 0; i < 2; i++)
        halves[i] =
            htobe64(reader->is_version_5 ? take_fixed(reader, 8)
                                         : (uint64_t)zigzag_decode(take_long_var(reader->in)));
    put_uuid(reader->out, (struct bytes){(const uint8_t *)halves, sizeof halves});
    return true;
}

static bool read_legacy_time(struct kryo_reader *reader, enum kryo_form form)
{
    int64_t millis = (int64_t)take_long_var(reader->in);
    if (form == KRYO_JDBC_TIMESTAMP)
        return java_put_jdbc_timestamp(reader->out, millis, take_var(reader->in));
    if (form == KRYO_JDBC_DATE)
        java_put_jdbc_date(reader->out, millis);
    else if (form == KRYO_JDBC_TIME)
        java_put_jdbc_time(reader->out, millis);
    else
        java_put_date(reader->out, millis);
    return true;
}

/* ---- java.time ---- */

static bool read_seconds_and_nanos(struct kryo_reader *reader, enum kryo_form form)
{
    int64_t seconds;
    int64_t nanos;
    if (reader->is_version_5) {
        seconds =
            (int64_t)(form == KRYO_DURATION ? take_fixed(reader, 8) : take_long_var(reader->in));
        nanos = take_var(reader->in);
    } else {
        nanos = kryo_take_int(reader->in);
        seconds = zigzag_decode(take_long_var(reader->in));
    }
    return form == KRYO_DURATION ? java_put_duration(reader->out, seconds, nanos)
                                 : java_put_instant(reader->out, seconds, nanos);
}

static bool read_local_date(struct kryo_reader *reader)
{
    struct date date;
    if (reader->is_version_5) {
        date.year = (int32_t)take_var(reader->in);
        date.month = take_u8(reader->in);
        date.day = take_u8(reader->in);
    } else {
        date.day = (unsigned)take_fixed(reader, 2);
        date.month = (unsigned)take_fixed(reader, 2);
        date.year = kryo_take_int(reader->in);
    }
    return java_put_local_date(reader->out, date);
}

/* Kryo 5 leaves out the zeros at the end, and then inverts the last part that it writes. */
static struct local_time take_short_time(struct cursor *in)
{
    unsigned parts[3] = {0, 0, 0};
    bool is_cut = false;
    for (size_t i = 0; i < 3 && !is_cut; i++) {
        uint8_t byte = take_u8(in);
        is_cut = byte & FLAG;
        parts[i] = is_cut ? byte ^ 0xffU : byte;
    }
    return (struct local_time){parts[0], parts[1], parts[2], is_cut ? 0 : take_var(in)};
}

static bool read_local_time(struct kryo_reader *reader)
{
    if (reader->is_version_5)
        return java_put_local_time(reader->out, take_short_time(reader->in));
    struct local_time time = {.hour = take_u8(reader->in)};
    time.minute = take_u8(reader->in);
    time.nanos = (uint32_t)kryo_take_int(reader->in);
    time.second = take_u8(reader->in);
    return java_put_local_time(reader->out, time);
}

static bool read_offset(struct kryo_reader *reader)
{
    if (!reader->is_version_5)
        return java_put_offset(reader->out, kryo_take_int(reader->in));
    int64_t units = as_signed(take_u8(reader->in), 1);
    return java_put_offset(reader->out, units == OFFSET_IN_SECONDS
                                            ? as_signed(take_fixed(reader, 4), 4)
                                            : units * OFFSET_UNIT);
}

/* A part of a longer time is an object of its own only in Kryo 2. */
static bool read_part(struct kryo_reader *reader, enum kryo_form form)
{
    return reader->is_version_5 ? kryo_read_scalar(reader, form) : kryo_read_field(reader, form);
}

static bool read_region(struct kryo_reader *reader)
{
    put_byte(reader->out, '[');
    bool is_good = read_part(reader, KRYO_ZONE_REGION);
    put_byte(reader->out, ']');
    return is_good;
}

/* Kryo 5 stores the zone's name alone, and not the offset that a region had at that time. */
static bool read_zone_by_name(struct kryo_reader *reader)
{
    struct builder name = {.start = NULL};
    bool is_good = kryo_read_string(reader->in, &name);
    const char *text = builder_string(&name);
    bool is_offset = text[0] == '+' || text[0] == '-' || strcmp(text, "Z") == 0;
    put_string(reader->out, is_offset ? "" : "[");
    put_string(reader->out, text);
    put_string(reader->out, is_offset ? "" : "]");
    reader->out->has_failed |= name.has_failed;
    builder_free(&name);
    return is_good;
}

static bool read_zone(struct kryo_reader *reader)
{
    struct kryo_class zone;
    if (reader->is_version_5)
        return read_zone_by_name(reader);
    if (!read_part(reader, KRYO_ZONE_OFFSET) || !kryo_take_class(reader, &zone))
        return false;
    if (zone.form == KRYO_ZONE_REGION)
        return read_region(reader);
    size_t end = reader->out->size;
    bool is_good = zone.form == KRYO_ZONE_OFFSET && read_part(reader, KRYO_ZONE_OFFSET);
    kryo_forget_from(reader, end);
    reader->out->size = end;
    return is_good;
}

bool kryo_read_scalar(struct kryo_reader *reader, enum kryo_form form)
{
    switch (form) {
    case KRYO_STRING:
        return kryo_read_string(reader->in, reader->out);
    case KRYO_BYTES:
        put_hex(reader->out, take_sized(reader->in));
        return true;
    case KRYO_BIG_INTEGER:
    case KRYO_BIG_DECIMAL:
        return read_big_number(reader, form == KRYO_BIG_DECIMAL);
    case KRYO_UUID:
        return read_uuid(reader);
    case KRYO_DATE:
    case KRYO_JDBC_DATE:
    case KRYO_JDBC_TIME:
    case KRYO_JDBC_TIMESTAMP:
        return read_legacy_time(reader, form);
    case KRYO_INSTANT:
    case KRYO_DURATION:
        return read_seconds_and_nanos(reader, form);
    case KRYO_LOCAL_DATE:
        return read_local_date(reader);
    case KRYO_LOCAL_TIME:
        return read_local_time(reader);
    case KRYO_LOCAL_DATE_TIME:
        if (!read_part(reader, KRYO_LOCAL_DATE))
            return false;
        put_byte(reader->out, 'T');
        return read_part(reader, KRYO_LOCAL_TIME);
    case KRYO_ZONE_OFFSET:
        return read_offset(reader);
    case KRYO_ZONE_REGION:
        return read_part(reader, KRYO_STRING);
    case KRYO_OFFSET_DATE_TIME:
        return read_part(reader, KRYO_LOCAL_DATE_TIME) && read_part(reader, KRYO_ZONE_OFFSET);
    case KRYO_ZONED_DATE_TIME:
        return read_part(reader, KRYO_LOCAL_DATE_TIME) && read_zone(reader);
    default:
        read_primitive(reader, form);
        return true;
    }
}

/* NOLINTEND(misc-no-recursion) */
