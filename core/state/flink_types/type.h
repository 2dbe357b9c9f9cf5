/*
 * Flink stores a TypeSerializerSnapshot with each state, which tells how its serializer laid out
 * the bytes. A `struct type` is that description, parsed. It never changes.
 */
#pragma once

#include "java/utf.h"

/* A type or a value that is nested more deeply than this is treated as unknown. */
#define TYPE_MAX_DEPTH 64

enum type_kind {
    TYPE_UNKNOWN,

    /* Those without parts, in scalar.c. */
    TYPE_BOOLEAN,
    TYPE_INTEGER, /* of `width` bytes */
    TYPE_CHAR,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_STRING,
    TYPE_STRING_VALUE,
    TYPE_BYTES,
    TYPE_BIG_INTEGER,
    TYPE_BIG_DECIMAL,
    TYPE_INSTANT,
    TYPE_LOCAL_DATE,
    TYPE_LOCAL_TIME,
    TYPE_LOCAL_DATE_TIME,
    TYPE_DATE,           /* java.util's */
    TYPE_JDBC_DATE,      /* java.sql's */
    TYPE_JDBC_TIME,      /* java.sql's */
    TYPE_JDBC_TIMESTAMP, /* java.sql's */
    TYPE_VOID,           /* `width` bytes that mean nothing */
    TYPE_NO_NAMESPACE,
    TYPE_TIME_WINDOW,
    TYPE_ENUM, /* labels: its constants */

    /* Those made of others, in value.c. */
    TYPE_TUPLE,          /* parts: its fields */
    TYPE_RECORD,         /* parts and labels: the fields of one of Flink's own classes */
    TYPE_POJO,           /* parts and labels: its fields */
    TYPE_JAVA_ROW,       /* parts: the fields of a DataStream's Row */
    TYPE_LIST,           /* parts: the element of a list, a set or an array */
    TYPE_MAP,            /* parts: key and value */
    TYPE_OPTION,         /* parts: what may be null */
    TYPE_EITHER,         /* parts and labels: the two choices */
    TYPE_UNION,          /* parts: the two inputs of a window join */
    TYPE_STREAM_ELEMENT, /* parts: the record */
    TYPE_TTL,            /* parts: the time and the value */
    TYPE_TIMER,          /* parts: key and namespace */

    /* SQL's, in sql_row.c. */
    TYPE_SQL_STRING,
    TYPE_SQL_DECIMAL,
    TYPE_SQL_TIMESTAMP,
    TYPE_ROW,       /* parts: the columns */
    TYPE_SQL_ARRAY, /* parts: the element */
    TYPE_SQL_MAP,   /* parts: key and value */
    TYPE_SQL_RAW,   /* parts: what its bytes hold, if that is known */
    TYPE_VARIANT,

    /* Other libraries' formats. */
    TYPE_KRYO,
    TYPE_AVRO,
    TYPE_JAVA_OBJECT,
};

/* How a list marks its null elements, a map its null keys, and an option its null value. */
enum null_marks {
    NULLS_UNMARKED,
    NULLS_TRUE,  /* a bool before each */
    NULLS_FALSE, /* likewise */
    NULLS_MASK,  /* a bit for each, before the first */
};

struct type_table {
    size_t count;
    struct type *parts;
    struct name *labels;
};

struct type {
    enum type_kind kind;
    enum null_marks nulls;
    const char *name; /* for people: "Long", or a Java class */
    size_t width;     /* in bytes if that is fixed, else zero */
    struct type_table table;

    /* What only a restore depends on. Each may be NULL. */
    const char *serializer; /* such as "Long" or "ScalaCaseClass" */
    const char *java_class; /* of a POJO, an enum, a tuple, or an array's elements */
    const char *sql_type;   /* of a column, such as "VARCHAR(10) NOT NULL" */

    /* What only some kinds have. */
    struct type_table registered_subclasses; /* of a POJO */
    struct type_table other_subclasses;
    const int32_t *enum_ids; /* of Scala's constants; NULL if they are numbered from zero */
    size_t padding;          /* after an option's null */
    bool has_row_kind;       /* a Java Row's, from Flink 1.11 on */
    int32_t precision;       /* of a SQL decimal or timestamp */
    int32_t scale;
    const struct kryo_registry *kryo;
    const struct avro_definition *avro;
};

struct type_context {
    struct arena *arena; /* owns all that a type points to */
    bool is_flink_2;
};

/*
 * Reads a serializer's snapshot. Those have no length, so one of an unknown class cannot be
 * skipped: this then returns false, with the cursor somewhere inside it. `type` can still be used,
 * and is TYPE_UNKNOWN from that part on.
 */
bool type_parse(struct cursor *in, const struct type_context *context, struct type *type);

/*
 * Reads a SQL type, which a snapshot holds as a Java-serialized LogicalType, and gives the type of
 * its values, with `sql_type` set. What we do not know of it becomes TYPE_SQL_RAW. If the object
 * cannot be read, the cursor fails and `type` is unchanged.
 */
bool take_logical_type(struct cursor *in, struct arena *arena, struct type *type);

/* Whether a decimal or a timestamp of this precision is stored as one i64. */
static inline bool sql_is_compact(const struct type *type)
{
    return type->precision <= (type->kind == TYPE_SQL_DECIMAL ? 18 : 3);
}

/* The part at `index` if the type is of that kind, and otherwise an unknown type. */
const struct type *type_part(const struct type *type, enum type_kind kind, size_t index);

/* One of the JDK's dates and times. */
static inline bool type_is_time(const struct type *type)
{
    return type->kind >= TYPE_INSTANT && type->kind <= TYPE_JDBC_TIMESTAMP;
}

/* Flink's own Tuple2 or the like: neither a job's subclass of it, nor one of Scala's classes. */
bool type_is_plain_tuple(const struct type *type);

/* Such as "Map<String, Long>". */
void type_describe(const struct type *type, struct builder *out);

/* Fills the table with unknown parts and empty labels. Without memory it stays empty. */
bool type_table_make(struct arena *arena, size_t count, struct type_table *table);

/* The position of the first such label, or the table's count. */
size_t type_table_find(const struct type_table *table, struct bytes label);

/*
 * Gives `type`, with each subclass that only `other` describes. The result points into both and
 * into the arena, whose has_failed shows a lack of memory.
 *
 * On the heap, a serializer's snapshot often lacks a POJO's subclasses that were not registered.
 * Another snapshot of the job may have them. A restore too reads such values by the class as the
 * later job has it.
 */
struct type type_with_subclasses_of(const struct type *type, const struct type *other,
                                    struct arena *arena);
