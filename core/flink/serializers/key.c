/* NOLINTBEGIN(misc-no-recursion): it follows a type, which TYPE_MAX_DEPTH bounds. */
#include "flink/serializers/key.h"

#include "base/utf8.h"
#include "flink/serializers/murmur.h"
#include "flink/serializers/sql_row.h"

#include <bsd/sys/endian.h>
#include <jansson.h>

enum {
    TRUE_HASH = 1231,
    FALSE_HASH = 1237,
    SQL_ROW_SEED = 42,
    SLOT_SIZE = 8,
    POJO_PLAIN = 2
};

static bool encode(const struct type *type, const json_t *value, struct encoded_key *key);

static struct bytes text_of(const json_t *string)
{
    return (struct bytes){(const uint8_t *)json_string_value(string), json_string_length(string)};
}

static void put_var(struct builder *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        put_byte(out, (unsigned)(number & 0x7f) | 0x80);
    put_byte(out, (unsigned)number);
}

static void put_unit(struct builder *units, size_t *count, uint32_t *hash, uint32_t unit)
{
    put_var(units, unit);
    ++*count;
    *hash = *hash * 31 + unit;
}

static bool encode_string(struct bytes text, struct encoded_key *key)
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
    put_var(&key->bytes, count + 1);
    put_bytes(&key->bytes, units.start, units.size);
    key->bytes.has_failed |= units.has_failed;
    builder_free(&units);
    return at == text.size;
}

/* The bits of a boolean or a number. */
static bool bits_of(const struct type *type, const json_t *value, uint64_t *bits)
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
    if (!bits_of(type, value, &bits))
        return false;
    put_big_endian(&key->bytes, bits, type->width);
    key->hash =
        (uint32_t)(type->width == 8 ? bits ^ bits >> 32 : (uint64_t)as_signed(bits, type->width));
    if (type->kind == TYPE_BOOLEAN)
        key->hash = bits ? TRUE_HASH : FALSE_HASH;
    return true;
}

static bool encode_tuple(const struct type_table *fields, const json_t *value,
                         struct encoded_key *key)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < fields->count; i++) {
        if (!encode(&fields->parts[i], json_array_get(value, i), key))
            return false;
        hash = hash * 31 + key->hash;
    }
    key->hash = hash;
    return json_array_size(value) == fields->count;
}

static bool encode_pojo(const struct type_table *fields, const json_t *value,
                        struct encoded_key *key)
{
    key->has_hash = false;
    put_byte(&key->bytes, POJO_PLAIN);
    for (size_t i = 0; i < fields->count; i++) {
        const json_t *field = json_object_get(value, (const char *)fields->labels[i].text.start);
        put_byte(&key->bytes, json_is_null(field));
        if (!json_is_null(field) && !encode(&fields->parts[i], field, key))
            return false;
    }
    return json_object_size(value) == fields->count;
}

static bool encode_enum(const struct type_table *constants, const json_t *value,
                        struct encoded_key *key)
{
    size_t index = 0;
    while (index < constants->count && !bytes_equal(constants->labels[index].text, text_of(value)))
        index++;
    put_big_endian(&key->bytes, index, 4);
    key->has_hash = false;
    return index < constants->count;
}

static void put_zeros(struct builder *out, size_t count)
{
    while (count-- > 0)
        put_byte(out, 0);
}

static uint64_t place_string(struct bytes text, struct builder *row)
{
    if (text.size < SLOT_SIZE) {
        uint8_t slot[SLOT_SIZE] = {[SLOT_SIZE - 1] = (uint8_t)(0x80 + text.size)};
        memcpy(slot, text.start, text.size);
        return le64dec(slot);
    }
    uint64_t slot = (uint64_t)row->size << 32 | text.size;
    put_bytes(row, text.start, text.size);
    put_zeros(row, -text.size % SLOT_SIZE);
    return slot;
}

/* Builds a BinaryRowData, whose layout is described in sql_row.c. */
static bool fill_row(const struct type_table *columns, const json_t *value, struct builder *row)
{
    size_t header_size = sql_row_header_size(columns->count);
    put_zeros(row, header_size + columns->count * SLOT_SIZE);
    for (size_t i = 0; i < columns->count && row->start && !row->has_failed; i++) {
        const json_t *column = json_array_get(value, i);
        uint64_t slot = 0;
        if (json_is_null(column))
            row->start[1 + i / 8] |= (uint8_t)(1 << i % 8);
        else if (columns->parts[i].kind == TYPE_SQL_STRING && json_is_string(column))
            slot = place_string(text_of(column), row);
        else if (!bits_of(&columns->parts[i], column, &slot))
            return false;
        le64enc(row->start + header_size + i * SLOT_SIZE, slot);
    }
    return json_array_size(value) == columns->count;
}

static bool encode_row(const struct type_table *columns, const json_t *value,
                       struct encoded_key *key)
{
    struct builder row = {.start = NULL};
    bool is_good = fill_row(columns, value, &row);
    put_big_endian(&key->bytes, row.size, 4);
    put_bytes(&key->bytes, row.start, row.size);
    key->hash = murmur_32(built(&row), SQL_ROW_SEED);
    key->bytes.has_failed |= row.has_failed;
    builder_free(&row);
    return is_good;
}

static bool encode(const struct type *type, const json_t *value, struct encoded_key *key)
{
    switch (type->kind) {
    case TYPE_STRING:
        key->hash = 0;
        if (json_is_null(value))
            put_var(&key->bytes, 0);
        return json_is_null(value) || (json_is_string(value) && encode_string(text_of(value), key));
    case TYPE_ENUM:
        return json_is_string(value) && encode_enum(&type->table, value, key);
    case TYPE_TUPLE:
        return encode_tuple(&type->table, value, key);
    case TYPE_POJO:
        return json_is_object(value) && encode_pojo(&type->table, value, key);
    case TYPE_ROW:
        return json_is_array(value) && encode_row(&type->table, value, key);
    default:
        return encode_number(type, value, key);
    }
}

bool key_is_text(const struct type *type)
{
    return type->kind == TYPE_STRING || type->kind == TYPE_ENUM;
}

bool key_encode(const struct type *type, struct bytes text, struct encoded_key *key)
{
    const char *start = text.size > 0 ? (const char *)text.start : "";
    json_auto_t *value = key_is_text(type)
                             ? json_stringn_nocheck(start, text.size)
                             : json_loadb(start, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    key->bytes.size = 0;
    key->has_hash = true;
    return value && encode(type, value, key) && !key->bytes.has_failed;
}

/* The most negative int has no absolute value, so Flink treats that hash as zero. */
uint32_t key_group_of(uint32_t hash, uint32_t max_parallelism)
{
    uint8_t word[4];
    le32enc(word, hash);
    uint32_t mixed = murmur_32((struct bytes){word, sizeof word}, 0);
    return ((mixed >> 31 ? -mixed : mixed) & INT32_MAX) % max_parallelism;
}

/* NOLINTEND(misc-no-recursion) */
