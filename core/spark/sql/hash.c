#include "spark/sql/hash.h"

#include "base/murmur.h"

#include <bsd/sys/endian.h>

static uint32_t hash_int(uint32_t seed, uint32_t number)
{
    return murmur_finish(murmur_mix(seed, number), 4);
}

static uint32_t hash_long(uint32_t seed, uint64_t number)
{
    return murmur_finish(murmur_mix(murmur_mix(seed, (uint32_t)number), (uint32_t)(number >> 32)),
                         8);
}

uint64_t sql_normal_real(enum sql_kind kind, uint64_t bits)
{
    uint64_t infinity = kind == SQL_FLOAT ? UINT64_C(0xff) << 23 : UINT64_C(0x7ff) << 52;
    uint64_t magnitude = bits & (kind == SQL_FLOAT ? INT32_MAX : INT64_MAX);
    if (magnitude > infinity)
        return infinity | infinity >> 1;
    return magnitude == 0 ? 0 : bits;
}

static uint32_t hash_word(const struct sql_type *type, uint64_t word, uint32_t seed)
{
    switch (type->kind) {
    case SQL_TINYINT:
        return hash_int(seed, (uint32_t)(int8_t)word);
    case SQL_SMALLINT:
        return hash_int(seed, (uint32_t)(int16_t)word);
    case SQL_FLOAT:
        return hash_int(seed, (uint32_t)sql_normal_real(SQL_FLOAT, word));
    case SQL_DOUBLE:
        return hash_long(seed, sql_normal_real(SQL_DOUBLE, word));
    default:
        return sql_width(type) == 8 ? hash_long(seed, word) : hash_int(seed, (uint32_t)word);
    }
}

/* NOLINTBEGIN(misc-no-recursion): SQL_MAX_DEPTH bounds it. */
static bool hash_next(struct sql_reader *reader, const struct sql_type *type, uint32_t *hash)
{
    struct sql_value value;
    return sql_next(reader, type, &value) && sql_hash_value(type, &value, hash);
}

static bool hash_children(const struct sql_type *type, struct bytes bytes, uint32_t *hash)
{
    struct sql_reader keys;
    struct sql_reader values;
    bool fits = type->kind == SQL_MAP     ? sql_open_map(&keys, &values, bytes, type)
                : type->kind == SQL_ARRAY ? sql_open_array(&values, bytes, type->element)
                                          : sql_open_row(&values, bytes, type->field_count);
    for (size_t i = 0; fits && i < values.count; i++)
        fits = (type->kind != SQL_MAP || hash_next(&keys, type->key, hash)) &&
               hash_next(&values, type->fields ? type->fields[i].type : type->element, hash);
    return fits;
}

bool sql_hash_value(const struct sql_type *type, const struct sql_value *value, uint32_t *hash)
{
    if (value->is_null)
        return true;
    if (type->kind >= SQL_ARRAY)
        return hash_children(type, value->bytes, hash);
    if (type->kind == SQL_VARIANT || (type->kind == SQL_INTERVAL && value->bytes.size != 16))
        return false;
    if (type->kind == SQL_INTERVAL) /* Spark's generated code leaves out the days. */
        *hash = hash_int(hash_long(*hash, sql_word_at(value->bytes.start + 8)),
                         le32dec(value->bytes.start));
    else if (sql_width(type) == 0)
        *hash = murmur_32(value->bytes, *hash);
    else
        *hash = hash_word(type, value->word, *hash);
    return true;
}
/* NOLINTEND(misc-no-recursion) */
