/* NOLINTBEGIN(misc-no-recursion): it follows a type, which TYPE_MAX_DEPTH bounds. */
#include "state/flink_types/type.h"

#include "base/text.h"

static const struct type unknown = {.name = "unknown"};

bool type_table_make(struct arena *arena, size_t count, struct type_table *table)
{
    table->parts = arena_array(arena, count, sizeof *table->parts);
    table->labels = arena_array(arena, count, sizeof *table->labels);
    table->count = table->parts && table->labels ? count : 0;
    for (size_t i = 0; i < table->count; i++) {
        table->parts[i] = unknown;
        table->labels[i] = EMPTY_NAME;
    }
    return table->count == count;
}

size_t type_table_find(const struct type_table *table, struct bytes label)
{
    size_t index = 0;
    while (index < table->count && !bytes_equal(table->labels[index].text, label))
        index++;
    return index;
}

const struct type *type_part(const struct type *type, enum type_kind kind, size_t index)
{
    return type->kind == kind && index < type->table.count ? &type->table.parts[index] : &unknown;
}

bool type_is_plain_tuple(const struct type *type)
{
    return type->kind == TYPE_TUPLE && type->java_class &&
           starts_with(type->java_class, "org.apache.flink.api.java.tuple.Tuple");
}

static void describe_parts(const struct type *type, struct builder *out)
{
    bool has_labels = type->kind == TYPE_POJO || type->kind == TYPE_RECORD;
    put_byte(out, has_labels ? '{' : '<');
    for (size_t i = 0; i < type->table.count; i++) {
        put_string(out, i > 0 ? ", " : "");
        if (has_labels) {
            put_string(out, (const char *)type->table.labels[i].text.start);
            put_string(out, ": ");
        }
        type_describe(&type->table.parts[i], out);
    }
    put_byte(out, has_labels ? '}' : '>');
}

static void describe_precision(const struct type *type, struct builder *out)
{
    put_byte(out, '(');
    put_decimal(out, type->precision);
    if (type->kind == TYPE_SQL_DECIMAL) {
        put_string(out, ", ");
        put_decimal(out, type->scale);
    }
    put_byte(out, ')');
}

void type_describe(const struct type *type, struct builder *out)
{
    bool is_foreign = type->kind == TYPE_KRYO || type->kind == TYPE_AVRO;
    if (is_foreign)
        put_string(out, type->kind == TYPE_KRYO ? "Kryo<" : "Avro<");
    put_string(out, type->kind == TYPE_BYTES ? "byte[]" : type->name);
    if (is_foreign)
        put_byte(out, '>');
    else if (type->kind == TYPE_SQL_DECIMAL || type->kind == TYPE_SQL_TIMESTAMP)
        describe_precision(type, out);
    else if (type->kind != TYPE_ENUM && type->table.count > 0)
        describe_parts(type, out);
}

/* NOLINTEND(misc-no-recursion) */
