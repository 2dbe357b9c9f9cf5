/* The attributes that some place in a plan can refer to. All text is borrowed from the plan's. */
#pragma once

#include "spark/events/plan_text.h"

struct attribute {
    int64_t id;
    struct bytes name;
    struct bytes type; /* as a plan spells it; empty unless it is certain */
    size_t index;      /* how many the scope had been told of before */
    bool is_defined;
};

/* Set `arena`, and zero the rest. */
struct scope {
    struct arena *arena; /* it remembers a lack of memory */
    void *attributes;    /* a tree, by id */
    size_t count;
};

void scope_free(struct scope *scope);

/* Notes that an attribute such as "name#3" exists. */
void scope_mention(struct scope *scope, struct bytes attribute);

/* The same, with its type. One that is defined with two types has none. */
void scope_define(struct scope *scope, struct bytes attribute, struct bytes type);

/* The attribute that the text ends with, or NULL. `*start` becomes where its name starts. */
const struct attribute *scope_find_last(const struct scope *scope, struct bytes text,
                                        size_t *start);

/* The attribute that is all of the text, or NULL. */
const struct attribute *scope_find(const struct scope *scope, struct bytes text);

static inline bool scope_has(const struct scope *scope, struct bytes attribute)
{
    return scope_find(scope, attribute) != NULL;
}
