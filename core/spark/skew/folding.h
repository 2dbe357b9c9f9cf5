/* The bytes by which Spark 4.1 compares and hashes a string that has a collation. */
#ifndef BLOCKFS_SPARK_SKEW_FOLDING_H
#define BLOCKFS_SPARK_SKEW_FOLDING_H

#include "base/builder.h"

struct folded {
    uint8_t bytes[4096];
};

/*
 * Applies the _RTRIM and the UTF8_LCASE of a collation's name. The text may then lie in `room`.
 * What is too long for that, and any of ICU's collations, stays as it is, so that its hash explains
 * no reducer.
 */
struct bytes fold_text(const char *collation, struct bytes text, struct folded *room);

#endif
