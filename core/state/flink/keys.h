/* Finds the entries of a key that a person has typed. `struct state_engine` describes the calls. */
#pragma once

#include "state/flink/header.h"
#include "state/interface/engine.h"

bool flink_select_key(const struct state *state, struct bytes text, struct builder *key,
                      struct selection *selection);
bool flink_key_json(const struct state *state, struct bytes key, struct builder *out);
bool flink_refuses_key(const struct state *state, struct bytes text, struct builder *why);

/* Whether a dump shows the entry's key as `text`, in `key` or `key_hex`. Overwrites `scratch`. */
bool key_shows_as(const struct state_schema *schema, const struct raw_entry *entry,
                  struct bytes text, struct builder *scratch);
