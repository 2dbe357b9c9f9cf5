/*
 * What the files that spell a pickle's tree share.
 *
 * A function that returns a bool spells one sort of call. If the call's parts are not as it
 * expects, it returns false before it has spelled any value within, so that none is spelled twice.
 * The caller then takes back what was appended, and shows the call as it is.
 */
#pragma once

#include "spark/sql/type.h"
#include "spark/values/pickle_tree.h"

enum {
    PICKLE_MAX_DEPTH = 1000 /* Python's default limit of recursion lets it write no more. */
};

enum pickle_trouble {
    PICKLE_FINE,
    PICKLE_TOO_DEEP,
    PICKLE_TOO_LONG,
    PICKLE_NOT_UTF8,
};

struct pickle_writer {
    struct builder *out;
    struct pickle_tree *tree;

    /* pickle_json.c knows only Python's built-in values, and hands the others to these. */
    void (*put_call)(struct pickle_writer *writer, const struct py_call *call);
    bool (*put_stored)(struct pickle_writer *writer, struct py_value value, enum sql_kind kind);

    size_t end; /* which `out` may not pass; work that appends little lowers it */
    unsigned depth;
    enum pickle_trouble trouble;
    const uint8_t *bad_text;
};

/* Every loop asks this, since shared values can make a small pickle spell without end. */
static inline bool pickle_may_go_on(struct pickle_writer *writer)
{
    if (writer->out->size > writer->end && writer->trouble == PICKLE_FINE)
        writer->trouble = PICKLE_TOO_LONG;
    return writer->trouble == PICKLE_FINE && !writer->out->has_failed;
}

static inline void pickle_charge(struct pickle_writer *writer, size_t work)
{
    writer->end -= work < writer->end ? work : writer->end;
}

/* ---- pickle_json.c ---- */

/* `type` is NULL, or else says what the value stands for in a DataFrame's Row. */
void py_put_typed(struct pickle_writer *writer, struct py_value value, const struct sql_type *type);

static inline void py_put(struct pickle_writer *writer, struct py_value value)
{
    py_put_typed(writer, value, NULL);
}

void py_put_text(struct pickle_writer *writer, struct bytes text);
void py_put_array(struct pickle_writer *writer, struct py_items items, const struct sql_type *type);
void py_put_dict(struct pickle_writer *writer, struct py_items entries,
                 const struct sql_type *type);

/* An object, if there is one name of text for each value. */
bool py_put_record(struct pickle_writer *writer, struct py_items names, struct py_items values);

/* Appends {"LABEL":"module.name" and leaves the object open. */
void py_open_named(struct pickle_writer *writer, const char *label, const struct py_name *name);

/* Appends ,"LABEL": and the value, unless that is absent. */
void py_put_member(struct pickle_writer *writer, const char *label, struct py_value value);

/* ---- pickle_objects.c ---- */

void py_put_call(struct pickle_writer *writer, const struct py_call *call);

/* ---- pickle_spark.c ---- */

bool py_put_spark_object(struct pickle_writer *writer, const struct py_call *call);

/* A Row of `df.rdd`, whose callable is itself a call. */
bool py_put_converted_row(struct pickle_writer *writer, const struct py_call *call);

/* A value of such a Row that stands for another, as a number does for a date. If this returns
 * false, it has appended nothing. */
bool py_put_stored(struct pickle_writer *writer, struct py_value value, enum sql_kind kind);

/* ---- pickle_time.c ---- */

bool py_put_temporal(struct pickle_writer *writer, const struct py_call *call);

/* The date, time or timedelta that Python makes of a number of that type. */
bool py_put_stored_time(struct builder *out, int64_t number, enum sql_kind kind);

/* ---- pickle_arrays.c ---- */

/* An array of NumPy's or of the module `array`, or an MLlib vector. */
bool py_put_packed(struct pickle_writer *writer, const struct py_call *call);

/* One line for each index of a NumPy array's first axis. */
bool py_put_packed_lines(struct pickle_writer *writer, const struct py_call *call);
