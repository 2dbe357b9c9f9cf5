/*
 * Keys as people type them: a bare value, or a JSON object with some of the key's columns. A bare
 * value may be in any of the columns that the user grouped by. Nothing here logs.
 */
#ifndef BLOCKFS_SPARK_STATE_ENGINE_KEY_H
#define BLOCKFS_SPARK_STATE_ENGINE_KEY_H

#include "spark/state/engine/entry.h"
#include "state/interface/reader.h"

/* Whether the grouping key is one string or integer, which can be encoded and hashed. */
bool key_is_simple(const struct entry_codec *codec);

/* These two are those of struct state_engine. */
bool spark_select_key(const struct state *state, struct bytes text, struct builder *key,
                      struct selection *selection);
bool spark_key_json(const struct state *state, struct bytes key, struct builder *out);

/* A typed key that cannot be encoded, and so is compared with each key's JSON. */
struct key_pattern {
    const struct entry_codec *codec;
    struct bytes text;
    json_t *columns;       /* NULL for a bare value */
    struct builder quoted; /* the text as a JSON string */
    struct builder json;   /* these two are of the key that was compared last */
    struct builder grouping_key;
};

/* Both arguments are borrowed. All zeros can be freed too. */
struct key_pattern key_pattern_of(const struct entry_codec *codec, struct bytes text);
void key_pattern_free(struct key_pattern *pattern);

bool key_pattern_matches(struct key_pattern *pattern, struct bytes stored);

#endif
