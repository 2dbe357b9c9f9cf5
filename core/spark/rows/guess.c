/*
 * A slot is taken for that of a variable part if it points to where the previous part ends. The
 * first one points to the end of the slots, and that gives the number of columns.
 */
#include "spark/rows/guess.h"

#include "base/utf8.h"
#include "spark/sql/row_json.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_TRIES = 16, /* of slots that could be a row's first variable one */
    TEXT_CHECKED = 4096,
};

/* As an INT this is negative. Few BIGINTs come so close to 2^32 without passing it. */
#define LEAST_NEGATIVE_INT UINT32_C(0xf0000000)

static const struct sql_type void_type = {.kind = SQL_VOID};
static const struct sql_type int_type = {.kind = SQL_INT};
static const struct sql_type bigint_type = {.kind = SQL_BIGINT};
static const struct sql_type double_type = {.kind = SQL_DOUBLE};
static const struct sql_type string_type = {.kind = SQL_STRING};
static const struct sql_type hex_type = {.kind = SQL_BINARY, .is_hex = true};
static const struct sql_type decimal_type = {.kind = SQL_DECIMAL, .precision = SQL_MAX_PRECISION};

/* What the sample shows of a column. */
struct column {
    size_t values, parts, texts, doubles, zeros;
    uint64_t largest;
    size_t longest;
    bool is_reserved; /* it took SQL_RESERVED_SIZE where less would have done */
};

/* Steps through a row's slots, and follows its variable parts. */
struct walk {
    struct bytes row;
    size_t count;
    size_t end;             /* of the parts so far */
    size_t short_part;      /* 1 + the last part's column, if it could have 8 more bytes reserved */
    size_t slack;           /* what nulls may have reserved without pointing to it */
    struct column *columns; /* or NULL */
};

static struct walk walk_over(struct bytes row, size_t count, struct column *columns)
{
    return (struct walk){row, count, .end = sql_fixed_size(count), .columns = columns};
}

static bool is_reached(struct walk *walk, size_t offset)
{
    bool is_reserved = walk->short_part > 0 && offset == walk->end + 8;
    if (is_reserved && walk->columns)
        walk->columns[walk->short_part - 1].is_reserved = true;
    return offset == walk->end || is_reserved;
}

/* Returns whether the column has a variable part, which `value` then holds. */
static bool step(struct walk *walk, size_t index, struct sql_value *value)
{
    *value = (struct sql_value){.is_null = true};
    if (!sql_field_at(walk->row, walk->count, index, &bigint_type, value))
        return false;
    size_t offset = value->word >> 32;
    size_t size = (uint32_t)value->word;
    bool follows_gap = offset > walk->end && offset - walk->end <= walk->slack && offset % 8 == 0;
    if (offset + size > walk->row.size || !(is_reached(walk, offset) || follows_gap))
        return false;
    value->bytes = (struct bytes){walk->row.start + offset, size};
    walk->end = offset + (value->is_null ? SQL_RESERVED_SIZE : sql_padded(size));
    walk->short_part = !value->is_null && sql_padded(size) == 8 ? index + 1 : 0;
    return true;
}

static size_t columns_within(size_t fixed_size)
{
    size_t words = fixed_size / 8;
    return words - (words + 64) / 65;
}

static bool has_layout(struct bytes row, size_t count, struct column *columns)
{
    struct sql_reader reader;
    struct sql_value value;
    if (!sql_open_row(&reader, row, count))
        return false;
    struct walk walk = walk_over(row, count, columns);
    for (size_t i = 0; i < count; i++)
        step(&walk, i, &value);
    return is_reached(&walk, row.size);
}

static size_t columns_of(struct bytes row)
{
    size_t fixed_size = row.size;
    for (size_t at = 8, tries = 0; at + 8 <= fixed_size && tries < MOST_TRIES; at += 8) {
        size_t offset = sql_word_at(row.start + at) >> 32;
        if (offset <= at || offset >= fixed_size || offset % 8 != 0)
            continue;
        tries++;
        if (has_layout(row, columns_within(offset), NULL))
            fixed_size = offset;
    }
    return columns_within(fixed_size);
}

/* Boyer and Moore's majority vote. */
size_t guess_column_count(const struct row_sample *sample)
{
    size_t leader = 0;
    for (size_t i = 0, lead = 0; i < sample->count; i++) {
        size_t count = columns_of(row_sample_at(sample, i).bytes);
        leader = lead == 0 ? count : leader;
        lead = count == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

/* An array, a map or a struct may be valid UTF-8 too, but is padded, and full of zeros. */
static bool looks_like_text(struct bytes bytes)
{
    size_t zeros = 0;
    size_t at = 0;
    for (size_t size; at < bytes.size && at < TEXT_CHECKED; at += size) {
        uint32_t character;
        if ((size = utf8_decode(bytes.start + at, bytes.size - at, &character)) == 0)
            return false;
        zeros += character == 0;
    }
    return zeros < 3 || (bytes.size % 8 != 0 && zeros < at / 4);
}

bool looks_like_double(uint64_t word)
{
    int exponent = (int)(word >> 52 & 0x7ff) - 1023;
    bool is_special = exponent == 1024 && word << 13 == 0; /* an infinity, or Java's NaN */
    return abs(exponent) < 100 || is_special;
}

static void observe(struct bytes row, size_t count, struct column *columns)
{
    struct walk walk = walk_over(row, count, NULL);
    for (struct column *column = columns; column < columns + count; column++) {
        struct sql_value value;
        bool is_part = step(&walk, (size_t)(column - columns), &value);
        column->is_reserved |= is_part && value.is_null;
        if (value.is_null)
            continue;
        column->values++;
        column->parts += is_part;
        column->texts += is_part && looks_like_text(value.bytes);
        column->doubles += looks_like_double(value.word);
        column->zeros += value.word << 1 == 0;
        column->largest = value.word > column->largest ? value.word : column->largest;
        column->longest = value.bytes.size > column->longest ? value.bytes.size : column->longest;
    }
}

static const struct sql_type *type_of(const struct column *column)
{
    if (column->values == 0)
        return &void_type;
    if (column->parts == column->values) {
        if (column->is_reserved && column->longest < SQL_RESERVED_SIZE)
            return &decimal_type;
        return column->texts == column->values ? &string_type : &hex_type;
    }
    if (column->doubles > 0 && column->doubles + column->zeros == column->values)
        return &double_type;
    bool is_int = column->largest >= LEAST_NEGATIVE_INT && column->largest <= UINT32_MAX;
    return is_int ? &int_type : &bigint_type;
}

static const struct sql_type *schema_of(const struct column *columns, size_t count,
                                        struct arena *arena)
{
    struct sql_type *schema = sql_struct_new(arena, count);
    for (size_t i = 0; schema && i < count; i++) {
        char name[24];
        snprintf(name, sizeof name, "_c%zu", i);
        sql_set_field(arena, schema, i, bytes_of(name), type_of(&columns[i]));
    }
    return arena->has_failed ? NULL : schema;
}

int guess_schema(const struct row_sample *sample, struct arena *arena,
                 const struct sql_type **schema, struct sql_problem *problem)
{
    size_t count = guess_column_count(sample);
    if (count > GUESS_MAX_COLUMNS)
        return sql_fail(problem, -EBADMSG, "without a schema, rows may have at most %d columns",
                        GUESS_MAX_COLUMNS);
    struct column *columns = calloc(count + 1, sizeof *columns);
    size_t fitting = 0;
    for (size_t i = 0; columns && i < sample->count; i++) {
        struct bytes row = row_sample_at(sample, i).bytes;
        if (has_layout(row, count, columns)) {
            observe(row, count, columns);
            fitting++;
        }
    }
    *schema = columns ? schema_of(columns, count, arena) : NULL;
    free(columns);
    if (!*schema)
        return sql_fail(problem, -ENOMEM, "out of memory");
    if (2 * fitting < sample->count)
        return sql_fail(problem, -EBADMSG,
                        "the rows have no layout in common: they are damaged, or not Spark SQL's");
    return 0;
}

/* NULL if the slot should point to a variable part, and does not. */
static const struct sql_type *type_of_value(const struct sql_type *guessed, bool is_part,
                                            const struct sql_value *value)
{
    if (value->is_null)
        return guessed;
    if (is_part && guessed == &decimal_type && value->bytes.size - 1 < SQL_RESERVED_SIZE)
        return guessed;
    if (is_part)
        return guessed != &hex_type && looks_like_text(value->bytes) ? &string_type : &hex_type;
    if (sql_width(guessed) == 0)
        return NULL;
    bool is_belied = guessed == &void_type || (guessed == &int_type && value->word > UINT32_MAX);
    return is_belied ? &bigint_type : guessed;
}

static bool put_loosely(struct builder *out, const struct sql_type *schema, struct bytes row,
                        struct sql_problem *problem)
{
    struct sql_reader reader;
    if (!sql_open_row(&reader, row, schema->field_count))
        return false;
    struct walk walk = walk_over(row, schema->field_count, NULL);
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct sql_field *field = &schema->fields[i];
        struct sql_value value;
        bool is_part = step(&walk, i, &value);
        const struct sql_type *type = type_of_value(field->type, is_part, &value);
        walk.slack += value.is_null && !is_part ? SQL_RESERVED_SIZE : 0;
        put_byte(out, i == 0 ? '{' : ',');
        put_bytes(out, field->label.start, field->label.size);
        if (!type || sql_put_value(out, type, &value, problem) < 0)
            return false;
    }
    put_byte(out, '}');
    return is_reached(&walk, row.size) || row.size - walk.end <= walk.slack;
}

int guess_put_row(struct builder *out, const struct sql_type *schema, struct bytes row,
                  struct sql_problem *problem)
{
    size_t start = out->size;
    if (sql_put_row(out, schema, row, problem) == 0 || put_loosely(out, schema, row, problem))
        return 0;
    out->size = start;
    return sql_fail(problem, -EBADMSG, "it is not laid out as the others are, in %zu columns",
                    schema->field_count);
}
