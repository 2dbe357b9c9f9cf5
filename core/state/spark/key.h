/* Where a key that someone typed is to be sought. Nothing here raises an error. */
#pragma once

#include "state/interface/reader.h"
#include "state/spark/entry.h"

/* Whether the grouping key is one string or integer, which can be encoded and hashed. */
bool key_is_simple(const struct entry_codec *codec);

/* These are those of struct state_engine. */
bool spark_select_key(const struct state *state, struct bytes text, struct builder *key,
                      struct selection *selection);
bool spark_key_json(const struct state *state, struct bytes key, struct builder *out);
bool spark_refuses_key(const struct state *state, struct bytes text, struct builder *why);
