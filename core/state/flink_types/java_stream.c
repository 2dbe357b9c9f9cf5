/*
 * The grammar is that of the Java Object Serialization Specification, chapter 6. Each class,
 * object and string gets the next handle when it starts, and is later referred to by that.
 *
 * NOLINTBEGIN(misc-no-recursion): JAVA_MAX_DEPTH bounds it.
 */
#include "state/flink_types/java_stream.h"

enum java_tag {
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
    TC_ENUM,
};

#define STREAM_START 0xaced0005

enum {
    FIRST_HANDLE = 0x7e0000,
    SC_WRITE_METHOD = 1,
    SC_EXTERNALIZABLE = 4,
    MIN_FIELD_SIZE = 3
};

struct class_field {
    uint8_t code;
    struct bytes name;
};

/* Whatever has a handle. The fields after `object` are for the description of a class. */
struct java_item {
    struct java_object object;
    struct java_member *last;

    bool is_whole_class;
    uint8_t flags;
    size_t field_count;
    struct class_field *fields;
    const struct java_item *superclass;
};

struct java_reader {
    struct cursor *in;
    struct arena *arena;
    struct builder handles; /* void *, each to a java_item */
    unsigned depth;
    struct java_item *spare; /* stands in for an item when memory runs out */
};

static const struct java_item *take_item(struct java_reader *reader);

static struct java_item *new_item(struct java_reader *reader)
{
    void *item = arena_array(reader->arena, 1, sizeof(struct java_item));
    put_bytes(&reader->handles, &item, sizeof item);
    if (item && !reader->handles.has_failed)
        return item;
    reader->arena->has_failed = true;
    cursor_fail(reader->in);
    return reader->spare;
}

static const struct java_item *take_reference(struct java_reader *reader)
{
    uint64_t index = take_unsigned(reader->in, 4) - FIRST_HANDLE;
    void *item = NULL;
    if (index < reader->handles.size / sizeof item)
        memcpy(&item, reader->handles.start + index * sizeof item, sizeof item);
    else
        cursor_fail(reader->in);
    return item;
}

/* Zero for the codes of objects and arrays. */
static size_t primitive_width(uint8_t code)
{
    static const char codes[] = "BZCSFIDJ";
    const char *found = code ? strchr(codes, code) : NULL;
    return found ? (size_t)1 << (found - codes) / 2 : 0;
}

static void take_member(struct java_reader *reader, struct java_item *owner,
                        struct class_field field)
{
    struct java_member *member = arena_array(reader->arena, 1, sizeof *member);
    size_t width = primitive_width(field.code);
    if (!member) {
        cursor_fail(reader->in);
        return;
    }
    member->name = field.name;
    if (width > 0)
        member->number = as_signed(take_unsigned(reader->in, width), width);
    else
        member->object = (const struct java_object *)take_item(reader);
    if (owner->last)
        owner->last->next = member;
    else
        owner->object.members = member;
    owner->last = member;
}

/* What a class wrote by its own code: blocks of bytes and objects, up to an end mark. */
static void take_annotation(struct java_reader *reader, struct java_item *owner)
{
    struct cursor *in = reader->in;
    while (!in->has_failed) {
        struct cursor before = *in;
        uint8_t tag = take_u8(in);
        if (tag == TC_ENDBLOCKDATA || in->has_failed)
            return;
        if (tag == TC_BLOCKDATA || tag == TC_BLOCKDATALONG) {
            take_bytes(in, take_unsigned(in, tag == TC_BLOCKDATA ? 1 : 4));
        } else {
            *in = before;
            take_member(reader, owner, (struct class_field){.code = 'L'});
        }
    }
}

/* Only a finished description will do, which keeps a class from being its own superclass. */
static const struct java_item *take_class(struct java_reader *reader, bool may_be_null)
{
    const struct java_item *class = take_item(reader);
    if (class ? !class->is_whole_class : !may_be_null)
        cursor_fail(reader->in);
    return reader->in->has_failed ? NULL : class;
}

static void take_class_fields(struct java_reader *reader, struct java_item *class)
{
    size_t count = take_unsigned(reader->in, 2);
    if (count <= reader->in->rest.size / MIN_FIELD_SIZE)
        class->fields = arena_array(reader->arena, count, sizeof *class->fields);
    class->field_count = class->fields ? count : cursor_fail(reader->in);
    for (size_t i = 0; class->fields && i < count; i++) {
        class->fields[i].code = take_u8(reader->in);
        class->fields[i].name = take_utf(reader->in);
        if (primitive_width(class->fields[i].code) == 0)
            take_item(reader);
    }
}

static const struct java_item *take_description(struct java_reader *reader, bool is_proxy)
{
    struct java_item *class = new_item(reader);
    if (is_proxy) {
        for (size_t count = take_count(reader->in, 2); count > 0; count--)
            take_utf(reader->in);
    } else {
        class->object.text = take_utf(reader->in);
        take_i64(reader->in);
        class->flags = take_u8(reader->in);
        take_class_fields(reader, class);
    }
    take_annotation(reader, class);
    class->superclass = take_class(reader, true);
    class->is_whole_class = true;
    return class;
}

/* The fields of a superclass come first. */
static void take_class_data(struct java_reader *reader, const struct java_item *class,
                            struct java_item *item)
{
    if (++reader->depth > JAVA_MAX_DEPTH)
        cursor_fail(reader->in);
    else if (class->superclass && !(class->flags & SC_EXTERNALIZABLE))
        take_class_data(reader, class->superclass, item);
    reader->depth--;
    for (size_t i = 0; i < class->field_count && !reader->in->has_failed; i++)
        take_member(reader, item, class->fields[i]);
    if (class->flags & (SC_WRITE_METHOD | SC_EXTERNALIZABLE))
        take_annotation(reader, item);
}

/* The second character of an array's class is the code of its elements. */
static void take_elements(struct java_reader *reader, struct java_item *array)
{
    struct bytes name = array->object.class_name;
    size_t width = name.size > 1 ? primitive_width(name.start[1]) : 0;
    size_t count = take_count(reader->in, 1);
    take_bytes(reader->in, count * width);
    for (; width == 0 && count > 0 && !reader->in->has_failed; count--)
        take_member(reader, array, (struct class_field){.code = 'L'});
}

static const struct java_item *take_instance(struct java_reader *reader, enum java_tag tag)
{
    const struct java_item *class = take_class(reader, false);
    if (!class)
        return NULL;
    struct java_item *item = new_item(reader);
    item->object.class_name = class->object.text;
    if (tag == TC_OBJECT)
        take_class_data(reader, class, item);
    else if (tag == TC_ARRAY)
        take_elements(reader, item);
    else if (tag == TC_ENUM)
        take_member(reader, item, (struct class_field){'L', bytes_of("name")});
    return item;
}

static const struct java_item *take_tagged(struct java_reader *reader, enum java_tag tag)
{
    struct java_item *string;
    switch (tag) {
    case TC_NULL:
        return NULL;
    case TC_REFERENCE:
        return take_reference(reader);
    case TC_CLASSDESC:
    case TC_PROXYCLASSDESC:
        return take_description(reader, tag == TC_PROXYCLASSDESC);
    case TC_STRING:
    case TC_LONGSTRING:
        string = new_item(reader);
        string->object.text =
            take_bytes(reader->in, take_unsigned(reader->in, tag == TC_STRING ? 2 : 8));
        return string;
    case TC_OBJECT:
    case TC_ARRAY:
    case TC_CLASS:
    case TC_ENUM:
        return take_instance(reader, tag);
    default:
        cursor_fail(reader->in);
        return NULL;
    }
}

static const struct java_item *take_item(struct java_reader *reader)
{
    if (++reader->depth > JAVA_MAX_DEPTH)
        cursor_fail(reader->in);
    const struct java_item *item = take_tagged(reader, take_u8(reader->in));
    reader->depth--;
    return item;
}

const struct java_object *java_stream_take(struct cursor *in, struct arena *arena)
{
    struct java_reader reader = {
        .in = in, .arena = arena, .spare = arena_array(arena, 1, sizeof(struct java_item))};
    if (!reader.spare || take_unsigned(in, 4) != STREAM_START)
        cursor_fail(in);
    const struct java_item *item = take_item(&reader);
    builder_free(&reader.handles);
    return in->has_failed ? NULL : (const struct java_object *)item;
}

bool java_stream_skip(struct cursor *in)
{
    struct arena arena = {.has_failed = false};
    java_stream_take(in, &arena);
    arena_free(&arena);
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

/* NOLINTEND(misc-no-recursion) */
