/* NOLINTBEGIN(misc-no-recursion): it follows a type, which TYPE_MAX_DEPTH bounds. */
#include "state/flink_types/type.h"

/* A copy of `own` with room for `more`, whose parts have gained from their like in `other`. */
static struct type_table merge_parts(const struct type_table *own, const struct type_table *other,
                                     bool is_labelled, size_t more, struct arena *arena)
{
    struct type_table merged;
    if (own->count + more == 0 || !type_table_make(arena, own->count + more, &merged))
        return *own;
    merged.count = own->count;
    for (size_t i = 0; i < own->count; i++) {
        size_t like = is_labelled ? type_table_find(other, own->labels[i].text) : i;
        merged.labels[i] = own->labels[i];
        merged.parts[i] = like < other->count
                              ? type_with_subclasses_of(&own->parts[i], &other->parts[like], arena)
                              : own->parts[i];
    }
    return merged;
}

static void add_missing(struct type_table *table, const struct type_table *other)
{
    for (size_t i = 0; i < other->count; i++) {
        if (type_table_find(table, other->labels[i].text) < table->count)
            continue;
        table->labels[table->count] = other->labels[i];
        table->parts[table->count++] = other->parts[i];
    }
}

struct type type_with_subclasses_of(const struct type *type, const struct type *other,
                                    struct arena *arena)
{
    struct type merged = *type;
    if (type->kind != other->kind || type->kind == TYPE_ENUM || type->kind == TYPE_ROW)
        return merged;
    merged.table = merge_parts(&type->table, &other->table, type->kind == TYPE_POJO, 0, arena);
    merged.registered_subclasses =
        merge_parts(&type->registered_subclasses, &other->registered_subclasses, true, 0, arena);
    merged.other_subclasses =
        merge_parts(&type->other_subclasses, &other->other_subclasses, true,
                    other->other_subclasses.count + other->registered_subclasses.count, arena);
    if (!arena->has_failed) {
        add_missing(&merged.other_subclasses, &other->other_subclasses);
        add_missing(&merged.other_subclasses, &other->registered_subclasses);
    }
    return merged;
}

/* NOLINTEND(misc-no-recursion) */
