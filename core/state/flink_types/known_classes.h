/* The classes of TypeSerializerSnapshot that we can read, and the types that they stand for. */
#pragma once

#include "state/flink_types/type.h"

#include <limits.h>

/* What follows a snapshot's class and version. type_parser.c has the bytes of each. */
enum snapshot_payload {
    PAYLOAD_NONE,
    PAYLOAD_CLASS,
    PAYLOAD_ENUM,
    PAYLOAD_SCALA_ENUM,
    PAYLOAD_POJO,
    PAYLOAD_KRYO,
    PAYLOAD_AVRO,
    PAYLOAD_TTL_AWARE,
    PAYLOAD_DECIMAL,
    PAYLOAD_TIMESTAMP,
    PAYLOAD_BINARY_ROW,
    PAYLOAD_ROW_DATA,
    PAYLOAD_ROW_DATA_KEY,
    PAYLOAD_SQL_COLLECTION,
    PAYLOAD_SORTED_MAP,

    /* These extend CompositeTypeSerializerSnapshot, and differ in their own, outer part. */
    PAYLOAD_COMPOSITE,
    PAYLOAD_COMPOSITE_CLASS,
    PAYLOAD_NULLABLE,
    PAYLOAD_JAVA_ROW,
    PAYLOAD_LINKED_LIST,
    PAYLOAD_EXTERNAL,
    PAYLOAD_NFA,
};

#define ANY_PART_COUNT UINT_MAX

struct known_class {
    const char *name; /* without its package and "SerializerSnapshot" */
    enum type_kind kind;
    unsigned width;
    enum snapshot_payload payload;
    unsigned part_count; /* of nested snapshots */
    enum null_marks nulls;
    const char *layout; /* instead of a kind; see known_classes.c */
};

/* By the class's full name, and by its short one. NULL if it is unknown. */
const struct known_class *known_class_of(const char *class_name);
const struct known_class *known_class_named(const char *name);

/* The type as far as the class alone gives it. */
struct type known_type(const struct known_class *known);

/* Completes a type whose table now holds the nested snapshots. False without memory. */
bool known_type_finish(const struct known_class *known, struct arena *arena, struct type *type);
