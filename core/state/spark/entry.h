/*
 * Takes a store's keys and values apart, and spells them as JSON. No error is raised. A codec is
 * only read once it is made, so threads may share it.
 */
#pragma once

#include "state/interface/row.h"
#include "state/spark/operator.h"

/*
 * A stored key holds the grouping key, which is what the user grouped by, and may hold more: a
 * map's key, a timer's time, a session's start, or the number of a join's row.
 */
struct entry_codec {
    const struct stored_state *state;
    bool has_versions; /* RocksDB's provider puts a byte before each row */
    enum key_encoder encoder;
    struct sql_type parts[2]; /* of a key that is stored as two rows */
    bool is_key_nested;       /* the grouping key is a struct, in a map's or a timer's first part */
    bool is_key_extended;     /* it is the key's first columns, and one more follows */
    struct sql_type grouping; /* in an index that is scanned by range, all of the key */
    struct collected *collected; /* NULL unless its values have buffers: see collected.h */
};

/* The state must outlive the codec. */
struct entry_codec entry_codec_of(const struct stored_state *state, enum provider provider);

/* Whether a grouping key is one UnsafeRow. If not, it is the stored key as it is. */
static inline bool entry_has_grouping_row(const struct entry_codec *codec)
{
    return codec->encoder == KEY_WHOLE || codec->encoder == KEY_PREFIX_SCAN;
}

/*
 * `stored` has no column family before it. The result borrows from that, or from `room`. For a key
 * that is malformed, it is `stored`.
 */
struct bytes entry_grouping_key(const struct entry_codec *codec, struct bytes stored,
                                struct builder *room);

/* Appends bytes that every stored key of this grouping key starts with. */
void entry_put_stored_prefix(const struct entry_codec *codec, struct bytes grouping_key,
                             struct builder *out);

/* Both append JSON, or nothing if they fail. The second gives the `key` of a dump. */
bool entry_put_grouping_key(const struct entry_codec *codec, struct bytes grouping_key,
                            struct builder *out);
bool entry_put_key(const struct entry_codec *codec, struct bytes stored, struct builder *out);

/* NULL if the store has no schema. */
static inline const struct sql_type *entry_key_type(const struct entry_codec *codec)
{
    return codec->is_key_nested ? &codec->grouping : codec->state->schema.key;
}

/* Fills in what all rows of an entry share. Returns whether that could be decoded. */
bool entry_decode_key(const struct entry_codec *codec, struct bytes stored, struct row *row);

/*
 * Takes the next row's bytes from what is left of a stored value: one element of a list, or else
 * all of it. False if they are malformed; they are then all that was left.
 */
bool entry_take_value(const struct entry_codec *codec, struct bytes *rest, struct bytes *value);
