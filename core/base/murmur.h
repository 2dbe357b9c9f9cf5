/* MurmurHash3, by which both engines place keys. Debian 12 has no library of it. */
#pragma once

#include "base/builder.h"

#define ROTATE(number, bits) ((number) << (bits) | (number) >> (8 * sizeof(number) - (bits)))

/* The two steps of the x86 32-bit variant: one for each word, and one at the end. */
static inline uint32_t murmur_mix(uint32_t hash, uint32_t word)
{
    hash ^= ROTATE(word * UINT32_C(0xcc9e2d51), 15) * UINT32_C(0x1b873593);
    return ROTATE(hash, 13) * 5 + UINT32_C(0xe6546b64);
}

static inline uint32_t murmur_finish(uint32_t hash, size_t size)
{
    hash ^= (uint32_t)size;
    hash = (hash ^ hash >> 16) * UINT32_C(0x85ebca6b);
    hash = (hash ^ hash >> 13) * UINT32_C(0xc2b2ae35);
    return hash ^ hash >> 16;
}

/*
 * Unlike Murmur3 proper, this mixes each of the last 1 to 3 bytes as a signed int, as Spark does.
 * Flink hashes only whole words.
 */
uint32_t murmur_32(struct bytes bytes, uint32_t seed);

/* The x64 128-bit variant with seed zero. Each half is little-endian. */
void murmur_128(struct bytes bytes, uint8_t hash[16]);
