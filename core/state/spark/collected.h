/*
 * The values in the buffers of collect_list() and collect_set(), which a schema calls binary.
 *
 * No file has their type, and a short buffer fits many. So each is read beside a few others of its
 * column, its witnesses, which rule out as many types as a sample of the state's entries does.
 */
#pragma once

#include "spark/sql/type.h"
#include "state/interface/reader.h"

/* The witnesses of one state. */
struct collected;

/* From the arena. NULL if it has failed, or if the schema is NULL or can have no such buffer. */
struct collected *collected_new(const struct sql_type *schema, struct arena *arena);

/*
 * Chooses the witnesses from the state's first entries, unless that has been done. It passes over
 * damage, which the reader of that partition reports. It fails if a remote store does, and with
 * -EINTR as a reader does. Thread-safe.
 */
int collected_sample(struct collected *collected, const struct state *state);

/*
 * After collected_sample(), appends {FIELD:{"guessed_type":…,"values":[…]},…} for the fields of the
 * row that are laid out as such a buffer, or nothing if none is. A lack of memory is left in
 * `out->has_failed`.
 */
void put_collected(struct builder *out, const struct collected *collected, struct bytes row);
