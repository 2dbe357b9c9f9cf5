/*
 * The grammar is that of the Java Object Serialization Specification, chapter 6. No type code is
 * zero, and text is in modified UTF-8, which has no zero byte. Only primitives can hold one.
 */
#include "spark/verify/java_walk.h"

#include "base/order.h"

#include <bsd/sys/endian.h>
#include <stdlib.h>

#define STREAM_HEADER UINT32_C(0xaced0005)

enum type_code {
    TC_NULL = 0x70,
    TC_REFERENCE,
    TC_CLASSDESC,
    TC_OBJECT,
    TC_STRING,
    TC_ARRAY,
    TC_CLASS,
    TC_BLOCKDATA,
    TC_ENDBLOCKDATA,
    TC_RESET,
    TC_BLOCKDATALONG,
    TC_EXCEPTION,
    TC_LONGSTRING,
    TC_PROXYCLASSDESC,
    TC_ENUM
};

enum {
    SC_WRITE_METHOD = 0x01,
    SC_EXTERNALIZABLE = 0x04,
    SC_BLOCK_DATA = 0x08,
    FIRST_HANDLE = 0x7e0000,
    MAX_CLASSES = 1024,
    MAX_DEPTH = 1000
};

struct class_layout {
    uint64_t handle;
    const struct class_layout *super;
    uint32_t primitive_bytes; /* these fields come before those that are objects */
    uint16_t object_fields;
    uint8_t flags;
    uint8_t element_size; /* of an array of primitives */
};

struct java_walk {
    struct value_walk *in;
    uint64_t next_handle;
    unsigned depth;
    size_t class_count;
    struct class_layout classes[MAX_CLASSES]; /* in the order of their handles */
};

/* NOLINTBEGIN(misc-no-recursion): values nest, and descend() bounds how far. */

static void walk_object(struct java_walk *java);

bool starts_java_stream(const uint8_t *head, size_t size)
{
    return size >= sizeof(uint32_t) && be32dec(head) == STREAM_HEADER;
}

/* Whatever it returns, the caller takes one from `depth` again. */
static bool descend(struct java_walk *java)
{
    java->in->has_stopped |= ++java->depth > MAX_DEPTH;
    return !java->in->has_stopped;
}

/* Objects and blocks of primitives, in any order. Returns false at a code that is neither. */
static bool walk_content(struct java_walk *java)
{
    uint8_t code = walk_peek(java->in);
    if (code == TC_ENDBLOCKDATA || code == TC_RESET)
        return false;
    if (code == TC_BLOCKDATA || code == TC_BLOCKDATALONG) {
        walk_skip(java->in, 1);
        walk_skip(java->in, walk_number(java->in, code == TC_BLOCKDATA ? 1 : 4));
    } else {
        walk_object(java);
    }
    return !java->in->has_stopped;
}

static void walk_annotation(struct java_walk *java)
{
    while (walk_content(java))
        continue;
    java->in->has_stopped |= walk_code(java->in) != TC_ENDBLOCKDATA;
}

/* ---- Classes ---- */

static uint8_t primitive_size(uint8_t type)
{
    static const uint8_t sizes[UINT8_MAX + 1] = {
        ['B'] = 1, ['Z'] = 1, ['C'] = 2, ['S'] = 2, ['I'] = 4, ['F'] = 4, ['J'] = 8, ['D'] = 8};
    return sizes[type];
}

static void walk_name(struct java_walk *java)
{
    walk_text(java->in, walk_number(java->in, 2));
}

/* An array's class is called "[" and the type of its elements. */
static void describe_class(struct java_walk *java, struct class_layout *class)
{
    struct value_walk *in = java->in;
    uint64_t name_size = walk_number(in, 2);
    if (name_size == 2 && walk_peek(in) == '[') {
        walk_skip(in, 1);
        class->element_size = primitive_size(walk_code(in));
    } else {
        walk_text(in, name_size);
    }
    walk_skip(in, sizeof(uint64_t)); /* serialVersionUID */
    class->flags = (uint8_t)walk_number(in, 1);
    for (uint64_t fields = walk_number(in, 2); fields > 0 && !in->has_stopped; fields--) {
        uint8_t size = primitive_size(walk_code(in));
        walk_name(java);
        class->primitive_bytes += size;
        class->object_fields += size == 0;
        if (size == 0)
            walk_object(java); /* the name of its type */
    }
}

static void describe_proxy(struct java_walk *java)
{
    for (uint64_t names = walk_number(java->in, 4); names > 0 && !java->in->has_stopped; names--)
        walk_name(java);
}

static int compare_handles(const void *handle, const void *class)
{
    return ORDER(*(const uint64_t *)handle, ((const struct class_layout *)class)->handle);
}

static const struct class_layout *walk_class(struct java_walk *java);

static const struct class_layout *walk_new_class(struct java_walk *java, uint8_t code)
{
    struct class_layout *class = NULL;
    java->in->has_stopped |= java->class_count == MAX_CLASSES;
    if (descend(java)) {
        class = &java->classes[java->class_count++];
        *class = (struct class_layout){.handle = java->next_handle++};
        if (code == TC_CLASSDESC)
            describe_class(java, class);
        else
            describe_proxy(java);
        walk_annotation(java);
        class->super = walk_class(java);
    }
    java->depth--;
    return class;
}

/* Returns NULL for the class above the topmost, and if the walk has stopped. */
static const struct class_layout *walk_class(struct java_walk *java)
{
    const struct class_layout *class = NULL;
    uint8_t code = walk_code(java->in);
    if (code == TC_CLASSDESC || code == TC_PROXYCLASSDESC)
        return walk_new_class(java, code);
    if (code == TC_REFERENCE)
        class = bsearch(&(uint64_t){walk_number(java->in, 4)}, java->classes, java->class_count,
                        sizeof *class, compare_handles);
    if (!class && code != TC_NULL)
        walk_stop_at_nonsense(java->in);
    return class;
}

/* ---- Objects ---- */

/*
 * A class's own writeObject() may leave out the fields, and nothing says so. A type code then comes
 * in their place, so a primitive that looks like one stops the walk.
 */
static void walk_own_fields(struct java_walk *java, const struct class_layout *class)
{
    struct value_walk *in = java->in;
    if (class->flags & SC_WRITE_METHOD && class->primitive_bytes > 0)
        in->has_stopped |= walk_peek(in) >= TC_NULL && walk_peek(in) <= TC_ENUM;
    walk_skip(in, class->primitive_bytes);
    for (unsigned i = 0; i < class->object_fields && !in->has_stopped; i++)
        walk_object(java);
    if (class->flags & SC_WRITE_METHOD)
        walk_annotation(java);
}

static void walk_fields(struct java_walk *java, const struct class_layout *class)
{
    if (descend(java) && class->super)
        walk_fields(java, class->super);
    walk_own_fields(java, class);
    java->depth--;
}

static void walk_elements(struct java_walk *java, const struct class_layout *class)
{
    uint64_t count = walk_number(java->in, 4);
    walk_skip(java->in, count * class->element_size);
    for (; class->element_size == 0 && count > 0 && !java->in->has_stopped; count--)
        walk_object(java);
}

static void walk_instance(struct java_walk *java, uint8_t code)
{
    const struct class_layout *class = walk_class(java);
    java->next_handle++;
    if (!class)
        walk_stop_at_nonsense(java->in);
    else if (code == TC_ARRAY)
        walk_elements(java, class);
    else if (code == TC_ENUM)
        walk_object(java); /* the constant's name */
    else if (code == TC_OBJECT && !(class->flags & SC_EXTERNALIZABLE))
        walk_fields(java, class);
    else if (code == TC_OBJECT && class->flags & SC_BLOCK_DATA)
        walk_annotation(java);
    else if (code == TC_OBJECT)
        java->in->has_stopped = true; /* only the class knows where its bytes end */
}

static void walk_object(struct java_walk *java)
{
    uint8_t code = descend(java) ? walk_code(java->in) : TC_NULL;
    switch (code) {
    case TC_NULL:
        break;
    case TC_REFERENCE:
        walk_skip(java->in, 4);
        break;
    case TC_STRING:
    case TC_LONGSTRING:
        java->next_handle++;
        walk_text(java->in, walk_number(java->in, code == TC_STRING ? 2 : 8));
        break;
    case TC_CLASSDESC:
    case TC_PROXYCLASSDESC:
        walk_new_class(java, code);
        break;
    case TC_OBJECT:
    case TC_ARRAY:
    case TC_CLASS:
    case TC_ENUM:
        walk_instance(java, code);
        break;
    default:
        java->in->has_stopped = true;
    }
    java->depth--;
}

/* NOLINTEND(misc-no-recursion) */

void walk_java_stream(struct value_walk *walk)
{
    struct java_walk java = {.in = walk};
    if (walk_number(walk, sizeof(uint32_t)) != STREAM_HEADER)
        return;
    do {
        java.next_handle = FIRST_HANDLE;
        java.class_count = 0;
        while (walk_content(&java))
            continue;
    } while (walk_code(walk) == TC_RESET);
}
