/*
 * Reads what Java's ObjectOutputStream wrote. No code of the classes is needed or run. Reading
 * stops beyond 1024 classes between two resets, or 1000 levels of nesting.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "java/walk.h"

/* A field, an array's element, or an object that a class's own writeObject() added. */
struct java_member {
    struct bytes name;                /* empty unless it is a field */
    int64_t number;                   /* of a primitive */
    const struct java_object *object; /* NULL for a primitive, and for null */
    const struct java_member *next;
};

/* Objects can be shared, and can refer to each other in a circle. */
struct java_object {
    struct bytes class_name;
    struct bytes text; /* of a string, in modified UTF-8 */
    const struct java_member *members;
    struct java_member *last_member;
};

bool java_stream_starts(const uint8_t *head, size_t size);

/* Walks a whole stream for a zero in a type code, a name or a string. It allocates nothing. */
void java_stream_check(struct value_walk *walk);

/*
 * Reads a stream of one object. The graph lives in the arena, and points into the cursor's bytes.
 * A class whose writeObject() leaves out its fields cannot be read, and fails the cursor.
 */
const struct java_object *java_stream_take(struct cursor *in, struct arena *arena);

/* The same without a graph. */
bool java_stream_skip(struct cursor *in);

/* NULL or zero if `object` is NULL or has no such field. */
const struct java_object *java_field(const struct java_object *object, const char *name);
int64_t java_number(const struct java_object *object, const char *name);
