/*
 * A value in Kryo is the tag of its class, a mark and a body. Where the class is known already,
 * the tag is left out.
 *
 *     tag     var: 0 for null, or an id + 2; or 1, a var that numbers the value's names, and the
 *             name if it is new
 *     mark    var: 0 for null, 1 for a new object, or 2 + the number of an earlier one, with no
 *             body. A primitive has a mark only where it could be null and has no tag
 *
 *                     Kryo 2                            Kryo 5
 *     collection      [comparator], var count, values   count + 1 with a flag, [comparator]; with
 *                                                       the flag, one tag for all and a bool for
 *                                                       whether any is null
 *     map             [comparator], var count, pairs    var count + 1, [comparator], pairs
 *     array           var count + 1, elements           the same
 *
 * NOLINTBEGIN(misc-no-recursion): KRYO_MAX_DEPTH bounds it.
 */
#include "java/kryo.h"

#include "base/map_names.h"

enum {
    REPEATS_AT_LEAST = 1 << 20,
    REPEATS_PER_BYTE = 256
};

#define UNUSABLE SIZE_MAX

/* An object's JSON in the output, without its quotes. */
struct json_span {
    size_t start;
    size_t size; /* UNUSABLE while the object is being read */
    enum kryo_form form;
};

static bool read_value(struct kryo_reader *reader);
static bool read_container(struct kryo_reader *reader, struct kryo_class class);

/* ---- Tags and marks ---- */

static struct kryo_class take_class_name(struct kryo_reader *reader)
{
    struct kryo_class class = {.form = KRYO_UNKNOWN};
    uint32_t number = take_var(reader->in);
    if (number < reader->name_count)
        return reader->named[number];
    size_t start = reader->out->size;
    if (number > reader->name_count || number >= KRYO_MAX_CLASS_NAMES ||
        !kryo_read_string(reader->in, reader->out))
        cursor_fail(reader->in);
    if (reader->in->has_failed || reader->out->size == start)
        return class;
    class = kryo_class_named(reader->registry,
                             (struct bytes){reader->out->start + start, reader->out->size - start});
    reader->out->size = start;
    reader->named[reader->name_count++] = class;
    return class;
}

bool kryo_take_class(struct kryo_reader *reader, struct kryo_class *class)
{
    uint32_t tag = take_var(reader->in);
    if (tag == KRYO_NULL)
        return false;
    *class = tag == KRYO_BY_NAME ? take_class_name(reader)
                                 : kryo_class_of_id(reader->registry, tag - KRYO_FIRST_ID);
    return true;
}

static struct json_span *spans_of(const struct kryo_reader *reader, size_t *count)
{
    *count = reader->objects.size / sizeof(struct json_span);
    return (struct json_span *)(void *)reader->objects.start;
}

void kryo_forget_from(struct kryo_reader *reader, size_t offset)
{
    size_t count;
    struct json_span *spans = spans_of(reader, &count);
    for (; count > 0 && spans[count - 1].start >= offset; count--)
        spans[count - 1] = (struct json_span){.start = 0, .size = UNUSABLE};
}

static bool repeat_object(struct kryo_reader *reader, enum kryo_form form, size_t number)
{
    struct builder *out = reader->out;
    size_t count;
    const struct json_span *spans = spans_of(reader, &count);
    if (number >= count || spans[number].form != form ||
        spans[number].size > reader->bytes_to_repeat || !builder_grow(out, spans[number].size))
        return false;
    reader->bytes_to_repeat -= spans[number].size;
    if (!out->has_failed)
        put_bytes(out, out->start + spans[number].start, spans[number].size);
    return true;
}

static bool read_new_object(struct kryo_reader *reader, struct kryo_class class)
{
    struct json_span span = {reader->out->size, UNUSABLE, class.form};
    size_t place = reader->objects.size;
    put_bytes(&reader->objects, &span, sizeof span);
    if (reader->objects.has_failed || reader->depth >= KRYO_MAX_DEPTH)
        return false;
    reader->depth++;
    bool is_good = kryo_is_container(class.form) ? read_container(reader, class)
                                                 : kryo_read_scalar(reader, class.form);
    reader->depth--;
    span.size = reader->out->size - span.start;
    memcpy(reader->objects.start + place, &span, sizeof span);
    return is_good;
}

static bool read_marked(struct kryo_reader *reader, struct kryo_class class, uint32_t mark)
{
    if (kryo_is_primitive(class.form))
        return mark == KRYO_NEW_OBJECT && kryo_read_scalar(reader, class.form);
    if (mark == KRYO_NEW_OBJECT)
        return read_new_object(reader, class);
    return mark != KRYO_NULL && repeat_object(reader, class.form, mark - KRYO_FIRST_ID);
}

bool kryo_read_field(struct kryo_reader *reader, enum kryo_form form)
{
    return read_marked(reader, (struct kryo_class){.form = form}, take_var(reader->in));
}

static bool read_null(struct kryo_reader *reader)
{
    put_string(reader->out, "null");
    return !reader->in->has_failed;
}

static bool read_object(struct kryo_reader *reader, struct kryo_class class, bool may_be_null)
{
    if (class.form == KRYO_UNKNOWN)
        return false;
    bool has_mark = may_be_null || !kryo_is_primitive(class.form);
    uint32_t mark = has_mark ? take_var(reader->in) : KRYO_NEW_OBJECT;
    if (mark == KRYO_NULL && may_be_null)
        return read_null(reader);
    const char *quote = kryo_is_text(class.form) ? "\"" : "";
    put_string(reader->out, quote);
    bool is_good = read_marked(reader, class, mark);
    put_string(reader->out, quote);
    return is_good && !reader->in->has_failed;
}

static bool read_value(struct kryo_reader *reader)
{
    struct kryo_class class;
    if (kryo_take_class(reader, &class))
        return read_object(reader, class, false);
    return read_null(reader);
}

/* ---- Containers ---- */

/* With a class of KRYO_UNKNOWN, each element has its own tag. */
static bool read_elements(struct kryo_reader *reader, uint64_t count, struct kryo_class class,
                          bool may_be_null)
{
    put_byte(reader->out, '[');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            put_byte(reader->out, ',');
        if (class.form == KRYO_UNKNOWN ? !read_value(reader)
                                       : !read_object(reader, class, may_be_null))
            return false;
    }
    put_byte(reader->out, ']');
    return true;
}

static bool read_values(struct kryo_reader *reader, uint64_t count)
{
    return read_elements(reader, count, (struct kryo_class){.form = KRYO_UNKNOWN}, false);
}

/* Null stands for the natural order. Any other comparator is of a class that we cannot read. */
static bool skip_comparator(struct kryo_reader *reader, enum kryo_form form)
{
    return (form != KRYO_SORTED_COLLECTION && form != KRYO_SORTED_MAP) ||
           take_var(reader->in) == KRYO_NULL;
}

static bool read_old_collection(struct kryo_reader *reader, enum kryo_form form)
{
    struct kryo_class component;
    if (!skip_comparator(reader, form))
        return false;
    uint32_t count = take_var(reader->in);
    if (form == KRYO_ARRAYS_AS_LIST)
        kryo_take_class(reader, &component);
    return read_values(reader, count);
}

/* These take no bytes at all, so they count as repeats. */
static bool put_nulls(struct kryo_reader *reader, uint64_t count)
{
    if (count > reader->bytes_to_repeat / sizeof "null")
        return false;
    reader->bytes_to_repeat -= count * sizeof "null";
    put_byte(reader->out, '[');
    for (size_t i = 0; i < count; i++)
        put_string(reader->out, i > 0 ? ",null" : "null");
    put_byte(reader->out, ']');
    return true;
}

static bool read_new_collection(struct kryo_reader *reader, enum kryo_form form)
{
    struct kryo_class class;
    bool has_one_class;
    uint64_t count = kryo_take_flagged(reader->in, &has_one_class);
    if (count-- == 0 || !skip_comparator(reader, form))
        return false;
    if (!has_one_class)
        return read_values(reader, count);
    if (!kryo_take_class(reader, &class))
        return put_nulls(reader, count);
    bool has_nulls = form != KRYO_IMMUTABLE_COLLECTION && take_bool(reader->in);
    return class.form != KRYO_UNKNOWN && read_elements(reader, count, class, has_nulls);
}

static bool read_key(struct kryo_reader *reader, struct map_names *names)
{
    size_t start = reader->out->size;
    reader->key_depth++;
    if (!read_value(reader) || reader->out->has_failed)
        return false;
    if (reader->out->start[start] != '"')
        kryo_forget_from(reader, start);
    if (!reader->is_skipping)
        map_names_add(names, reader->out, start);
    return reader->key_depth-- <= MAP_MAX_KEY_DEPTH || reader->is_skipping;
}

/* Forgets all but the first `kept` objects, whose JSON has moved. */
static void forget_all_after(struct kryo_reader *reader, size_t kept)
{
    size_t count;
    struct json_span *spans = spans_of(reader, &count);
    for (size_t i = kept; i < count; i++)
        spans[i] = (struct json_span){.start = 0, .size = UNUSABLE};
}

static bool read_pairs(struct kryo_reader *reader, uint64_t count)
{
    struct map_names names = {.spans.start = NULL};
    size_t earlier_objects;
    bool is_good = true;
    spans_of(reader, &earlier_objects);
    put_byte(reader->out, '{');
    for (size_t i = 0; i < count && is_good; i++) {
        if (i > 0)
            put_byte(reader->out, ',');
        is_good = read_key(reader, &names) && read_value(reader);
    }
    put_byte(reader->out, '}');
    if (map_names_finish(&names, reader->out))
        forget_all_after(reader, earlier_objects);
    return is_good;
}

static bool read_map(struct kryo_reader *reader, enum kryo_form form)
{
    if (!reader->is_version_5)
        return skip_comparator(reader, form) && read_pairs(reader, take_var(reader->in));
    uint32_t count = take_var(reader->in);
    return count > 0 && skip_comparator(reader, form) && read_pairs(reader, count - 1);
}

static bool read_array(struct kryo_reader *reader, enum kryo_form element)
{
    uint32_t count = take_var(reader->in);
    return count > 0 && read_elements(reader, count - 1, (struct kryo_class){.form = element},
                                      !kryo_is_primitive(element));
}

static bool read_container(struct kryo_reader *reader, struct kryo_class class)
{
    switch (class.form) {
    case KRYO_EMPTY_COLLECTION:
    case KRYO_SINGLETON:
        return read_values(reader, class.form == KRYO_SINGLETON);
    case KRYO_EMPTY_MAP:
    case KRYO_SINGLETON_MAP:
        return read_pairs(reader, class.form == KRYO_SINGLETON_MAP);
    case KRYO_MAP:
    case KRYO_SORTED_MAP:
        return read_map(reader, class.form);
    case KRYO_ARRAY:
        return read_array(reader, class.element);
    case KRYO_OPTIONAL:
        return read_value(reader);
    case KRYO_ATOMIC:
        return kryo_read_scalar(reader, class.element);
    default:
        return reader->is_version_5 ? read_new_collection(reader, class.form)
                                    : read_old_collection(reader, class.form);
    }
}

bool kryo_read(struct kryo_reader reader)
{
    struct kryo_class named[KRYO_MAX_CLASS_NAMES];
    reader.named = named;
    reader.is_version_5 = kryo_is_version_5(reader.registry);
    reader.bytes_to_repeat = REPEATS_AT_LEAST + REPEATS_PER_BYTE * reader.in->rest.size;
    bool is_good = read_value(&reader);
    reader.out->has_failed |= reader.objects.has_failed;
    builder_free(&reader.objects);
    return is_good;
}

/* NOLINTEND(misc-no-recursion) */
