/*
 * The types that are made of others:
 *
 *     tuple, record     the fields
 *     POJO              u8 flag; for a subclass its utf name or u8 tag, and a value of that; else
 *                       each field as a bool (null) and, if that is false, its value
 *     Row               a mask of 2 bits for its kind and one for each null, then the other fields
 *     list              i32 count, and the elements with their null marks
 *     map               i32 count, and for each entry the key, a bool (null) and the value
 *     union             u8 1 or 2, and that part
 *     stream element    u8 0 and an i64 time, or u8 1; then the record
 *
 * A mask starts at the highest bit of its first byte.
 *
 * NOLINTBEGIN(misc-no-recursion): it follows a type, which TYPE_MAX_DEPTH bounds.
 */
#include "java/kryo.h"
#include "java/stream.h"
#include "state/flink_types/decoding.h"

enum {
    RECORD_WITH_TIME = 0,
    RECORD_WITHOUT_TIME = 1
};

/* Whether a value is known to end where the cursor's bytes do. */
enum ending {
    ENDS_ANYWHERE,
    ENDS_LAST
};

static bool decode(struct decoding *decoding, const struct type *type, enum ending ending);

static bool mask_has(struct bytes mask, size_t bit)
{
    return bit / 8 < mask.size && mask.start[bit / 8] >> (7 - bit % 8) & 1;
}

static bool take_null_mark(struct cursor *in, enum null_marks nulls)
{
    return (nulls == NULLS_TRUE || nulls == NULLS_FALSE) && take_bool(in) == (nulls == NULLS_TRUE);
}

static bool decode_marked(struct decoding *decoding, const struct type *type, enum null_marks nulls)
{
    return take_null_mark(decoding->in, nulls) ? put_null(decoding)
                                               : decode(decoding, type, ENDS_ANYWHERE);
}

/* ---- Fields ---- */

struct fields {
    const struct type *owner;
    struct bytes mask; /* of a Row */
};

static bool take_is_null(struct cursor *in, const struct fields *fields, size_t index)
{
    if (fields->owner->kind == TYPE_POJO)
        return take_bool(in);
    return mask_has(fields->mask, index + (fields->owner->has_row_kind ? ROW_KIND_BITS : 0));
}

/* Whether `rest` could be the fields from `first` on. */
static bool could_be_fields(const struct fields *fields, size_t first, struct bytes rest,
                            struct builder *scratch)
{
    const struct type_table *table = &fields->owner->table;
    struct cursor in = cursor_over(rest);
    struct decoding trial = {.in = &in, .out = scratch, .is_skipping = true};
    scratch->size = 0;
    for (size_t i = first; i < table->count && !in.has_failed; i++)
        if (!take_is_null(&in, fields, i) &&
            (in.has_failed || !decode(&trial, &table->parts[i], ENDS_ANYWHERE)))
            return trial.has_given_up;
    return cursor_is_done(&in);
}

/*
 * Steps over a field that we cannot read, by trying each length. The true one always fits the later
 * fields. So if no other fits, it has been found, and nothing is guessed.
 */
static bool step_over(struct decoding *decoding, const struct fields *fields, size_t index)
{
    struct bytes rest = decoding->in->rest;
    struct builder scratch = {.start = NULL};
    size_t length = rest.size;
    size_t fitting = index + 1 == fields->owner->table.count;
    bool must_search = !fitting && rest.size > 0 && rest.size <= VALUE_MAX_SEARCH;
    for (size_t tried = 0; must_search && tried <= rest.size && fitting < 2; tried++) {
        struct bytes after = {rest.start + tried, rest.size - tried};
        if (could_be_fields(fields, index + 1, after, &scratch)) {
            length = tried;
            fitting++;
        }
    }
    builder_free(&scratch);
    decoding->has_given_up = fitting != 1;
    return fitting == 1 && put_undecoded(decoding, take_bytes(decoding->in, length));
}

static bool decode_field(struct decoding *decoding, const struct fields *fields, size_t index,
                         enum ending ending)
{
    const struct type_table *table = &fields->owner->table;
    if (take_is_null(decoding->in, fields, index))
        return put_null(decoding);
    struct cursor start = *decoding->in;
    size_t size = decoding->out->size;
    unsigned key_depth = decoding->key_depth;
    if (decode(decoding, &table->parts[index], index + 1 == table->count ? ending : ENDS_ANYWHERE))
        return true;
    if (ending != ENDS_LAST || !decoding->has_given_up || start.has_failed)
        return false;
    *decoding->in = start;
    decoding->out->size = size;
    decoding->key_depth = key_depth;
    return step_over(decoding, fields, index);
}

static void put_label(struct decoding *decoding, struct name label)
{
    put_string(decoding->out, label.json);
    put_byte(decoding->out, ':');
}

/* `subclass` is NULL, or the name of a POJO's class where that is not the declared one. */
static bool decode_fields(struct decoding *decoding, const struct type *type,
                          const struct name *subclass, enum ending ending)
{
    bool has_labels = type->kind == TYPE_POJO || type->kind == TYPE_RECORD;
    struct fields fields = {.owner = type};
    if (type->kind == TYPE_JAVA_ROW)
        fields.mask = take_bytes(decoding->in, row_mask_size(type));
    if (type->has_row_kind)
        note_row_kind(decoding, mask_has(fields.mask, 0) + (2 * mask_has(fields.mask, 1)));
    put_byte(decoding->out, has_labels ? '{' : '[');
    if (subclass) {
        put_string(decoding->out, "\"" POJO_CLASS_FIELD "\":");
        put_string(decoding->out, subclass->json);
    }
    for (size_t i = 0; i < type->table.count; i++) {
        put_comma(decoding, i + (subclass != NULL));
        if (has_labels)
            put_label(decoding, type->table.labels[i]);
        if (!decode_field(decoding, &fields, i, ending))
            return false;
    }
    put_byte(decoding->out, has_labels ? '}' : ']');
    return true;
}

/* A snapshot can lack a subclass that the job has met. One that is no POJO is left to Kryo. */
static bool decode_subclass(struct decoding *decoding, const struct type_table *subclasses,
                            size_t index, enum ending ending)
{
    if (decoding->in->has_failed)
        return false;
    if (index >= subclasses->count)
        return give_up(decoding);
    const struct type *type = &subclasses->parts[index];
    if (type->kind != TYPE_POJO)
        return decode(decoding, type, ending);
    return take_u8(decoding->in) == POJO_PLAIN &&
           decode_fields(decoding, type, &subclasses->labels[index], ending);
}

static bool decode_pojo(struct decoding *decoding, const struct type *type, enum ending ending)
{
    struct cursor *in = decoding->in;
    switch (take_u8(in)) {
    case POJO_NULL:
        return put_null(decoding);
    case POJO_PLAIN:
        return decode_fields(decoding, type, NULL, ending);
    case POJO_SUBCLASS:
        return decode_subclass(decoding, &type->other_subclasses,
                               type_table_find(&type->other_subclasses, take_utf(in)), ending);
    case POJO_REGISTERED_SUBCLASS:
        return decode_subclass(decoding, &type->registered_subclasses, take_u8(in), ending);
    default:
        return false;
    }
}

/* ---- Collections ---- */

static bool decode_list(struct decoding *decoding, const struct type *type)
{
    struct cursor *in = decoding->in;
    bool has_mask = type->nulls == NULLS_MASK;
    size_t count = has_mask ? take_unsigned(in, 4) : take_count(in, 1);
    struct bytes mask = take_bytes(in, has_mask ? (count + 7) / 8 : 0);
    put_byte(decoding->out, '[');
    for (size_t i = 0; i < count && !in->has_failed; i++) {
        put_comma(decoding, i);
        if (mask_has(mask, i))
            put_null(decoding);
        else if (!decode_marked(decoding, &type->table.parts[0], type->nulls))
            return false;
    }
    put_byte(decoding->out, ']');
    return true;
}

static bool decode_pair(struct decoding *decoding, const struct type *type, struct map_names *names)
{
    size_t start = map_key_begin(decoding);
    return decode_marked(decoding, &type->table.parts[0], type->nulls) &&
           map_key_end(decoding, start, names) &&
           decode_marked(decoding, &type->table.parts[1], NULLS_TRUE);
}

static bool decode_map(struct decoding *decoding, const struct type *type)
{
    size_t count = take_count(decoding->in, 2);
    struct map_names names = {.spans.start = NULL};
    bool is_good = true;
    put_byte(decoding->out, '{');
    for (size_t i = 0; i < count && is_good; i++) {
        put_comma(decoding, i);
        is_good = decode_pair(decoding, type, &names);
    }
    put_byte(decoding->out, '}');
    map_names_finish(&names, decoding->out);
    return is_good;
}

/* ---- Wrappers ---- */

static bool decode_option(struct decoding *decoding, const struct type *type, enum ending ending)
{
    if (!take_null_mark(decoding->in, type->nulls))
        return decode(decoding, &type->table.parts[0], ending);
    take_bytes(decoding->in, type->padding);
    return put_null(decoding);
}

static bool decode_then(struct decoding *decoding, const struct type *type, enum ending ending,
                        const char *after)
{
    bool is_good = decode(decoding, type, ending);
    put_string(decoding->out, after);
    return is_good;
}

static bool decode_either(struct decoding *decoding, const struct type *type, enum ending ending)
{
    size_t side = !take_bool(decoding->in);
    put_byte(decoding->out, '{');
    put_label(decoding, type->table.labels[side]);
    return decode_then(decoding, &type->table.parts[side], ending, "}");
}

static bool decode_union(struct decoding *decoding, const struct type *type, enum ending ending)
{
    uint8_t side = take_u8(decoding->in);
    if (side != 1 && side != 2)
        return false;
    put_string(decoding->out, side == 1 ? "{\"one\":" : "{\"one\":null,\"two\":");
    return decode_then(decoding, &type->table.parts[side - 1], ending,
                       side == 1 ? ",\"two\":null}" : "}");
}

/* The other tags are for watermarks and the like, which only the async operator stores. */
static bool decode_stream_element(struct decoding *decoding, const struct type *type,
                                  enum ending ending)
{
    uint8_t tag = take_u8(decoding->in);
    if (tag == RECORD_WITH_TIME) {
        put_string(decoding->out, "{\"hasTimestamp\":true,\"timestamp\":");
        put_decimal(decoding->out, take_i64(decoding->in));
    } else if (tag == RECORD_WITHOUT_TIME) {
        put_string(decoding->out, "{\"hasTimestamp\":false,\"timestamp\":null");
    } else {
        return give_up(decoding);
    }
    put_string(decoding->out, ",\"value\":");
    return decode_then(decoding, &type->table.parts[0], ending, "}");
}

static bool decode_timer(struct decoding *decoding, const struct type *type, enum ending ending)
{
    put_string(decoding->out, "{\"timestamp\":");
    put_decimal(decoding->out, take_i64(decoding->in) ^ INT64_MIN);
    put_string(decoding->out, ",\"key\":");
    return decode_then(decoding, &type->table.parts[0], ENDS_ANYWHERE, ",\"namespace\":") &&
           decode_then(decoding, &type->table.parts[1], ending, "}");
}

static bool decode_java_object(struct decoding *decoding)
{
    struct cursor end = *decoding->in;
    if (!java_stream_skip(&end))
        return give_up(decoding);
    return put_undecoded(decoding, take_bytes(decoding->in, taken_since(decoding->in, &end).size));
}

static bool decode_kryo(struct decoding *decoding, const struct type *type)
{
    struct kryo_reader reader = {.in = decoding->in,
                                 .out = decoding->out,
                                 .registry = type->kryo,
                                 .key_depth = decoding->key_depth,
                                 .is_skipping = decoding->is_skipping};
    return decoding->in->rest.size > 0 && (kryo_read(reader) || give_up(decoding));
}

static bool decode_any(struct decoding *decoding, const struct type *type, enum ending ending)
{
    switch (type->kind) {
    case TYPE_TUPLE:
    case TYPE_RECORD:
    case TYPE_JAVA_ROW:
    case TYPE_TTL:
        return decode_fields(decoding, type, NULL, ending);
    case TYPE_POJO:
        return decode_pojo(decoding, type, ending);
    case TYPE_LIST:
        return decode_list(decoding, type);
    case TYPE_MAP:
        return decode_map(decoding, type);
    case TYPE_OPTION:
        return decode_option(decoding, type, ending);
    case TYPE_EITHER:
        return decode_either(decoding, type, ending);
    case TYPE_UNION:
        return decode_union(decoding, type, ending);
    case TYPE_STREAM_ELEMENT:
        return decode_stream_element(decoding, type, ending);
    case TYPE_TIMER:
        return decode_timer(decoding, type, ending);
    case TYPE_SQL_STRING:
    case TYPE_SQL_DECIMAL:
    case TYPE_SQL_TIMESTAMP:
    case TYPE_ROW:
    case TYPE_SQL_ARRAY:
    case TYPE_SQL_MAP:
    case TYPE_SQL_RAW:
    case TYPE_VARIANT:
        return sql_decode(decoding, type);
    case TYPE_KRYO:
        return decode_kryo(decoding, type);
    case TYPE_AVRO:
        return avro_decode(decoding, type);
    case TYPE_JAVA_OBJECT:
        return decode_java_object(decoding);
    default:
        return scalar_decode(decoding, type);
    }
}

/* Returns false, without reading, for a type whose values must be decoded to find their end. */
static bool skip_directly(const struct type *type, struct cursor *in)
{
    if (type->width > 0)
        take_bytes(in, type->width);
    else if (type->kind == TYPE_BYTES || type->kind == TYPE_SQL_STRING || type->kind == TYPE_ROW)
        take_blob(in);
    else if (type->kind != TYPE_STRING)
        return false;
    else if (!scalar_skip_string(in))
        cursor_fail(in);
    return true;
}

static bool decode(struct decoding *decoding, const struct type *type, enum ending ending)
{
    return !decoding->in->has_failed &&
           ((decoding->is_skipping && skip_directly(type, decoding->in)) ||
            decode_any(decoding, type, ending)) &&
           !decoding->in->has_failed;
}

static enum value_outcome decode_or_undo(struct decoding decoding, const struct type *type,
                                         enum ending ending)
{
    struct cursor before = *decoding.in;
    size_t size_before = decoding.out->size;
    if (decode(&decoding, type, ending) && (ending != ENDS_LAST || cursor_is_done(decoding.in)))
        return decoding.is_partial ? VALUE_PARTLY_DECODED : VALUE_DECODED;
    *decoding.in = before;
    decoding.out->size = size_before;
    return VALUE_UNDECODED;
}

void decode_enclosed(struct decoding *decoding, const struct type *type, struct bytes bytes)
{
    struct cursor in = cursor_over(bytes);
    struct decoding inner = {.in = &in,
                             .out = decoding->out,
                             .kinds = decoding->kinds,
                             .key_depth = decoding->key_depth};
    enum value_outcome outcome = decode_or_undo(inner, type, ENDS_LAST);
    if (outcome == VALUE_UNDECODED)
        put_undecoded(decoding, bytes);
    decoding->is_partial |= outcome != VALUE_DECODED;
}

enum value_outcome value_take(const struct type *type, struct cursor *in, struct builder *out,
                              struct builder *kinds)
{
    return decode_or_undo((struct decoding){.in = in, .out = out, .kinds = kinds}, type,
                          ENDS_ANYWHERE);
}

enum value_outcome value_decode_all(const struct type *type, struct bytes bytes,
                                    struct builder *out, struct builder *kinds)
{
    struct cursor in = cursor_over(bytes);
    return decode_or_undo((struct decoding){.in = &in, .out = out, .kinds = kinds}, type,
                          ENDS_LAST);
}

bool value_skip(const struct type *type, struct cursor *in)
{
    struct builder scratch = {.start = NULL};
    struct decoding decoding = {.in = in, .out = &scratch, .is_skipping = true};
    bool is_good = decode_or_undo(decoding, type, ENDS_ANYWHERE) != VALUE_UNDECODED;
    if (scratch.start)
        builder_free(&scratch);
    return is_good;
}

bool value_is_beyond_us(const struct type *type, struct cursor in)
{
    struct builder scratch = {.start = NULL};
    struct decoding decoding = {.in = &in, .out = &scratch, .is_skipping = true};
    bool is_beyond = !decode(&decoding, type, ENDS_ANYWHERE) && decoding.has_given_up;
    builder_free(&scratch);
    return is_beyond;
}

/* NOLINTEND(misc-no-recursion) */
