/*
 * A reference to an earlier object is spelled by reading that object's bytes again.
 *
 * Every element of a JSON array is followed by a comma, and the bracket replaces the last one. So
 * the parts of a collection that is stored as several arrays can simply follow each other.
 *
 * NOLINTBEGIN(misc-no-recursion): KRYO_MOST_LEVELS bounds it.
 */
#include "spark/values/kryo_walk.h"

#include "base/decimal.h"
#include "base/map_names.h"
#include "base/text.h"
#include "java/kryo.h"
#include "java/stream.h"
#include "spark/sql/spelling.h"
#include "spark/values/secrets.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    REPEATS_AT_LEAST = 16 << 20,
    REPEATS_PER_BYTE = 256,
    LONGEST_NAME = 300,
    MOST_VECTOR_LEVELS = 6
};

/* How to spell an array that is the inside of another value. */
struct inside {
    unsigned levels;      /* of arrays that get no brackets */
    uint64_t most;        /* elements; the rest is spare room */
    struct cursor *names; /* of a Row's fields, as JSON strings with a comma after each */
    struct map_names *repeats;
};

static bool read_object(struct kryo_walk *walk, const struct inside *inside);
static bool read_slot(struct kryo_walk *walk, struct kryo_class_ref class,
                      const struct inside *inside);
static bool read_body(struct kryo_walk *walk, struct kryo_class_ref class,
                      const struct inside *inside);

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

static bool is_damaged(struct kryo_walk *walk, const char *what)
{
    return kryo_walk_stop(walk, KRYO_NONSENSE, "%s is damaged", what);
}

static inline bool is_going(struct kryo_walk *walk)
{
    return !walk->in.has_failed || kryo_walk_stop(walk, KRYO_CUT, "cut");
}

static bool charge_repeat(struct kryo_walk *walk, uint64_t size)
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

static inline void put(struct kryo_walk *walk, char character)
{
    if (walk->out)
        put_byte(walk->out, (uint8_t)character);
}

static void close_with(struct kryo_walk *walk, char bracket)
{
    struct builder *out = walk->out;
    if (out && out->size > 0 && out->start[out->size - 1] == ',')
        out->size--;
    put(walk, bracket);
}

static inline uint32_t take_number(struct kryo_walk *walk)
{
    struct cursor *in = &walk->in;
    if (in->rest.size > 0 && in->rest.start[0] < 0x80)
        return take_u8(in);
    struct cursor ahead = *in;
    uint32_t number = take_var(&ahead);
    if (ahead.has_failed && in->rest.size >= 5)
        return is_damaged(walk, "a varint");
    *in = ahead;
    return number;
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
        return is_damaged(walk, "a class's name");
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
    uint32_t number = take_number(walk);
    if (number > walk->name_count || (number == walk->name_count && walk->is_repeating))
        return is_damaged(walk, "a class's number");
    if (number == KRYO_MOST_NAMES)
        return kryo_walk_stop(walk, KRYO_BEYOND_LIMIT,
                              "an object names more than the limit of %d classes", KRYO_MOST_NAMES);
    if (number == walk->name_count)
        learn_name(walk, kryo_take_string(&walk->in));
    else if (walk->names[number].stored.start == walk->in.rest.start)
        kryo_take_string(&walk->in); /* met again, through a reference */
    *class = walk->names[number].class;
    return class->type || may_be_unknown ? is_going(walk)
                                         : refuse_name(walk, walk->names[number].stored);
}

static inline bool take_class(struct kryo_walk *walk, struct kryo_class_ref *class,
                              bool may_be_unknown)
{
    uint32_t tag = take_number(walk);
    *class = (struct kryo_class_ref){.type = NULL};
    if (tag == KRYO_BY_NAME)
        return take_name_tag(walk, class, may_be_unknown);
    if (tag == KRYO_NULL)
        return is_going(walk);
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

static inline bool count_object(struct kryo_walk *walk, struct kryo_object object)
{
    put_bytes(&walk->objects, &object, sizeof object);
    return !walk->objects.has_failed || kryo_walk_stop(walk, KRYO_NO_MEMORY, "memory ran out");
}

static inline uint32_t take_mark(struct kryo_walk *walk)
{
    return walk->dialect.lacks_marks ? KRYO_NEW_OBJECT : take_number(walk);
}

/* Spells an object that has been read before. */
static bool repeat(struct kryo_walk *walk, struct kryo_object object, const struct inside *inside)
{
    if (!walk->out)
        return true;
    if (!object.class.type)
        return is_damaged(walk, "a collection");
    if (!charge_repeat(walk, object.end - object.start + 1))
        return false;
    struct cursor after = walk->in;
    bool was_repeating = walk->is_repeating;
    walk->in = cursor_over((struct bytes){walk->start + object.start, object.end - object.start});
    walk->is_repeating = true;
    if (!read_body(walk, object.class, inside))
        return false;
    walk->is_repeating = was_repeating;
    walk->in = after;
    return true;
}

static bool follow(struct kryo_walk *walk, struct kryo_class_ref class, size_t number,
                   const struct inside *inside)
{
    if (number >= object_count(walk))
        return is_damaged(walk, "a reference");
    struct kryo_object object = *object_at(walk, number);
    if (object.class.type != class.type || object.class.dimensions != class.dimensions)
        return is_damaged(walk, "a reference");
    if (object.end == 0)
        return kryo_walk_stop(walk, KRYO_BEYOND_LIMIT, "an object contains itself");
    bool is_good = repeat(walk, object, inside);
    walk->last = object;
    return is_good;
}

static bool read_new(struct kryo_walk *walk, struct kryo_class_ref class,
                     const struct inside *inside)
{
    struct kryo_object object = {.class = class, (uint32_t)kryo_walk_offset(walk)};
    size_t place = walk->objects.size;
    if ((!walk->is_repeating && !count_object(walk, object)) || !read_body(walk, class, inside))
        return false;
    object.end = (uint32_t)kryo_walk_offset(walk);
    if (!walk->is_repeating)
        ((struct kryo_object *)(void *)(walk->objects.start + place))->end = object.end;
    walk->last = object;
    return true;
}

static bool is_boxed(struct kryo_class_ref class)
{
    return class.dimensions == 0 && class.type->shape == SHAPE_BOXED;
}

static inline bool read_boxed(struct kryo_walk *walk, struct kryo_class_ref class)
{
    walk->last = (struct kryo_object){.class = class};
    return kryo_read_leaf(walk, class.type->layout[0]) && is_going(walk);
}

static bool read_null(struct kryo_walk *walk, const struct inside *inside)
{
    walk->last = (struct kryo_object){.class.type = NULL};
    walk->has_nulls = true;
    if (walk->out)
        put_string(walk->out, "null");
    return inside ? is_damaged(walk, "a collection") : is_going(walk);
}

static inline bool read_marked(struct kryo_walk *walk, struct kryo_class_ref class, uint32_t mark,
                               const struct inside *inside)
{
    if (mark == KRYO_NEW_OBJECT)
        return read_new(walk, class, inside);
    return follow(walk, class, (size_t)mark - KRYO_FIRST_ID, inside);
}

/* An object whose class is known. Even without references, a byte says whether it is null. */
static bool read_slot(struct kryo_walk *walk, struct kryo_class_ref class,
                      const struct inside *inside)
{
    uint32_t mark = take_number(walk);
    if (mark == KRYO_NULL)
        return read_null(walk, inside);
    if (is_boxed(class) && mark == KRYO_NEW_OBJECT)
        return read_boxed(walk, class);
    return read_marked(walk, class, mark, inside);
}

static bool read_object(struct kryo_walk *walk, const struct inside *inside)
{
    struct kryo_class_ref class;
    if (!take_class(walk, &class, false))
        return false;
    if (!class.type)
        return read_null(walk, inside);
    if (is_boxed(class) && !inside)
        return read_boxed(walk, class);
    return read_marked(walk, class, take_mark(walk), inside);
}

/* It is then in `last`. */
static bool skip_object(struct kryo_walk *walk)
{
    struct builder *out = walk->out;
    walk->out = NULL;
    bool is_good = read_object(walk, NULL);
    walk->out = out;
    return is_good;
}

/* ---- Templates ---- */

/* An object of java.lang.Class: a class, and whether it is a primitive. */
static bool skip_class_object(struct kryo_walk *walk)
{
    struct kryo_class_ref class;
    if (take_mark(walk) != KRYO_NEW_OBJECT)
        return is_going(walk);
    if (!walk->is_repeating && !count_object(walk, (struct kryo_object){.class.type = NULL}))
        return false;
    return take_class(walk, &class, true) && kryo_read_leaf(walk, 'Z');
}

static bool read_part(struct kryo_walk *walk, char letter)
{
    static const char slots[] = "zbsijfdc"; /* in the order of their ids */
    struct kryo_class_ref class;
    if (letter == 'O')
        return read_object(walk, NULL);
    if (letter == 'K')
        return take_class(walk, &class, true);
    if (letter == 'L')
        return skip_class_object(walk);
    if (letter == 't')
        return read_slot(walk, walk->by_id[KRYO_ID_STRING], NULL);
    if (letter >= 'a')
        return read_slot(walk, walk->by_id[KRYO_ID_BOOLEANS + (strchr(slots, letter) - slots)],
                         NULL);
    return kryo_read_leaf(walk, letter);
}

static bool read_layout(struct kryo_walk *walk, const char *layout)
{
    struct builder *out = walk->out;
    bool is_good = true;
    for (; *layout && is_good; layout++) {
        if (*layout == '%' || *layout == '#') {
            walk->out = *layout == '%' ? out : NULL;
            is_good = read_part(walk, *++layout);
            walk->out = out;
        } else {
            put(walk, *layout);
        }
    }
    return is_good;
}

static bool refuse_type(struct kryo_walk *walk, const struct kryo_type *type)
{
    return kryo_walk_stop(walk,
                          type->ids[walk->dialect.line] > 0 ? KRYO_NONSENSE : KRYO_FOREIGN_CLASS,
                          "the class %s cannot be read", type->name);
}

static bool read_schema(struct kryo_walk *walk, const struct kryo_type *type)
{
    if (walk->depth == 1 || (walk->out && !walk->is_in_schema))
        return refuse_type(walk, type);
    walk->depends_on_line |= type->layout_4 != NULL;
    return read_layout(walk, type->layout_4 && walk->dialect.line == SPARK_4 ? type->layout_4
                                                                             : type->layout);
}

/* ---- Arrays and collections ---- */

static bool check_count(struct kryo_walk *walk, uint32_t count)
{
    return count <= KRYO_MOST_BYTES ? is_going(walk) : is_damaged(walk, "a count");
}

static bool read_objects(struct kryo_walk *walk, uint32_t count)
{
    put(walk, '[');
    for (uint32_t i = 0; i < count; i++) {
        if (!read_object(walk, NULL))
            return false;
        put(walk, ',');
    }
    close_with(walk, ']');
    return true;
}

/* Takes a JSON string that we wrote. */
static struct bytes take_json_string(struct cursor *json)
{
    size_t size = 1;
    while (size < json->rest.size && json->rest.start[size] != '"')
        size += json->rest.start[size] == '\\' ? 2 : 1;
    return take_bytes(json, size + 1);
}

static bool put_field_name(struct kryo_walk *walk, const struct inside *inside)
{
    size_t start = walk->out->size;
    struct bytes name = take_json_string(inside->names);
    take_u8(inside->names);
    if (name.size == 0 || name.start[0] != '"')
        return is_damaged(walk, "a Row's schema");
    put_bytes(walk->out, name.start, name.size);
    map_names_add(inside->repeats, walk->out, start);
    return true;
}

static bool read_element(struct kryo_walk *walk, struct kryo_class_ref array,
                         const struct inside *inside)
{
    if (array.dimensions == 0)
        return array.type->shape == SHAPE_BYTES ? kryo_read_leaf(walk, 'B') && is_going(walk)
                                                : read_boxed(walk, array);
    struct kryo_class_ref element = {array.type, array.dimensions - 1};
    return element.dimensions > 0 || element.type->is_final ? read_slot(walk, element, inside)
                                                            : read_object(walk, inside);
}

static bool read_inner_array(struct kryo_walk *walk, struct kryo_class_ref array, uint32_t count,
                             const struct inside *inside)
{
    struct builder *out = walk->out;
    struct inside deeper = {.levels = inside->levels - 1, UINT64_MAX};
    bool is_good = true;
    for (uint32_t i = 0; i < count && is_good; i++) {
        if (i == inside->most)
            walk->out = NULL;
        is_good = (!inside->names || put_field_name(walk, inside)) &&
                  read_element(walk, array, deeper.levels > 0 ? &deeper : NULL);
        if (deeper.levels == 0)
            put(walk, ',');
    }
    walk->out = out;
    return is_good;
}

static bool read_bytes(struct kryo_walk *walk, uint32_t count)
{
    struct bytes bytes = take_bytes(&walk->in, count);
    if (walk->out && walk->key_at == walk->out->size)
        walk->key_at = 0;
    if (walk->out)
        sql_put_base64(walk->out, bytes);
    return true;
}

static bool read_array(struct kryo_walk *walk, struct kryo_class_ref array,
                       const struct inside *inside)
{
    uint32_t count = take_number(walk) - 1;
    if (!check_count(walk, count))
        return false;
    if (inside)
        return read_inner_array(walk, array, count, inside);
    if (array.dimensions == 0 && array.type->shape == SHAPE_BYTES)
        return read_bytes(walk, count);
    put(walk, '[');
    bool is_good = read_inner_array(walk, array, count, &(struct inside){.levels = 1, UINT64_MAX});
    close_with(walk, ']');
    return is_good;
}

/* Scala's collections start with this. */
static bool take_scala_count(struct kryo_walk *walk, const struct kryo_type *type, uint32_t *count)
{
    *count = (uint32_t)kryo_walk_int(walk);
    bool fits = type->count == NOT_EMPTY
                    ? *count > 0
                    : type->count == ANY_COUNT || *count == (uint32_t)type->count;
    return (fits || is_damaged(walk, "a count")) && check_count(walk, *count) &&
           read_layout(walk, type->layout);
}

static bool was_last(const struct kryo_walk *walk, const char *name_start)
{
    const struct kryo_class_ref *class = &walk->last.class;
    return class->type && class->dimensions == 0 && starts_with(class->type->name, name_start);
}

/* Its id in Spark 4 is TreeMap's in Spark 3. But no ordering that we know sorts tuples. */
static bool read_sorted_set(struct kryo_walk *walk, const struct kryo_type *type)
{
    uint32_t count;
    return take_scala_count(walk, type, &count) && read_objects(walk, count) &&
           (count == 0 || was_last(walk, "java.lang.") || is_damaged(walk, "a sorted set"));
}

static bool read_range(struct kryo_walk *walk)
{
    kryo_walk_int(walk); /* its end, which may or may not belong to it */
    uint8_t is_empty = take_u8(&walk->in);
    int64_t last = kryo_walk_int(walk);
    int64_t count = kryo_walk_int(walk);
    int64_t first = kryo_walk_int(walk);
    int64_t step = kryo_walk_int(walk);
    if (step == 0 || count < 0 || is_empty != (count == 0) ||
        (count > 0 && first + (count - 1) * step != last))
        return is_damaged(walk, "a Range");
    if (!walk->out || !charge_repeat(walk, (uint64_t)count))
        return !walk->out;
    put(walk, '[');
    for (int64_t i = 0; i < count; i++) {
        put_decimal(walk->out, first + i * step);
        put(walk, ',');
    }
    close_with(walk, ']');
    return true;
}

/* Its fields come in the order of their names: data, the lengths, the prefixes, the suffixes. */
static bool read_vector(struct kryo_walk *walk, unsigned levels)
{
    struct kryo_object parts[2 * MOST_VECTOR_LEVELS];
    unsigned count = 2 * levels - 1;
    if (!skip_object(walk))
        return false;
    parts[levels - 1] = walk->last;
    for (unsigned i = 0; i < levels; i++)
        kryo_walk_int(walk);
    for (unsigned i = 0; i < count - 1; i++) {
        if (!skip_object(walk))
            return false;
        parts[i < levels - 1 ? i : count - 1 - (i - (levels - 1))] = walk->last;
    }
    put(walk, '[');
    for (unsigned i = 0; i < count; i++)
        if (!repeat(walk, parts[i],
                    &(struct inside){.levels = i < levels ? i + 1 : count - i, UINT64_MAX}))
            return false;
    close_with(walk, ']');
    return true;
}

/* What groupByKey gives: two elements, a ClassTag, the count, and an array for the others. */
static bool read_compact_buffer(struct kryo_walk *walk)
{
    size_t ends[3];
    put(walk, '[');
    for (size_t i = 0; i < 3; i++) {
        ends[i] = walk->out ? walk->out->size : 0;
        if (!read_layout(walk, i < 2 ? "%O," : "#O"))
            return false;
    }
    uint32_t count = (uint32_t)kryo_walk_int(walk);
    if (walk->out && count < 2)
        walk->out->size = ends[count];
    bool is_good = check_count(walk, count) &&
                   (count > 2 ? read_object(walk, &(struct inside){.levels = 1, count - 2})
                              : skip_object(walk));
    close_with(walk, ']');
    return is_good;
}

/* ---- Maps and Rows ---- */

/* Rewrites [[key,value],...] from `start` on. `ends` has the offset after each pair's comma. */
static void turn_into_object(struct builder *out, size_t start, const struct builder *ends)
{
    struct builder pairs = {.start = NULL};
    struct map_names names = {.spans.start = NULL};
    put_bytes(&pairs, out->start + start, out->size - start);
    out->has_failed |= pairs.has_failed || ends->has_failed;
    out->size = start;
    put_byte(out, '{');
    for (size_t i = 0, at = 1, end; i < ends->size && !out->has_failed; i += sizeof end, at = end) {
        memcpy(&end, ends->start + i, sizeof end);
        end -= start;
        struct cursor pair = cursor_over((struct bytes){pairs.start + at + 1, end - at - 3});
        struct bytes key = take_json_string(&pair);
        take_u8(&pair);
        if (i > 0)
            put_byte(out, ',');
        put_bytes(out, key.start, key.size);
        map_names_add(&names, out, out->size - key.size);
        put_bytes(out, pair.rest.start, pair.rest.size);
    }
    put_byte(out, '}');
    map_names_finish(&names, out);
    builder_free(&pairs);
}

static bool read_pair(struct kryo_walk *walk, bool is_tuple)
{
    if (!is_tuple)
        return read_objects(walk, 2);
    if (!read_object(walk, NULL))
        return false;
    return (was_last(walk, "scala.Tuple2") && walk->last.class.type->count <= 2) ||
           is_damaged(walk, "a map's entry");
}

static bool read_map(struct kryo_walk *walk, uint32_t count, bool has_tuples)
{
    struct builder *out = walk->out;
    struct builder ends = {.start = NULL};
    size_t start = out ? out->size : 0;
    size_t outer_key = walk->key_at;
    bool has_text_keys = out != NULL;
    bool is_good = true;
    put(walk, '[');
    for (uint32_t i = 0; i < count && is_good; i++) {
        walk->key_at = out ? out->size + 1 : 0;
        is_good = read_pair(walk, has_tuples);
        put(walk, ',');
        has_text_keys = has_text_keys && is_good && !out->has_failed && walk->key_at > 0 &&
                        out->start[walk->key_at] == '"';
        if (has_text_keys)
            put_bytes(&ends, &out->size, sizeof out->size);
    }
    if (has_text_keys && !out->has_failed)
        turn_into_object(out, start, &ends);
    else
        close_with(walk, ']');
    walk->key_at = outer_key;
    builder_free(&ends);
    return is_good;
}

static bool put_row(struct kryo_walk *walk, struct bytes names)
{
    struct cursor rest = cursor_over(names);
    struct map_names repeats = {.spans.start = NULL};
    take_u8(&rest);
    put(walk, '{');
    bool is_good = read_object(walk, &(struct inside){1, UINT64_MAX, &rest, &repeats});
    close_with(walk, '}');
    map_names_finish(&repeats, walk->out);
    return is_good && (rest.rest.size <= 1 || is_damaged(walk, "a Row"));
}

/* Its schema, which is spelled aside as an array of names, and an array of its values. */
static bool read_row(struct kryo_walk *walk)
{
    struct builder *out = walk->out;
    if (!out || walk->is_in_schema)
        return out ? is_damaged(walk, "a Row's schema") : read_layout(walk, "#O#O");
    struct builder names = {.limit = out->limit};
    size_t outer_key = walk->key_at;
    walk->out = &names;
    walk->is_in_schema = true;
    bool is_good = read_object(walk, NULL);
    walk->is_in_schema = false;
    walk->out = out;
    walk->key_at = outer_key;
    out->has_failed |= names.has_failed;
    is_good =
        is_good && (walk->last.class.type ? put_row(walk, built(&names)) : read_object(walk, NULL));
    builder_free(&names);
    return is_good;
}

static bool read_internal_row(struct kryo_walk *walk)
{
    bool was_in_one = walk->is_in_internal_row;
    walk->is_in_internal_row = true;
    bool is_good = read_object(walk, NULL);
    walk->is_in_internal_row = was_in_one;
    return is_good;
}

/* ---- Other bodies ---- */

/* A number that is kept in a long, unless an object for larger ones is there. */
static bool read_number(struct kryo_walk *walk, bool is_decimal)
{
    size_t start = walk->out ? walk->out->size : 0;
    if (!(is_decimal ? read_slot(walk, walk->by_id[KRYO_ID_BIG_DECIMAL(walk->dialect.line)], NULL)
                     : read_object(walk, NULL)))
        return false;
    walk->depends_on_line |= !is_decimal;
    if (!is_decimal && walk->dialect.line == SPARK_3)
        return walk->last.class.type || is_damaged(walk, "a BigInt");
    int32_t scale = is_decimal ? (kryo_walk_int(walk), kryo_walk_int(walk)) : 0;
    int64_t unscaled = kryo_walk_long(walk);
    if (walk->out && !walk->last.class.type) {
        walk->out->size = start;
        put_scaled(walk->out, unscaled, scale, DECIMAL_SCIENTIFIC);
    }
    return true;
}

static bool put_opaque(struct kryo_walk *walk, const struct kryo_type *type, struct bytes bytes)
{
    if (walk->out) {
        put_string(walk->out, "{\"@class\":\"");
        put_string(walk->out, type->name);
        put_string(walk->out, "\",\"@hex\":");
        json_put_hex(walk->out, bytes);
        put(walk, '}');
    }
    return true;
}

static bool read_unsafe_row(struct kryo_walk *walk, const struct kryo_type *type)
{
    uint32_t size = (uint32_t)kryo_walk_int(walk);
    uint32_t columns = (uint32_t)kryo_walk_int(walk);
    if (size % 8 != 0 || columns > size / 8)
        return is_damaged(walk, "a row's length");
    return put_opaque(walk, type, take_bytes(&walk->in, size));
}

static bool read_java_stream(struct kryo_walk *walk, const struct kryo_type *type)
{
    struct cursor before = walk->in;
    if (before.rest.size >= 4 && !java_stream_starts(before.rest.start, before.rest.size))
        return is_damaged(walk, "a Java stream");
    walk->has_configuration |= is_configuration_class(bytes_of(type->name));
    return java_stream_skip(&walk->in) ? put_opaque(walk, type, taken_since(&before, &walk->in))
                                       : cursor_fail(&walk->in);
}

static bool read_shape(struct kryo_walk *walk, const struct kryo_type *type)
{
    uint32_t count;
    switch (type->shape) {
    case SHAPE_TEMPLATE:
        return read_layout(walk, type->layout);
    case SHAPE_SCHEMA:
        return read_schema(walk, type);
    case SHAPE_TUPLE:
        return read_objects(walk, (uint32_t)type->count);
    case SHAPE_SEQUENCE:
        return take_scala_count(walk, type, &count) && read_objects(walk, count);
    case SHAPE_SORTED_SET:
        return read_sorted_set(walk, type);
    case SHAPE_INTERNAL_ROW:
        return read_internal_row(walk);
    case SHAPE_UTF8:
        /* Its id is ArrayBuffer's in Spark 3, which is far more common outside of Spark's rows. */
        return walk->is_in_internal_row ? read_layout(walk, type->layout) : refuse_type(walk, type);
    case SHAPE_BIG_DECIMAL:
        return read_object(walk, NULL) &&
               (was_last(walk, "java.math.BigDecimal") || is_damaged(walk, "a BigDecimal"));
    case SHAPE_SCALA_MAP:
        return take_scala_count(walk, type, &count) && read_map(walk, count, true);
    case SHAPE_JAVA_LIST:
        return read_layout(walk, type->layout) && check_count(walk, count = take_number(walk)) &&
               read_objects(walk, count);
    case SHAPE_JAVA_MAP:
        return read_layout(walk, type->layout) &&
               check_count(walk, count = (uint32_t)kryo_walk_int(walk)) &&
               read_map(walk, count, false);
    case SHAPE_SINGLETON_MAP:
        return read_map(walk, 1, false);
    case SHAPE_RANGE:
        return read_range(walk);
    case SHAPE_VECTOR:
        return read_vector(walk, (unsigned)type->count);
    case SHAPE_COMPACT_BUFFER:
        return read_compact_buffer(walk);
    case SHAPE_ROW:
        return read_row(walk);
    case SHAPE_BIG_INT:
    case SHAPE_DECIMAL:
        return read_number(walk, type->shape == SHAPE_DECIMAL);
    case SHAPE_UNSAFE_ROW:
        return read_unsafe_row(walk, type);
    case SHAPE_JAVA_STREAM:
        return read_java_stream(walk, type);
    default:
        return refuse_type(walk, type);
    }
}

static bool read_body(struct kryo_walk *walk, struct kryo_class_ref class,
                      const struct inside *inside)
{
    bool is_array = class.dimensions > 0 || class.type->shape == SHAPE_BYTES ||
                    class.type->shape == SHAPE_PRIMITIVES;
    if (inside && !is_array)
        return is_damaged(walk, "a collection");
    if (walk->depth == KRYO_MOST_LEVELS)
        return kryo_walk_stop(walk, KRYO_BEYOND_LIMIT, "objects nest deeper than the limit of %d",
                              KRYO_MOST_LEVELS);
    walk->depth++;
    bool is_good = is_array ? read_array(walk, class, inside) : read_shape(walk, class.type);
    walk->depth--;
    return is_going(walk) && is_good;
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
    return read_object(walk, NULL);
}

bool kryo_walk_inner(struct kryo_walk *walk)
{
    return read_object(walk, NULL);
}

bool kryo_walk_enter(struct kryo_walk *walk, struct kryo_class_ref *class)
{
    if (!take_class(walk, class, false))
        return false;
    if (!class->type || take_mark(walk) != KRYO_NEW_OBJECT)
        return is_damaged(walk, "an object");
    walk->is_in_internal_row |= class->type->shape == SHAPE_INTERNAL_ROW;
    return count_object(walk, (struct kryo_object){.class = *class});
}

void kryo_walk_assume(struct kryo_walk *walk, size_t name_count, size_t object_count)
{
    walk->name_count = name_count;
    put_repeated(&walk->objects, 0, object_count * sizeof(struct kryo_object));
}
