/*
 * Two keys of a map can be spelled alike: null and "null", or an Integer and a Long in Kryo.
 * Spark even lets a key repeat. A JSON parser keeps only one value for each name, so the later ones
 * are numbered: 7, 7_2, 7_3.
 */
#ifndef BLOCKFS_BASE_MAP_NAMES_H
#define BLOCKFS_BASE_MAP_NAMES_H

#include "base/builder.h"

/* The names of one JSON object that is being written. Starts as all zeros. */
struct map_names {
    struct builder spans;
};

/* Notes the JSON string that runs from `start` to the end of `out`. */
void map_names_add(struct map_names *names, const struct builder *out, size_t start);

/*
 * Numbers the repeats in `out`, passing over numbers that another name has, and frees `names`.
 * Returns whether that moved any text. A lack of memory is left in `out`.
 */
bool map_names_finish(struct map_names *names, struct builder *out);

#endif
