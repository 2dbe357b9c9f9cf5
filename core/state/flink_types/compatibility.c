/*
 * This follows resolveSchemaCompatibility() of each of Flink's snapshots. Most accept only their
 * own class, and then ask their nested snapshots.
 *
 * NOLINTBEGIN(misc-no-recursion): it follows a type, which TYPE_MAX_DEPTH bounds.
 */
#include "state/flink_types/compatibility.h"

#include "java/kryo_classes.h"
#include "state/flink_types/avro.h"

#include <stdarg.h>

/* The worst difference so far. */
struct verdict {
    struct restore_rules rules;
    enum compatibility result;
    struct builder place; /* where in the type we are, such as: field "a": */
    struct builder *why;
    size_t why_start;
};

static void compare(struct verdict *verdict, const struct type *old, const struct type *new);

/* The phrase is the strings up to a NULL. Returns whether it is the worst so far. */
__attribute__((sentinel)) static bool note(struct verdict *verdict, enum compatibility result, ...)
{
    const char *refusal = result == COMPATIBLE_AFTER_MIGRATION ? verdict->rules.no_migration : NULL;
    if (refusal)
        result = INCOMPATIBLE;
    if (result <= verdict->result)
        return false;
    va_list words;
    verdict->result = result;
    verdict->why->size = verdict->why_start;
    put_bytes(verdict->why, verdict->place.start, verdict->place.size);
    va_start(words, result);
    for (const char *word; (word = va_arg(words, const char *));)
        put_string(verdict->why, word);
    va_end(words);
    if (refusal) {
        put_string(verdict->why, ", and ");
        put_string(verdict->why, refusal);
    }
    return true;
}

/* Two serializers can have the same description, such as those of a list and of an array. */
static void note_retyped(struct verdict *verdict, const struct type *old, const struct type *new)
{
    struct builder before = {.start = NULL};
    struct builder after = {.start = NULL};
    type_describe(old, &before);
    type_describe(new, &after);
    if (bytes_equal(built(&before), built(&after)) && old->serializer && new->serializer)
        note(verdict, INCOMPATIBLE, old->serializer, " became ", new->serializer, NULL);
    else
        note(verdict, INCOMPATIBLE, builder_string(&before), " became ", builder_string(&after),
             NULL);
    builder_free(&before);
    builder_free(&after);
}

static bool differ(const char *old, const char *new)
{
    return old && new &&strcmp(old, new) != 0;
}

static void compare_labelled(struct verdict *verdict, const char *noun, struct name label,
                             const struct type *old, const struct type *new)
{
    size_t size = verdict->place.size;
    put_string(&verdict->place, noun);
    put_string(&verdict->place, label.json);
    put_string(&verdict->place, ": ");
    compare(verdict, old, new);
    verdict->place.size = size;
}

static void compare_fields(struct verdict *verdict, const struct type_table *old,
                           const struct type_table *new)
{
    for (size_t i = 0; i < old->count; i++) {
        size_t found = type_table_find(new, old->labels[i].text);
        if (found < new->count)
            compare_labelled(verdict, "field ", old->labels[i], &old->parts[i], &new->parts[found]);
        else
            note(verdict, COMPATIBLE_AFTER_MIGRATION, "field ", old->labels[i].json, " was removed",
                 NULL);
    }
    for (size_t i = 0; i < new->count; i++)
        if (type_table_find(old, new->labels[i].text) == old->count)
            note(verdict, COMPATIBLE_AFTER_MIGRATION, "field ", new->labels[i].json, " was added",
                 NULL);
}

static const struct type *subclass_of(const struct type *pojo, struct bytes name)
{
    const struct type_table *tables[] = {&pojo->registered_subclasses, &pojo->other_subclasses};
    for (size_t i = 0; i < 2; i++) {
        size_t found = type_table_find(tables[i], name);
        if (found < tables[i]->count)
            return &tables[i]->parts[found];
    }
    return NULL;
}

/* A snapshot lists only the subclasses that its job has registered or met. */
static void compare_subclasses(struct verdict *verdict, const struct type_table *old,
                               const struct type *new)
{
    for (size_t i = 0; i < old->count; i++) {
        const struct type *found = subclass_of(new, old->labels[i].text);
        if (found)
            compare_labelled(verdict, "subclass ", old->labels[i], &old->parts[i], found);
        else
            note(verdict, COMPATIBILITY_UNKNOWN, "the new job must still have the subclass ",
                 old->labels[i].json, NULL);
    }
}

/* Java's constants may be reordered. Scala's must keep their ids. */
static void compare_constants(struct verdict *verdict, const struct type *old,
                              const struct type *new)
{
    for (size_t i = 0; i < old->table.count; i++) {
        struct name label = old->table.labels[i];
        size_t found = type_table_find(&new->table, label.text);
        if (found == new->table.count)
            note(verdict, INCOMPATIBLE, "constant ", label.json, " was removed", NULL);
        else if (old->enum_ids && new->enum_ids && old->enum_ids[i] != new->enum_ids[found])
            note(verdict, INCOMPATIBLE, "constant ", label.json, " has another id", NULL);
    }
}

static void compare_avro(struct verdict *verdict, const struct avro_definition *old,
                         const struct avro_definition *new)
{
    struct builder why = {.start = NULL};
    if (!differ(old->text, new->text))
        return;
    if (avro_can_read(old->root, new->root, &why))
        note(verdict, COMPATIBLE_AFTER_MIGRATION, "the Avro schema changed", NULL);
    else
        note(verdict, INCOMPATIBLE, builder_string(&why), NULL);
    verdict->why->has_failed |= why.has_failed;
    builder_free(&why);
}

static void compare_parts(struct verdict *verdict, const struct type *old, const struct type *new)
{
    bool is_numbered =
        old->kind == TYPE_TUPLE || old->kind == TYPE_JAVA_ROW || old->kind == TYPE_ROW;
    size_t size = verdict->place.size;
    for (size_t i = 0; i < old->table.count; i++) {
        if (is_numbered) {
            put_string(&verdict->place, "field ");
            put_decimal(&verdict->place, (int64_t)i);
            put_string(&verdict->place, ": ");
        }
        compare(verdict, &old->table.parts[i], &new->table.parts[i]);
        verdict->place.size = size;
    }
}

/* Flink compares only the fields of its own tuples, so a subclass can take a tuple's place. */
static void compare_tuple_classes(struct verdict *verdict, const struct type *old,
                                  const struct type *new)
{
    if (verdict->rules.keeps_objects && !type_is_plain_tuple(new))
        note(verdict, COMPATIBILITY_UNKNOWN, "the job gets objects of class ", old->java_class,
             ", and fails if it casts them to ", new->java_class, NULL);
    else if (!type_is_plain_tuple(old))
        note(verdict, COMPATIBILITY_UNKNOWN, "the new job must still have the class ",
             old->java_class, NULL);
    compare_parts(verdict, old, new);
}

static void compare_same_class(struct verdict *verdict, const struct type *old,
                               const struct type *new)
{
    switch (old->kind) {
    case TYPE_POJO:
        compare_fields(verdict, &old->table, &new->table);
        compare_subclasses(verdict, &old->registered_subclasses, new);
        compare_subclasses(verdict, &old->other_subclasses, new);
        break;
    case TYPE_ENUM:
        compare_constants(verdict, old, new);
        break;
    case TYPE_AVRO:
        compare_avro(verdict, old->avro, new->avro);
        break;
    case TYPE_KRYO:
        if (kryo_is_version_5(old->kryo) != kryo_is_version_5(new->kryo))
            note(verdict, COMPATIBILITY_UNKNOWN,
                 "Flink 1 and 2 have versions of Kryo that read little of each other's data", NULL);
        break;
    default:
        if (old->has_row_kind != new->has_row_kind || old->nulls != new->nulls)
            note(verdict, COMPATIBLE_AFTER_MIGRATION, "Flink changed the format of ", old->name,
                 NULL);
        compare_parts(verdict, old, new);
    }
}

static bool has_other_shape(const struct type *old, const struct type *new)
{
    bool may_gain_parts = old->kind == TYPE_POJO || old->kind == TYPE_ENUM;
    return old->kind != new->kind || differ(old->serializer, new->serializer) ||
           (old->table.count != new->table.count && !may_gain_parts) ||
           old->precision != new->precision || old->scale != new->scale ||
           old->padding != new->padding;
}

static void compare(struct verdict *verdict, const struct type *old, const struct type *new)
{
    if (differ(old->sql_type, new->sql_type))
        note(verdict, INCOMPATIBLE, old->sql_type, " became ", new->sql_type, NULL);
    else if (old->kind == TYPE_UNKNOWN || new->kind == TYPE_UNKNOWN)
        note(verdict, COMPATIBILITY_UNKNOWN, "it depends on the code of ",
             (new->kind == TYPE_UNKNOWN ? new : old)->name, NULL);
    else if (has_other_shape(old, new))
        note_retyped(verdict, old, new);
    else if (!differ(old->java_class, new->java_class))
        compare_same_class(verdict, old, new);
    else if (old->kind == TYPE_TUPLE && !differ(old->serializer, "Tuple"))
        compare_tuple_classes(verdict, old, new);
    else
        note(verdict, INCOMPATIBLE, "class ", old->java_class, " became ", new->java_class, NULL);
}

enum compatibility compatibility_under(struct restore_rules rules, const struct type *old,
                                       const struct type *new, struct builder *why)
{
    struct verdict verdict = {.rules = rules, .why = why, .why_start = why->size};
    compare(&verdict, old, new);
    why->has_failed |= verdict.place.has_failed;
    builder_free(&verdict.place);
    return verdict.result;
}

/* NOLINTEND(misc-no-recursion) */
