/* Each function guesses one type for all the values that lie in one place of the array's type. */
#include "spark/sql/array_guess.h"

#include "base/cursor.h"
#include "spark/sql/looks.h"
#include "spark/sql/row_json.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    MAX_DEPTH = 8,
    FIRST_DAY = -719162, /* of the year 1, since 1970 */
    LAST_DAY = 2932896,  /* of 9999 */
    MAX_FIELDS = 64      /* so that a struct's null bits are one word */
};

#define KIND(name) (UINT32_C(1) << SQL_##name)

/* Each type that is made here is one of these, but for sql_unknown_type after a lack of memory. */
struct guess {
    struct sql_type type; /* first, so that put_guessed_type() can get the rest */
    uint32_t fits;        /* a bit for each kind that the same bytes could be */
};

static const struct sql_type *guessed(const struct sql_type *type, uint32_t fits,
                                      struct arena *arena)
{
    struct guess *guess = arena_array(arena, 1, sizeof *guess);
    if (!guess)
        return &sql_unknown_type;
    *guess = (struct guess){*type, fits};
    return &guess->type;
}

static const struct sql_type *guessed_kind(enum sql_kind kind, uint32_t fits, struct arena *arena)
{
    return guessed(&(struct sql_type){.kind = kind}, fits, arena);
}

/* Values that lie outside their slots. */
struct parts {
    const struct bytes *all;
    size_t count;
    bool are_fields; /* of structs */
};

static const struct sql_type *guess_parts(struct parts parts, int depth, struct arena *arena);

/* NOLINTBEGIN(misc-no-recursion): guess_parts() stops at MAX_DEPTH. */

/* Frees `found`, which holds a struct bytes for each value. */
static const struct sql_type *guess_found(struct builder *found, bool are_fields, int depth,
                                          struct arena *arena)
{
    struct parts parts = {(const void *)found->start, found->size / sizeof(struct bytes),
                          are_fields};
    const struct sql_type *type = guess_parts(parts, depth + 1, arena);
    arena->has_failed |= found->has_failed;
    builder_free(found);
    return type;
}

/* ---- Numbers ---- */

struct numbers_seen {
    uint64_t count, nonzero, floats, doubles, largest;
    uint32_t ruled_out;    /* kinds */
    bool has_round_double; /* such as 1.5, whose many zero bits no integer has by chance */
};

/* From a millionth to 16 million. As INTs these lie near a billion. */
static bool looks_like_float(uint64_t word)
{
    int exponent = (int)(word >> 23 & 0xff) - 127;
    return word <= UINT32_MAX && exponent >= -20 && exponent < 24;
}

/* Small integers would be subnormal, and those below zero NaNs other than Java's. */
static uint32_t kinds_ruled_out_by(uint64_t word)
{
    const int64_t short_decimal_end = INT64_C(1000000000000000000);
    const int64_t day = INT64_C(86400000000);
    union {
        uint32_t bits;
        int32_t integer;
        float real;
    } narrow = {(uint32_t)word};
    union {
        uint64_t bits;
        int64_t integer;
        double real;
    } wide = {word};
    bool is_float = isnormal(narrow.real) || isinf(narrow.real) || narrow.real == 0 ||
                    narrow.bits == 0x7fc00000;
    bool is_double = isnormal(wide.real) || wide.real == 0 || looks_like_double(word);
    bool is_date = narrow.integer >= FIRST_DAY && narrow.integer <= LAST_DAY;
    bool is_time = wide.integer >= FIRST_DAY * day && wide.integer < (LAST_DAY + 1) * day;
    bool is_decimal = wide.integer > -short_decimal_end && wide.integer < short_decimal_end;
    return (word <= 1 ? 0 : KIND(BOOLEAN)) | (is_float ? 0 : KIND(FLOAT)) |
           (is_double ? 0 : KIND(DOUBLE)) | (is_date ? 0 : KIND(DATE)) |
           (is_time ? 0 : KIND(TIMESTAMP)) | (is_decimal ? 0 : KIND(DECIMAL));
}

static void see_number(struct numbers_seen *seen, uint64_t word)
{
    seen->count++;
    seen->nonzero += word != 0;
    seen->floats += looks_like_float(word);
    seen->doubles += looks_like_double(word);
    seen->has_round_double |= looks_like_double(word) && (uint32_t)word == 0;
    seen->largest = MAX(seen->largest, word);
    seen->ruled_out |= kinds_ruled_out_by(word);
}

static uint32_t kinds_of_width(const struct numbers_seen *seen, unsigned width)
{
    static const uint32_t kinds[] = {[1] = KIND(BOOLEAN) | KIND(TINYINT),
                                     [2] = KIND(SMALLINT),
                                     [4] = KIND(INT) | KIND(FLOAT) | KIND(DATE),
                                     [8] = KIND(BIGINT) | KIND(DOUBLE) | KIND(DECIMAL) |
                                           KIND(TIMESTAMP)};
    return width == 8 || seen->largest >> (8 * width) == 0 ? kinds[width] & ~seen->ruled_out : 0;
}

static enum sql_kind likeliest_of_width(const struct numbers_seen *seen, unsigned width)
{
    if (width == 1)
        return seen->largest <= 1 ? SQL_BOOLEAN : SQL_TINYINT;
    if (width == 2)
        return SQL_SMALLINT;
    if (width == 4)
        return seen->floats > 0 && seen->floats == seen->nonzero ? SQL_FLOAT : SQL_INT;
    bool are_doubles = seen->has_round_double ? !(seen->ruled_out & KIND(DOUBLE))
                                              : seen->doubles > 0 && seen->doubles == seen->nonzero;
    return are_doubles ? SQL_DOUBLE : SQL_BIGINT;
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

/* This tells most structs from arrays, whose count is in the place of a struct's null bits. */
static bool has_stray_nulls(const struct sql_reader *array)
{
    return array->count % 64 != 0 && sql_word_at(array->slots - 8) >> (array->count % 64) != 0;
}

/* Whether each is an array of such elements. They are added to `seen`, or else to `found`. */
static bool read_arrays(struct parts arrays, const struct sql_type *element,
                        struct numbers_seen *seen, struct builder *found)
{
    for (size_t i = 0; i < arrays.count; i++) {
        struct sql_reader array;
        struct sql_value value;
        if (!sql_open_array(&array, arrays.all[i], element) || has_stray_nulls(&array))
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

/* A short array fits several widths, so the likeliest comes first. */
static const struct sql_type *guess_numbers(struct parts arrays, struct arena *arena)
{
    static const struct sql_type widths[] = {
        {.kind = SQL_INT}, {.kind = SQL_BIGINT}, {.kind = SQL_TINYINT}, {.kind = SQL_SMALLINT}};
    enum sql_kind kind = SQL_VOID;
    uint32_t fits = 0;
    uint64_t largest = 0;
    for (const struct sql_type *type = widths; type < widths + sizeof widths / sizeof *widths;
         type++) {
        struct numbers_seen seen = {.count = 0};
        if (!read_arrays(arrays, type, &seen, NULL))
            continue;
        if (fits == 0) {
            kind = likeliest_of_width(&seen, sql_width(type));
            largest = seen.largest;
        }
        fits |= kinds_of_width(&seen, sql_width(type));
    }
    /* Two booleans would be such INTs as 257 and 0, and a large BIGINT an INT far below zero. */
    if (kind == SQL_INT && fits & KIND(BOOLEAN) && largest > 1)
        kind = SQL_BOOLEAN;
    if (kind == SQL_INT && fits & KIND(BIGINT) && largest > INT32_MAX &&
        largest < LEAST_NEGATIVE_INT)
        kind = SQL_BIGINT;
    return fits ? guessed_kind(kind, fits, arena) : NULL;
}

/* The type of their elements, or NULL if they are not all arrays. */
static const struct sql_type *guess_elements(struct parts arrays, int depth, struct arena *arena)
{
    struct builder found = {.start = NULL};
    if (read_arrays(arrays, &sql_unknown_type, NULL, &found))
        return guess_found(&found, false, depth, arena);
    builder_free(&found);
    return guess_numbers(arrays, arena);
}

static const struct sql_type *array_of(const struct sql_type *element, struct arena *arena)
{
    return element ? guessed(&(struct sql_type){SQL_ARRAY, .element = element}, 0, arena) : NULL;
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
    return halves ? guess_elements((struct parts){halves, .count = maps.count}, depth, arena)
                  : NULL;
}

static const struct sql_type *guess_map(struct parts maps, int depth, struct arena *arena)
{
    const struct sql_type *key = guess_half(maps, true, depth, arena);
    const struct sql_type *value = key ? guess_half(maps, false, depth, arena) : NULL;
    return value ? guessed(&(struct sql_type){SQL_MAP, .key = key, .element = value}, 0, arena)
                 : NULL;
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
        return guess_found(&found, true, depth, arena);
    builder_free(&found);
    bool is_int = seen.largest >= LEAST_NEGATIVE_INT && seen.largest <= UINT32_MAX;
    uint32_t fits = 0;
    for (unsigned width = 1; width <= sizeof(uint64_t); width *= 2)
        fits |= kinds_of_width(&seen, width);
    return guessed_kind(is_int ? SQL_INT : likeliest_of_width(&seen, sizeof(uint64_t)), fits,
                        arena);
}

/* Overlapping slots would make the fields' guesses read the same bytes over and over. */
static bool is_struct(struct bytes row, size_t count)
{
    size_t end = sql_fixed_size(count);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = sql_word_at(row.start + 8 * (1 + i));
        if (sql_bit_at(row.start, i) && (uint32_t)word != 0)
            return false;
        if (!may_be_slot(word, sql_fixed_size(count), row))
            continue;
        if (word >> 32 < end)
            return false;
        end = (word >> 32) + (uint32_t)word;
    }
    return count == MAX_FIELDS || sql_word_at(row.start) >> count == 0;
}

static bool are_structs(struct parts rows)
{
    size_t count = field_count_of(rows);
    for (size_t i = 0; count > 0 && i < rows.count; i++)
        if (!is_struct(rows.all[i], count))
            return false;
    return count > 0;
}

static const struct sql_type *guess_struct(struct parts rows, int depth, struct arena *arena)
{
    size_t count = field_count_of(rows);
    struct sql_type *type = sql_struct_new(arena, count);
    for (size_t i = 0; type && i < count; i++) {
        char name[24];
        snprintf(name, sizeof name, "_c%zu", i);
        sql_set_field(arena, type, i, bytes_of(name), guess_field(rows, count, i, depth, arena));
    }
    return type;
}

/* ---- Text and other bytes ---- */

/*
 * A decimal of more than 18 digits is a big-endian integer in as few bytes as it needs. An array
 * pads it as it does a string, but a struct keeps 16 bytes for it, which shorter text does not get.
 */
static bool may_be_decimal(struct bytes value, bool is_field)
{
    if (value.size <= (is_field ? SQL_RESERVED_SIZE / 2 : 0) || value.size > SQL_RESERVED_SIZE)
        return false;
    return value.size == 1 || value.start[0] != (value.start[1] < 0x80 ? 0 : 0xff);
}

static bool has_control_character(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.start[i] < ' ' && !isspace(text.start[i]))
            return true;
    return false;
}

/* STRING, or else bytes to be shown in hex. */
static const struct sql_type *guess_flat(struct parts parts, struct arena *arena)
{
    /* The slot of an empty string is all there is of it. */
    uint32_t fits = KIND(STRING) | KIND(BINARY) | KIND(DECIMAL) | KIND(BIGINT);
    bool has_controls = false;
    for (const struct bytes *part = parts.all; part < parts.all + parts.count; part++) {
        fits &= ~((looks_like_text(*part) ? 0 : KIND(STRING)) |
                  (may_be_decimal(*part, parts.are_fields) ? 0 : KIND(DECIMAL)) |
                  (part->size == 0 ? 0 : KIND(BIGINT)));
        has_controls |= fits & KIND(DECIMAL) && has_control_character(*part);
    }
    bool is_text = fits & KIND(STRING) && !(fits & KIND(DECIMAL) && has_controls);
    return is_text ? guessed_kind(SQL_STRING, fits, arena)
                   : guessed(&sql_unknown_type, fits, arena);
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
    if (parts.count == 0)
        return guessed_kind(SQL_VOID, 0, arena);
    const struct sql_type *flat = guess_flat(parts, arena);
    if (flat->kind == SQL_STRING || depth > MAX_DEPTH)
        return flat;
    bool may_be_structs = are_structs(parts);
    const struct sql_type *type = array_of(guess_elements(parts, depth, arena), arena);
    if (!type)
        type = guess_map(parts, depth, arena);
    if (!type && may_be_structs)
        type = guess_struct(parts, depth, arena);
    return all_fit(parts, type, arena) ? guessed(type, may_be_structs ? KIND(STRUCT) : 0, arena)
                                       : flat;
}

void put_guessed_type(struct builder *out, const struct sql_type *type)
{
    put_string(out, sql_kind_name(type->kind));
    if (type->element || type->fields) {
        put_byte(out, '<');
        if (type->key) {
            put_guessed_type(out, type->key);
            put_string(out, ", ");
        }
        if (type->element)
            put_guessed_type(out, type->element);
        for (size_t i = 0; type->fields && i < type->field_count; i++) {
            put_format(out, "%s_c%zu: ", i > 0 ? ", " : "", i);
            put_guessed_type(out, type->fields[i].type);
        }
        put_byte(out, '>');
    }
    for (enum sql_kind kind = SQL_VOID; kind <= SQL_STRUCT; kind++) {
        if (kind != type->kind && ((const struct guess *)type)->fits >> kind & 1) {
            put_byte(out, '|');
            put_string(out, sql_kind_name(kind));
        }
    }
}

/* NOLINTEND(misc-no-recursion) */

const struct sql_type *guess_array_type(const struct bytes *arrays, size_t count,
                                        struct arena *arena)
{
    struct parts all = {arrays, .count = count};
    const struct sql_type *type = array_of(guess_elements(all, 0, arena), arena);
    return arena->has_failed ? NULL : type;
}
