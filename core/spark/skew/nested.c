#include "spark/skew/nested.h"

#include "base/error.h"
#include "spark/rows/guess.h"
#include "spark/sql/row_json.h"

#include <errno.h>

enum {
    MOST_STRUCTS = MOST_NESTED_READINGS - 3
};

static const struct sql_type int_type = {.kind = SQL_INT};
static const struct sql_type bigint_type = {.kind = SQL_BIGINT};
static const struct sql_type string_type = {.kind = SQL_STRING};

/* A struct is laid out as a row is, so the values make a sample of their own. */
static int take_values(const struct key_question *question, size_t column,
                       struct row_sample *values)
{
    const struct sql_type *schema = question->format->schema;
    int error = 0;
    for (size_t i = 0; !error && i < question->sample->count; i++) {
        struct sampled_row row = row_sample_at(question->sample, i);
        struct sql_value value;
        if (sql_field_at(row.bytes, schema->field_count, column, schema->fields[column].type,
                         &value) &&
            !value.is_null)
            error = row_sample_add(values, value.bytes, row.reducer);
    }
    return error;
}

static bool fits_all(const struct sql_type *type, const struct row_sample *values)
{
    struct builder json = {.start = NULL};
    struct sql_problem problem;
    bool fits = true;
    for (size_t i = 0; fits && i < values->count; i++) {
        struct sql_value value = {.bytes = row_sample_at(values, i).bytes};
        json.size = 0;
        fits = sql_put_value(&json, type, &value, &problem) == 0;
    }
    builder_free(&json);
    return fits;
}

static size_t list_arrays(const struct row_sample *values, const struct sql_type **types)
{
    /* The slots of strings would pass for BIGINTs, so strings come first. */
    static const struct sql_type arrays[] = {{.kind = SQL_ARRAY, .element = &string_type},
                                             {.kind = SQL_ARRAY, .element = &int_type},
                                             {.kind = SQL_ARRAY, .element = &bigint_type}};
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
    copy->fields[field].type = &int_type;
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

size_t nested_readings(const struct key_question *question, size_t column,
                       const struct sql_type *types[MOST_NESTED_READINGS])
{
    struct row_sample values = {.count = 0};
    size_t count = 0;
    if (take_values(question, column, &values) < 0) {
        question->arena->has_failed = true;
    } else if (values.count > 0) {
        count = list_arrays(&values, types);
        count += list_structs(&values, question->arena, types + count);
    }
    row_sample_free(&values);
    return count;
}
