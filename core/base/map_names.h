/*
 * Two keys of a map can be spelled alike: null and "null", or an Integer and a Long in Kryo.
 * Spark even lets a key repeat. A JSON parser keeps only one value for each name, so the later ones
 * are numbered: 7, 7_2, 7_3.
 */
#pragma once

#include "base/builder.h"

/* Of maps in the keys of maps. Each level doubles the backslashes. */
#define MAP_MAX_KEY_DEPTH 3

/* The names of one JSON object that is being written. Starts as all zeros. */
struct map_names {
    struct builder spans;
};

/*
 * Notes the key whose JSON runs from `start` to the end of `out`, and appends the colon. JSON has
 * only strings for names, so any other key is rewritten as the text of its JSON.
 */
void map_names_add(struct map_names *names, struct builder *out, size_t start);

/*
 * Numbers the repeats in `out`, passing over numbers that another name has, and frees `names`.
 * Returns whether that moved any text. A lack of memory is left in `out`.
 */
bool map_names_finish(struct map_names *names, struct builder *out);
