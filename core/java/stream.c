/*
 * The grammar is that of the Java Object Serialization Specification, chapter 6. Each class, object
 * and string gets the next handle when it starts, and is later referred to by that.
 *
 * No type code is zero, and text is in modified UTF-8, which has no zero byte. Only primitives can
 * hold one.
 *
 * To find its way, the reader needs only the layouts of the classes. It builds objects only if it
 * has an arena; without one, every object is NULL.
 */
#include "java/stream.h"

#include "java/grammar.h"

#include <bsd/sys/endian.h>
#include <stdlib.h>

enum {
    MAX_CLASSES = 1024,
    MAX_DEPTH = 1000
};

struct class_field {
    struct bytes name;
    uint8_t size; /* zero for an object */
};

struct class_layout {
    uint64_t handle;
    const struct class_layout *super;
    uint32_t primitive_bytes; /* these fields come before those that are objects */
    uint16_t field_count;
    uint16_t object_fields;
    uint8_t flags;
    uint8_t element_size; /* of an array of primitives */

    /* Only with an arena. */
    struct bytes name;
    struct class_field *fields;
};

struct reader {
    struct value_walk *in;
    bool is_checking; /* for zeros, so it must not lose its way and blame a primitive's */
    struct arena *arena;
    struct builder objects; /* with an arena: a pointer for each handle */
    uint64_t next_handle;
    unsigned depth;
    size_t class_count;
    struct class_layout *classes; /* MAX_CLASSES, in the order of their handles */
};

/* NOLINTBEGIN(misc-no-recursion): values nest, and descend() bounds how far. */

static const struct java_object *read_object(struct reader *java);
static const struct class_layout *read_class(struct reader *java);

/* Whatever it returns, the caller takes one from `depth` again. */
static bool descend(struct reader *java)
{
    java->in->has_stopped |= ++java->depth > MAX_DEPTH;
    return !java->in->has_stopped;
}

/* The result stays valid only if the input is one piece, as it is with an arena. */
static struct bytes read_text(struct reader *java, uint64_t size)
{
    const uint8_t *start = java->in->next;
    walk_text(java->in, size);
    return (struct bytes){start, java->in->has_stopped ? 0 : (size_t)size};
}

/* ---- The graph ---- */

static void *allocate(struct reader *java, size_t count, size_t size)
{
    void *memory = java->in->has_stopped ? NULL : arena_array(java->arena, count, size);
    java->in->has_stopped |= !memory;
    return memory;
}

static inline struct java_object *new_handle(struct reader *java)
{
    java->next_handle++;
    if (!java->arena)
        return NULL;
    void *object = allocate(java, 1, sizeof(struct java_object));
    put_bytes(&java->objects, &object, sizeof object);
    java->in->has_stopped |= java->objects.has_failed;
    return object;
}

static const struct java_object *read_reference(struct reader *java)
{
    void *object = NULL;
    if (java->is_checking) {
        walk_skip(java->in, 4);
        return NULL;
    }
    uint64_t handle = walk_number(java->in, 4);
    java->in->has_stopped |= handle < FIRST_HANDLE || handle >= java->next_handle;
    if (java->objects.start && !java->in->has_stopped)
        memcpy(&object, java->objects.start + (handle - FIRST_HANDLE) * sizeof object,
               sizeof object);
    return object;
}

static void read_member(struct reader *java, struct java_object *owner, struct class_field field)
{
    struct java_member *member = allocate(java, 1, sizeof *member);
    if (!member)
        return;
    member->name = field.name;
    if (field.size > 0)
        member->number = as_signed(walk_number(java->in, field.size), field.size);
    else
        member->object = read_object(java);
    *(owner->last_member ? &owner->last_member->next : &owner->members) = member;
    owner->last_member = member;
}

/* An object that is no field. */
static void read_element(struct reader *java, struct java_object *owner)
{
    if (owner)
        read_member(java, owner, (struct class_field){.size = 0});
    else
        read_object(java);
}

/* Objects and blocks of primitives, in any order. Returns the code that follows them. */
static uint8_t read_contents(struct reader *java, struct java_object *owner)
{
    for (;;) {
        uint8_t code = walk_peek(java->in);
        if (code == TC_ENDBLOCKDATA || code == TC_RESET || java->in->has_stopped)
            return walk_code(java->in);
        if (code == TC_BLOCKDATA || code == TC_BLOCKDATALONG) {
            walk_skip(java->in, 1);
            walk_skip(java->in, walk_number(java->in, code == TC_BLOCKDATA ? 1 : 4));
        } else {
            read_element(java, owner);
        }
    }
}

/* What a class wrote by its own code. */
static void read_annotation(struct reader *java, struct java_object *owner)
{
    if (read_contents(java, owner) != TC_ENDBLOCKDATA)
        java->in->has_stopped = true;
}

/* ---- Classes ---- */

/* An array's class is called "[" and the type of its elements. */
static void describe_class(struct reader *java, struct class_layout *class)
{
    struct value_walk *in = java->in;
    uint64_t name_size = walk_number(in, 2);
    class->name = (struct bytes){in->next, name_size};
    if (name_size == 2 && walk_peek(in) == '[') {
        walk_skip(in, 1);
        class->element_size = primitive_size(walk_code(in));
    } else {
        walk_text(in, name_size);
    }
    walk_skip(in, sizeof(uint64_t)); /* serialVersionUID */
    class->flags = (uint8_t)walk_number(in, 1);
    size_t count = walk_number(in, 2);
    if (java->arena) {
        in->has_stopped |= count > in->left; /* so that damage cannot claim much memory */
        class->fields = allocate(java, count, sizeof *class->fields);
    }
    for (; class->field_count < count && !in->has_stopped; class->field_count++) {
        struct class_field field = {.size = primitive_size(walk_code(in))};
        field.name = read_text(java, walk_number(in, 2));
        class->primitive_bytes += field.size;
        class->object_fields += field.size == 0;
        if (class->fields)
            class->fields[class->field_count] = field;
        if (field.size == 0)
            read_object(java); /* the name of its type */
    }
}

static void describe_proxy(struct reader *java)
{
    for (uint64_t names = walk_number(java->in, 4); names > 0 && !java->in->has_stopped; names--)
        read_text(java, walk_number(java->in, 2));
}

static const struct class_layout *read_new_class(struct reader *java, uint8_t code)
{
    struct class_layout *class = NULL;
    java->in->has_stopped |= java->class_count == MAX_CLASSES;
    if (descend(java)) {
        class = &java->classes[java->class_count++];
        *class = (struct class_layout){.handle = java->next_handle};
        new_handle(java);
        if (code == TC_CLASSDESC)
            describe_class(java, class);
        else
            describe_proxy(java);
        read_annotation(java, NULL);
        class->super = read_class(java);
    }
    java->depth--;
    return class;
}

static int compare_handles(const void *handle, const void *class)
{
    return ORDER(*(const uint64_t *)handle, ((const struct class_layout *)class)->handle);
}

/* Returns NULL for the class above the topmost. */
static const struct class_layout *read_class(struct reader *java)
{
    const struct class_layout *class = NULL;
    uint8_t code = walk_code(java->in);
    if (code == TC_CLASSDESC || code == TC_PROXYCLASSDESC)
        return read_new_class(java, code);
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
 * in their place, so a primitive that looks like one stops a check.
 */
static void skip_fields(struct reader *java, const struct class_layout *class)
{
    struct value_walk *in = java->in;
    if (java->is_checking && class->flags & SC_WRITE_METHOD && class->primitive_bytes > 0)
        in->has_stopped |= walk_peek(in) >= TC_NULL && walk_peek(in) <= TC_ENUM;
    walk_skip(in, class->primitive_bytes);
    for (unsigned i = 0; i < class->object_fields && !in->has_stopped; i++)
        read_object(java);
}

/* The fields of a superclass come first. */
static void read_fields(struct reader *java, const struct class_layout *class,
                        struct java_object *object)
{
    if (descend(java) && class->super)
        read_fields(java, class->super, object);
    if (!object)
        skip_fields(java, class);
    for (unsigned i = 0; object && i < class->field_count && !java->in->has_stopped; i++)
        read_member(java, object, class->fields[i]);
    if (class->flags & SC_WRITE_METHOD)
        read_annotation(java, object);
    java->depth--;
}

static void read_elements(struct reader *java, const struct class_layout *class,
                          struct java_object *array)
{
    uint64_t count = walk_number(java->in, 4);
    walk_skip(java->in, count * class->element_size);
    for (; class->element_size == 0 && count > 0 && !java->in->has_stopped; count--)
        read_element(java, array);
}

static struct java_object *read_instance(struct reader *java, uint8_t code)
{
    const struct class_layout *class = read_class(java);
    struct java_object *object = new_handle(java);
    if (class && object)
        object->class_name = class->name;
    if (!class)
        walk_stop_at_nonsense(java->in);
    else if (code == TC_ARRAY)
        read_elements(java, class, object);
    else if (code == TC_ENUM)
        read_element(java, object); /* the constant's name */
    else if (code == TC_OBJECT && !(class->flags & SC_EXTERNALIZABLE))
        read_fields(java, class, object);
    else if (code == TC_OBJECT && class->flags & SC_BLOCK_DATA)
        read_annotation(java, object);
    else if (code == TC_OBJECT)
        java->in->has_stopped = true; /* only the class knows where its bytes end */
    return object;
}

static struct java_object *read_string(struct reader *java, uint8_t code)
{
    struct java_object *string = new_handle(java);
    struct bytes text = read_text(java, walk_number(java->in, code == TC_STRING ? 2 : 8));
    if (string)
        string->text = text;
    return string;
}

static const struct java_object *read_object(struct reader *java)
{
    const struct java_object *object = NULL;
    uint8_t code = descend(java) ? walk_code(java->in) : TC_NULL;
    if (code == TC_REFERENCE)
        object = read_reference(java);
    else if (code == TC_STRING || code == TC_LONGSTRING)
        object = read_string(java, code);
    else if (code == TC_OBJECT || code == TC_ARRAY || code == TC_CLASS || code == TC_ENUM)
        object = read_instance(java, code);
    else if (code == TC_CLASSDESC || code == TC_PROXYCLASSDESC)
        read_new_class(java, code);
    else if (code != TC_NULL)
        java->in->has_stopped = true;
    java->depth--;
    return object;
}

/* NOLINTEND(misc-no-recursion) */

bool java_stream_starts(const uint8_t *head, size_t size)
{
    return size >= sizeof(uint32_t) && be32dec(head) == STREAM_HEADER;
}

void java_stream_check(struct value_walk *walk)
{
    struct class_layout classes[MAX_CLASSES];
    struct reader java = {.in = walk, .is_checking = true, .classes = classes};
    if (walk_number(walk, sizeof(uint32_t)) != STREAM_HEADER)
        return;
    do {
        java.next_handle = FIRST_HANDLE;
        java.class_count = 0;
    } while (read_contents(&java, NULL) == TC_RESET);
}

const struct java_object *java_stream_take(struct cursor *in, struct arena *arena)
{
    struct class_layout classes[MAX_CLASSES];
    struct value_walk walk = {.next = in->rest.start, .left = in->rest.size};
    struct reader java = {
        .in = &walk, .arena = arena, .next_handle = FIRST_HANDLE, .classes = classes};
    if (walk_number(&walk, sizeof(uint32_t)) != STREAM_HEADER)
        walk.has_stopped = true;
    const struct java_object *object = read_object(&java);
    if (arena)
        arena->has_failed |= java.objects.has_failed;
    builder_free(&java.objects);
    take_bytes(in, walk.has_stopped ? UINT64_MAX : walk.offset);
    return in->has_failed ? NULL : object;
}

bool java_stream_skip(struct cursor *in)
{
    java_stream_take(in, NULL);
    return !in->has_failed;
}

static struct java_member field_of(const struct java_object *object, const char *name)
{
    for (const struct java_member *member = object ? object->members : NULL; member;
         member = member->next)
        if (bytes_equal(member->name, bytes_of(name)))
            return *member;
    return (struct java_member){.object = NULL};
}

const struct java_object *java_field(const struct java_object *object, const char *name)
{
    return field_of(object, name).object;
}

int64_t java_number(const struct java_object *object, const char *name)
{
    return field_of(object, name).number;
}
