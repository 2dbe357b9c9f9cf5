/*
 * Reads an expression as a plan prints it. Nothing is quoted there, so any text is an expression:
 * what has no attribute is a literal, and what has no known syntax is opaque.
 *
 * The tree lives in the scope's arena, and borrows the text. An attribute's column is its index in
 * the scope. Without memory, parts of the tree are missing, and the arena remembers that.
 */
#pragma once

#include "spark/events/scope.h"
#include "spark/sql/expr.h"

struct expr expr_parse(const struct scope *scope, struct bytes text);

/*
 * Expressions with ", " between them, as the arguments of a call that has no name. Each may have a
 * sort's direction, which is dropped. If a literal's bracket hides where they end, there is one.
 */
struct expr expr_parse_list(const struct scope *scope, struct bytes text);
