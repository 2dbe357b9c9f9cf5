#include "state/interface/summary.h"

#include "state/interface/engine.h"

json_t *name_json(struct name name)
{
    return json_stringn((const char *)name.text.start, name.text.size);
}

static json_t *name_or_null(struct name name)
{
    return name.text.size > 0 ? name_json(name) : json_null();
}

json_t *operator_json(const struct state_operator *op)
{
    return json_pack("{ss so so}", "operator_id", op->id, "operator", name_or_null(op->uid),
                     "operator_name", name_or_null(op->name));
}

json_t *state_json(const struct state *state)
{
    json_auto_t *object = operator_json(state->owner);
    bool is_whole = json_object_set_new(object, "state", name_json(state->name)) == 0 &&
                    json_object_update_new(object, engine_of(state)->describe(state)) == 0;
    return is_whole ? json_incref(object) : NULL;
}

/* One partition at a time, so that each database is opened once. */
int state_count(const struct state *state, struct state_counts *counts)
{
    int result = 0;
    *counts = (struct state_counts){.entries = 0};
    for (const struct partition *partition = state->partitions;
         result == 0 && partition < state->partitions + state->partition_count; partition++) {
        struct reader reader = reader_start(state, groups_of(partition));
        while ((result = reader_next_row(&reader)) > 0) {
            counts->entries++;
            counts->has_uncounted |= reader.row.is_rest_of_list;
            counts->undecoded += !reader.row.is_decoded;
        }
        reader_end(&reader);
        if (result == 0)
            result = engine_of(state)->measure(state, partition, &counts->size);
    }
    return result;
}
