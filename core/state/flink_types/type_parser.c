/*
 * A snapshot is a utf class name, an i32 version and a payload:
 *
 *     most              none
 *     Value             utf class
 *     Enum              utf class, n x (utf constant, [Scala: i32 id])
 *     Pojo, Kryo        utf class, three tables
 *     Avro              class and schema: strings from version 3, utf in 2; in 1 only the schema
 *     TtlAware          bool, snapshot
 *     Decimal           i32 precision, i32 scale
 *     TimestampData     i32 precision
 *     BinaryRowData     i32 count of columns
 *     RowData           i32 count, an object for each column's LogicalType, nested
 *     RowDataKey        blob, blob, snapshot
 *     ArrayData         objects: the element's LogicalType, and its serializer
 *     MapData           objects: two LogicalTypes, and two serializers
 *     SortedMap         an object for the comparator, nested
 *     composites        i32 911108, i32 version, an outer part, nested
 *
 *     nested            i32 1333245, i32 1, n x snapshot
 *     table             i64 magic, n x (utf name, bool [blob], bool [blob])
 *     object            a whole stream of Java's serialization
 *     string            var (length + 1), and each UTF-16 unit as a var
 *
 * NOLINTBEGIN(misc-no-recursion): TYPE_MAX_DEPTH bounds it.
 */
#include "base/utf8.h"
#include "java/kryo_classes.h"
#include "java/stream.h"
#include "state/flink_types/avro.h"
#include "state/flink_types/known_classes.h"
#include "state/flink_types/type.h"

enum {
    COMPOSITE_MAGIC = 911108,
    MIN_SNAPSHOT_SIZE = 16,
    MIN_TABLE_ENTRY_SIZE = 4,
    MAX_PADDING = 1 << 16,
    FIRST_WITH_ROW_KIND = 3,
    FIRST_WITH_NULL_MASK = 2,
    FIRST_WITH_PREVIOUS_TIMESTAMP = 2,
    FIRST_WITH_AVRO_CLASS = 2,
    FIRST_WITH_LONG_SCHEMAS = 3,
};

/* 1333245 and 1. */
static const struct bytes nested_mark = {(const uint8_t *)"\0\x14\x57\xfd\0\0\0\1", 8};

struct type_parser {
    struct cursor *in;
    const struct type_context *context;
    unsigned depth;
};

static bool parse(struct type_parser parser, struct type *type);

static const char *take_class(struct type_parser parser)
{
    return (const char *)take_name(parser.in, parser.context->arena).text.start;
}

static bool make_table(struct type_parser parser, size_t count, struct type_table *table)
{
    return type_table_make(parser.context->arena, count, table) && !parser.in->has_failed;
}

static bool parse_parts(struct type_parser parser, size_t count, struct type *type)
{
    bool is_good = make_table(parser, count, &type->table);
    for (size_t i = 0; is_good && i < type->table.count; i++)
        is_good = parse(parser, &type->table.parts[i]);
    return is_good;
}

static bool parse_nested(struct type_parser parser, struct type *type)
{
    return bytes_equal(take_bytes(parser.in, nested_mark.size), nested_mark) &&
           parse_parts(parser, take_count(parser.in, MIN_SNAPSHOT_SIZE), type);
}

/* A flag that came with version `first` as always true, and that later versions store. */
static bool take_flag_since(struct cursor *in, int32_t version, int32_t first)
{
    return version > first ? take_bool(in) : version == first;
}

static bool parse_outer(struct type_parser parser, enum snapshot_payload payload, struct type *type)
{
    int32_t version = take_i32(parser.in);
    switch (payload) {
    case PAYLOAD_COMPOSITE_CLASS:
        type->java_class = take_class(parser);
        return true;
    case PAYLOAD_NULLABLE:
        type->padding = take_unsigned(parser.in, 4);
        return type->padding <= MAX_PADDING;
    case PAYLOAD_JAVA_ROW:
        type->has_row_kind = take_flag_since(parser.in, version, FIRST_WITH_ROW_KIND);
        return true;
    case PAYLOAD_LINKED_LIST:
        if (take_flag_since(parser.in, version, FIRST_WITH_NULL_MASK))
            type->nulls = NULLS_MASK;
        return true;
    case PAYLOAD_EXTERNAL:
        return skip_to(parser.in, nested_mark);
    case PAYLOAD_NFA:
        return version >= FIRST_WITH_PREVIOUS_TIMESTAMP && take_bool(parser.in);
    default:
        return true;
    }
}

/*
 * The nested snapshots give the layout, and the LogicalTypes only matter to a restore. A user's
 * class in one of those can be beyond us, so the nested ones are found by their mark.
 */
static bool parse_row_data(struct type_parser parser, struct type *type)
{
    size_t count = take_count(parser.in, MIN_SNAPSHOT_SIZE);
    struct cursor objects = *parser.in;
    bool is_good = skip_to(parser.in, nested_mark) && parse_nested(parser, type);
    for (size_t i = 0; i < type->table.count; i++) {
        struct type column;
        if (!take_logical_type(&objects, parser.context->arena, &column))
            break;
        type->table.parts[i].sql_type = column.sql_type;
    }
    return is_good && type->table.count == count;
}

static bool parse_sql_collection(struct type_parser parser, size_t count, struct type *type)
{
    bool is_good = make_table(parser, count, &type->table);
    for (size_t i = 0; is_good && i < count; i++)
        is_good = take_logical_type(parser.in, parser.context->arena, &type->table.parts[i]);
    for (size_t i = 0; is_good && i < count; i++)
        is_good = java_stream_skip(parser.in);
    return is_good;
}

static bool parse_enum(struct type_parser parser, bool has_ids, struct type *type)
{
    type->name = type->java_class = take_class(parser);
    bool is_good = make_table(parser, take_count(parser.in, 2), &type->table);
    int32_t *ids =
        has_ids ? arena_array(parser.context->arena, type->table.count, sizeof *ids) : NULL;
    for (size_t i = 0; i < type->table.count; i++) {
        type->table.labels[i] = take_name(parser.in, parser.context->arena);
        if (ids)
            ids[i] = take_i32(parser.in);
    }
    type->enum_ids = ids;
    return is_good;
}

static size_t take_table_count(struct cursor *in)
{
    take_i64(in);
    return take_count(in, MIN_TABLE_ENTRY_SIZE);
}

/* Reads the rest of an entry, after its name. */
static struct cursor take_table_value(struct cursor *in)
{
    if (take_bool(in))
        take_blob(in);
    return cursor_over(take_bool(in) ? take_blob(in) : bytes_of(""));
}

/* Each snapshot in a table has a length, so an unknown one does not keep us from the next. */
static bool parse_table(struct type_parser parser, struct type_table *table)
{
    bool is_good = make_table(parser, take_table_count(parser.in), table);
    for (size_t i = 0; i < table->count; i++) {
        table->labels[i] = take_name(parser.in, parser.context->arena);
        struct cursor value = take_table_value(parser.in);
        parse((struct type_parser){&value, parser.context, parser.depth}, &table->parts[i]);
    }
    return is_good;
}

static bool parse_pojo(struct type_parser parser, struct type *type)
{
    type->name = type->java_class = take_class(parser);
    return parse_table(parser, &type->table) && parse_table(parser, &type->registered_subclasses) &&
           parse_table(parser, &type->other_subclasses);
}

/* Flink gives the ids before these to Scala's classes, if it has Scala. */
static const char *const preset_names[] = {"java.util.Arrays$ArrayList",
                                           "java.util.BitSet",
                                           "java.util.PriorityQueue",
                                           "java.util.regex.Pattern",
                                           "java.sql.Date",
                                           "java.sql.Time",
                                           "java.sql.Timestamp",
                                           "java.net.URI",
                                           "java.net.InetSocketAddress",
                                           "java.util.UUID",
                                           "java.util.Locale",
                                           "java.text.SimpleDateFormat"};
static const struct kryo_preset kryo_preset = {
    .first_id = 73, .count = sizeof preset_names / sizeof *preset_names, .names = preset_names};

/*
 * The first table's values are a utf class, and an i32 that is zero unless the class has its own
 * serializer. The other two tables are named after the classes that have a default serializer.
 */
static bool parse_kryo(struct type_parser parser, struct type *type)
{
    type->name = type->java_class = take_class(parser);
    size_t count = take_table_count(parser.in);
    /* Flink 1 has Kryo 2, and Flink 2 has Kryo 5. */
    struct kryo_registry *registry =
        kryo_registry_make(parser.context->arena, &kryo_preset, count, parser.context->is_flink_2);
    if (!registry)
        return false;
    for (size_t i = 0; i < count; i++) {
        take_utf(parser.in);
        struct cursor value = take_table_value(parser.in);
        struct bytes class_name = take_utf(&value);
        bool has_serializer = take_i32(&value) != 0;
        /* Whether Scala's have ids already depends on the class path, which no snapshot shows. */
        if (!has_serializer && bytes_start_with(class_name, bytes_of("scala.")))
            kryo_stop_numbering(registry);
        kryo_register(registry, class_name, has_serializer);
    }
    for (int table = 0; table < 2; table++) {
        for (count = take_table_count(parser.in); count > 0; count--) {
            kryo_add_default_serializer(registry, take_utf(parser.in));
            take_table_value(parser.in);
        }
    }
    type->kryo = registry;
    return true;
}

/* Names in a schema are ASCII, and nothing else of it is shown, so surrogates need no joining. */
static void take_avro_text(struct type_parser parser, int32_t version, struct builder *text)
{
    text->size = 0;
    if (version < FIRST_WITH_LONG_SCHEMAS) {
        put_string(text, take_class(parser));
        return;
    }
    for (uint32_t count = take_var(parser.in); count > 1 && !parser.in->has_failed; count--) {
        uint32_t unit = take_var(parser.in) & UINT16_MAX;
        put_character(text, utf8_is_surrogate(unit) ? '?' : unit);
    }
}

/* The snapshot's end is known even if its schema is beyond us. */
static bool parse_avro(struct type_parser parser, int32_t version, struct type *type)
{
    struct builder text = {.start = NULL};
    if (version >= FIRST_WITH_AVRO_CLASS)
        take_avro_text(parser, version, &text);
    take_avro_text(parser, version, &text);
    type->avro = avro_definition_parse(built(&text), parser.context->arena);
    if (type->avro)
        type->name = type->avro->root->full_name;
    else
        type->kind = TYPE_UNKNOWN;
    parser.context->arena->has_failed |= text.has_failed;
    builder_free(&text);
    return true;
}

static bool parse_payload(struct type_parser parser, const struct known_class *known,
                          int32_t version, struct type *type)
{
    switch (known->payload) {
    case PAYLOAD_NONE:
        return true;
    case PAYLOAD_CLASS:
        type->name = type->java_class = take_class(parser);
        return true;
    case PAYLOAD_ENUM:
    case PAYLOAD_SCALA_ENUM:
        return parse_enum(parser, known->payload == PAYLOAD_SCALA_ENUM, type);
    case PAYLOAD_POJO:
        return parse_pojo(parser, type);
    case PAYLOAD_KRYO:
        return parse_kryo(parser, type);
    case PAYLOAD_AVRO:
        return parse_avro(parser, version, type);
    case PAYLOAD_TTL_AWARE:
        take_bool(parser.in);
        return parse_parts(parser, 1, type);
    case PAYLOAD_DECIMAL:
        type->precision = take_i32(parser.in);
        type->scale = take_i32(parser.in);
        return true;
    case PAYLOAD_TIMESTAMP:
        type->precision = take_i32(parser.in);
        type->width = sql_is_compact(type) ? 8 : 12;
        return true;
    case PAYLOAD_BINARY_ROW:
        return take_i32(parser.in) >= 0;
    case PAYLOAD_ROW_DATA:
        return parse_row_data(parser, type);
    case PAYLOAD_ROW_DATA_KEY:
        take_blob(parser.in);
        take_blob(parser.in);
        return parse_parts(parser, 1, type);
    case PAYLOAD_SQL_COLLECTION:
        return parse_sql_collection(parser, known->part_count, type);
    case PAYLOAD_SORTED_MAP:
        return skip_to(parser.in, nested_mark) && parse_nested(parser, type);
    default:
        return take_i32(parser.in) == COMPOSITE_MAGIC &&
               parse_outer(parser, known->payload, type) && parse_nested(parser, type);
    }
}

static bool has_its_parts(const struct known_class *known, const struct type *type)
{
    if (known->part_count != ANY_PART_COUNT)
        return type->table.count == known->part_count;
    return type->kind != TYPE_TUPLE || type->table.count > 0;
}

static bool parse(struct type_parser parser, struct type *type)
{
    const char *class_name = take_class(parser);
    const struct known_class *known =
        ++parser.depth <= TYPE_MAX_DEPTH ? known_class_of(class_name) : NULL;
    int32_t version = take_i32(parser.in);
    if (known)
        *type = known_type(known);
    bool is_good = known && parse_payload(parser, known, version, type);
    bool is_usable = known && !parser.in->has_failed && (is_good || type->table.count > 0) &&
                     has_its_parts(known, type) &&
                     known_type_finish(known, parser.context->arena, type);
    if (!is_usable)
        *type = (struct type){.name = class_name};
    return is_good && is_usable;
}

bool type_parse(struct cursor *in, const struct type_context *context, struct type *type)
{
    return parse((struct type_parser){in, context, 0}, type);
}

/* NOLINTEND(misc-no-recursion) */
