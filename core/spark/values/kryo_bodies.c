/*
 * The bodies of the objects that hold others.
 *
 * Every element of a JSON array is followed by a comma, and the bracket replaces the last one. So
 * the parts of a collection that is stored as several arrays can simply follow each other.
 *
 * NOLINTBEGIN(misc-no-recursion): KRYO_MOST_LEVELS bounds it.
 */
#include "base/decimal.h"
#include "base/text.h"
#include "java/graph_reader.h"
#include "spark/sql/spelling.h"
#include "spark/values/jvm_json.h"
#include "spark/values/kryo_parts.h"
#include "spark/values/pickle.h"
#include "spark/values/secrets.h"

enum {
    MOST_VECTOR_LEVELS = 6
};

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

/* ---- Templates ---- */

static bool read_part(struct kryo_walk *walk, char letter)
{
    static const char slots[] = "zbsijfdc"; /* in the order of their ids */
    if (letter == 'O')
        return kryo_read_object(walk, NULL);
    if (letter == 'K')
        return kryo_skip_class(walk);
    if (letter == 'L')
        return kryo_skip_class_object(walk);
    if (letter == 't')
        return kryo_read_slot(walk, walk->by_id[KRYO_ID_STRING], NULL);
    if (letter >= 'a')
        return kryo_read_slot(walk, walk->by_id[KRYO_ID_BOOLEANS + (strchr(slots, letter) - slots)],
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
    return count <= KRYO_MOST_BYTES ? kryo_is_going(walk) : kryo_is_damaged(walk, "a count");
}

static bool read_objects(struct kryo_walk *walk, uint32_t count)
{
    put(walk, '[');
    for (uint32_t i = 0; i < count; i++) {
        if (!kryo_read_object(walk, NULL))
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
        return kryo_is_damaged(walk, "a Row's schema");
    put_bytes(walk->out, name.start, name.size);
    map_names_add(inside->repeats, walk->out, start);
    return true;
}

static bool read_element(struct kryo_walk *walk, struct kryo_class_ref array,
                         const struct inside *inside)
{
    if (array.dimensions == 0)
        return array.type->shape == SHAPE_BYTES ? kryo_read_leaf(walk, 'B') && kryo_is_going(walk)
                                                : kryo_read_boxed(walk, array);
    struct kryo_class_ref element = {array.type, array.dimensions - 1};
    return element.dimensions > 0 || element.type->is_final ? kryo_read_slot(walk, element, inside)
                                                            : kryo_read_object(walk, inside);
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

/* PySpark's zip and cartesian give pairs of pickled batches, or pairs of such pairs. */
static bool read_bytes(struct kryo_walk *walk, uint32_t count)
{
    struct bytes bytes = take_bytes(&walk->in, count);
    if (!walk->out)
        return true;
    bool is_within_pairs = walk->pair_depth > 0 && walk->pair_depth == walk->depth - 1;
    if (!is_within_pairs || !pickle_starts(bytes, bytes.size)) {
        sql_put_base64(walk->out, bytes);
        return true;
    }
    size_t start = walk->out->size;
    return pickle_put_nested(walk->out, bytes) ? kryo_charge_repeat(walk, walk->out->size - start)
                                               : kryo_is_damaged(walk, "a pickle");
}

static bool read_array(struct kryo_walk *walk, struct kryo_class_ref array,
                       const struct inside *inside)
{
    uint32_t count = kryo_take_number(walk) - 1;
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
    return (fits || kryo_is_damaged(walk, "a count")) && check_count(walk, *count) &&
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
           (count == 0 || was_last(walk, "java.lang.") || kryo_is_damaged(walk, "a sorted set"));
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
        return kryo_is_damaged(walk, "a Range");
    if (!walk->out || !kryo_charge_repeat(walk, (uint64_t)count))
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
    if (!kryo_skip_object(walk))
        return false;
    parts[levels - 1] = walk->last;
    for (unsigned i = 0; i < levels; i++)
        kryo_walk_int(walk);
    for (unsigned i = 0; i < count - 1; i++) {
        if (!kryo_skip_object(walk))
            return false;
        parts[i < levels - 1 ? i : count - 1 - (i - (levels - 1))] = walk->last;
    }
    put(walk, '[');
    for (unsigned i = 0; i < count; i++)
        if (!kryo_repeat(walk, parts[i],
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
                   (count > 2 ? kryo_read_object(walk, &(struct inside){.levels = 1, count - 2})
                              : kryo_skip_object(walk));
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
    if (!kryo_read_object(walk, NULL))
        return false;
    return (was_last(walk, "scala.Tuple2") && walk->last.class.type->count <= 2) ||
           kryo_is_damaged(walk, "a map's entry");
}

static bool read_map(struct kryo_walk *walk, uint32_t count, bool has_tuples)
{
    struct builder *out = walk->out;
    struct builder ends = {.start = NULL};
    size_t start = out ? out->size : 0;
    struct kryo_key outer_key = walk->key;
    bool has_text_keys = out != NULL;
    bool is_good = true;
    put(walk, '[');
    for (uint32_t i = 0; i < count && is_good; i++) {
        walk->key = (struct kryo_key){.start = out ? out->size + 1 : 0};
        is_good = read_pair(walk, has_tuples);
        put(walk, ',');
        has_text_keys = has_text_keys && is_good && walk->key.is_text;
        if (has_text_keys)
            put_bytes(&ends, &out->size, sizeof out->size);
    }
    if (has_text_keys && !out->has_failed)
        turn_into_object(out, start, &ends);
    else
        close_with(walk, ']');
    walk->key = outer_key;
    builder_free(&ends);
    return is_good;
}

static bool put_row(struct kryo_walk *walk, struct bytes names)
{
    struct cursor rest = cursor_over(names);
    struct map_names repeats = {.spans.start = NULL};
    take_u8(&rest);
    put(walk, '{');
    bool is_good = kryo_read_object(walk, &(struct inside){1, UINT64_MAX, &rest, &repeats});
    close_with(walk, '}');
    map_names_finish(&repeats, walk->out);
    return is_good && (rest.rest.size <= 1 || kryo_is_damaged(walk, "a Row"));
}

/* Its schema, which is spelled aside as an array of names, and an array of its values. */
static bool read_row(struct kryo_walk *walk)
{
    struct builder *out = walk->out;
    if (!out || walk->is_in_schema)
        return out ? kryo_is_damaged(walk, "a Row's schema") : read_layout(walk, "#O#O");
    struct builder names = {.limit = out->limit};
    struct kryo_key outer_key = walk->key;
    walk->out = &names;
    walk->is_in_schema = true;
    bool is_good = kryo_read_object(walk, NULL);
    walk->is_in_schema = false;
    walk->out = out;
    walk->key = outer_key;
    out->has_failed |= names.has_failed;
    is_good = is_good &&
              (walk->last.class.type ? put_row(walk, built(&names)) : kryo_read_object(walk, NULL));
    builder_free(&names);
    return is_good;
}

static bool read_internal_row(struct kryo_walk *walk)
{
    bool was_in_one = walk->is_in_internal_row;
    walk->is_in_internal_row = true;
    bool is_good = kryo_read_object(walk, NULL);
    walk->is_in_internal_row = was_in_one;
    return is_good;
}

/* ---- Other bodies ---- */

/* A number that is kept in a long, unless an object for larger ones is there. */
static bool read_number(struct kryo_walk *walk, bool is_decimal)
{
    size_t start = walk->out ? walk->out->size : 0;
    if (!(is_decimal
              ? kryo_read_slot(walk, walk->by_id[KRYO_ID_BIG_DECIMAL(walk->dialect.line)], NULL)
              : kryo_read_object(walk, NULL)))
        return false;
    walk->depends_on_line |= !is_decimal;
    if (!is_decimal && walk->dialect.line == SPARK_3)
        return walk->last.class.type || kryo_is_damaged(walk, "a BigInt");
    int32_t scale = is_decimal ? (kryo_walk_int(walk), kryo_walk_int(walk)) : 0;
    int64_t unscaled = kryo_walk_long(walk);
    if (walk->out && !walk->last.class.type) {
        walk->out->size = start;
        put_scaled(walk->out, unscaled, scale, DECIMAL_PLAIN);
    }
    return true;
}

/* Within another object, nothing tells a row's types. */
static bool read_unsafe_row(struct kryo_walk *walk, const struct kryo_type *type)
{
    uint32_t size = (uint32_t)kryo_walk_int(walk);
    uint32_t columns = (uint32_t)kryo_walk_int(walk);
    if (size % 8 != 0 || columns > size / 8)
        return kryo_is_damaged(walk, "a row's length");
    struct bytes row = take_bytes(&walk->in, size);
    if (walk->out) {
        put_string(walk->out, "{\"@class\":\"");
        put_string(walk->out, type->name);
        put_string(walk->out, "\",\"@hex\":");
        json_put_hex(walk->out, row);
        put(walk, '}');
    }
    return true;
}

static bool spell_java_object(struct kryo_walk *walk, struct bytes graph, java_ref object)
{
    const char *flaw = jvm_put_lines(
        walk->out, graph, (struct java_slots){&(struct java_slot){object}, 1}, JVM_OBJECTS);
    walk->out->size -= !flaw && !walk->out->has_failed; /* the line's end */
    return !flaw || kryo_walk_stop(walk, KRYO_BEYOND_LIMIT, "%s", flaw);
}

static bool read_java_stream(struct kryo_walk *walk, const struct kryo_type *type)
{
    struct bytes bytes = walk->in.rest;
    if (take_unsigned(&walk->in, sizeof(uint32_t)) != STREAM_HEADER)
        return kryo_is_damaged(walk, "a Java stream");
    walk->has_configuration |= is_configuration_class(bytes_of(type->name));
    struct graph_reader java = {.in = {.next = bytes.start, .left = bytes.size}};
    graph_reader_clear(&java, KRYO_MOST_BYTES);
    graph_reader_take_reset(&java);
    java_ref object = graph_reader_object(&java);
    if (java.lacks_memory)
        kryo_walk_stop(walk, KRYO_NO_MEMORY, "memory ran out");
    else if (java.flaw)
        kryo_walk_stop(walk, KRYO_NONSENSE, "%s", java.flaw);
    else if (java.in.has_stopped)
        cursor_fail(&walk->in);
    else if (!walk->out || spell_java_object(walk, built(&java.graph), object))
        take_bytes(&walk->in, java.in.offset - sizeof(uint32_t));
    graph_reader_free(&java);
    return kryo_is_going(walk);
}

static bool read_tuple(struct kryo_walk *walk, uint32_t count)
{
    bool is_outer_pair = count == 2 && walk->pair_depth == walk->depth - 1;
    walk->pair_depth += is_outer_pair;
    bool is_good = read_objects(walk, count);
    walk->pair_depth -= is_outer_pair;
    return is_good;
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
        return read_tuple(walk, (uint32_t)type->count);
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
        return kryo_read_object(walk, NULL) &&
               (was_last(walk, "java.math.BigDecimal") || kryo_is_damaged(walk, "a BigDecimal"));
    case SHAPE_SCALA_MAP:
        return take_scala_count(walk, type, &count) && read_map(walk, count, true);
    case SHAPE_JAVA_LIST:
        return read_layout(walk, type->layout) &&
               check_count(walk, count = kryo_take_number(walk)) && read_objects(walk, count);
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

bool kryo_read_body(struct kryo_walk *walk, struct kryo_class_ref class,
                    const struct inside *inside)
{
    bool is_array = class.dimensions > 0 || class.type->shape == SHAPE_BYTES ||
                    class.type->shape == SHAPE_PRIMITIVES;
    if (inside && !is_array)
        return kryo_is_damaged(walk, "a collection");
    if (walk->depth == KRYO_MOST_LEVELS)
        return kryo_walk_stop(walk, KRYO_BEYOND_LIMIT, "objects nest deeper than the limit of %d",
                              KRYO_MOST_LEVELS);
    walk->depth++;
    bool is_good = is_array ? read_array(walk, class, inside) : read_shape(walk, class.type);
    walk->depth--;
    return kryo_is_going(walk) && is_good;
}

/* NOLINTEND(misc-no-recursion) */
