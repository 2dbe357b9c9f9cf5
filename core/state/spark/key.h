/* Where a key that someone typed is to be sought. Nothing here raises an error. */
#pragma once

#include "state/interface/reader.h"

/* These are those of struct state_engine. */
bool spark_select_key(const struct state *state, struct bytes text, struct builder *key,
                      struct selection *selection);
bool spark_key_json(const struct state *state, struct bytes key, struct builder *out);
bool spark_refuses_key(const struct state *state, struct bytes text, struct builder *why);
