/*
 * Steps through the text of a JSON object or array, and leaves each value as it is written. jansson
 * would round a decimal of 38 digits, and refuse an integer of more than 64 bits. The values are
 * not checked. Nothing here allocates.
 */
#pragma once

#include "base/builder.h"

struct json_walk {
    struct bytes rest;
    bool is_object;
    bool has_more;
    bool has_failed; /* the text is not what was expected; final once the walk has ended */
};

/* `opener` is '{' or '['. The text is borrowed. */
struct json_walk json_walk_over(struct bytes text, uint8_t opener);

/* False at the end. The name keeps its quotes, and is empty in an array. */
bool json_walk_next(struct json_walk *walk, struct bytes *name, struct bytes *value);
