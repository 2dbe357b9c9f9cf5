/*
 * The rows that a command prints. Each is a JSON object, shown as one line for --json, or else as
 * a row of an aligned table, so the two forms cannot disagree.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

enum column_format {
    COLUMN_TEXT,    /* a string, or a boolean as yes or no */
    COLUMN_NUMBER,  /* rounded to a whole number */
    COLUMN_DECIMAL, /* two decimals */
    COLUMN_SIZE,    /* bytes, as 1.5G */
    COLUMN_GROWTH,  /* more or fewer bytes, as +1.5G */
};

/* A field that is null or missing shows as "-". */
struct column {
    const char *heading;
    const char *field;
    enum column_format format;
    bool optional; /* left out unless some row has a value for it */
};

/* A failure is kept until report_finish(), so adding a row needs no check. */
struct report {
    const struct column *columns;
    struct libscols_table *table; /* NULL for JSON */
    bool out_of_memory;
};

/* `columns` ends with {0} and outlives the report. */
struct report report_start(const struct column *columns, bool json);

/* Takes over the reference to `row`. NULL, as from a failed json_pack, counts as a failure. */
void report_add(struct report *report, json_t *row);

/* Whether report_finish() has a table to print. */
bool report_has_table(const struct report *report);

/* Prints the table, if it has rows, and frees it. Returns `status`, unless the report failed. */
int report_finish(struct report *report, int status);
