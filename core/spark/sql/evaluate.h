/*
 * Computes an expression over UnsafeRows. A plan's text leaves types and literals open, and only
 * the common cases of Spark's functions are here. So believe a result only where something else
 * confirms it, as the hash of a key does.
 *
 * A program is only read, so threads may share it. Evaluating allocates nothing, and raises
 * nothing.
 */
#pragma once

#include "spark/sql/expr.h"
#include "spark/sql/unsafe.h"

/* How to read a number that nothing gives a type, as in "CASE WHEN ... THEN 1 ELSE 0 END". */
enum sql_literals {
    SQL_LITERALS_AS_INT, /* or as a DOUBLE, if it has a point */
    SQL_LITERALS_AS_BIGINT,
    SQL_LITERALS_AS_STRING,
    SQL_LITERAL_READINGS
};

struct sql_binding {
    const struct sql_type *const *types; /* of each column; NULL will do for one that is not read */
    size_t column_count;
    const char *zone; /* the session's, such as "Europe/Paris" or "+05:30"; NULL for UTC */
    enum sql_literals literals;
};

struct sql_program;

/*
 * Returns NULL if a function is not known, or does not take these types; so a caller that must
 * guess a column's type can try each. The program lives in the arena, which also remembers a lack
 * of memory. It borrows the expression's text and the types, but not their array.
 */
const struct sql_program *sql_compile(const struct expr *expr, const struct sql_binding *binding,
                                      struct arena *arena);

const struct sql_type *sql_program_type(const struct sql_program *program);

/* For the strings that one evaluation makes. It needs no initialising. */
struct sql_room {
    uint8_t bytes[16384];
};

/*
 * The value borrows from the row, the program or the room, until that is used again. Returns false
 * if the row does not fit the types, or its result is beyond the room or the cases that are known.
 */
bool sql_evaluate(const struct sql_program *program, struct bytes row, struct sql_room *room,
                  struct sql_value *value);
