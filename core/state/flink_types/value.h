/* Serialized values as JSON. Nothing here keeps state or logs. */
#pragma once

#include "state/flink_types/type.h"

/* The end of an unknown field is searched for only if at most this much of its value is left. */
#define VALUE_MAX_SEARCH 16384

enum value_outcome {
    VALUE_UNDECODED,
    VALUE_PARTLY_DECODED, /* some of it is {"@hex": …} */
    VALUE_DECODED,
};

/*
 * Decodes one value, and appends it. If the type is unknown or the bytes do not fit it, this leaves
 * both the cursor and `out` as they were: nothing is guessed. The JSON lacks the RowKind of
 * each row in the value, so its number is appended to `kinds` as a byte, unless that is NULL.
 */
enum value_outcome value_take(const struct type *type, struct cursor *in, struct builder *out,
                              struct builder *kinds);

static inline bool value_decode(const struct type *type, struct cursor *in, struct builder *out)
{
    return value_take(type, in, out, NULL) != VALUE_UNDECODED;
}

/*
 * The same for bytes that are exactly one value. Knowing its end, this can also step over a field
 * that has no length, if only one place for that field's end fits the fields after it.
 */
enum value_outcome value_decode_all(const struct type *type, struct bytes bytes,
                                    struct builder *out, struct builder *kinds);

/* Steps over one value. If its end cannot be found, this is false and the cursor stays. */
bool value_skip(const struct type *type, struct cursor *in);

/* Whether value_skip() fails here for a type that we cannot read, so that the bytes may be sound.
 */
bool value_is_beyond_us(const struct type *type, struct cursor in);

/* ---- What key.c needs too, to write a POJO or a Row. value.c describes their bytes. ---- */

/* The field of a POJO's JSON that names its subclass. No field in Java can have this name. */
#define POJO_CLASS_FIELD "@class"

#define ROW_KIND_BITS 2

enum pojo_flag {
    POJO_NULL = 1,
    POJO_PLAIN = 2,
    POJO_SUBCLASS = 4,
    POJO_REGISTERED_SUBCLASS = 8
};

static inline size_t row_mask_size(const struct type *row)
{
    return (row->table.count + (row->has_row_kind ? ROW_KIND_BITS : 0) + 7) / 8;
}
