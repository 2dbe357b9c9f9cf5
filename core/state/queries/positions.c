#include "state/queries/positions.h"

#include "base/builder.h"

#include <inttypes.h>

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

/* As --ttl takes it: +8m, -1h30m, +2s500ms. */
static json_t *duration_of(json_int_t milliseconds)
{
    static const struct unit {
        const char *name;
        uint64_t size;
    } units[] = {{"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};
    struct builder text = {.start = NULL};
    uint64_t rest = milliseconds < 0 ? -(uint64_t)milliseconds : (uint64_t)milliseconds;
    put_byte(&text, milliseconds < 0 ? '-' : '+');
    for (const struct unit *unit = units; rest > 0; rest %= unit->size, unit++)
        if (rest >= unit->size)
            put_format(&text, "%" PRIu64 "%s", rest / unit->size, unit->name);
    json_t *cell = json_string(builder_string(&text));
    builder_free(&text);
    return cell;
}

/* Null if it cannot be told, as when one side has no position. */
static json_t *distance_of(struct movement movement, bool is_time)
{
    json_int_t distance;
    if (!movement.before || !movement.after)
        return json_null();
    if (json_equal(movement.before, movement.after))
        return json_string("0");
    if (json_is_null(movement.before) || json_is_null(movement.after))
        return json_null();
    if (!json_is_integer(movement.before) || !json_is_integer(movement.after) ||
        __builtin_sub_overflow(json_integer_value(movement.after),
                               json_integer_value(movement.before), &distance))
        return json_string("changed");
    return is_time ? duration_of(distance) : json_sprintf("%+lld", distance);
}

static struct movement member_of(struct movement whole, const char *name)
{
    return (struct movement){json_object_get(whole.before, name),
                             json_object_get(whole.after, name)};
}

static void add_row(const struct query *query, json_t *state, const char *part,
                    struct movement movement, json_t *distance)
{
    /* clang-format off */
    query->add_row(json_pack("{sO ss? so so so}",
        "state", state,
        "part", part,
        "before", cell_of(movement.before),
        "position", cell_of(movement.after),
        "moved", distance));
    /* clang-format on */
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
        hand_over(query, state, json_string_value(inner), member_of(movement, name));
    }
    if (json_object_size(members) == 0)
        add_row(query, state, part, movement, distance_of(movement, false));
}

/* Each of its two times is there as text, and in milliseconds. */
static void hand_over_watermark(const struct query *query, json_t *state, struct movement movement)
{
    static const char *const names[][2] = {{"used", "used_ms"}, {"next", "next_ms"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct movement number = member_of(movement, names[i][1]);
        add_row(query, state, names[i][0], member_of(movement, names[i][0]),
                distance_of(number, true));
        add_row(query, state, names[i][1], number, distance_of(number, false));
    }
}

void positions_hand_over(const struct query *query, const json_t *state)
{
    const char *kind = json_string_value(json_object_get(state, "kind"));
    struct movement movement = {json_object_get(state, "position_before"),
                                json_object_get(state, "position")};
    if (kind && strcmp(kind, "WATERMARK") == 0)
        hand_over_watermark(query, json_object_get(state, "state"), movement);
    else
        hand_over(query, json_object_get(state, "state"), NULL, movement);
}
