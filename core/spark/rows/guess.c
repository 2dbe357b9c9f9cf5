/*
 * A slot is taken for that of a variable part if it points to where the previous part ends. The
 * first one points to the end of the slots, and that gives the number of columns.
 */
#include "spark/rows/guess.h"

#include "base/error.h"
#include "base/utf8.h"
#include "spark/sql/row_json.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_TRIES = 16,       /* of slots that could be a row's first variable one */
    MOST_DAMAGED_ROWS = 2, /* more misfits than this suggest another layout, and not damage */
    MOST_COLUMNS = 32768,
    BYTES_PER_COLUMN = 384, /* the most memory that guessing takes */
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

struct guessed_column {
    uint64_t values, parts, texts, doubles, zeros, integers;
    uint64_t largest;
    size_t longest;
    bool has_short_part; /* of less than SQL_RESERVED_SIZE */
    bool is_reserved;    /* it took SQL_RESERVED_SIZE where less would have done */
    bool is_fixed;       /* its values lie in their slots, even one that looks like an offset */
};

/* What the rows so far show of their columns. */
struct guess {
    size_t count; /* of the columns */
    struct guessed_column *columns;
    uint64_t rows;
    uint64_t misfits;    /* rows that are not laid out in `count` columns */
    size_t misfit_count; /* of the first one's columns */
};

/* Steps through a row's slots, and follows its variable parts. */
struct walk {
    struct bytes row;
    size_t count;
    size_t end;           /* of the parts so far */
    size_t short_part;    /* 1 + the last part's column, if it could have 8 more bytes reserved */
    size_t reserved_part; /* 1 + the column that the last step showed to have had them */
    size_t slack;         /* what nulls may have reserved without pointing to it */
    bool has_slack;
};

static struct walk walk_over(struct bytes row, size_t count, bool has_slack)
{
    return (struct walk){row, count, .end = sql_fixed_size(count), .has_slack = has_slack};
}

static bool is_reached(struct walk *walk, size_t offset)
{
    bool is_reserved = walk->short_part > 0 && offset == walk->end + 8;
    walk->reserved_part = is_reserved ? walk->short_part : 0;
    return offset == walk->end || is_reserved ||
           (offset > walk->end && offset - walk->end <= walk->slack && offset % 8 == 0);
}

/* Returns whether the column has a variable part, which `value` then holds. */
static inline bool step(struct walk *walk, size_t index, bool is_fixed, struct sql_value *value)
{
    *value = (struct sql_value){.is_null = true};
    if (!sql_field_at(walk->row, walk->count, index, &bigint_type, value) || is_fixed)
        return false;
    size_t offset = value->word >> 32;
    size_t size = (uint32_t)value->word;
    if (offset + size > walk->row.size || !is_reached(walk, offset)) {
        walk->slack += value->is_null && walk->has_slack ? SQL_RESERVED_SIZE : 0;
        return false;
    }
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

/* `columns` may be NULL. Room that nulls reserve is allowed for only once the columns are known. */
static bool has_layout(struct bytes row, size_t count, const struct guessed_column *columns)
{
    struct sql_reader reader;
    struct sql_value value;
    if (!sql_open_row(&reader, row, count))
        return false;
    struct walk walk = walk_over(row, count, columns != NULL);
    for (size_t i = 0; i < count; i++) {
        bool is_fixed = columns && columns[i].is_fixed;
        step(&walk, i, is_fixed, &value);
    }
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
bool looks_like_text(struct bytes bytes)
{
    size_t zeros = 0;
    size_t at = 0;
    while (at < bytes.size && (int8_t)bytes.start[at] > 0) /* Most text is ASCII. */
        at++;
    for (size_t size; at < bytes.size; at += size) {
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

/* As a double, a small integer would be subnormal, or a NaN that Java does not make. */
static bool looks_like_integer(uint64_t word)
{
    bool is_least_double = word << 1 == 2; /* Double.MIN_VALUE */
    unsigned exponent = word >> 52 & 0x7ff;
    return exponent == 0 ? word << 1 != 0 && !is_least_double
                         : exponent == 0x7ff && word << 13 != 0;
}

static void observe_value(struct guessed_column *column, bool is_part,
                          const struct sql_value *value)
{
    column->is_reserved |= is_part && value->is_null;
    if (value->is_null)
        return;
    column->values++;
    column->parts += is_part;
    column->texts += is_part && looks_like_text(value->bytes);
    column->doubles += looks_like_double(value->word);
    column->zeros += value->word << 1 == 0;
    column->integers += looks_like_integer(value->word);
    column->largest = MAX(column->largest, value->word);
    column->longest = MAX(column->longest, value->bytes.size);
    column->has_short_part |= is_part && value->bytes.size < SQL_RESERVED_SIZE;
}

static void observe(struct guess *guess, struct bytes row)
{
    struct walk walk = walk_over(row, guess->count, true);
    for (size_t i = 0; i <= guess->count; i++) {
        struct sql_value value;
        bool is_part = i < guess->count ? step(&walk, i, guess->columns[i].is_fixed, &value)
                                        : is_reached(&walk, row.size);
        if (is_part && walk.reserved_part > 0)
            guess->columns[walk.reserved_part - 1].is_reserved = true;
        if (i < guess->count)
            observe_value(&guess->columns[i], is_part, &value);
    }
}

static void observe_row(void *state, struct bytes row)
{
    struct guess *guess = state;
    guess->rows++;
    if (has_layout(row, guess->count, guess->columns))
        observe(guess, row);
    else if (guess->misfits++ == 0)
        guess->misfit_count = columns_of(row);
}

static void observe_sample(struct guess *guess, const struct row_sample *sample)
{
    guess->rows = guess->misfits = 0;
    for (size_t i = 0; i < sample->count; i++)
        observe_row(guess, row_sample_at(sample, i).bytes);
}

/*
 * A number that looks like an offset would be taken for a variable part, and the real next part
 * would then be missed. So a first pass over the sample only finds the columns of numbers.
 */
static int observe_all(struct guess *guess, size_t count, const struct row_sample *sample,
                       const struct row_survey *survey)
{
    *guess = (struct guess){.count = count};
    if (count > MOST_COLUMNS)
        return error_explain(-EBADMSG, "without a schema, rows may have at most %d columns",
                             MOST_COLUMNS);
    if (!(guess->columns = calloc(count + 1, sizeof *guess->columns)))
        return error_explain(-ENOMEM, "out of memory");
    observe_sample(guess, sample);
    for (struct guessed_column *column = guess->columns; column < guess->columns + count; column++)
        *column = (struct guessed_column){.is_fixed = 2 * column->parts < column->values};
    observe_sample(guess, sample);
    return survey ? survey->run(survey->context, observe_row, guess) : 0;
}

static const struct sql_type *type_of(const struct guessed_column *column)
{
    if (column->values == 0)
        return &void_type;
    if (column->parts == column->values) {
        if (column->is_reserved && column->has_short_part && column->longest <= SQL_RESERVED_SIZE)
            return &decimal_type;
        return column->texts == column->values ? &string_type : &hex_type;
    }
    /* A few doubles may be extreme. Of random bits, only one in ten looks like a double. */
    uint64_t others = column->values - column->zeros - column->doubles;
    if (column->doubles > 0 && column->integers == 0 && 4 * others <= column->doubles)
        return &double_type;
    bool is_int = column->largest >= LEAST_NEGATIVE_INT && column->largest <= UINT32_MAX;
    return is_int ? &int_type : &bigint_type;
}

static int make_schema(const struct guess *guess, struct arena *arena, const struct sql_type **made)
{
    if (2 * guess->misfits > guess->rows)
        return error_explain(
            -EBADMSG, "the rows have no layout in common: they are damaged, or not Spark SQL's");
    struct sql_type *schema = guess->columns ? sql_struct_new(arena, guess->count) : NULL;
    for (size_t i = 0; schema && i < guess->count; i++) {
        char name[24];
        snprintf(name, sizeof name, "_c%zu", i);
        sql_set_field(arena, schema, i, bytes_of(name), type_of(&guess->columns[i]));
    }
    *made = arena->has_failed ? NULL : schema;
    return *made ? 0 : error_explain(-ENOMEM, "out of memory");
}

/* Numbers in the sample may look like offsets, so the survey may show that there are more columns.
 */
int guess_schema(const struct row_sample *sample, const struct row_survey *survey,
                 struct arena *arena, const struct sql_type **schema)
{
    struct guess first;
    struct guess second = {.columns = NULL};
    int error = observe_all(&first, guess_column_count(sample), sample, survey);
    bool is_in_doubt = !error && survey && first.misfits > MOST_DAMAGED_ROWS &&
                       first.misfit_count != first.count && first.misfit_count <= MOST_COLUMNS;
    if (is_in_doubt)
        error = observe_all(&second, first.misfit_count, sample, survey);
    if (!error)
        error = make_schema(is_in_doubt && second.misfits == 0 ? &second : &first, arena, schema);
    free(first.columns);
    free(second.columns);
    return error;
}

uint64_t guess_cost(const struct row_sample *sample)
{
    size_t count = guess_column_count(sample);
    return count <= MOST_COLUMNS ? count * BYTES_PER_COLUMN : 0;
}

static bool put_loosely(struct builder *out, const struct sql_type *schema, struct bytes row)
{
    struct sql_reader reader;
    if (!sql_open_row(&reader, row, schema->field_count))
        return false;
    struct walk walk = walk_over(row, schema->field_count, true);
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct sql_field *field = &schema->fields[i];
        bool is_fixed = field->type != &void_type && sql_width(field->type) > 0;
        struct sql_value value;
        bool is_found = step(&walk, i, is_fixed, &value) ? field->type != &void_type : is_fixed;
        put_byte(out, i == 0 ? '{' : ',');
        put_bytes(out, field->label.start, field->label.size);
        if (!(is_found || value.is_null) || sql_put_value(out, field->type, &value) < 0)
            return false;
    }
    put_byte(out, '}');
    return is_reached(&walk, row.size);
}

int guess_put_loosely(struct builder *out, const struct sql_type *schema, struct bytes row)
{
    size_t start = out->size;
    if (put_loosely(out, schema, row))
        return 0;
    out->size = start;
    return error_explain(-EBADMSG,
                         "a row is damaged, or needs a schema: it is not laid out as the "
                         "others are, in %zu columns",
                         schema->field_count);
}
