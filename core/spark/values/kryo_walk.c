/*
 * Classes, marks and references. A reference is spelled by reading the earlier object's bytes
 * again.
 *
 * NOLINTBEGIN(misc-no-recursion): KRYO_MOST_LEVELS bounds it.
 */
#include "base/digits.h"
#include "java/kryo.h"
#include "spark/values/kryo_parts.h"
#include "spark/values/secrets.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    REPEATS_AT_LEAST = 16 << 20,
    REPEATS_PER_BYTE = 256,
    LONGEST_NAME = 300
};

/* ---- Stopping ---- */

bool kryo_walk_stop(struct kryo_walk *walk, enum kryo_stop stop, const char *format, ...)
{
    if (walk->stop != KRYO_GOING)
        return false;
    walk->stopped_at = kryo_walk_offset(walk);
    /* A failed cursor gives zeros, which are no fault of the stream. */
    walk->stop = walk->in.has_failed ? KRYO_CUT : stop;
    if (walk->stop != KRYO_CUT) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(walk->flaw, sizeof walk->flaw, format, arguments);
        va_end(arguments);
    }
    return cursor_fail(&walk->in);
}

bool kryo_charge_repeat(struct kryo_walk *walk, uint64_t size)
{
    if (walk->out->has_failed)
        return kryo_walk_stop(walk, KRYO_NO_MEMORY, "memory ran out");
    if (size > walk->bytes_to_repeat)
        return kryo_walk_stop(
            walk, KRYO_BEYOND_LIMIT,
            "references repeat more than the limit of 16 MiB and %d times the data",
            REPEATS_PER_BYTE);
    walk->bytes_to_repeat -= size;
    return true;
}

/* ---- Classes ---- */

/* Returns its length, or zero if these bytes can be no class's name. */
static size_t unpack_name(struct bytes stored, char name[LONGEST_NAME + 1])
{
    struct cursor in = cursor_over(stored);
    bool is_ascii = stored.size > 0 && stored.start[0] < 0x80;
    if (!is_ascii)
        kryo_take_flagged(&in, &(bool){false});
    if (in.rest.size == 0 || in.rest.size > LONGEST_NAME)
        return 0;
    for (size_t i = 0; i < in.rest.size; i++) {
        uint8_t byte = in.rest.start[i] & (is_ascii ? 0x7f : 0xff);
        if (byte <= ' ' || byte == 0x7f)
            return 0;
        name[i] = (char)(byte < 0x80 ? byte : '?');
    }
    name[in.rest.size] = '\0';
    return in.rest.size;
}

static bool refuse_name(struct kryo_walk *walk, struct bytes stored)
{
    char name[LONGEST_NAME + 1];
    if (unpack_name(stored, name) == 0)
        return kryo_is_damaged(walk, "a class's name");
    walk->has_configuration |= is_configuration_class(bytes_of(name));
    return kryo_walk_stop(walk, KRYO_FOREIGN_CLASS,
                          "the class %s cannot be read, since Kryo stores no names, types or "
                          "lengths of fields",
                          name);
}

/* Each top-level object spells its names anew, and they are mostly those of the one before. */
static void learn_name(struct kryo_walk *walk, struct bytes stored)
{
    struct kryo_name *entry = &walk->names[walk->name_count++];
    if (walk->name_count > walk->names_cached || !bytes_equal(entry->stored, stored)) {
        char name[LONGEST_NAME + 1];
        size_t size = unpack_name(stored, name);
        entry->class = kryo_type_named((struct bytes){(const uint8_t *)name, size});
    }
    entry->stored = stored;
    if (walk->names_cached < walk->name_count)
        walk->names_cached = walk->name_count;
}

/* With `may_be_unknown`, nothing of the class will be read. */
static bool take_name_tag(struct kryo_walk *walk, struct kryo_class_ref *class, bool may_be_unknown)
{
    uint32_t number = kryo_take_number(walk);
    if (number > walk->name_count || (number == walk->name_count && walk->is_repeating))
        return kryo_is_damaged(walk, "a class's number");
    if (number == KRYO_MOST_NAMES)
        return kryo_walk_stop(walk, KRYO_BEYOND_LIMIT,
                              "an object names more than the limit of %d classes", KRYO_MOST_NAMES);
    if (number == walk->name_count) {
        size_t left = walk->in.rest.size;
        learn_name(walk, kryo_take_string(&walk->in));
        if (walk->in.has_failed && left > LONGEST_NAME) {
            walk->in.has_failed = false; /* more bytes would not mend it */
            return kryo_is_damaged(walk, "a class's name");
        }
    } else if (walk->names[number].stored.start == walk->in.rest.start)
        kryo_take_string(&walk->in); /* met again, through a reference */
    *class = walk->names[number].class;
    return class->type || may_be_unknown ? kryo_is_going(walk)
                                         : refuse_name(walk, walk->names[number].stored);
}

static inline bool take_tag(struct kryo_walk *walk, struct kryo_class_ref *class,
                            bool may_be_unknown)
{
    uint32_t tag = kryo_take_number(walk);
    *class = (struct kryo_class_ref){.type = NULL};
    walk->signature = 31 * walk->signature + tag;
    if (tag == KRYO_BY_NAME)
        return take_name_tag(walk, class, may_be_unknown);
    if (tag == KRYO_NULL)
        return kryo_is_going(walk);
    uint32_t id = tag - KRYO_FIRST_ID;
    if (id >= KRYO_FIRST_USER_ID) {
        walk->depends_on_registered = true;
        id = id - KRYO_FIRST_USER_ID < walk->dialect.registered ? KRYO_FIRST_USER_ID
                                                                : id - walk->dialect.registered;
    }
    if (id < KRYO_ID_COUNT)
        *class = walk->by_id[id];
    walk->depends_on_line |= id >= KRYO_FIRST_MOVED_ID;
    return class->type || may_be_unknown ||
           kryo_walk_stop(walk, KRYO_NONSENSE, "the class with Kryo's id %u cannot be read", id);
}

/* ---- Marks and references ---- */

static struct kryo_object *object_at(const struct kryo_walk *walk, size_t number)
{
    return (struct kryo_object *)(void *)walk->objects.start + number;
}

static size_t object_count(const struct kryo_walk *walk)
{
    return walk->objects.size / sizeof(struct kryo_object);
}

/* Field by field: to copy a struct that was only just put together stalls the processor. */
static inline void set_object(struct kryo_object *object, struct kryo_class_ref class,
                              uint32_t start, uint32_t end)
{
    object->class.type = class.type;
    object->class.dimensions = class.dimensions;
    object->start = start;
    object->end = end;
}

/* For one whose body comes next. */
static inline bool count_object(struct kryo_walk *walk, struct kryo_class_ref class)
{
    struct kryo_object *object = (void *)builder_room(&walk->objects, sizeof *object);
    if (!object)
        return kryo_walk_stop(walk, KRYO_NO_MEMORY, "memory ran out");
    set_object(object, class, (uint32_t)kryo_walk_offset(walk), 0);
    walk->objects.size += sizeof *object;
    return true;
}

static inline uint32_t take_mark(struct kryo_walk *walk)
{
    return walk->dialect.lacks_marks ? KRYO_NEW_OBJECT : kryo_take_number(walk);
}

bool kryo_repeat(struct kryo_walk *walk, struct kryo_object object, const struct inside *inside)
{
    if (!walk->out)
        return true;
    if (!object.class.type)
        return kryo_is_damaged(walk, "a collection");
    if (!kryo_charge_repeat(walk, object.end - object.start + 1))
        return false;
    struct cursor after = walk->in;
    bool was_repeating = walk->is_repeating;
    walk->in = cursor_over((struct bytes){walk->start + object.start, object.end - object.start});
    walk->is_repeating = true;
    if (!kryo_read_body(walk, object.class, inside))
        return false;
    walk->is_repeating = was_repeating;
    walk->in = after;
    return true;
}

static bool follow(struct kryo_walk *walk, struct kryo_class_ref class, size_t number,
                   const struct inside *inside)
{
    if (number >= object_count(walk))
        return kryo_is_damaged(walk, "a reference");
    struct kryo_object object = *object_at(walk, number);
    if (object.class.type != class.type || object.class.dimensions != class.dimensions)
        return kryo_is_damaged(walk, "a reference");
    if (object.end == 0)
        return kryo_walk_stop(walk, KRYO_BEYOND_LIMIT, "an object contains itself");
    bool is_good = kryo_repeat(walk, object, inside);
    walk->last = object;
    return is_good;
}

static bool read_new(struct kryo_walk *walk, struct kryo_class_ref class,
                     const struct inside *inside)
{
    uint32_t start = (uint32_t)kryo_walk_offset(walk);
    size_t place = walk->objects.size;
    if ((!walk->is_repeating && !count_object(walk, class)) || !kryo_read_body(walk, class, inside))
        return false;
    uint32_t end = (uint32_t)kryo_walk_offset(walk);
    if (!walk->is_repeating)
        ((struct kryo_object *)(void *)(walk->objects.start + place))->end = end;
    set_object(&walk->last, class, start, end);
    return true;
}

static bool is_boxed(struct kryo_class_ref class)
{
    return class.dimensions == 0 && class.type->shape == SHAPE_BOXED;
}

static bool read_null(struct kryo_walk *walk, const struct inside *inside)
{
    walk->last = (struct kryo_object){.class.type = NULL};
    walk->has_nulls = true;
    if (walk->out)
        put_string(walk->out, "null");
    return inside ? kryo_is_damaged(walk, "a collection") : kryo_is_going(walk);
}

static inline bool read_marked(struct kryo_walk *walk, struct kryo_class_ref class, uint32_t mark,
                               const struct inside *inside)
{
    if (mark == KRYO_NEW_OBJECT)
        return read_new(walk, class, inside);
    return follow(walk, class, (size_t)mark - KRYO_FIRST_ID, inside);
}

/* An object whose class is known. Even without references, a byte says whether it is null. */
bool kryo_read_slot(struct kryo_walk *walk, struct kryo_class_ref class,
                    const struct inside *inside)
{
    uint32_t mark = kryo_take_number(walk);
    if (mark == KRYO_NULL)
        return read_null(walk, inside);
    if (is_boxed(class) && mark == KRYO_NEW_OBJECT)
        return kryo_read_boxed(walk, class);
    return read_marked(walk, class, mark, inside);
}

bool kryo_read_object(struct kryo_walk *walk, const struct inside *inside)
{
    struct kryo_class_ref class;
    if (!take_tag(walk, &class, false))
        return false;
    if (!class.type)
        return read_null(walk, inside);
    if (is_boxed(class) && !inside)
        return kryo_read_boxed(walk, class);
    return read_marked(walk, class, take_mark(walk), inside);
}

bool kryo_skip_object(struct kryo_walk *walk)
{
    struct builder *out = walk->out;
    walk->out = NULL;
    bool is_good = kryo_read_object(walk, NULL);
    walk->out = out;
    return is_good;
}

bool kryo_skip_class(struct kryo_walk *walk)
{
    return take_tag(walk, &(struct kryo_class_ref){.type = NULL}, true);
}

/* An object of java.lang.Class: a class, and whether it is a primitive. */
bool kryo_skip_class_object(struct kryo_walk *walk)
{
    if (take_mark(walk) != KRYO_NEW_OBJECT)
        return kryo_is_going(walk);
    if (!walk->is_repeating && !count_object(walk, (struct kryo_class_ref){.type = NULL}))
        return false;
    return kryo_skip_class(walk) && kryo_read_leaf(walk, 'Z');
}

/* NOLINTEND(misc-no-recursion) */

/* ---- Walks ---- */

void kryo_walk_start(struct kryo_walk *walk, struct bytes bytes, struct kryo_dialect dialect,
                     struct builder *out)
{
    *walk = (struct kryo_walk){
        .in = cursor_over(bytes),
        .out = out,
        .dialect = dialect,
        .start = bytes.start,
        .by_id = kryo_types_by_id(dialect.line),
        .objects.limit = KRYO_MOST_BYTES,
        .bytes_to_repeat = REPEATS_AT_LEAST + (uint64_t)REPEATS_PER_BYTE * bytes.size,
    };
}

void kryo_walk_free(struct kryo_walk *walk)
{
    builder_free(&walk->objects);
}

bool kryo_walk_top(struct kryo_walk *walk)
{
    walk->objects.size = walk->name_count = 0;
    walk->signature = 0;
    return kryo_read_object(walk, NULL);
}

bool kryo_walk_inner(struct kryo_walk *walk)
{
    return kryo_read_object(walk, NULL);
}

bool kryo_walk_enter(struct kryo_walk *walk, struct kryo_class_ref *class)
{
    if (!take_tag(walk, class, false))
        return false;
    if (!class->type || take_mark(walk) != KRYO_NEW_OBJECT)
        return kryo_is_damaged(walk, "an object");
    walk->is_in_internal_row |= class->type->shape == SHAPE_INTERNAL_ROW;
    return count_object(walk, *class);
}

void kryo_walk_assume(struct kryo_walk *walk, size_t name_count, size_t object_count)
{
    walk->name_count = name_count;
    put_repeated(&walk->objects, 0, object_count * sizeof(struct kryo_object));
}
