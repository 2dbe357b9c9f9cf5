/*
 * The types of a plan's attributes and expressions. A type is text as Spark spells it in a plan,
 * such as "decimal(12,2)", and is empty unless it is certain.
 */
#pragma once

#include "spark/events/plan_text.h"
#include "spark/sql/type.h"

/* The attributes that the operators below some node have made. Set `arena`, and zero the rest. */
struct scope {
    struct arena *arena; /* it remembers a lack of memory */
    void *attributes;    /* a tree, by id */
};

void scope_free(struct scope *scope);

/* Notes that an attribute such as "name#3" exists. */
void scope_mention(struct scope *scope, struct bytes attribute);

/* The same, with its type. One that is defined with two types has none. */
void scope_define(struct scope *scope, struct bytes attribute, struct bytes type);

bool scope_has(const struct scope *scope, struct bytes attribute);

struct bytes expression_type(const struct scope *scope, struct bytes expression);

/* Defines the attributes that hold a partial aggregate's state, one function after another. */
void define_buffers(struct scope *scope, struct plan_list functions, struct plan_list buffers);

/* Steps over the first of a struct's `fields`, "a:int,b:date>", if it has that name. */
struct bytes take_field_type(struct bytes *fields, struct bytes name);

/* Returns NULL if the type cannot be read, and raises nothing. */
const struct sql_type *parse_plan_type(struct bytes type, struct arena *arena);
