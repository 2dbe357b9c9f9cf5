#include "spark/sql/names.h"

#include <jansson.h>

/*
 * `names` has an integer for each label: the highest number that was tried with it, or zero until
 * its first field is passed. Labels are compared, since two names that are not UTF-8 can share one.
 */
static json_t *number_of(const json_t *names, struct bytes label)
{
    return json_object_getn(names, (const char *)label.start, label.size);
}

static json_t *collect_names(const struct sql_type *parent)
{
    json_auto_t *names = json_object();
    for (size_t i = 0; i < parent->field_count; i++) {
        struct bytes label = parent->fields[i].label;
        if (json_object_setn_new_nocheck(names, (const char *)label.start, label.size,
                                         json_integer(0)) < 0)
            return NULL;
    }
    return json_incref(names);
}

static void rename_field(struct arena *arena, struct sql_type *parent, size_t index,
                         const json_t *names, json_t *number)
{
    const struct sql_field original = parent->fields[index];
    struct builder name = {.start = NULL};
    do {
        json_integer_set(number, json_integer_value(number) + 1);
        name.size = 0;
        put_bytes(&name, original.name.start, original.name.size);
        put_byte(&name, '_');
        put_decimal(&name, json_integer_value(number));
        arena->has_failed |= name.has_failed;
        sql_set_field(arena, parent, index, built(&name), original.type);
    } while (!arena->has_failed && number_of(names, parent->fields[index].label));
    builder_free(&name);
}

void sql_rename_repeats(struct arena *arena, struct sql_type *parent)
{
    json_auto_t *names = arena->has_failed ? NULL : collect_names(parent);
    arena->has_failed |= !names;
    for (size_t i = 0; i < parent->field_count && !arena->has_failed; i++) {
        json_t *number = number_of(names, parent->fields[i].label);
        if (json_integer_value(number) == 0)
            json_integer_set(number, 1);
        else
            rename_field(arena, parent, i, names, number);
    }
}
