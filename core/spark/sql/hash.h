/*
 * The hash by which Spark SQL places a row: Murmur3 x86-32 of each key column in turn, each hash
 * being the seed of the next. A null leaves the hash as it is.
 */
#pragma once

#include "spark/sql/unsafe.h"

enum {
    SQL_HASH_SEED = 42
};

/*
 * Updates `*hash`, which starts as SQL_HASH_SEED. Returns false if the bytes do not fit the
 * type, and for a variant, which is never a key. A string is hashed by its bytes, which under a
 * collation is not what Spark does.
 */
bool sql_hash_value(const struct sql_type *type, const struct sql_value *value, uint32_t *hash);

/* The bits by which a FLOAT or a DOUBLE is hashed: those of 0.0 for -0.0, and one NaN for all. */
uint64_t sql_normal_real(enum sql_kind kind, uint64_t bits);

/* Spark's pmod(hash, count). `count` is 1 to INT32_MAX. */
static inline uint32_t sql_partition(uint32_t hash, uint32_t count)
{
    int32_t rest = (int32_t)hash % (int32_t)count;
    return (uint32_t)(rest < 0 ? rest + (int32_t)count : rest);
}
