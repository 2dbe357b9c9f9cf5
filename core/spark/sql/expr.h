/*
 * An expression of Spark SQL, as a tree in an arena. It has no types: a plan prints 1 and '1'
 * alike. All text is borrowed. A finished tree is only read, so threads may share it.
 */
#pragma once

#include "base/builder.h"

enum {
    EXPR_MAX_DEPTH = 32 /* what lies deeper is opaque */
};

#define EXPR_NO_COLUMN SIZE_MAX

enum expr_kind {
    EXPR_OPAQUE,    /* its syntax is not known; its arguments are the attributes in it */
    EXPR_LITERAL,   /* any text without an attribute, even an empty one */
    EXPR_ATTRIBUTE, /* "name#3" */
    EXPR_CAST,      /* of its argument to the type `name` */
    EXPR_FIELD,     /* `name` of its argument, a struct */
    /*
     * The function or operator `name`, such as "lower", "+", "NOT" or "IN". Both IF and CASE WHEN
     * are "CASE", with each condition before its result, and last the result of any ELSE.
     */
    EXPR_CALL,
};

struct expr {
    enum expr_kind kind;
    struct bytes text; /* all of it */
    struct bytes name;
    size_t column; /* of an attribute in the rows; otherwise EXPR_NO_COLUMN */
    struct expr *arguments;
    size_t count;
};

/* Whether it calls the function or operator of this name. */
static inline bool expr_calls(const struct expr *expr, const char *name)
{
    return expr->kind == EXPR_CALL && bytes_equal(expr->name, bytes_of(name));
}

/* Without the calls that Spark wraps a key in, so that values that are equal hash alike. */
static inline const struct expr *expr_unwrapped(const struct expr *expr)
{
    while (expr->count == 1 &&
           (expr_calls(expr, "knownfloatingpointnormalized") || expr_calls(expr, "knownnotnull") ||
            expr_calls(expr, "normalizenanandzero") || expr_calls(expr, "collationkey")))
        expr = expr->arguments;
    return expr;
}
