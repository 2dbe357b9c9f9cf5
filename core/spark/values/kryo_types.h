/*
 * The classes that we can read from Spark's Kryo, and how each one's body is laid out. A user's
 * class has neither field names nor a length there, so it cannot even be skipped. Thread-safe.
 */
#pragma once

#include "base/builder.h"

/* They number their classes differently, and no stream says which of them wrote it. */
enum spark_line {
    SPARK_3,
    SPARK_4,
    SPARK_LINES
};

enum kryo_shape {
    SHAPE_UNKNOWN,  /* only the elements of an array of it can be read, since each names a class */
    SHAPE_BOXED,    /* the primitive whose letter is the layout */
    SHAPE_TEMPLATE, /* see `layout` */
    SHAPE_SCHEMA,   /* a template for what describes values, and gives only a Row's names */
    SHAPE_BYTES,
    SHAPE_PRIMITIVES, /* an array of the layout's letter */
    SHAPE_TUPLE,
    SHAPE_SEQUENCE, /* i32 count, the layout, objects */
    SHAPE_SORTED_SET,
    SHAPE_SCALA_MAP, /* the same, with a Tuple2 for each entry */
    SHAPE_JAVA_LIST, /* the layout, var count, objects */
    SHAPE_JAVA_MAP,  /* the layout, i32 count, keys and values */
    SHAPE_SINGLETON_MAP,
    SHAPE_RANGE,
    SHAPE_VECTOR, /* Scala 2.13's tree of arrays, of `count` levels */
    SHAPE_COMPACT_BUFFER,
    SHAPE_ROW,
    SHAPE_INTERNAL_ROW,
    SHAPE_UTF8,
    SHAPE_BIG_DECIMAL,
    SHAPE_BIG_INT,
    SHAPE_DECIMAL,
    SHAPE_UNSAFE_ROW,
    SHAPE_JAVA_STREAM
};

/* Both lines agree on these. */
enum kryo_id {
    KRYO_ID_INT = 0,
    KRYO_ID_STRING = 1,
    KRYO_ID_LONG = 7,
    KRYO_ID_BOOLEANS = 18, /* the first of the arrays of primitives */
    KRYO_ID_BYTES = 19,
    KRYO_ID_PYTHON_BROADCAST = 38,
    KRYO_FIRST_USER_ID = 44, /* registered classes take the ids from here on, and push ours up */
    KRYO_FIRST_MOVED_ID = 126,
    KRYO_ID_INTERNAL_ROWS = 204,
    KRYO_ID_UNSAFE_ROW = 205,
    KRYO_ID_EMPTY_RELATION = 232,
    KRYO_ID_LONG_RELATION = 233,
    KRYO_ID_HASHED_RELATION = 235,
    KRYO_ID_CACHED_BATCH = 238, /* Spark 3 writes its name */
    KRYO_ID_COUNT = 268
};

/* Of Scala's. */
#define KRYO_ID_BIG_DECIMAL(line) ((line) == SPARK_3 ? 168 : 165)

enum {
    ANY_COUNT = -1,
    NOT_EMPTY = -2
};

struct kryo_type {
    const char *name;
    int16_t ids[SPARK_LINES]; /* -1 where it is written by name */
    enum kryo_shape shape;

    /*
     * JSON, in which %x reads and spells a part, and #x only reads it. The parts are:
     *
     *     Z B C S I J F D   a primitive, by the JVM's letter for it
     *     O                 an object, with its class
     *     K; L              a class alone; the same as an object of java.lang.Class
     *     t; b c d ... z    a String; an array of that primitive. Both come without their class
     *     others            see kryo_read_leaf()
     */
    const char *layout;
    const char *layout_4; /* NULL unless Spark 4's differs */
    int count;            /* of the elements that every instance has, or one of the two above */
    bool is_final;        /* so that an array of it does not repeat the class */
};

/* A type, or an array of it. */
struct kryo_class_ref {
    const struct kryo_type *type; /* NULL if we do not know it */
    unsigned dimensions;
};

/* An array of KRYO_ID_COUNT. */
const struct kryo_class_ref *kryo_types_by_id(enum spark_line line);

struct kryo_class_ref kryo_type_named(struct bytes name);
