/* Spark's rules for a state's schema. They need its JSON, as sql_type omits what may be null. */
#include "state/spark/change.h"

#include <sys/param.h>

static bool have_equal(const json_t *before, const json_t *after, const char *member)
{
    const json_t *one = json_object_get(before, member);
    const json_t *other = json_object_get(after, member);
    return one == other || json_equal(one, other);
}

static bool gains_nulls(const json_t *before, const json_t *after)
{
    static const char *const flags[] = {"nullable", "containsNull", "valueContainsNull"};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (json_is_false(json_object_get(before, flags[i])) &&
            json_is_true(json_object_get(after, flags[i])))
            return true;
    return false;
}

/* A field's metadata has each of its strings' collations, by a path that starts with its name. */
static json_t *collations_of(const json_t *field)
{
    json_t *all = json_object_get(json_object_get(field, "metadata"), "__COLLATIONS");
    size_t name_size = json_string_length(json_object_get(field, "name"));
    json_t *by_place = json_object();
    const char *path;
    json_t *collation;
    json_object_foreach(all, path, collation)
        json_object_set_nocheck(by_place, path + strnlen(path, name_size), collation);
    return by_place;
}

static bool have_equal_collations(const json_t *before, const json_t *after)
{
    json_auto_t *one = collations_of(before);
    json_auto_t *other = collations_of(after);
    return json_equal(one, other);
}

static enum type_change graver(enum type_change one, enum type_change other)
{
    return MAX(one, other);
}

/* NOLINTBEGIN(misc-no-recursion): the schemas were read, so SQL_MAX_DEPTH bounds it. */
static enum type_change member_change(const json_t *outer_before, const json_t *outer_after,
                                      const char *member, bool minds_nulls)
{
    const json_t *before = json_object_get(outer_before, member);
    const json_t *after = json_object_get(outer_after, member);
    enum type_change change =
        minds_nulls && gains_nulls(outer_before, outer_after) ? TYPES_NULLABLE : TYPES_SAME;
    if (!json_is_object(before) || !json_is_object(after))
        return json_equal(before, after) ? change : TYPES_DIFFERENT;
    if (!have_equal(before, after, "type") || !have_equal(before, after, "class"))
        return TYPES_DIFFERENT;
    if (json_object_get(before, "fields"))
        return graver(change, fields_change(json_object_get(before, "fields"),
                                            json_object_get(after, "fields"), minds_nulls));
    static const char *const inner[] = {"elementType", "keyType", "valueType"};
    for (size_t i = 0; i < sizeof inner / sizeof *inner; i++)
        if (json_object_get(before, inner[i]))
            change = graver(change, member_change(before, after, inner[i], minds_nulls));
    return change;
}

enum type_change fields_change(const json_t *before, const json_t *after, bool minds_nulls)
{
    if (json_array_size(before) != json_array_size(after))
        return TYPES_DIFFERENT;
    enum type_change change = TYPES_SAME;
    for (size_t i = 0; i < json_array_size(before); i++) {
        const json_t *old = json_array_get(before, i);
        const json_t *changed = json_array_get(after, i);
        if (!have_equal_collations(old, changed))
            return TYPES_DIFFERENT;
        change = graver(change, have_equal(old, changed, "name") ? TYPES_SAME : TYPES_RENAMED);
        change = graver(change, member_change(old, changed, "type", minds_nulls));
    }
    return change;
}

/* ---- The Avro encoding ---- */

/* Avro reads a type as any other of its family whose width is not less. */
struct avro_scalar {
    const char *name;
    enum {
        AVRO_OTHER,
        AVRO_NUMBER,
        AVRO_BYTES
    } family;
    int width;
};

static struct avro_scalar avro_scalar_of(const json_t *type)
{
    static const struct avro_scalar scalars[] = {
        {"byte", AVRO_NUMBER, 0},          {"short", AVRO_NUMBER, 0}, {"integer", AVRO_NUMBER, 0},
        {"date", AVRO_NUMBER, 0},          {"long", AVRO_NUMBER, 1},  {"timestamp", AVRO_NUMBER, 1},
        {"timestamp_ntz", AVRO_NUMBER, 1}, {"float", AVRO_NUMBER, 2}, {"double", AVRO_NUMBER, 3},
        {"string", AVRO_BYTES, 0},         {"binary", AVRO_BYTES, 0}};
    for (size_t i = 0; json_is_string(type) && i < sizeof scalars / sizeof *scalars; i++)
        if (strcmp(json_string_value(type), scalars[i].name) == 0)
            return scalars[i];
    return (struct avro_scalar){.family = AVRO_OTHER};
}

static bool type_evolves(const json_t *before, const json_t *after)
{
    struct avro_scalar old = avro_scalar_of(before);
    struct avro_scalar changed = avro_scalar_of(after);
    if (old.family != AVRO_OTHER)
        return old.family == changed.family && old.width <= changed.width;
    if (!json_is_object(before) || !have_equal(before, after, "type"))
        return json_equal(before, after);
    if (json_object_get(before, "fields"))
        return fields_evolve(json_object_get(before, "fields"), json_object_get(after, "fields"));
    const char *inner = json_object_get(before, "elementType") ? "elementType" : "valueType";
    return json_equal(before, after) ||
           type_evolves(json_object_get(before, inner), json_object_get(after, inner));
}

bool fields_evolve(const json_t *before, const json_t *after)
{
    json_auto_t *old_types = json_object();
    size_t i;
    const json_t *field;
    json_array_foreach(before, i, field)
        json_object_set_nocheck(old_types, json_string_value(json_object_get(field, "name")),
                                json_object_get(field, "type"));
    json_array_foreach(after, i, field) {
        const json_t *old =
            json_object_get(old_types, json_string_value(json_object_get(field, "name")));
        if (old && !type_evolves(old, json_object_get(field, "type")))
            return false;
    }
    return true;
}
/* NOLINTEND(misc-no-recursion) */
