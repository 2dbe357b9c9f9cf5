/*
 * The objects of a Java stream, laid out in one run of bytes. They refer to each other by their
 * offsets and need no alignment, so a graph can be copied, and read on another thread. Only
 * graph_reader.h makes graphs, and nothing here checks them again.
 */
#pragma once

#include "base/cursor.h"
#include "java/grammar.h"

#include <bsd/sys/endian.h>

/* The offset of a node. Each node starts with its class, or with one of the marks below. */
typedef uint32_t java_ref;

enum {
    JAVA_NULL,
    JAVA_STRING,
    JAVA_CLASS,
    JAVA_GONE,      /* only as a handle: the reader has not kept that object */
    JAVA_FIRST_NODE /* the bytes before it are zeros, so null is its own class */
};

#define UNALIGNED __attribute__((packed, may_alias))

struct java_slot {
    java_ref ref;
} UNALIGNED;

/* A string, whose bytes follow, or an array, or an enum's constant, which has its name. */
struct java_run {
    java_ref class;
    uint32_t count;
    uint32_t start; /* of the bytes, the big-endian primitives, or the slots */
} UNALIGNED;

/* What one class of an object wrote by its own code. */
struct java_extra {
    uint32_t data, data_size; /* all block data, joined */
    uint32_t objects, object_count;
    bool lacks_fields; /* it did not write those that it declares */
} UNALIGNED;

struct java_declared {
    java_ref name;
    uint32_t place; /* within an object's node */
    uint8_t type;   /* its letter */
} UNALIGNED;

enum java_shape {
    JAVA_PLAIN,
    JAVA_ARRAY,
    JAVA_ENUM
};

/* An object's node has, for each class from the topmost down: primitives, slots, and any extra. */
struct java_class {
    java_ref mark;
    java_ref name, super;
    uint32_t number; /* counts the graph's classes from zero */
    uint32_t fields, field_count;
    uint32_t primitives, slots, extra; /* places; the last is zero if it writes none */
    uint32_t object_size;              /* zero while the class is being read */
    uint16_t slot_count;
    uint8_t flags, shape, ancestors;
    uint8_t element_type;
    bool omits_fields;
} UNALIGNED;

struct java_slots {
    const struct java_slot *at;
    size_t count;
};

/* A field or an element: a primitive's bits, or a java_ref. `type` is zero if there is none. */
struct java_value {
    uint8_t type;
    uint64_t bits;
};

static inline const struct java_class *java_class_at(const uint8_t *graph, java_ref class)
{
    return (const void *)(graph + class);
}

static inline const struct java_run *java_run_at(const uint8_t *graph, java_ref run)
{
    return (const void *)(graph + run);
}

static inline java_ref java_class_of(const uint8_t *graph, java_ref node)
{
    return ((const struct java_slot *)(graph + node))->ref;
}

/* In modified UTF-8. Empty unless it is a string. */
static inline struct bytes java_text(const uint8_t *graph, java_ref string)
{
    if (java_class_of(graph, string) != JAVA_STRING)
        return bytes_of("");
    const struct java_run *run = java_run_at(graph, string);
    return (struct bytes){graph + run->start, run->count};
}

static inline struct java_value java_value_at(const uint8_t *place, uint8_t type)
{
    size_t size = primitive_size(type);
    if (size == 0)
        return (struct java_value){'L', ((const struct java_slot *)place)->ref};
    return (struct java_value){type, size == 8   ? be64dec(place)
                                     : size == 4 ? be32dec(place)
                                     : size == 2 ? be16dec(place)
                                                 : *place};
}

static inline java_ref java_ref_in(struct java_value value)
{
    return value.type == 'L' ? (java_ref)value.bits : JAVA_NULL;
}

/* Each of these takes any node, and gives nothing for one of another sort. */

/* Of an object, an array or an enum's constant. */
struct bytes java_class_name(const uint8_t *graph, java_ref node);
bool java_is_a(const uint8_t *graph, java_ref node, const char *class_name);

/* Of a Scala object's class, also where Scala 2.13 has put a proxy in its place. */
struct bytes java_module_name(const uint8_t *graph, java_ref node);

/* Scala puts "the$class$$" before some private names. This finds those too. */
struct java_value java_get(const uint8_t *graph, java_ref object, const char *field);
java_ref java_get_ref(const uint8_t *graph, java_ref object, const char *field);

/* False unless the field is an int or a long. */
bool java_get_integer(const uint8_t *graph, java_ref object, const char *field, int64_t *number);

/* Of an array of objects. `at` is NULL for anything else. */
struct java_slots java_elements(const uint8_t *graph, java_ref array);

/* Of an array of bytes. `start` is NULL for anything else. */
struct bytes java_bytes(const uint8_t *graph, java_ref array);

/* What `class`, which is the object's or one above it, wrote by its own code. */
struct bytes java_extra_data(const uint8_t *graph, java_ref object, java_ref class);
struct java_slots java_extra_objects(const uint8_t *graph, java_ref object, java_ref class);
bool java_lacks_fields(const uint8_t *graph, java_ref object, java_ref class);
