/*
 * An expression of Spark SQL, as a tree in an arena. It has no types: a plan prints 1 and '1'
 * alike. All text is borrowed. A finished tree is only read, so threads may share it.
 */
#pragma once

#include "base/builder.h"

enum {
    EXPR_MAX_DEPTH = 32 /* what lies deeper is a LITERAL or OPAQUE */
};

#define EXPR_NO_COLUMN SIZE_MAX

enum expr_kind {
    EXPR_OPAQUE,    /* it reads attributes, in a syntax that is not known */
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
    size_t column; /* of an attribute in the rows, or EXPR_NO_COLUMN */
    struct expr *arguments;
    size_t count;
};
