#include "spark/events/scope.h"

#include <search.h>

static int compare_attributes(const void *first, const void *second)
{
    return ORDER(((const struct attribute *)first)->id, ((const struct attribute *)second)->id);
}

/* The id is -1 if the text does not end with one. Spark puts an L after that of a bigint. */
static struct attribute attribute_of(struct bytes text)
{
    struct attribute attribute = {.name = text_before(text, attribute_name_size(text))};
    struct bytes id = text_from(text, attribute.name.size + 1);
    attribute.id = text_take_number(&id);
    attribute.type = bytes_of(text_take(&id, "L") ? "bigint" : "");
    return attribute;
}

static struct attribute *add(struct scope *scope, struct bytes text)
{
    struct attribute attribute = attribute_of(text);
    attribute.index = scope->count++;
    struct attribute **place = tfind(&attribute, &scope->attributes, compare_attributes);
    if (place || attribute.id < 0)
        return place ? *place : NULL;
    struct attribute *copy = (void *)arena_copy(scope->arena, &attribute, sizeof attribute);
    if (copy && !tsearch(copy, &scope->attributes, compare_attributes))
        scope->arena->has_failed = true;
    return copy;
}

static void leave_in_arena(void *attribute)
{
    (void)attribute;
}

void scope_free(struct scope *scope)
{
    tdestroy(scope->attributes, leave_in_arena);
}

void scope_mention(struct scope *scope, struct bytes attribute)
{
    add(scope, attribute);
}

void scope_define(struct scope *scope, struct bytes attribute, struct bytes type)
{
    struct attribute *known = add(scope, attribute);
    if (!known || attribute_of(attribute).type.size > 0)
        return;
    known->type = !known->is_defined || bytes_equal(known->type, type) ? type : bytes_of("");
    known->is_defined = true;
}

/* A query may spell a name in another case than its table does. */
const struct attribute *scope_find_last(const struct scope *scope, struct bytes text, size_t *start)
{
    struct attribute sought = attribute_of(text);
    struct attribute *const *place = tfind(&sought, &scope->attributes, compare_attributes);
    if (!place || (*place)->name.size > sought.name.size)
        return NULL;
    struct bytes name = (*place)->name;
    *start = sought.name.size - name.size;
    bool is_same =
        strncasecmp((const char *)name.start, (const char *)text.start + *start, name.size) == 0;
    return is_same ? *place : NULL;
}

const struct attribute *scope_find(const struct scope *scope, struct bytes text)
{
    size_t start;
    const struct attribute *attribute = scope_find_last(scope, text, &start);
    return attribute && start == 0 ? attribute : NULL;
}
