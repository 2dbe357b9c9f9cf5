/* Each function guesses one type for all the values that lie in one place of the array's type. */
#include "spark/sql/array_guess.h"

#include "base/cursor.h"
#include "spark/sql/looks.h"
#include "spark/sql/row_json.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    MAX_DEPTH = 8,
    MAX_FIELDS = 64 /* so that a struct's null bits are one word */
};

static const struct sql_type void_type = {.kind = SQL_VOID};
static const struct sql_type boolean_type = {.kind = SQL_BOOLEAN};
static const struct sql_type tinyint_type = {.kind = SQL_TINYINT};
static const struct sql_type smallint_type = {.kind = SQL_SMALLINT};
static const struct sql_type int_type = {.kind = SQL_INT};
static const struct sql_type bigint_type = {.kind = SQL_BIGINT};
static const struct sql_type float_type = {.kind = SQL_FLOAT};
static const struct sql_type double_type = {.kind = SQL_DOUBLE};
static const struct sql_type string_type = {.kind = SQL_STRING};

/* Values that lie outside their slots. */
struct parts {
    const struct bytes *all;
    size_t count;
};

static const struct sql_type *guess_parts(struct parts parts, int depth, struct arena *arena);

/* NOLINTBEGIN(misc-no-recursion): guess_parts() stops at MAX_DEPTH. */

/* Frees `found`, which holds a struct bytes for each value. */
static const struct sql_type *guess_found(struct builder *found, int depth, struct arena *arena)
{
    struct parts parts = {(const void *)found->start, found->size / sizeof(struct bytes)};
    const struct sql_type *type = guess_parts(parts, depth + 1, arena);
    arena->has_failed |= found->has_failed;
    builder_free(found);
    return type;
}

/* ---- Numbers ---- */

struct numbers_seen {
    uint64_t count, nonzero, floats, doubles, largest;
};

/* From a millionth to 16 million. As INTs these lie near a billion. */
static bool looks_like_float(uint64_t word)
{
    int exponent = (int)(word >> 23 & 0xff) - 127;
    return word <= UINT32_MAX && exponent >= -20 && exponent < 24;
}

static void see_number(struct numbers_seen *seen, uint64_t word)
{
    seen->count++;
    seen->nonzero += word != 0;
    seen->floats += looks_like_float(word);
    seen->doubles += looks_like_double(word);
    seen->largest = MAX(seen->largest, word);
}

static const struct sql_type *number_type(const struct numbers_seen *seen, unsigned width)
{
    if (width == 1)
        return seen->largest <= 1 ? &boolean_type : &tinyint_type;
    if (width == 2)
        return &smallint_type;
    if (width == 4)
        return seen->floats > 0 && seen->floats == seen->nonzero ? &float_type : &int_type;
    if (seen->doubles > 0 && seen->doubles == seen->nonzero)
        return &double_type;
    return &bigint_type;
}

/* ---- Arrays ---- */

static bool is_padded_with_zeros(const struct sql_reader *array)
{
    const uint8_t *end = array->whole.start + array->whole.size;
    const uint8_t *at = array->slots + array->count * array->slot_size;
    while (at < end && *at == 0)
        at++;
    return at == end;
}

/* Whether each is an array of such elements. They are added to `seen`, or else to `found`. */
static bool read_arrays(struct parts arrays, const struct sql_type *element,
                        struct numbers_seen *seen, struct builder *found)
{
    for (size_t i = 0; i < arrays.count; i++) {
        struct sql_reader array;
        struct sql_value value;
        if (!sql_open_array(&array, arrays.all[i], element))
            return false;
        while (array.index < array.count) {
            if (!sql_next(&array, element, &value))
                return false;
            if (!value.is_null && seen)
                see_number(seen, value.word);
            else if (!value.is_null)
                put_bytes(found, &value.bytes, sizeof value.bytes);
        }
        if (!sql_close(&array) || (seen && !is_padded_with_zeros(&array)))
            return false;
    }
    return true;
}

/* A short array fits several widths, so the likeliest is tried first. */
static const struct sql_type *guess_numbers(struct parts arrays)
{
    static const struct sql_type *const widths[] = {&int_type, &bigint_type, &tinyint_type,
                                                    &smallint_type};
    for (size_t i = 0; i < sizeof widths / sizeof(const struct sql_type *); i++) {
        struct numbers_seen seen = {.count = 0};
        if (!read_arrays(arrays, widths[i], &seen, NULL))
            continue;
        const struct sql_type *type = number_type(&seen, sql_width(widths[i]));
        bool is_far_below_zero = seen.largest > INT32_MAX && seen.largest < LEAST_NEGATIVE_INT;
        if (type == &int_type && is_far_below_zero &&
            read_arrays(arrays, &bigint_type, &seen, NULL))
            return &bigint_type;
        return type;
    }
    return NULL;
}

/* The type of their elements, or NULL if they are not all arrays. */
static const struct sql_type *guess_elements(struct parts arrays, int depth, struct arena *arena)
{
    struct builder found = {.start = NULL};
    if (read_arrays(arrays, &sql_unknown_type, NULL, &found))
        return guess_found(&found, depth, arena);
    builder_free(&found);
    return guess_numbers(arrays);
}

static const struct sql_type *array_of(const struct sql_type *element, struct arena *arena)
{
    struct sql_type *type = element ? sql_type_new(arena, SQL_ARRAY) : NULL;
    if (type)
        type->element = element;
    return type;
}

/* ---- Maps ---- */

/* The type of the keys or of the values, or NULL if they are not all maps. */
static const struct sql_type *guess_half(struct parts maps, bool is_keys, int depth,
                                         struct arena *arena)
{
    struct bytes *halves = arena_array(arena, maps.count, sizeof *halves);
    for (size_t i = 0; halves && i < maps.count; i++) {
        struct cursor in = cursor_over(maps.all[i]);
        struct bytes keys = take_bytes(&in, take_little_endian(&in, sizeof(uint64_t)));
        if (in.has_failed)
            return NULL;
        halves[i] = is_keys ? keys : in.rest;
    }
    return halves ? guess_elements((struct parts){halves, maps.count}, depth, arena) : NULL;
}

static const struct sql_type *guess_map(struct parts maps, int depth, struct arena *arena)
{
    const struct sql_type *key = guess_half(maps, true, depth, arena);
    const struct sql_type *value = key ? guess_half(maps, false, depth, arena) : NULL;
    struct sql_type *type = value ? sql_type_new(arena, SQL_MAP) : NULL;
    if (type)
        *type = (struct sql_type){SQL_MAP, .key = key, .element = value};
    return type;
}

/* ---- Structs ---- */

static bool may_be_slot(uint64_t word, size_t least_offset, struct bytes row)
{
    size_t offset = word >> 32;
    return offset >= least_offset && offset % 8 == 0 && offset + (uint32_t)word <= row.size;
}

/* The slots end where the first variable part starts. Zero if they cannot be structs. */
static size_t field_count_of(struct parts rows)
{
    size_t end = SIZE_MAX;
    for (size_t i = 0; i < rows.count; i++) {
        struct bytes row = rows.all[i];
        if (row.size == 0 || row.size % 8 != 0)
            return 0;
        end = MIN(end, row.size);
        for (size_t at = 8; at < end; at += 8)
            if (may_be_slot(sql_word_at(row.start + at), at + 8, row))
                end = MIN(end, sql_word_at(row.start + at) >> 32);
    }
    return end / 8 - 1 <= MAX_FIELDS ? end / 8 - 1 : 0;
}

static const struct sql_type *guess_field(struct parts rows, size_t count, size_t index, int depth,
                                          struct arena *arena)
{
    struct numbers_seen seen = {.count = 0};
    struct builder found = {.start = NULL};
    for (size_t i = 0; i < rows.count; i++) {
        struct sql_value value = {.is_null = true};
        sql_field_at(rows.all[i], count, index, &sql_unknown_type, &value);
        if (value.is_null)
            continue;
        see_number(&seen, value.word);
        if (may_be_slot(value.word, sql_fixed_size(count), rows.all[i]))
            put_bytes(&found, &value.bytes, sizeof value.bytes);
    }
    if (found.has_failed || found.size / sizeof(struct bytes) == seen.count)
        return guess_found(&found, depth, arena);
    builder_free(&found);
    bool is_int = seen.largest >= LEAST_NEGATIVE_INT && seen.largest <= UINT32_MAX;
    return is_int ? &int_type : number_type(&seen, sizeof(uint64_t));
}

/* Overlapping slots would make the fields' guesses read the same bytes over and over. */
static bool has_parts_in_order(struct bytes row, size_t count)
{
    size_t end = sql_fixed_size(count);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = sql_word_at(row.start + 8 * (1 + i));
        if (!may_be_slot(word, sql_fixed_size(count), row))
            continue;
        if (word >> 32 < end)
            return false;
        end = (word >> 32) + (uint32_t)word;
    }
    return true;
}

static const struct sql_type *guess_struct(struct parts rows, int depth, struct arena *arena)
{
    size_t count = field_count_of(rows);
    for (size_t i = 0; count > 0 && i < rows.count; i++)
        if (!has_parts_in_order(rows.all[i], count))
            return NULL;
    struct sql_type *type = count > 0 ? sql_struct_new(arena, count) : NULL;
    for (size_t i = 0; type && i < count; i++) {
        char name[24];
        snprintf(name, sizeof name, "_c%zu", i);
        sql_set_field(arena, type, i, bytes_of(name), guess_field(rows, count, i, depth, arena));
    }
    return type;
}

/* ---- Any value ---- */

static bool all_fit(struct parts parts, const struct sql_type *type, const struct arena *arena)
{
    if (!type || arena->has_failed)
        return false;
    for (size_t i = 0; i < parts.count; i++)
        if (sql_flaw_of(type, &(struct sql_value){.bytes = parts.all[i]}))
            return false;
    return true;
}

static const struct sql_type *guess_parts(struct parts parts, int depth, struct arena *arena)
{
    size_t texts = 0;
    while (texts < parts.count && looks_like_text(parts.all[texts]))
        texts++;
    if (texts == parts.count)
        return parts.count == 0 ? &void_type : &string_type;
    if (depth > MAX_DEPTH)
        return &sql_unknown_type;
    const struct sql_type *type = array_of(guess_elements(parts, depth, arena), arena);
    if (!type)
        type = guess_map(parts, depth, arena);
    if (!type)
        type = guess_struct(parts, depth, arena);
    return all_fit(parts, type, arena) ? type : &sql_unknown_type;
}

/* NOLINTEND(misc-no-recursion) */

const struct sql_type *guess_array_type(struct bytes array, struct arena *arena)
{
    struct parts whole = {&array, 1};
    const struct sql_type *type = array_of(guess_elements(whole, 0, arena), arena);
    return arena->has_failed ? NULL : type;
}
