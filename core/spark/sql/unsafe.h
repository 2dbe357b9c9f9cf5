/*
 * Reads Spark's UnsafeRow and UnsafeArrayData. Numbers are little-endian, and each part is padded
 * to 8 bytes.
 *
 *     row     null bits | a slot of 8 bytes for each field | variable parts
 *     array   count (8) | null bits | a slot of the element's width for each | variable parts
 *     map     size of the keys (8) | an array of keys | an array of values
 *
 * The slot of a variable part holds offset << 32 | size. Spark writes those parts in order and end
 * to end, and zeroes what a narrow value leaves of its slot. The bytes name no type, so this is all
 * that shows a wrong schema, and the reader insists on it. Nothing here allocates.
 */
#pragma once

#include "spark/sql/type.h"

#include <endian.h>

enum {
    /* What a row keeps for a wide decimal or an INTERVAL, even a null one, to update it in place.
     */
    SQL_RESERVED_SIZE = 16
};

struct sql_value {
    bool is_null;
    uint64_t word;      /* if sql_width() is not zero; not sign-extended */
    struct bytes bytes; /* otherwise; borrowed from the row */
};

/* Steps through a row's fields or an array's elements. */
struct sql_reader {
    struct bytes whole;
    const uint8_t *null_bits;
    const uint8_t *slots;
    size_t count;
    size_t index;
    unsigned slot_size;
    bool is_row;
    size_t next_part; /* where the next variable part should start */
    size_t slack;     /* how much later it may start, for what may have been reserved */
    const char *flaw; /* why a call returned false; a constant */
};

static inline uint64_t sql_word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

static inline size_t sql_padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static inline size_t sql_null_bits_size(size_t count)
{
    return (count + 63) / 64 * 8;
}

/* The size of a row without its variable parts. */
static inline size_t sql_fixed_size(size_t field_count)
{
    return sql_null_bits_size(field_count) + 8 * field_count;
}

static inline bool sql_bit_at(const uint8_t *bits, size_t index)
{
    return bits[index / 8] >> (index % 8) & 1;
}

/* Whether a slot's word can be a value of a type whose sql_width() is not zero. */
static inline bool sql_word_fits(const struct sql_type *type, uint64_t word)
{
    unsigned width = sql_width(type);
    return type->kind == SQL_BOOLEAN ? word <= 1 : width == 8 || word >> (8 * width) == 0;
}

bool sql_open_row(struct sql_reader *reader, struct bytes row, size_t field_count);
bool sql_open_array(struct sql_reader *reader, struct bytes array, const struct sql_type *element);

/* On failure, `keys->flaw` says why. */
bool sql_open_map(struct sql_reader *keys, struct sql_reader *values, struct bytes map,
                  const struct sql_type *type);

/* Call it `count` times, and then sql_close(), which checks that no bytes are left over. */
bool sql_next(struct sql_reader *reader, const struct sql_type *type, struct sql_value *value);
bool sql_close(struct sql_reader *reader);

/* One field, without a look at the others. Returns false if it lies outside the row. */
static inline bool sql_field_at(struct bytes row, size_t field_count, size_t index,
                                const struct sql_type *type, struct sql_value *value)
{
    if (row.size < sql_fixed_size(field_count))
        return false;
    uint64_t slot = sql_word_at(row.start + sql_null_bits_size(field_count) + 8 * index);
    *value = (struct sql_value){.is_null = sql_bit_at(row.start, index), .word = slot};
    if (value->is_null || sql_width(type) > 0)
        return true;
    if ((slot >> 32) + (uint32_t)slot > row.size)
        return false;
    value->bytes = (struct bytes){row.start + (slot >> 32), (uint32_t)slot};
    return true;
}
