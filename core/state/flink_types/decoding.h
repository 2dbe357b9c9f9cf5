/* What the decoders behind value.h share. After a failure, the cursor and `out` are undefined. */
#pragma once

#include "base/map_names.h"
#include "state/flink_types/value.h"

struct decoding {
    struct cursor *in;
    struct builder *out;
    struct builder *kinds; /* or NULL; see value_take() */
    bool is_skipping;      /* `out` will be thrown away */
    bool is_partial;       /* `out` has some {"@hex": …} */
    bool has_given_up;     /* see give_up() */
    unsigned key_depth;    /* the number of maps in whose key we are */
};

/*
 * Fails because of something that we cannot read. Any other failure means that the bytes are no
 * value of the type, and the search for a field's end relies on that.
 */
static inline bool give_up(struct decoding *decoding)
{
    decoding->has_given_up = true;
    return false;
}

static inline bool put_null(struct decoding *decoding)
{
    put_string(decoding->out, "null");
    return true;
}

static inline void note_row_kind(struct decoding *decoding, uint8_t kind)
{
    if (decoding->kinds)
        put_byte(decoding->kinds, kind);
}

/* The comma before each element but the first. */
static inline void put_comma(struct decoding *decoding, size_t index)
{
    if (index > 0)
        put_byte(decoding->out, ',');
}

/* Appends {"@hex": …}, and returns true. */
bool put_undecoded(struct decoding *decoding, struct bytes bytes);

/* These go around a map's key. The second passes it to map_names_add(). */
size_t map_key_begin(struct decoding *decoding);
bool map_key_end(struct decoding *decoding, size_t start, struct map_names *names);

/* Decodes `bytes`, which are exactly one value, or else appends them as undecoded. */
void decode_enclosed(struct decoding *decoding, const struct type *type, struct bytes bytes);

bool scalar_decode(struct decoding *decoding, const struct type *type);
bool scalar_skip_string(struct cursor *in);
bool sql_decode(struct decoding *decoding, const struct type *type);
bool avro_decode(struct decoding *decoding, const struct type *type);
