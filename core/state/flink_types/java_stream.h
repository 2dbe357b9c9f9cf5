/*
 * Reads what Java's ObjectOutputStream wrote, as a graph of names and values. No code of the
 * classes is needed or run.
 */
#ifndef BLOCKFS_STATE_FLINK_TYPES_JAVA_STREAM_H
#define BLOCKFS_STATE_FLINK_TYPES_JAVA_STREAM_H

#include "base/arena.h"
#include "base/cursor.h"

#define JAVA_MAX_DEPTH 400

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
};

/*
 * Reads a stream of one object. The graph lives in the arena, and points into the cursor's bytes.
 * A class whose writeObject() leaves out its fields cannot be read, and fails the cursor.
 */
const struct java_object *java_stream_take(struct cursor *in, struct arena *arena);
bool java_stream_skip(struct cursor *in);

/* NULL or zero if `object` is NULL or has no such field. */
const struct java_object *java_field(const struct java_object *object, const char *name);
int64_t java_number(const struct java_object *object, const char *name);

#endif
