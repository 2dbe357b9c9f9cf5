/*
 * Takes a store's keys and values apart, and spells them as JSON. Nothing here logs. A codec is only
 * read once it is made, so threads may share it.
 */
#ifndef BLOCKFS_SPARK_STATE_ENGINE_ENTRY_H
#define BLOCKFS_SPARK_STATE_ENGINE_ENTRY_H

#include "spark/state/checkpoint/operator.h"
#include "state/interface/row.h"

struct entry_codec {
    const struct stored_state *state;
    bool has_versions; /* RocksDB's provider puts a byte before each row */
    enum key_encoder encoder;
    struct sql_type parts[2]; /* of a key that is stored as two rows */

    /*
     * The user's key. That is the stored key, except in a map and in timers, whose stored key has
     * it as a struct in the first column.
     */
    const struct sql_type *key;
    bool is_key_nested;
};

/* The state must outlive the codec. */
struct entry_codec entry_codec_of(const struct stored_state *state, enum provider provider);

/* Whether a user's key is a single UnsafeRow of the type `key`. */
bool entry_key_is_one_row(const struct entry_codec *codec);

/* The user's key within a stored key, which has no column family before it. */
struct bytes entry_user_key(const struct entry_codec *codec, struct bytes stored);

/* Appends what every stored key of this user's key starts with. */
void entry_put_stored_prefix(const struct entry_codec *codec, struct bytes key,
                             struct builder *out);

/* Both append JSON of a user's key: all of it, or one of the columns that it is grouped by. */
bool entry_put_key(const struct entry_codec *codec, struct bytes key, struct builder *out);
bool entry_put_key_column(const struct entry_codec *codec, struct bytes key, size_t column,
                          struct builder *out);

/* Fills in what all rows of an entry share. Returns whether that could be decoded. */
bool entry_decode_key(const struct entry_codec *codec, struct bytes stored, struct row *row);

/*
 * Takes the next row's bytes from what is left of a stored value: one element of a list, or else
 * all of it. False if they are malformed; they are then all that was left.
 */
bool entry_take_value(const struct entry_codec *codec, struct bytes *rest, struct bytes *value);

#endif
