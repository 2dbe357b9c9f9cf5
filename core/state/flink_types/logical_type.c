/* NOLINTBEGIN(misc-no-recursion): TYPE_MAX_DEPTH bounds it. */
#include "state/flink_types/type.h"

#include "java/stream.h"
#include "state/flink_types/known_classes.h"

#define LOGICAL_PACKAGE "org.apache.flink.table.types.logical."

static const struct logical_class {
    const char *name;
    const char *sql_name;
    const char *serializer;
    const char *fields[2]; /* its numbers, or its parts */
} logical_classes[] = {
    {"BooleanType", "BOOLEAN", "Boolean", {NULL}},
    {"TinyIntType", "TINYINT", "Byte", {NULL}},
    {"SmallIntType", "SMALLINT", "Short", {NULL}},
    {"IntType", "INT", "Int", {NULL}},
    {"BigIntType", "BIGINT", "Long", {NULL}},
    {"FloatType", "FLOAT", "Float", {NULL}},
    {"DoubleType", "DOUBLE", "Double", {NULL}},
    {"CharType", "CHAR", "StringData", {"length"}},
    {"VarCharType", "VARCHAR", "StringData", {"length"}},
    {"BinaryType", "BINARY", "BytePrimitiveArray", {"length"}},
    {"VarBinaryType", "VARBINARY", "BytePrimitiveArray", {"length"}},
    {"DecimalType", "DECIMAL", "Decimal", {"precision", "scale"}},
    {"DateType", "DATE", "Int", {NULL}},
    {"TimeType", "TIME", "Int", {"precision"}},
    {"TimestampType", "TIMESTAMP", "TimestampData", {"precision"}},
    {"LocalZonedTimestampType", "TIMESTAMP_LTZ", "TimestampData", {"precision"}},
    {"YearMonthIntervalType", "INTERVAL YEAR TO MONTH", "Int", {NULL}},
    {"DayTimeIntervalType", "INTERVAL DAY TO SECOND", "Long", {NULL}},
    {"ArrayType", "ARRAY", "ArrayData", {"elementType"}},
    {"MapType", "MAP", "MapData", {"keyType", "valueType"}},
    {"MultisetType", "MULTISET", "MapData", {"elementType"}},
    {"RowType", "ROW", "RowData", {"fields"}},
    {"StructuredType", "STRUCTURED", "RowData", {"attributes"}},
};

static const struct logical_class raw_class = {"RawType", "RAW", "RawValueData", {NULL}};

struct converter {
    struct arena *arena;
    struct builder sql_type;
    size_t parts_left; /* objects can be shared, so a small stream can stand for a huge tree */
    unsigned depth;
};

static void convert(struct converter *converter, const struct java_object *object,
                    struct type *type);

static const struct logical_class *class_of(const struct java_object *object)
{
    struct cursor name = cursor_over(object ? object->class_name : bytes_of(""));
    if (bytes_equal(take_bytes(&name, strlen(LOGICAL_PACKAGE)), bytes_of(LOGICAL_PACKAGE)))
        for (size_t i = 0; i < sizeof logical_classes / sizeof *logical_classes; i++)
            if (bytes_equal(name.rest, bytes_of(logical_classes[i].name)))
                return &logical_classes[i];
    return &raw_class;
}

static bool make_parts(struct converter *converter, size_t count, struct type *type)
{
    if (count > converter->parts_left || converter->depth >= TYPE_MAX_DEPTH)
        return false;
    converter->parts_left -= count;
    return type_table_make(converter->arena, count, &type->table);
}

static void convert_numbers(struct converter *converter, const struct logical_class *class,
                            const struct java_object *object, struct type *type)
{
    type->precision = (int32_t)java_number(object, "precision");
    type->scale = (int32_t)java_number(object, "scale");
    for (size_t i = 0; i < 2 && class->fields[i]; i++) {
        put_string(&converter->sql_type, i > 0 ? ", " : "(");
        put_decimal(&converter->sql_type, java_number(object, class->fields[i]));
    }
    put_string(&converter->sql_type, class->fields[0] ? ")" : "");
}

/* A multiset is stored as a map from each element to its count. */
static bool convert_collection(struct converter *converter, const struct logical_class *class,
                               const struct java_object *object, struct type *type)
{
    if (!make_parts(converter, type->kind == TYPE_SQL_MAP ? 2 : 1, type))
        return false;
    type->table.parts[type->table.count - 1] = known_type(known_class_named("Int"));
    for (size_t i = 0; i < 2 && class->fields[i]; i++) {
        put_string(&converter->sql_type, i > 0 ? ", " : "<");
        convert(converter, java_field(object, class->fields[i]), &type->table.parts[i]);
    }
    put_byte(&converter->sql_type, '>');
    return true;
}

static void put_field_name(struct converter *converter, const struct java_object *name)
{
    for (size_t i = 0; name && i < name->text.size && i < UINT8_MAX; i++) {
        uint8_t byte = name->text.start[i];
        if (byte >= ' ' && byte < 0x7f) {
            put_byte(&converter->sql_type, byte);
        } else {
            put_byte(&converter->sql_type, '%');
            put_hex(&converter->sql_type, (struct bytes){&byte, 1});
        }
    }
    put_byte(&converter->sql_type, ' ');
}

/* The fields are in an ArrayList, which an unmodifiable list holds as `c`. */
static bool convert_row(struct converter *converter, const struct logical_class *class,
                        const struct java_object *object, struct type *type)
{
    const struct java_object *list = java_field(java_field(object, class->fields[0]), "c");
    if (!list || !bytes_equal(list->class_name, bytes_of("java.util.ArrayList")) ||
        java_field(object, "superType") ||
        !make_parts(converter, (size_t)java_number(list, "size"), type))
        return false;
    size_t count = 0;
    put_byte(&converter->sql_type, '<');
    for (const struct java_member *field = list->members; field && count < type->table.count;
         field = field->next) {
        if (field->name.size > 0)
            continue;
        put_string(&converter->sql_type, count > 0 ? ", " : "");
        put_field_name(converter, java_field(field->object, "name"));
        convert(converter, java_field(field->object, "type"), &type->table.parts[count++]);
    }
    put_byte(&converter->sql_type, '>');
    return count == type->table.count;
}

static void convert(struct converter *converter, const struct java_object *object,
                    struct type *type)
{
    const struct java_object *wrapped = java_field(object, "sourceType"); /* of a DistinctType */
    object = wrapped ? wrapped : object;
    const struct logical_class *class = class_of(object);
    bool is_good = true;
    *type = known_type(known_class_named(class->serializer));
    put_string(&converter->sql_type, class->sql_name);
    converter->depth++;
    if (type->kind == TYPE_ROW)
        is_good = convert_row(converter, class, object, type);
    else if (type->kind == TYPE_SQL_ARRAY || type->kind == TYPE_SQL_MAP)
        is_good = convert_collection(converter, class, object, type);
    else
        convert_numbers(converter, class, object, type);
    converter->depth--;
    if (!is_good)
        *type = known_type(known_class_named(raw_class.serializer));
    if (!java_number(object, "isNullable"))
        put_string(&converter->sql_type, " NOT NULL");
}

bool take_logical_type(struct cursor *in, struct arena *arena, struct type *type)
{
    struct arena objects = {.has_failed = false};
    struct cursor start = *in;
    const struct java_object *object = java_stream_take(in, &objects);
    struct converter converter = {.arena = arena, .parts_left = taken_since(&start, in).size};
    if (!in->has_failed) {
        convert(&converter, object, type);
        type->sql_type = arena_copy(arena, converter.sql_type.start, converter.sql_type.size);
    }
    arena->has_failed |= objects.has_failed || converter.sql_type.has_failed;
    builder_free(&converter.sql_type);
    arena_free(&objects);
    return !in->has_failed;
}

/* NOLINTEND(misc-no-recursion) */
