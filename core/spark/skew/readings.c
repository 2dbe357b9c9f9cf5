#include "spark/skew/search.h"

#include "base/error.h"
#include "spark/rows/guess.h"
#include "spark/rows/known.h"
#include "spark/sql/looks.h"
#include "spark/sql/row_json.h"
#include "spark/sql/spelling.h"

#include <errno.h>

enum {
    MOST_STRUCTS = 8,
    FIRST_LIKELY_DAY = 7305, /* 1990 */
    LAST_LIKELY_DAY = 29220, /* 2050 */
};

#define PLAIN(which) [which] = {.kind = (which)}
static const struct sql_type plain_types[] = {
    PLAIN(SQL_TINYINT), PLAIN(SQL_SMALLINT),  PLAIN(SQL_INT),          PLAIN(SQL_BIGINT),
    PLAIN(SQL_FLOAT),   PLAIN(SQL_DOUBLE),    PLAIN(SQL_STRING),       PLAIN(SQL_BOOLEAN),
    PLAIN(SQL_DATE),    PLAIN(SQL_TIMESTAMP), PLAIN(SQL_TIMESTAMP_NTZ)};

const struct sql_type *plain_type(enum sql_kind kind)
{
    return &plain_types[kind];
}

struct key_part part_of_column(const struct key_question *question, size_t column,
                               const struct sql_type *type)
{
    const struct row_format *format = question->format;
    bool is_proved = !format->is_guessed || type == known_proved_type(&format->known, column);
    return (struct key_part){column, type, .is_proved = is_proved};
}

/* Returns false if the column is null in that row of the sample, or does not fit its type. */
static bool value_at(const struct key_question *question, size_t row, size_t column,
                     struct sql_value *value)
{
    const struct sql_type *schema = question->format->schema;
    const struct sql_type *type = schema->fields[column].type;
    return sql_field_at(row_sample_at(question->sample, row).bytes, schema->field_count, column,
                        sql_width(type) > 0 ? &plain_types[SQL_BIGINT] : type, value) &&
           !value->is_null;
}

static bool fits_all(const struct sql_type *type, const struct row_sample *values)
{
    struct builder json = {.start = NULL};
    bool fits = true;
    for (size_t i = 0; fits && i < values->count; i++) {
        struct sql_value value = {.bytes = row_sample_at(values, i).bytes};
        json.size = 0;
        fits = sql_put_value(&json, type, &value) == 0;
    }
    builder_free(&json);
    return fits;
}

static size_t list_arrays(const struct row_sample *values, const struct sql_type **types)
{
    /* The slots of strings would pass for BIGINTs, so strings come first. */
    static const struct sql_type arrays[] = {
        {.kind = SQL_ARRAY, .element = &plain_types[SQL_STRING]},
        {.kind = SQL_ARRAY, .element = &plain_types[SQL_INT]},
        {.kind = SQL_ARRAY, .element = &plain_types[SQL_BIGINT]}};
    size_t count = 0;
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (fits_all(&arrays[i], values))
            types[count++] = &arrays[i];
    return count;
}

static const struct sql_type *with_int_at(const struct sql_type *original, size_t field,
                                          struct arena *arena)
{
    struct sql_type *copy = sql_struct_new(arena, original->field_count);
    if (!copy)
        return original;
    memcpy(copy->fields, original->fields, original->field_count * sizeof *copy->fields);
    copy->fields[field].type = &plain_types[SQL_INT];
    return copy;
}

/* A small BIGINT may be an INT, whose hash differs. Each such field doubles the readings. */
static size_t list_structs(const struct row_sample *values, struct arena *arena,
                           const struct sql_type **types)
{
    struct error_catch no_structs = {.visit = NULL};
    error_catch(&no_structs);
    int error = guess_schema(values, NULL, arena, &types[0]);
    error_release(&no_structs);
    arena->has_failed |= error == -ENOMEM;
    if (error || !fits_all(types[0], values))
        return 0;
    size_t count = 1;
    for (size_t field = 0; field < types[0]->field_count && 2 * count <= MOST_STRUCTS; field++) {
        if (types[0]->fields[field].type->kind != SQL_BIGINT)
            continue;
        types[count] = with_int_at(types[0], field, arena);
        if (!fits_all(types[count], values))
            continue;
        for (size_t i = 1; i < count; i++)
            types[count + i] = with_int_at(types[i], field, arena);
        count *= 2;
    }
    return count;
}

/* The arrays and structs of plain values that fit all of the column's values in the sample. */
static size_t nested_readings(const struct key_question *question, size_t column,
                              const struct sql_type **types)
{
    struct row_sample values = {.count = 0};
    int error = 0;
    /* A struct is laid out as a row is, so the values make a sample of their own. */
    for (size_t i = 0; !error && i < question->sample->count; i++) {
        struct sql_value value;
        error = value_at(question, i, column, &value) ? row_sample_add(&values, value.bytes, 0) : 0;
    }
    question->arena->has_failed |= error < 0;
    size_t count = 0;
    if (!error && values.count > 0) {
        count = list_arrays(&values, types);
        count += list_structs(&values, question->arena, types + count);
    }
    row_sample_free(&values);
    return count;
}

/* The types whose hashes differ for these slots. Any other is stored and hashed as one of them. */
static size_t types_of_slots(const struct key_question *question, size_t column,
                             const struct sql_type *types[MOST_READINGS])
{
    uint64_t bits = 0;
    bool has_odd_float = false;
    bool has_odd_double = false;
    for (size_t i = 0; i < question->sample->count; i++) {
        struct sql_value value;
        if (!value_at(question, i, column, &value))
            continue;
        bits |= value.word;
        /* -0.0, and the NaN that x86 computes. */
        has_odd_float |= value.word == UINT32_C(0x80000000) || value.word == UINT32_C(0xffc00000);
        has_odd_double |= value.word == UINT64_C(1) << 63 || value.word == UINT64_C(0xfff8) << 48;
    }
    size_t count = 0;
    if (has_odd_double || (has_odd_float && bits <= UINT32_MAX))
        types[count++] = &plain_types[has_odd_double ? SQL_DOUBLE : SQL_FLOAT];
    if (bits <= UINT32_MAX)
        types[count++] = &plain_types[SQL_INT];
    types[count++] = &plain_types[SQL_BIGINT];
    if (bits >> 7 == 1 || bits >> 15 == 1)
        types[count++] = &plain_types[bits >> 7 == 1 ? SQL_TINYINT : SQL_SMALLINT];
    return count;
}

static bool has_capitals(const struct key_question *question, size_t column)
{
    for (size_t i = 0; i < question->sample->count; i++) {
        struct sql_value value;
        if (!value_at(question, i, column, &value))
            continue;
        for (size_t at = 0; at < value.bytes.size; at++)
            if (value.bytes.start[at] >= 'A' && value.bytes.start[at] <= 'Z')
                return true;
    }
    return false;
}

/* Whether every row lies where a key of nulls would put it. */
static bool is_all_null(const struct key_question *question)
{
    uint32_t reducer = sql_partition(SQL_HASH_SEED, question->reducers);
    for (size_t i = 0; i < question->sample->count; i++)
        if (row_sample_at(question->sample, i).reducer != reducer)
            return false;
    return true;
}

size_t readings_of_column(const struct key_question *question, size_t column,
                          const struct sql_type *types[MOST_READINGS])
{
    static const struct sql_type caseless = {.kind = SQL_STRING, .collation = "UTF8_LCASE"};
    types[0] = question->format->schema->fields[column].type;
    /* Nulls change no hash, so beside other columns only a plan shows that they are in the key. */
    if (types[0]->kind == SQL_VOID)
        return question->plan || is_all_null(question) ? 1 : 0;
    if (!question->format->is_guessed)
        return 1;
    /* A plan may prove that a column holds strings, and not show their collation. */
    if (types[0]->kind != SQL_STRING && part_of_column(question, column, types[0]).is_proved)
        return 1;
    if (sql_width(types[0]) > 0)
        return types_of_slots(question, column, types);
    if (types[0]->is_hex)
        return 1 + nested_readings(question, column, types + 1);
    types[1] = &caseless;
    return types[0]->kind == SQL_STRING && has_capitals(question, column) ? 2 : 1;
}

enum sql_kind reading_of_number(enum sql_kind stored, int64_t number)
{
    if (stored == SQL_BIGINT && looks_like_double((uint64_t)number))
        return SQL_DOUBLE;
    int64_t day = stored == SQL_INT ? number : number / (MICROS_PER_SECOND * 86400);
    if ((stored != SQL_INT && stored != SQL_BIGINT) || day < FIRST_LIKELY_DAY ||
        day > LAST_LIKELY_DAY)
        return stored;
    return stored == SQL_INT ? SQL_DATE : SQL_TIMESTAMP;
}
