/*
 * Many serializers only put others together. Those have a layout, in this notation:
 *
 *     Long           another class of the table
 *     0              the first nested snapshot
 *     [X]            an i32 count, and that many X
 *     ?X             a bool, and X if it is true
 *     {a:X,b:Y}      X and then Y, shown as the fields a and b
 *     |a:X,b:Y|      a bool, and X if it is true or else Y
 *
 * NOLINTBEGIN(misc-no-recursion): no layout leads back to itself.
 */
#include "state/flink_types/known_classes.h"

#include "base/text.h"

#include <ctype.h>

#define FLINK_PACKAGE "org.apache.flink."
#define CLASS_SUFFIX "SerializerSnapshot"

enum {
    MAX_LAYOUT_FIELDS = 6
};

#define NFA_STATES                                                              \
    "[{currentStateName:String,previousBufferEntry:NodeId,version:DeweyNumber," \
    "startTimestamp:Long,previousTimestamp:Long,startEventID:?EventId}]"

/* clang-format off */
#define SIMPLE(name, kind, width)      {name, kind, width, PAYLOAD_NONE, 0, NULLS_UNMARKED, NULL}
#define OF(name, kind, payload, parts) {name, kind, 0, payload, parts, NULLS_UNMARKED, NULL}
#define MARKED(name, kind, payload, parts, nulls) {name, kind, 0, payload, parts, nulls, NULL}
#define LAID_OUT(name, payload, parts, layout) \
    {name, TYPE_UNKNOWN, 0, payload, parts, NULLS_UNMARKED, layout}

static const struct known_class known_classes[] = {
    SIMPLE("Boolean",            TYPE_BOOLEAN,         1),
    SIMPLE("Byte",               TYPE_INTEGER,         1),
    SIMPLE("Short",              TYPE_INTEGER,         2),
    SIMPLE("Int",                TYPE_INTEGER,         4),
    SIMPLE("Long",               TYPE_INTEGER,         8),
    SIMPLE("Char",               TYPE_CHAR,            2),
    SIMPLE("Float",              TYPE_FLOAT,           4),
    SIMPLE("Double",             TYPE_DOUBLE,          8),
    SIMPLE("String",             TYPE_STRING,          0),
    SIMPLE("BooleanValue",       TYPE_BOOLEAN,         1),
    SIMPLE("ByteValue",          TYPE_INTEGER,         1),
    SIMPLE("ShortValue",         TYPE_INTEGER,         2),
    SIMPLE("IntValue",           TYPE_INTEGER,         4),
    SIMPLE("LongValue",          TYPE_INTEGER,         8),
    SIMPLE("CharValue",          TYPE_CHAR,            2),
    SIMPLE("FloatValue",         TYPE_FLOAT,           4),
    SIMPLE("DoubleValue",        TYPE_DOUBLE,          8),
    SIMPLE("StringValue",        TYPE_STRING_VALUE,    0),
    SIMPLE("NullValue",          TYPE_VOID,            0),
    SIMPLE("Void",               TYPE_VOID,            1),
    SIMPLE("Tuple0",             TYPE_VOID,            1),
    SIMPLE("BytePrimitiveArray", TYPE_BYTES,           0),
    SIMPLE("ByteArrayWrapper",   TYPE_BYTES,           0),
    SIMPLE("BigInt",             TYPE_BIG_INTEGER,     0),
    SIMPLE("BigDec",             TYPE_BIG_DECIMAL,     0),
    SIMPLE("Instant",            TYPE_INSTANT,         12),
    SIMPLE("LocalDate",          TYPE_LOCAL_DATE,      6),
    SIMPLE("LocalTime",          TYPE_LOCAL_TIME,      7),
    SIMPLE("LocalDateTime",      TYPE_LOCAL_DATE_TIME, 13),
    SIMPLE("Date",               TYPE_DATE,            8),
    SIMPLE("SqlDate",            TYPE_JDBC_DATE,       8),
    SIMPLE("SqlTime",            TYPE_JDBC_TIME,       8),
    SIMPLE("SqlTimestamp",       TYPE_JDBC_TIMESTAMP,  12),
    SIMPLE("Variant",            TYPE_VARIANT,         0),
    SIMPLE("Java",               TYPE_JAVA_OBJECT,     0),

    LAID_OUT("BooleanPrimitiveArray", PAYLOAD_NONE, 0, "[Boolean]"),
    LAID_OUT("ShortPrimitiveArray",   PAYLOAD_NONE, 0, "[Short]"),
    LAID_OUT("IntPrimitiveArray",     PAYLOAD_NONE, 0, "[Int]"),
    LAID_OUT("LongPrimitiveArray",    PAYLOAD_NONE, 0, "[Long]"),
    LAID_OUT("CharPrimitiveArray",    PAYLOAD_NONE, 0, "[Char]"),
    LAID_OUT("FloatPrimitiveArray",   PAYLOAD_NONE, 0, "[Float]"),
    LAID_OUT("DoublePrimitiveArray",  PAYLOAD_NONE, 0, "[Double]"),
    LAID_OUT("StringArray",           PAYLOAD_NONE, 0, "[String]"),

    {"Enum", TYPE_ENUM, 4, PAYLOAD_ENUM, ANY_PART_COUNT, NULLS_UNMARKED, NULL},
    OF("Pojo",          TYPE_POJO,     PAYLOAD_POJO,            ANY_PART_COUNT),
    OF("Tuple",         TYPE_TUPLE,    PAYLOAD_COMPOSITE_CLASS, ANY_PART_COUNT),
    OF("Row",           TYPE_JAVA_ROW, PAYLOAD_JAVA_ROW,        ANY_PART_COUNT),
    OF("List",          TYPE_LIST,     PAYLOAD_COMPOSITE,       1),
    OF("Map",           TYPE_MAP,      PAYLOAD_COMPOSITE,       2),
    OF("Kryo",          TYPE_KRYO,     PAYLOAD_KRYO,            0),
    OF("Avro",          TYPE_AVRO,     PAYLOAD_AVRO,            0),
    OF("Value",         TYPE_UNKNOWN,  PAYLOAD_CLASS,           0),
    OF("CopyableValue", TYPE_UNKNOWN,  PAYLOAD_CLASS,           0),
    OF("Writable",      TYPE_UNKNOWN,  PAYLOAD_CLASS,           0),
    MARKED("Set",          TYPE_LIST,   PAYLOAD_COMPOSITE,       1, NULLS_TRUE),
    MARKED("GenericArray", TYPE_LIST,   PAYLOAD_COMPOSITE_CLASS, 1, NULLS_FALSE),
    MARKED("Nullable",     TYPE_OPTION, PAYLOAD_NULLABLE,        1, NULLS_TRUE),
    LAID_OUT("JavaEither", PAYLOAD_COMPOSITE, 2, "|left:0,right:1|"),

    /* The runtime's and the operators' own. */
    SIMPLE("VoidNamespace", TYPE_NO_NAMESPACE, 1),
    SIMPLE("GlobalWindow",  TYPE_NO_NAMESPACE, 1),
    SIMPLE("TimeWindow",    TYPE_TIME_WINDOW,  16),
    OF("Ttl",           TYPE_TTL,            PAYLOAD_COMPOSITE, 2),
    OF("Timer",         TYPE_TIMER,          PAYLOAD_COMPOSITE, 2),
    OF("ArrayList",     TYPE_LIST,           PAYLOAD_COMPOSITE, 1),
    OF("Union",         TYPE_UNION,          PAYLOAD_COMPOSITE, 2),
    OF("StreamElement", TYPE_STREAM_ELEMENT, PAYLOAD_COMPOSITE, 1),
    LAID_OUT("BufferEntry", PAYLOAD_COMPOSITE, 1, "{hasBeenJoined:Boolean,element:0}"),
    LAID_OUT("TtlAware",    PAYLOAD_TTL_AWARE, 1, "0"),
    LAID_OUT("SingleThreadAccessCheckingType", PAYLOAD_COMPOSITE, 1, "0"),

    /* Scala's. */
    SIMPLE("Unit", TYPE_VOID, 1),
    {"ScalaEnum", TYPE_ENUM, 4, PAYLOAD_SCALA_ENUM, ANY_PART_COUNT, NULLS_UNMARKED, NULL},
    OF("ScalaCaseClass",  TYPE_TUPLE, PAYLOAD_COMPOSITE_CLASS, ANY_PART_COUNT),
    OF("Tuple2CaseClass", TYPE_TUPLE, PAYLOAD_COMPOSITE_CLASS, 2),
    MARKED("Traversable", TYPE_LIST,  PAYLOAD_COMPOSITE_CLASS, 1, NULLS_FALSE),
    LAID_OUT("ScalaOption", PAYLOAD_COMPOSITE, 1, "?0"),
    LAID_OUT("ScalaEither", PAYLOAD_COMPOSITE, 2, "|left:0,right:1|"),
    LAID_OUT("ScalaTry",    PAYLOAD_COMPOSITE, 2, "|success:0,failure:1|"),

    /* The table runtime's. */
    SIMPLE("StringData",  TYPE_SQL_STRING, 0),
    SIMPLE("Null",        TYPE_VOID,       1),
    SIMPLE("CountWindow", TYPE_INTEGER,    8),
    OF("Decimal",       TYPE_SQL_DECIMAL,   PAYLOAD_DECIMAL,        0),
    OF("TimestampData", TYPE_SQL_TIMESTAMP, PAYLOAD_TIMESTAMP,      0),
    OF("RowData",       TYPE_ROW,           PAYLOAD_ROW_DATA,       ANY_PART_COUNT),
    OF("BinaryRowData", TYPE_SQL_RAW,       PAYLOAD_BINARY_ROW,     0),
    OF("ArrayData",     TYPE_SQL_ARRAY,     PAYLOAD_SQL_COLLECTION, 1),
    OF("MapData",       TYPE_SQL_MAP,       PAYLOAD_SQL_COLLECTION, 2),
    OF("RawValueData",  TYPE_SQL_RAW,       PAYLOAD_COMPOSITE,      1),
    OF("SortedMap",     TYPE_MAP,           PAYLOAD_SORTED_MAP,     2),
    OF("LinkedList",    TYPE_LIST,          PAYLOAD_LINKED_LIST,    1),
    OF("Node",          TYPE_TUPLE,         PAYLOAD_COMPOSITE,      ANY_PART_COUNT),
    OF("MetaSqnInfo",   TYPE_TUPLE,         PAYLOAD_COMPOSITE,      2),
    OF("RowSqnInfo",    TYPE_TUPLE,         PAYLOAD_COMPOSITE,      2),
    MARKED("NullAwareMap", TYPE_MAP, PAYLOAD_COMPOSITE, 2, NULLS_TRUE),
    LAID_OUT("External",   PAYLOAD_EXTERNAL,     1, "0"),
    LAID_OUT("ListView",   PAYLOAD_COMPOSITE,    1, "0"),
    LAID_OUT("MapView",    PAYLOAD_COMPOSITE,    1, "0"),
    LAID_OUT("RowDataKey", PAYLOAD_ROW_DATA_KEY, 1, "0"),
    LAID_OUT("WindowKey",  PAYLOAD_COMPOSITE,    1, "{window:Long,key:0}"),

    /* The CEP library's. */
    LAID_OUT("DeweyNumber",      PAYLOAD_NONE,      0, "{deweyNumber:[Int]}"),
    LAID_OUT("EventId",          PAYLOAD_NONE,      0, "{id:Int,timestamp:Long}"),
    LAID_OUT("NodeId",           PAYLOAD_COMPOSITE, 1, "?{eventId:EventId,pageName:String}"),
    LAID_OUT("LockableType",     PAYLOAD_COMPOSITE, 1, "{refCounter:Int,element:0}"),
    LAID_OUT("SharedBufferEdge", PAYLOAD_COMPOSITE, 2, "{target:0,deweyNumber:1}"),
    LAID_OUT("SharedBufferNode", PAYLOAD_COMPOSITE, 1, "{edges:[0]}"),
    LAID_OUT("SharedBufferNode" CLASS_SUFFIX "V2", PAYLOAD_COMPOSITE, 1,
             "{edges:[{refCounter:Int,element:0}]}"),
    LAID_OUT("NFAState", PAYLOAD_NFA, 3,
             "{partialMatches:" NFA_STATES ",completedMatches:" NFA_STATES "}"),
};
/* clang-format on */

static const struct known_class *find(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof known_classes / sizeof *known_classes; i++)
        if (strncmp(known_classes[i].name, name, length) == 0 && !known_classes[i].name[length])
            return &known_classes[i];
    return NULL;
}

const struct known_class *known_class_named(const char *name)
{
    return find(name, strlen(name));
}

/*
 * Only Flink's own classes count. A user's class with a similar or even the same short name could
 * write any format, and so do those that Flink has for talking to Python.
 */
const struct known_class *known_class_of(const char *class_name)
{
    if (!starts_with(class_name, FLINK_PACKAGE) || strstr(class_name, ".python."))
        return NULL;
    const char *dollar = strrchr(class_name, '$');
    const char *simple = (dollar ? dollar : strrchr(class_name, '.')) + 1;
    const char *suffix = strstr(simple, CLASS_SUFFIX);
    if (!suffix)
        return NULL;
    bool ends_there = strcmp(suffix, CLASS_SUFFIX) == 0;
    return find(simple, ends_there ? (size_t)(suffix - simple) : strlen(simple));
}

struct type known_type(const struct known_class *known)
{
    return (struct type){.kind = known->kind,
                         .nulls = known->nulls,
                         .name = known->name,
                         .width = known->width,
                         .serializer = known->name};
}

struct layout_reader {
    const char *at;
    const struct type *owner; /* of the nested snapshots */
    struct arena *arena;
};

static struct type take_layout(struct layout_reader *reader);

static struct bytes take_word(struct layout_reader *reader)
{
    struct bytes word = {(const uint8_t *)reader->at, 0};
    for (; isalpha(*reader->at); reader->at++)
        word.size++;
    return word;
}

static struct type take_wrapped(struct layout_reader *reader, struct type wrapper)
{
    struct type part = take_layout(reader);
    if (type_table_make(reader->arena, 1, &wrapper.table))
        wrapper.table.parts[0] = part;
    return wrapper;
}

static struct type take_fields(struct layout_reader *reader, enum type_kind kind)
{
    struct type type = {.kind = kind, .name = ""};
    if (!type_table_make(reader->arena, MAX_LAYOUT_FIELDS, &type.table))
        return type;
    type.table.count = 0;
    do {
        type.table.labels[type.table.count] = name_in_arena(take_word(reader), reader->arena);
        reader->at++;
        type.table.parts[type.table.count++] = take_layout(reader);
    } while (!reader->arena->has_failed && *reader->at++ == ',');
    return type;
}

static struct type take_class(struct layout_reader *reader)
{
    struct bytes name = take_word(reader);
    const struct known_class *known = find((const char *)name.start, name.size);
    struct type type = known_type(known);
    known_type_finish(known, reader->arena, &type);
    return type;
}

static struct type take_layout(struct layout_reader *reader)
{
    if (isalpha(*reader->at))
        return take_class(reader);
    struct type list = {.kind = TYPE_LIST, .name = "List"};
    char first = *reader->at++;
    switch (first) {
    case '[':
        list = take_wrapped(reader, list);
        reader->at++;
        return list;
    case '?':
        return take_wrapped(
            reader, (struct type){.kind = TYPE_OPTION, .nulls = NULLS_FALSE, .name = "Option"});
    case '{':
        return take_fields(reader, TYPE_RECORD);
    case '|':
        return take_fields(reader, TYPE_EITHER);
    default:
        return *type_part(reader->owner, reader->owner->kind, (size_t)(first - '0'));
    }
}

static size_t sum_of_widths(const struct type_table *table)
{
    size_t width = 0;
    for (size_t i = 0; i < table->count; i++) {
        if (table->parts[i].width == 0)
            return 0;
        width += table->parts[i].width;
    }
    return width;
}

bool known_type_finish(const struct known_class *known, struct arena *arena, struct type *type)
{
    if (type->kind == TYPE_TUPLE)
        type->width = sum_of_widths(&type->table);
    if (type->padding > 0 && type->padding == type->table.parts[0].width)
        type->width = 1 + type->padding;
    if (!known->layout)
        return true;
    *type = take_layout(&(struct layout_reader){known->layout, type, arena});
    if (!isdigit(known->layout[0])) {
        type->serializer = known->name;
        type->name = type->kind == TYPE_LIST ? type->name : known->name;
    }
    return !arena->has_failed;
}

/* NOLINTEND(misc-no-recursion) */
