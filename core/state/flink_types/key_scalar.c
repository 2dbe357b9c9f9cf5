/* Writes what scalar.c and java/kryo_scalar.c read, with the hashCode() that the JDK documents. */
#include "base/utf8.h"
#include "java/kryo.h"
#include "state/flink_types/key_parts.h"

#include <float.h>

enum {
    TRUE_HASH = 1231,
    FALSE_HASH = 1237,
    BIG_FIRST_LENGTH = 4
};

static uint32_t long_hash(uint64_t bits)
{
    return (uint32_t)(bits ^ bits >> 32);
}

static void put_var(struct builder *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        put_byte(out, (unsigned)(number & 0x7f) | 0x80);
    put_byte(out, (unsigned)number);
}

/* ---- Text and numbers ---- */

static void put_unit(struct builder *units, size_t *count, uint32_t *hash, uint32_t unit)
{
    put_var(units, unit);
    ++*count;
    *hash = *hash * 31 + unit;
}

/* A String's length is stored plus one, and a StringValue's as it is. */
static bool encode_string(struct bytes text, bool is_string, struct encoded_key *key)
{
    struct builder units = {.start = NULL};
    size_t count = 0;
    size_t at = 0;
    uint32_t character;
    key->hash = 0;
    for (size_t size;
         at < text.size && (size = utf8_decode(text.start + at, text.size - at, &character));
         at += size) {
        if (character >= 0x10000) {
            put_unit(&units, &count, &key->hash, 0xd800 + ((character - 0x10000) >> 10));
            character = 0xdc00 + (character & 0x3ff);
        }
        put_unit(&units, &count, &key->hash, character);
    }
    put_var(&key->bytes, count + is_string);
    put_bytes(&key->bytes, units.start, units.size);
    key->bytes.has_failed |= units.has_failed;
    builder_free(&units);
    return at == text.size;
}

static bool encode_char(struct bytes text, struct encoded_key *key)
{
    if (text.size == 0 || utf8_decode(text.start, text.size, &key->hash) != text.size)
        return false;
    put_big_endian(&key->bytes, key->hash, 2);
    return key->hash <= UINT16_MAX;
}

bool key_bits_of(const struct type *type, const json_t *value, uint64_t *bits)
{
    double real = json_number_value(value);
    float single = (float)real;
    uint32_t single_bits;
    switch (type->kind) {
    case TYPE_BOOLEAN:
        *bits = json_is_true(value);
        return json_is_boolean(value);
    case TYPE_INTEGER:
        *bits = (uint64_t)json_integer_value(value) & UINT64_MAX >> (64 - 8 * type->width);
        return json_is_integer(value) && as_signed(*bits, type->width) == json_integer_value(value);
    case TYPE_FLOAT:
        memcpy(&single_bits, &single, sizeof single);
        *bits = single_bits;
        return json_is_number(value);
    case TYPE_DOUBLE:
        memcpy(bits, &real, sizeof real);
        return json_is_number(value);
    default:
        return false;
    }
}

static bool encode_number(const struct type *type, const json_t *value, struct encoded_key *key)
{
    uint64_t bits;
    if (!key_bits_of(type, value, &bits))
        return false;
    put_big_endian(&key->bytes, bits, type->width);
    key->hash = type->width == 8 ? long_hash(bits) : (uint32_t)as_signed(bits, type->width);
    if (type->kind == TYPE_BOOLEAN)
        key->hash = bits ? TRUE_HASH : FALSE_HASH;
    return true;
}

static bool encode_bytes(const json_t *value, struct encoded_key *key)
{
    struct builder bytes = {.start = NULL};
    bool is_good = json_is_string(value) && parse_typed_hex(key_text_of(value), &bytes);
    put_big_endian(&key->bytes, bytes.size, 4);
    put_bytes(&key->bytes, bytes.start, bytes.size);
    key->bytes.has_failed |= bytes.has_failed;
    key->has_hash = false;
    builder_free(&bytes);
    return is_good;
}

bool key_decimal_of(const json_t *value, const int32_t *scale, struct typed_decimal *typed)
{
    char text[32];
    if (!json_is_number(value))
        return parse_typed_decimal(key_text_of(value), scale, typed);
    size_t size =
        json_dumpb(value, text, sizeof text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
    return size <= sizeof text &&
           parse_typed_decimal((struct bytes){(const uint8_t *)text, size}, scale, typed);
}

/* Flink has short forms for BigInteger's constants, which valueOf() gives for 0, 1 and 10. */
static bool encode_big_number(bool has_scale, const json_t *value, struct encoded_key *key)
{
    static const uint8_t constants[] = {0, 1, 10};
    struct typed_decimal typed;
    if (!key_decimal_of(value, has_scale ? NULL : &(int32_t){0}, &typed))
        return false;
    const uint8_t *constant =
        typed.size == 1 ? memchr(constants, typed.bytes[0], sizeof constants) : NULL;
    put_big_endian(&key->bytes,
                   constant ? (size_t)(constant - constants) + 1 : typed.size + BIG_FIRST_LENGTH,
                   4);
    put_bytes(&key->bytes, typed.bytes, constant ? 0 : typed.size);
    put_big_endian(&key->bytes, (uint32_t)typed.scale, has_scale ? 4 : 0);
    key->hash = has_scale ? 31 * typed.hash + (uint32_t)typed.scale : typed.hash;
    return true;
}

/* ---- Times ---- */

static bool parse_local(const json_t *value, bool has_date, bool has_time, struct typed_time *typed,
                        uint32_t *hash)
{
    if (!parse_typed_time(key_text_of(value), typed) || typed->has_date != has_date ||
        (typed->has_time && !has_time))
        return false;
    uint32_t year = (uint32_t)typed->date.year;
    uint64_t second = (uint64_t)floor_mod(typed_time_seconds(typed), SECONDS_PER_DAY);
    *hash = long_hash(second * NANOS_PER_SECOND + typed->time.nanos);
    if (has_date)
        *hash ^= (year & 0xfffff800) ^ ((year << 11) + (typed->date.month << 6) + typed->date.day);
    return true;
}

static bool encode_local(enum type_kind kind, const json_t *value, struct encoded_key *key)
{
    struct typed_time typed;
    if (!parse_local(value, kind != TYPE_LOCAL_TIME, kind != TYPE_LOCAL_DATE, &typed, &key->hash))
        return false;
    if (kind != TYPE_LOCAL_TIME) {
        put_big_endian(&key->bytes, (uint64_t)typed.date.year, 4);
        put_big_endian(&key->bytes, typed.date.month << 8 | typed.date.day, 2);
    }
    if (kind != TYPE_LOCAL_DATE) {
        put_byte(&key->bytes, typed.time.hour);
        put_big_endian(&key->bytes, typed.time.minute << 8 | typed.time.second, 2);
        put_big_endian(&key->bytes, typed.time.nanos, 4);
    }
    return true;
}

static bool encode_since_epoch(enum type_kind kind, const json_t *value, struct encoded_key *key)
{
    struct typed_time typed;
    if (!parse_typed_time(key_text_of(value), &typed))
        return false;
    bool has_nanos = kind == TYPE_INSTANT || kind == TYPE_JDBC_TIMESTAMP;
    int64_t first = typed_time_seconds(&typed);
    if (kind != TYPE_INSTANT && !typed_time_millis(&typed, &first))
        return false;
    put_big_endian(&key->bytes, (uint64_t)first, 8);
    put_big_endian(&key->bytes, typed.time.nanos, has_nanos ? 4 : 0);
    key->hash = long_hash((uint64_t)first) + (kind == TYPE_INSTANT ? 51 * typed.time.nanos : 0);
    return (typed.has_date || kind == TYPE_JDBC_TIME) &&
           (has_nanos || typed.time.nanos % NANOS_PER_MILLI == 0);
}

/* ---- Kryo ---- */

static void put_kryo_signed(struct builder *out, int64_t signed_number)
{
    uint64_t number = (uint64_t)signed_number << 1 ^ (signed_number < 0 ? UINT64_MAX : 0);
    for (int count = 0; count < 8 && number >= 0x80; count++, number >>= 7)
        put_byte(out, (unsigned)(number & 0x7f) | 0x80);
    put_byte(out, (unsigned)number);
}

static bool encode_kryo_uuid(bool is_version_5, const json_t *value, struct encoded_key *key)
{
    struct builder bytes = {.start = NULL};
    bool is_good = parse_typed_hex(key_text_of(value), &bytes) && bytes.size == 16;
    key->hash = 0;
    for (struct cursor in = cursor_over(built(&bytes)); is_good && in.rest.size > 0;) {
        int64_t half = take_i64(&in);
        key->hash ^= long_hash((uint64_t)half);
        if (is_version_5)
            put_little_endian(&key->bytes, (uint64_t)half, 8);
        else
            put_kryo_signed(&key->bytes, half);
    }
    builder_free(&bytes);
    return is_good;
}

static void put_kryo_date(struct builder *out, bool is_version_5, struct date date)
{
    if (is_version_5) {
        put_var(out, (uint32_t)date.year);
        put_big_endian(out, date.month << 8 | date.day, 2);
    } else {
        put_big_endian(out, date.day << 16 | date.month, 4);
        put_kryo_signed(out, date.year);
    }
}

static void put_kryo_time(struct builder *out, bool is_version_5, struct local_time time)
{
    if (!is_version_5) {
        put_big_endian(out, time.hour << 8 | time.minute, 2);
        put_kryo_signed(out, time.nanos);
        put_byte(out, time.second);
        return;
    }
    const unsigned parts[] = {time.hour, time.minute, time.second};
    size_t last = time.nanos || time.second ? 2 : time.minute > 0;
    for (size_t i = 0; i <= last; i++)
        put_byte(out, i == last && time.nanos == 0 ? ~parts[i] : parts[i]);
    if (time.nanos > 0)
        put_var(out, time.nanos);
}

static enum kryo_form kryo_form_of(const struct type *type)
{
    return kryo_class_named(type->kryo, bytes_of(type->name)).form;
}

bool key_is_known_to_kryo(const struct type *type)
{
    enum kryo_form form = kryo_form_of(type);
    return form == KRYO_UUID || form == KRYO_LOCAL_DATE || form == KRYO_LOCAL_TIME ||
           form == KRYO_LOCAL_DATE_TIME;
}

static bool encode_kryo(const struct type *type, const json_t *value, struct encoded_key *key)
{
    bool is_version_5 = kryo_is_version_5(type->kryo);
    enum kryo_form form = kryo_form_of(type);
    struct typed_time typed;
    uint32_t id;
    if (!key_is_known_to_kryo(type) || !kryo_id_of(type->kryo, bytes_of(type->name), &id))
        return false;
    put_var(&key->bytes, id + KRYO_FIRST_ID);
    put_byte(&key->bytes, KRYO_NEW_OBJECT);
    if (form == KRYO_UUID)
        return encode_kryo_uuid(is_version_5, value, key);
    if (!parse_local(value, form != KRYO_LOCAL_TIME, form != KRYO_LOCAL_DATE, &typed, &key->hash))
        return false;
    bool marks_parts = form == KRYO_LOCAL_DATE_TIME && !is_version_5;
    put_big_endian(&key->bytes, KRYO_NEW_OBJECT, marks_parts);
    if (form != KRYO_LOCAL_TIME)
        put_kryo_date(&key->bytes, is_version_5, typed.date);
    put_big_endian(&key->bytes, KRYO_NEW_OBJECT, marks_parts);
    if (form != KRYO_LOCAL_DATE)
        put_kryo_time(&key->bytes, is_version_5, typed.time);
    return true;
}

bool key_encode_scalar(const struct type *type, const json_t *value, struct encoded_key *key)
{
    key->hash = 0;
    switch (type->kind) {
    case TYPE_STRING:
        if (json_is_null(value))
            put_var(&key->bytes, 0);
        return json_is_null(value) ||
               (json_is_string(value) && encode_string(key_text_of(value), true, key));
    case TYPE_STRING_VALUE:
        return json_is_string(value) && encode_string(key_text_of(value), false, key);
    case TYPE_CHAR:
        return encode_char(key_text_of(value), key);
    case TYPE_BYTES:
        return encode_bytes(value, key);
    case TYPE_BIG_INTEGER:
    case TYPE_BIG_DECIMAL:
        return encode_big_number(type->kind == TYPE_BIG_DECIMAL, value, key);
    case TYPE_LOCAL_DATE:
    case TYPE_LOCAL_TIME:
    case TYPE_LOCAL_DATE_TIME:
        return encode_local(type->kind, value, key);
    case TYPE_INSTANT:
    case TYPE_DATE:
    case TYPE_JDBC_DATE:
    case TYPE_JDBC_TIME:
    case TYPE_JDBC_TIMESTAMP:
        return encode_since_epoch(type->kind, value, key);
    case TYPE_KRYO:
        return encode_kryo(type, value, key);
    default:
        return encode_number(type, value, key);
    }
}
