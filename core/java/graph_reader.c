/*
 * Each class, object and string gets the next handle when it starts, and is later referred to by
 * that. The graph moves when it grows, so no pointer into it is held while anything is read.
 */
#include "java/graph_reader.h"

#include <endian.h>
#include <sys/param.h>

enum {
    SC_ENUM = 0x10,
    MAX_ANCESTORS = 100,
    MAX_OBJECT_SIZE = 64 << 10
};

#define DAMAGED(what) "the Java stream is damaged: " what

static void stop(struct graph_reader *reader)
{
    reader->in.has_stopped = true;
    reader->in.left = 0;
}

void graph_reader_refuse(struct graph_reader *reader, const char *flaw)
{
    if (!reader->in.has_stopped)
        reader->flaw = flaw;
    stop(reader);
}

/* ---- Bytes. Nearly all lie within a piece, which these take without a call. ---- */

static inline const uint8_t *advance(struct value_walk *in, size_t size)
{
    in->next += size;
    in->left -= size;
    in->offset += size;
    return in->next - size;
}

static inline uint8_t peek(struct graph_reader *reader)
{
    return reader->in.left > 0 ? *reader->in.next : walk_peek(&reader->in);
}

static inline uint32_t read_number(struct graph_reader *reader, size_t size)
{
    uint32_t word;
    if (reader->in.left < sizeof word)
        return (uint32_t)walk_number(&reader->in, size);
    memcpy(&word, advance(&reader->in, size), sizeof word);
    return be32toh(word) >> (8 * (sizeof word - size));
}

static bool check_memory(struct graph_reader *reader, const struct builder *builder)
{
    if (!builder->has_failed)
        return true;
    if (builder->limit == JAVA_MAX_GRAPH && builder->capacity > JAVA_MAX_GRAPH / 2)
        graph_reader_refuse(reader, "the objects between two resets exceed the limit of 2 GiB");
    reader->lacks_memory |= !reader->in.has_stopped;
    stop(reader);
    return false;
}

static inline void read_bytes(struct graph_reader *reader, uint64_t size, struct builder *out)
{
    if (size > 0 && size <= reader->in.left)
        put_bytes(out, advance(&reader->in, size), size);
    else
        walk_copy(&reader->in, size, out);
    check_memory(reader, out);
}

static inline void push(struct graph_reader *reader, struct builder *stack, java_ref ref)
{
    put_bytes(stack, &ref, sizeof ref);
    check_memory(reader, stack);
}

/* ---- The graph ---- */

static inline void *node_at(struct graph_reader *reader, java_ref node)
{
    return reader->graph.start + node;
}

/* The caller fills it in. Returns JAVA_NULL once the reader has stopped. */
static inline java_ref allocate(struct graph_reader *reader, size_t size)
{
    struct builder *graph = &reader->graph;
    if (size > graph->capacity - graph->size && !builder_grow(graph, size))
        check_memory(reader, graph);
    if (reader->in.has_stopped)
        return JAVA_NULL;
    graph->size += size;
    return (java_ref)(graph->size - size);
}

/* Its contents are to follow it. */
static inline java_ref new_run(struct graph_reader *reader, java_ref class, uint32_t count)
{
    java_ref run = allocate(reader, sizeof(struct java_run));
    if (run)
        *(struct java_run *)node_at(reader, run) =
            (struct java_run){class, count, (uint32_t)reader->graph.size};
    return run;
}

/* Moves what lies above `base` into the graph, and returns where it starts there. */
static uint32_t pop_into_graph(struct graph_reader *reader, struct builder *stack, size_t base)
{
    size_t start = reader->graph.size;
    if (stack->size > base)
        put_bytes(&reader->graph, stack->start + base, stack->size - base);
    stack->size = base;
    check_memory(reader, &reader->graph);
    return (uint32_t)start;
}

static inline java_ref read_text(struct graph_reader *reader, uint64_t size)
{
    java_ref string = new_run(reader, JAVA_STRING, (uint32_t)size);
    read_bytes(reader, size, &reader->graph);
    return reader->in.has_stopped ? JAVA_NULL : string;
}

static inline java_ref read_reference(struct graph_reader *reader)
{
    size_t handle = (uint32_t)(read_number(reader, 4) - FIRST_HANDLE);
    if (handle >= reader->handles.size / sizeof(java_ref))
        graph_reader_refuse(reader, DAMAGED("a reference leads to no object"));
    if (reader->in.has_stopped)
        return JAVA_NULL;
    java_ref node = ((const struct java_slot *)reader->handles.start)[handle].ref;
    if (node != JAVA_GONE)
        return node;
    graph_reader_refuse(reader, "a reference leads to a batch or a row that is no longer held");
    return JAVA_NULL;
}

/* NOLINTBEGIN(misc-no-recursion): objects nest, and descend() bounds how far. */

static inline java_ref read_class(struct graph_reader *reader);

/* Whatever it returns, the caller takes one from `depth` again. */
static inline bool descend(struct graph_reader *reader)
{
    if (++reader->depth > JAVA_MAX_DEPTH)
        graph_reader_refuse(reader, "objects are nested deeper than the limit of 2000");
    return !reader->in.has_stopped;
}

static bool is_block_data(uint8_t code)
{
    return code == TC_BLOCKDATA || code == TC_BLOCKDATALONG;
}

static uint32_t read_block_size(struct graph_reader *reader)
{
    return read_number(reader, 1) == TC_BLOCKDATA ? read_number(reader, 1) : read_number(reader, 4);
}

/* The extra's objects are those on the stack from `first_slot` on, and those that follow. */
static struct java_extra read_extra(struct graph_reader *reader, size_t first_slot)
{
    size_t first_byte = reader->data.size;
    for (uint8_t code; (code = peek(reader)) != TC_ENDBLOCKDATA && !reader->in.has_stopped;) {
        if (is_block_data(code))
            read_bytes(reader, read_block_size(reader), &reader->data);
        else
            push(reader, &reader->slots, graph_reader_object(reader));
    }
    read_number(reader, 1);
    struct java_extra extra = {
        .data_size = (uint32_t)(reader->data.size - first_byte),
        .object_count = (uint32_t)((reader->slots.size - first_slot) / sizeof(java_ref))};
    extra.data = pop_into_graph(reader, &reader->data, first_byte);
    extra.objects = pop_into_graph(reader, &reader->slots, first_slot);
    return extra;
}

/* ---- Classes ---- */

static void read_declared_fields(struct graph_reader *reader, struct java_class *class)
{
    size_t base = reader->data.size;
    class->field_count = read_number(reader, 2);
    for (size_t i = 0; i < class->field_count && !reader->in.has_stopped; i++) {
        struct java_declared field = {.type = (uint8_t)read_number(reader, 1)};
        field.name = read_text(reader, read_number(reader, 2));
        if (field.type == 'L' || field.type == '[') {
            class->slot_count++;
            graph_reader_object(reader); /* the name of its type */
        } else if (primitive_size(field.type) == 0 || class->slot_count > 0) {
            graph_reader_refuse(reader, DAMAGED("a field has no valid type"));
        }
        put_bytes(&reader->data, &field, sizeof field);
        check_memory(reader, &reader->data);
    }
    class->fields = pop_into_graph(reader, &reader->data, base);
}

static void describe_class(struct graph_reader *reader, struct java_class *class)
{
    class->name = read_text(reader, read_number(reader, 2));
    struct bytes name = java_text(reader->graph.start, class->name);
    enum class_verdict verdict =
        reader->judge ? reader->judge(reader->context, name) : CLASS_IS_ORDINARY;
    if (verdict == CLASS_IS_REFUSED)
        graph_reader_refuse(reader, "it holds a class that is not shown");
    if (name.size >= 2 && name.start[0] == '[') {
        class->shape = JAVA_ARRAY;
        class->element_type = name.start[1];
    }
    walk_skip(&reader->in, sizeof(uint64_t)); /* serialVersionUID */
    class->flags = (uint8_t)read_number(reader, 1);
    class->omits_fields = verdict == CLASS_OMITS_FIELDS && class->flags & SC_WRITE_METHOD;
    if (class->flags & SC_ENUM)
        class->shape = JAVA_ENUM;
    read_declared_fields(reader, class);
}

/* A proxy's class has no name in the stream, so it goes by that of its first interface. */
static void describe_proxy(struct graph_reader *reader, struct java_class *class)
{
    for (uint32_t left = read_number(reader, 4); left > 0 && !reader->in.has_stopped; left--) {
        java_ref name = read_text(reader, read_number(reader, 2));
        class->name = class->name ? class->name : name;
    }
}

/* An Externalizable writes all of an object by its own code, whatever is above it. */
static void lay_out(struct graph_reader *reader, struct java_class *class)
{
    if (class->flags & SC_EXTERNALIZABLE)
        class->super = class->field_count = class->slot_count = 0;
    const struct java_class *super = class->super ? node_at(reader, class->super) : NULL;
    struct java_declared *fields = node_at(reader, class->fields);
    uint32_t place = class->primitives = super ? super->object_size : sizeof(java_ref);
    for (size_t i = 0; i < class->field_count; i++) {
        fields[i].place = place;
        place += primitive_size(fields[i].type) ? primitive_size(fields[i].type) : sizeof(java_ref);
    }
    class->slots = place - class->slot_count * (uint32_t)sizeof(java_ref);
    class->extra = class->flags & (SC_WRITE_METHOD | SC_EXTERNALIZABLE) ? place : 0;
    class->object_size = place + (class->extra ? sizeof(struct java_extra) : 0);
    class->ancestors = super ? super->ancestors + 1 : 0;
    if (class->ancestors > MAX_ANCESTORS || class->object_size > MAX_OBJECT_SIZE)
        graph_reader_refuse(reader,
                            "a class exceeds the limit of 100 superclasses, or 64 KiB of fields");
}

static java_ref read_new_class(struct graph_reader *reader, uint8_t code)
{
    struct java_class class = {.mark = JAVA_CLASS, .number = reader->class_count++};
    java_ref node = descend(reader) ? allocate(reader, sizeof class) : JAVA_NULL;
    if (node) {
        *(struct java_class *)node_at(reader, node) = class;
        push(reader, &reader->handles, node);
        (code == TC_CLASSDESC ? describe_class : describe_proxy)(reader, &class);
        read_extra(reader, reader->slots.size);
        class.super = read_class(reader);
    }
    reader->depth--;
    if (reader->in.has_stopped)
        return JAVA_NULL;
    lay_out(reader, &class);
    *(struct java_class *)node_at(reader, node) = class;
    return node;
}

/* Returns JAVA_NULL for the class above the topmost. */
static inline java_ref read_class(struct graph_reader *reader)
{
    uint8_t code = (uint8_t)read_number(reader, 1);
    java_ref class = code == TC_REFERENCE ? read_reference(reader) : JAVA_NULL;
    if (class && java_class_of(reader->graph.start, class) == JAVA_CLASS &&
        java_class_at(reader->graph.start, class)->object_size > 0)
        return class;
    if (code == TC_CLASSDESC || code == TC_PROXYCLASSDESC)
        return read_new_class(reader, code);
    if (code != TC_NULL)
        graph_reader_refuse(reader, DAMAGED("a class is expected"));
    return JAVA_NULL;
}

static inline java_ref read_class_of(struct graph_reader *reader, enum java_shape shape)
{
    java_ref class = read_class(reader);
    if (!class || java_class_at(reader->graph.start, class)->shape != shape)
        graph_reader_refuse(reader, DAMAGED("an object does not fit its class"));
    return reader->in.has_stopped ? JAVA_NULL : class;
}

/* ---- Objects ---- */

static inline void read_primitives(struct graph_reader *reader, uint8_t *place, size_t size)
{
    if (size == sizeof(uint64_t) && size <= reader->in.left)
        memcpy(place, advance(&reader->in, size), sizeof(uint64_t));
    else if (size > 0 && size <= reader->in.left)
        memcpy(place, advance(&reader->in, size), size);
    else
        for (size_t i = 0; i < size; i++)
            place[i] = (uint8_t)read_number(reader, 1);
}

/* A boolean is 0 or 1, so a type code in its place shows that writeObject() wrote no fields. */
static inline bool starts_without_fields(struct graph_reader *reader,
                                         const struct java_class *class)
{
    const struct java_declared *first = node_at(reader, class->fields);
    return class->omits_fields || (class->extra && class->field_count > 0 && first->type == 'Z' &&
                                   peek(reader) >= TC_NULL);
}

/* No field starts as block data or its end do. So those show the same. */
static bool shows_no_fields(struct graph_reader *reader, const struct java_class *class)
{
    return class->extra && class->primitives == class->slots &&
           (is_block_data(peek(reader)) || peek(reader) == TC_ENDBLOCKDATA);
}

/* The part of an object that one of its classes wrote, after those of the classes above. */
static void read_part(struct graph_reader *reader, java_ref object, java_ref class_node)
{
    const struct java_class class = *java_class_at(reader->graph.start, class_node);
    if (class.super && class.primitives > sizeof(java_ref))
        read_part(reader, object, class.super);
    bool lacks_fields = starts_without_fields(reader, &class);
    if (!lacks_fields)
        read_primitives(reader, node_at(reader, object + class.primitives),
                        class.slots - class.primitives);
    size_t count = 0;
    for (; count < class.slot_count && !reader->in.has_stopped; count++) {
        if ((lacks_fields |= shows_no_fields(reader, &class)))
            break;
        java_ref member = graph_reader_object(reader);
        ((struct java_slot *)node_at(reader, object + class.slots))[count].ref = member;
    }
    if (!class.extra)
        return;
    if (class.flags & SC_EXTERNALIZABLE && !(class.flags & SC_BLOCK_DATA))
        graph_reader_refuse(reader, "only its own class knows where an object's bytes end");
    size_t first_slot = reader->slots.size;
    if (lacks_fields)
        put_bytes(&reader->slots, node_at(reader, object + class.slots), count * sizeof(java_ref));
    check_memory(reader, &reader->slots);
    struct java_extra extra = read_extra(reader, first_slot);
    extra.lacks_fields = lacks_fields;
    *(struct java_extra *)node_at(reader, object + class.extra) = extra;
}

static java_ref read_plain(struct graph_reader *reader)
{
    java_ref class = read_class_of(reader, JAVA_PLAIN);
    if (!class)
        return JAVA_NULL;
    const struct java_class *layout = java_class_at(reader->graph.start, class);
    unsigned ancestors = layout->ancestors / 4; /* each takes a small frame of the stack */
    java_ref object = allocate(reader, layout->object_size);
    if (!object)
        return JAVA_NULL;
    ((struct java_slot *)node_at(reader, object))->ref = class;
    push(reader, &reader->handles, object);
    reader->depth += ancestors;
    read_part(reader, object, class);
    reader->depth -= ancestors;
    return object;
}

static java_ref read_array(struct graph_reader *reader)
{
    java_ref class = read_class_of(reader, JAVA_ARRAY);
    uint32_t count = read_number(reader, 4);
    java_ref array = new_run(reader, class, count);
    if (!array)
        return JAVA_NULL;
    push(reader, &reader->handles, array);
    uint64_t size = primitive_size(java_class_at(reader->graph.start, class)->element_type);
    if (size > 0) {
        read_bytes(reader, count * size, &reader->graph);
        return array;
    }
    size_t base = reader->slots.size;
    for (; count > 0 && !reader->in.has_stopped; count--)
        push(reader, &reader->slots, graph_reader_object(reader));
    uint32_t start = pop_into_graph(reader, &reader->slots, base);
    ((struct java_run *)node_at(reader, array))->start = start;
    return array;
}

static java_ref read_constant(struct graph_reader *reader)
{
    java_ref constant = new_run(reader, read_class_of(reader, JAVA_ENUM), 0);
    push(reader, &reader->handles, constant);
    java_ref name = graph_reader_object(reader);
    if (!name || java_class_of(reader->graph.start, name) != JAVA_STRING)
        graph_reader_refuse(reader, DAMAGED("an enum's constant has no name"));
    if (reader->in.has_stopped)
        return JAVA_NULL;
    struct java_run *run = node_at(reader, constant);
    run->start = java_run_at(reader->graph.start, name)->start;
    run->count = java_run_at(reader->graph.start, name)->count;
    return constant;
}

static java_ref with_handle(struct graph_reader *reader, java_ref node)
{
    push(reader, &reader->handles, node);
    return node;
}

static inline java_ref read_by_code(struct graph_reader *reader, uint8_t code)
{
    switch (code) {
    case TC_NULL:
        return JAVA_NULL;
    case TC_REFERENCE:
        return read_reference(reader);
    case TC_OBJECT:
        return read_plain(reader);
    case TC_STRING:
        return with_handle(reader, read_text(reader, read_number(reader, 2)));
    case TC_LONGSTRING:
        return with_handle(reader, read_text(reader, walk_number(&reader->in, 8)));
    case TC_ARRAY:
        return read_array(reader);
    case TC_ENUM:
        return read_constant(reader);
    case TC_CLASS:
        return with_handle(reader, read_class(reader));
    case TC_CLASSDESC:
    case TC_PROXYCLASSDESC:
        return read_new_class(reader, code);
    case TC_EXCEPTION:
        graph_reader_refuse(reader, "the JVM met an exception while it wrote the stream");
        return JAVA_NULL;
    default:
        graph_reader_refuse(reader, "the Java stream is damaged, or a class's writeObject() left "
                                    "out its fields: an object is expected");
        return JAVA_NULL;
    }
}

java_ref graph_reader_object(struct graph_reader *reader)
{
    java_ref object = descend(reader) ? read_by_code(reader, (uint8_t)read_number(reader, 1)) : 0;
    reader->depth--;
    return reader->in.has_stopped ? JAVA_NULL : object;
}

/* NOLINTEND(misc-no-recursion) */

/* ---- Streams ---- */

void graph_reader_clear(struct graph_reader *reader, size_t limit)
{
    limit = limit > 0 ? MIN(limit, JAVA_MAX_GRAPH) : JAVA_MAX_GRAPH;
    reader->graph.limit = reader->handles.limit = reader->slots.limit = reader->data.limit = limit;
    reader->graph.size = reader->handles.size = reader->class_count = 0;
    put_repeated(&reader->graph, 0, JAVA_FIRST_NODE);
    check_memory(reader, &reader->graph);
}

void graph_reader_free(struct graph_reader *reader)
{
    builder_free(&reader->graph);
    builder_free(&reader->handles);
    builder_free(&reader->slots);
    builder_free(&reader->data);
}

bool graph_reader_take_reset(struct graph_reader *reader)
{
    uint8_t code = peek(reader);
    if (code == TC_RESET)
        read_number(reader, 1);
    else if (code != STREAM_HEADER >> 24)
        return false;
    else if (read_number(reader, sizeof(uint32_t)) != STREAM_HEADER)
        graph_reader_refuse(reader, DAMAGED("its header is wrong"));
    reader->handles.size = 0;
    return true;
}

java_ref graph_reader_open(struct graph_reader *reader, enum type_code code, const char *name)
{
    static const char unlike[] = "the Java stream is damaged, or holds objects of mixed kinds";
    if (read_number(reader, 1) != code)
        graph_reader_refuse(reader, unlike);
    java_ref class = read_class_of(reader, code == TC_ARRAY ? JAVA_ARRAY : JAVA_PLAIN);
    const uint8_t *graph = reader->graph.start;
    if (class && name &&
        !bytes_equal(java_text(graph, java_class_at(graph, class)->name), bytes_of(name)))
        graph_reader_refuse(reader, unlike);
    push(reader, &reader->handles, JAVA_GONE);
    return reader->in.has_stopped ? JAVA_NULL : class;
}

struct bytes graph_reader_block_data(struct graph_reader *reader)
{
    while (is_block_data(peek(reader)) && reader->block_left == 0)
        reader->block_left = read_block_size(reader);
    size_t size = MIN(reader->block_left, reader->in.left);
    if (size == 0)
        return bytes_of("");
    reader->block_left -= size;
    return (struct bytes){advance(&reader->in, size), size};
}

void graph_reader_close(struct graph_reader *reader)
{
    if (reader->block_left > 0 || read_number(reader, 1) != TC_ENDBLOCKDATA)
        graph_reader_refuse(reader, DAMAGED("an object goes on after its end"));
}

void graph_reader_drop(struct graph_reader *reader, java_ref object)
{
    struct java_slot *last = (void *)(reader->handles.start + reader->handles.size - sizeof *last);
    if (last->ref == object) {
        last->ref = JAVA_GONE;
        reader->graph.size = object;
    }
}
