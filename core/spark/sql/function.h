/*
 * What the evaluator and its functions share. To add a function, list it in one of the tables.
 *
 * Within a program, the word of an integer, a date or a decimal is sign-extended. Where Spark would
 * have failed the job, as on an overflow in ANSI mode, no such row exists, so any result will do.
 */
#pragma once

#include "base/calendar.h"
#include "spark/sql/evaluate.h"
#include "spark/sql/spelling.h"
#include "spark/sql/zone.h"

#include <math.h>

#define MICROS_PER_DAY (SECONDS_PER_DAY * MICROS_PER_SECOND)

enum {
    MOST_ARGUMENTS = 64
};

struct call {
    const struct sql_program *node;
    const struct sql_value *arguments;
    struct builder *room;     /* it never moves, so values may lie in it */
    struct sql_value *result; /* starts as zeros */
};

struct function {
    const char *name; /* as a plan prints it */
    /*
     * A letter for each argument. A last '*' repeats the letter before it, and a last '.' stands
     * for the literals that Spark appends, of which only "Some(ZONE)" matters.
     *
     *     b BOOLEAN   i INT    l any integer   d DATE   t TIMESTAMP, with or without a zone
     *     s STRING    y BINARY x any type      o "Some(STRING)", or "None" for a space
     *     w, n, a     an integer, a number, or any type; and the same as the others of its letter
     */
    const char *parameters;
    int result; /* such a letter; 'l' is BIGINT, and 't' has a zone */
    /* Returns false for a case that it does not know. */
    bool (*apply)(const struct call *call);
    int variant;      /* for an `apply` that serves several functions */
    bool takes_nulls; /* otherwise a null argument gives null, without a call */
    /* If set, it may adjust the node's type and variant, or refuse it. */
    bool (*prepare)(struct sql_program *node, struct arena *arena);
};

enum node_kind {
    NODE_CONSTANT,
    NODE_COLUMN,
    NODE_CASE,
    NODE_CALL,
};

struct sql_program {
    enum node_kind kind;
    const struct sql_type *type;
    struct sql_value constant;
    size_t column, column_count; /* also of a struct's field */
    const struct function *function;
    int variant;
    const struct zone
        *zone; /* of a function whose parameters end with '.', or a cast that needs one */
    struct sql_program *arguments;
    size_t count;
};

/* Each ends with an entry that has no name. Of those with one name, the first that fits is taken.
 */
extern const struct function logic_functions[], number_functions[], text_functions[],
    time_functions[];

/* Picks the function of a node that has its type and one argument. Returns false if there is none.
 */
bool prepare_cast(struct sql_program *node);

/* Makes a column's or a field's value as a program has it. Returns false if it does not fit. */
bool load_field(const struct sql_program *node, struct bytes row, struct sql_value *value);

/* ---- Values ---- */

static inline bool is_integer(const struct sql_type *type)
{
    return type->kind >= SQL_TINYINT && type->kind <= SQL_BIGINT;
}

static inline bool is_real(const struct sql_type *type)
{
    return type->kind == SQL_FLOAT || type->kind == SQL_DOUBLE;
}

static inline bool is_number(const struct sql_type *type)
{
    return type->kind >= SQL_TINYINT && type->kind <= SQL_DECIMAL;
}

static inline bool is_timestamp(const struct sql_type *type)
{
    return type->kind == SQL_TIMESTAMP || type->kind == SQL_TIMESTAMP_NTZ;
}

/* Cuts a number to the type's width, as Java's casts do. */
static inline uint64_t sign_extended(const struct sql_type *type, uint64_t word)
{
    unsigned spare = (64 - 8 * sql_width(type)) % 64;
    return (uint64_t)((int64_t)(word << spare) >> spare);
}

/* The value as a row holds it. */
static inline struct sql_value as_stored(const struct sql_type *type, struct sql_value value)
{
    value.word &= UINT64_MAX >> (64 - 8 * sql_width(type)) % 64;
    return value;
}

static inline const struct sql_type *type_at(const struct call *call, size_t index)
{
    return call->node->arguments[index].type;
}

static inline int64_t integer_at(const struct call *call, size_t index)
{
    return (int64_t)call->arguments[index].word;
}

static inline struct bytes text_at(const struct call *call, size_t index)
{
    return call->arguments[index].bytes;
}

static inline double real_at(const struct call *call, size_t index)
{
    union {
        uint32_t bits;
        float real;
    } narrow = {(uint32_t)call->arguments[index].word};
    union {
        uint64_t bits;
        double real;
    } wide = {call->arguments[index].word};
    return type_at(call, index)->kind == SQL_FLOAT ? narrow.real : wide.real;
}

/* These set the result, and return true. */

static inline bool give_null(const struct call *call)
{
    call->result->is_null = true;
    return true;
}

static inline bool give_value(const struct call *call, size_t index)
{
    *call->result = call->arguments[index];
    return true;
}

static inline bool give_integer(const struct call *call, int64_t number)
{
    call->result->word = sign_extended(call->node->type, (uint64_t)number);
    return true;
}

static inline bool give_real(const struct call *call, double number)
{
    union {
        float real;
        int32_t bits;
    } narrow = {(float)number};
    union {
        double real;
        int64_t bits;
    } wide = {number};
    return give_integer(call, call->node->type->kind == SQL_FLOAT ? narrow.bits : wide.bits);
}

/* The bytes from `start` to `end` of a text. */
static inline bool give_part(const struct call *call, struct bytes text, size_t start, size_t end)
{
    call->result->bytes = (struct bytes){text.start + start, end > start ? end - start : 0};
    return true;
}

/* What was put in the room since its size was `start`. */
static inline bool give_built(const struct call *call, size_t start)
{
    return give_part(call, built(call->room), start, call->room->size);
}

/* ---- Numbers: number_functions.c ---- */

/* An integer, or a decimal without its point. */
__int128 unscaled_at(const struct call *call, size_t index);

/* Gives unscaled * 10^-scale as the node's decimal: rounded half up, and null if it is too large.
 */
bool give_decimal(const struct call *call, __int128 unscaled, unsigned scale);

/* For 0 to SQL_MAX_PRECISION. */
__int128 power_of_ten(unsigned exponent);

/* As Java's (long). */
int64_t real_to_long(double real);

/* ---- Times: time_text.c ---- */

/* A TIMESTAMP argument as the node's clocks show it, in microseconds. One without a zone stays. */
static inline int64_t local_at(const struct call *call, size_t index)
{
    bool has_zone = type_at(call, index)->kind == SQL_TIMESTAMP;
    return has_zone ? zone_to_local(call->node->zone, integer_at(call, index))
                    : integer_at(call, index);
}

/* The reverse, by the node's type. */
static inline bool give_local(const struct call *call, int64_t local)
{
    bool has_zone = call->node->type->kind == SQL_TIMESTAMP;
    return give_integer(call, has_zone ? zone_to_instant(call->node->zone, local) : local);
}

/* Casts of a string to the node's DATE or TIMESTAMP. */
bool give_parsed_date(const struct call *call, struct bytes text);
bool give_parsed_timestamp(const struct call *call, struct bytes text);

/* By a pattern such as "yyyy-MM-dd". Both return false for a letter that they do not know. */
bool put_by_pattern(struct builder *out, struct bytes pattern, int64_t local);
bool parse_by_pattern(struct bytes text, struct bytes pattern, int64_t *local, bool *is_valid);
