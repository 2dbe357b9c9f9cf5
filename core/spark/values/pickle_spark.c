/* PySpark's own classes as JSON. */
#include "base/error.h"
#include "spark/sql/ddl.h"
#include "spark/sql/spelling.h"
#include "spark/values/pickle_writer.h"

#include <errno.h>

enum {
    MAX_MEMBERS = 4,         /* of the objects that are searched here */
    SCHEMA_WORK_PER_BYTE = 8 /* to parse it, as compared with spelling it */
};

static struct py_value member_of(struct py_value dict, const char *name)
{
    return py_items_of(dict).count / 2 <= MAX_MEMBERS ? py_lookup(dict, name)
                                                      : (struct py_value){.kind = PY_ABSENT};
}

/* Not inlined, so that its catcher is not part of each level of the recursion. */
__attribute__((noinline)) static const struct sql_type *parse_schema(struct pickle_writer *writer,
                                                                     struct bytes json)
{
    static const struct sql_type unknown = {.kind = SQL_VOID};
    const struct sql_type *schema = NULL;
    struct error_catch refusal = {.visit = NULL};
    error_catch(&refusal);
    int error = sql_parse_json_type(json, &writer->tree->arena, &schema);
    error_release(&refusal);
    writer->out->has_failed |= error == -ENOMEM;
    pickle_charge(writer, json.size * SCHEMA_WORK_PER_BYTE);
    return error ? &unknown : schema;
}

/* The JVM writes _create_row_inbound_converter(_parse_datatype_json_string(SCHEMA))(VALUES...). */
static const struct sql_type *schema_of(struct pickle_writer *writer, struct py_value converter)
{
    if (py_meaning_of(converter) != PY_ROW_CONVERTER)
        return NULL;
    struct py_value parsed = py_item(converter.call->arguments, 0);
    if (py_meaning_of(parsed) != PY_SCHEMA || !PY_IS_TUPLE_OF(parsed.call->arguments, PY_TEXT))
        return NULL;
    if (!parsed.call->schema)
        parsed.call->schema = parse_schema(writer, py_bytes(parsed.call->arguments.items[0]));
    return parsed.call->schema;
}

bool py_put_converted_row(struct pickle_writer *writer, const struct py_call *call)
{
    const struct sql_type *schema = schema_of(writer, call->callable);
    if (!schema || schema->kind != SQL_STRUCT || schema->field_count != call->arguments.size)
        return false;
    put_byte(writer->out, '{');
    for (size_t i = 0; i < schema->field_count && pickle_may_go_on(writer); i++) {
        const struct sql_field *field = &schema->fields[i];
        if (i > 0)
            put_byte(writer->out, ',');
        put_bytes(writer->out, field->label.start, field->label.size);
        py_put_typed(writer, call->arguments.items[i], field->type);
    }
    put_byte(writer->out, '}');
    return true;
}

/* The JVM pickles a VariantVal as a dict of its properties. */
static bool put_variant(struct pickle_writer *writer, struct py_value dict)
{
    struct py_value value = member_of(dict, "value");
    struct py_value metadata = member_of(dict, "metadata");
    if (value.kind != PY_BYTES || metadata.kind != PY_BYTES)
        return false;
    struct builder joined = {.limit = writer->out->limit};
    put_little_endian(&joined, value.size, sizeof(uint32_t));
    put_bytes(&joined, value.bytes, value.size);
    put_bytes(&joined, metadata.bytes, metadata.size);
    pickle_charge(writer, joined.size);
    size_t start = writer->out->size;
    bool is_valid = !joined.has_failed && sql_put_variant(writer->out, built(&joined));
    if (!is_valid)
        writer->out->size = start;
    writer->out->has_failed |= joined.has_failed;
    builder_free(&joined);
    return is_valid;
}

bool py_put_stored(struct pickle_writer *writer, struct py_value value, enum sql_kind kind)
{
    if (value.kind == PY_INT)
        return py_put_stored_time(writer->out, value.number, kind);
    return kind == SQL_VARIANT && put_variant(writer, value);
}

/* The values of a key after groupByKey(). The state is lists, a count, and what was spilled. */
static bool put_list_of_lists(struct pickle_writer *writer, struct py_value state)
{
    if (!PY_IS_TUPLE_OF(state, PY_LIST, PY_INT, PY_BYTES) || state.items[2].size > 0)
        return false;
    struct py_items lists = py_items_of(state.items[0]);
    pickle_charge(writer, lists.count);
    for (size_t i = 0; i < lists.count; i++)
        if (!py_is_sequence(lists.at[i]))
            return false;
    const char *separator = "";
    put_byte(writer->out, '[');
    for (size_t i = 0; i < lists.count; i++) {
        struct py_items items = py_items_of(lists.at[i]);
        for (size_t j = 0; j < items.count && pickle_may_go_on(writer); j++, separator = ",") {
            put_string(writer->out, separator);
            py_put(writer, items.at[j]);
        }
    }
    put_byte(writer->out, ']');
    return true;
}

static bool put_if_present(struct pickle_writer *writer, struct py_value value)
{
    if (value.kind != PY_ABSENT)
        py_put(writer, value);
    return value.kind != PY_ABSENT;
}

static bool put_labeled_point(struct pickle_writer *writer, const struct py_call *call)
{
    if (call->arguments.size != 2)
        return false;
    py_open_named(writer, "@class", call->callable.name);
    py_put_member(writer, "label", call->arguments.items[0]);
    py_put_member(writer, "features", call->arguments.items[1]);
    put_byte(writer->out, '}');
    return true;
}

bool py_put_spark_object(struct pickle_writer *writer, const struct py_call *call)
{
    struct py_value first = py_item(call->arguments, 0);
    struct py_value second = py_item(call->arguments, 1);
    switch (call->callable.name->meaning) {
    case PY_ROW:
        return py_is_sequence(first) && py_is_sequence(second) &&
               py_put_record(writer, py_items_of(first), py_items_of(second));
    case PY_ROW_CLASS: /* a Row without names */
        return PY_IS_TUPLE_OF(call->arguments, PY_TUPLE) && put_if_present(writer, first);
    case PY_GROUP:
        return put_if_present(writer, member_of(call->state, "data"));
    case PY_LIST_OF_LISTS:
        return put_list_of_lists(writer, call->state);
    default:
        return put_labeled_point(writer, call);
    }
}
