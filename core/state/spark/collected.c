/*
 * Each aggregate that keeps an object has a binary field named buf. That of collect_list() and
 * collect_set() is an UnsafeRow with one array. Others, such as percentile(), are laid out
 * otherwise.
 */
#include "state/spark/collected.h"

#include "spark/sql/array_guess.h"
#include "spark/sql/ddl.h"
#include "spark/sql/row_json.h"

/* Repeated names have become buf_2 and so on. */
static bool is_buffer(const struct sql_field *field)
{
    return field->type->kind == SQL_BINARY && (bytes_equal(field->name, bytes_of("buf")) ||
                                               bytes_start_with(field->name, bytes_of("buf_")));
}

bool schema_may_collect(const struct sql_type *schema)
{
    for (size_t i = 0; schema && i < schema->field_count; i++)
        if (is_buffer(&schema->fields[i]))
            return true;
    return false;
}

static bool find_array(struct bytes buffer, struct sql_value *array)
{
    struct sql_reader row;
    return sql_open_row(&row, buffer, 1) && sql_next(&row, &sql_unknown_type, array) &&
           !array->is_null && sql_close(&row);
}

/* The type needs no escapes, as its fields' names are made up. */
static bool put_array(struct builder *out, const struct sql_value *array)
{
    struct arena arena = {.allocations = NULL};
    const struct sql_type *type = guess_array_type(array->bytes, &arena);
    bool is_put = false;
    if (type) {
        put_string(out, "{\"guessed_type\":\"");
        sql_put_type(out, type);
        put_string(out, "\",\"values\":");
        is_put = sql_put_value(out, type, array) == 0;
        put_byte(out, '}');
    }
    out->has_failed |= arena.has_failed;
    arena_free(&arena);
    return is_put;
}

void put_collected(struct builder *out, const struct sql_type *schema, struct bytes row)
{
    size_t start = out->size;
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct sql_field *field = &schema->fields[i];
        struct sql_value buffer;
        struct sql_value array;
        if (!is_buffer(field) || !sql_field_at(row, schema->field_count, i, field->type, &buffer) ||
            buffer.is_null || !find_array(buffer.bytes, &array))
            continue;
        size_t field_start = out->size;
        put_byte(out, field_start == start ? '{' : ',');
        put_bytes(out, field->label.start, field->label.size);
        if (!put_array(out, &array))
            out->size = field_start;
    }
    if (out->size > start)
        put_byte(out, '}');
}
