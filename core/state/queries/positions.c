#include "state/queries/positions.h"

/* Borrowed. Either side may be NULL. */
struct movement {
    json_t *before;
    json_t *after;
};

/* As text, since a table rounds large numbers. */
static json_t *cell_of(json_t *value)
{
    if (!value || json_is_null(value))
        return json_null();
    if (json_is_string(value))
        return json_incref(value);
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    json_t *cell = json_string(text);
    free(text);
    return cell;
}

static json_t *distance_of(struct movement movement)
{
    json_int_t distance;
    if (!json_is_integer(movement.before) || !json_is_integer(movement.after) ||
        __builtin_sub_overflow(json_integer_value(movement.after),
                               json_integer_value(movement.before), &distance))
        return json_null();
    return json_sprintf(distance > 0 ? "+%lld" : "%lld", distance);
}

/* `part` is the names that lead to the values, or NULL at the top. */
/* NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth of what it parses. */
static void hand_over(const struct query *query, json_t *state, const char *part,
                      struct movement movement)
{
    json_auto_t *members = json_object();
    json_object_update(members, movement.after);
    json_object_update(members, movement.before);
    const char *name;
    json_t *member;
    json_object_foreach(members, name, member) {
        json_auto_t *inner = part ? json_sprintf("%s %s", part, name) : json_string(name);
        hand_over(query, state, json_string_value(inner),
                  (struct movement){json_object_get(movement.before, name),
                                    json_object_get(movement.after, name)});
    }
    if (json_object_size(members) > 0)
        return;
    /* clang-format off */
    query->add_row(json_pack("{sO ss? so so so}",
        "state", state,
        "part", part,
        "before", cell_of(movement.before),
        "position", cell_of(movement.after),
        "moved", distance_of(movement)));
    /* clang-format on */
}

void positions_hand_over(const struct query *query, const json_t *state)
{
    hand_over(query, json_object_get(state, "state"), NULL,
              (struct movement){json_object_get(state, "position_before"),
                                json_object_get(state, "position")});
}
