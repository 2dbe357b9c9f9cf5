/*
 * Reads an event log line by line, in any of Spark's codecs. Each line is one event, as a JSON
 * object. Parsing them all would take minutes, so fields are picked out of the text.
 */
#pragma once

#include "base/builder.h"
#include "spark/events/log_files.h"

#include <jansson.h>

enum {
    LOG_MAX_LINE = 64 << 20,
    LOG_ENOUGH = 1, /* what a visitor returns to stop */
};

struct log_reading {
    const struct event_log *log;

    /* Returns 0, LOG_ENOUGH, -ENOMEM, or -EBADMSG if the line is damaged. */
    int (*visit)(void *context, struct bytes line);
    void *context;

    /* The reading fills these in. */
    size_t long_lines; /* beyond LOG_MAX_LINE, which were passed over */
    bool is_cut_short; /* in the middle of a compressed stream */
};

/*
 * Fails with -EMEDIUMTYPE if a file is no event log, and with -ENOTSUP if it is packed. Each
 * failure raises an error.
 */
int log_read(struct log_reading *reading);

/* Whether the event's name, or that of its class, ends in `name`. */
bool event_is(struct bytes line, const char *name);

/* Whether it starts a query, or updates its plan. */
bool event_has_plan(struct bytes line);

/*
 * What follows the first "key": in the text, at any depth, to the end of the text; or nothing.
 * Quotes within strings are escaped, so no string can pass for a key.
 */
struct bytes event_field(struct bytes text, const char *key);

/* The field as a whole number that is not negative, or -1. */
int64_t event_number(struct bytes text, const char *key);

/* The field's value as a new reference, or NULL. */
json_t *event_value(struct bytes text, const char *key);

/* A copy of the field in the arena, or NULL if it is no string. */
const char *event_string(struct bytes text, const char *key, struct arena *arena);

/* A member of a value that has been parsed. It is borrowed, and empty if it is no string. */
static inline struct bytes string_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return bytes_of(text ? text : "");
}
