/*
 * The types of a plan's attributes and expressions. A type is text as Spark spells it in a plan,
 * such as "decimal(12,2)", and is empty unless it is certain.
 */
#pragma once

#include "spark/events/scope.h"
#include "spark/sql/type.h"

struct bytes expression_type(const struct scope *scope, struct bytes expression);

/* Defines the attributes that hold a partial aggregate's state, one function after another. */
void define_buffers(struct scope *scope, struct plan_list functions, struct plan_list buffers);

/* Steps over the first of a struct's `fields`, "a:int,b:date>", if it has that name. */
struct bytes take_field_type(struct bytes *fields, struct bytes name);

/* Returns NULL if the type cannot be read, and raises nothing. */
const struct sql_type *parse_plan_type(struct bytes type, struct arena *arena);
