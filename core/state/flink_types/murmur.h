/* MurmurHash3, as Flink uses it for key groups and operator ids. Debian 12 has no library of it. */
#ifndef BLOCKFS_STATE_FLINK_TYPES_MURMUR_H
#define BLOCKFS_STATE_FLINK_TYPES_MURMUR_H

#include "base/builder.h"

/* The x86 32-bit variant, for a whole number of 4-byte words. */
uint32_t murmur_32(struct bytes words, uint32_t seed);

/* The x64 128-bit variant with seed zero. Each half is little-endian. */
void murmur_128(struct bytes bytes, uint8_t hash[16]);

#endif
