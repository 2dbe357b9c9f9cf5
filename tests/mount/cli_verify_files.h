/* Shuffle files to try cat, verify and skew on. Errors fail the test. */
#pragma once

#include "tests/support/mount.h"

/* Where map 0 of shuffle 0 lies in a sample's manager. It has three segments and an empty one. */
#define MAP_DATA "0c/shuffle_0_0_0.data"
#define MAP_INDEX "30/shuffle_0_0_0.index"
#define MAP_SUMS "34/shuffle_0_0_0.checksum.ADLER32"

/* Copies a sample's manager, in Spark's hashed layout, to a new folder. */
void copy_hashed(const char *sample, const char *folder);

/* Copies all of a sample's blocks side by side into a folder. */
void copy_flat(const char *sample, const char *folder);

/* Spreads them over FOLDER/{index,data,rest}/blockmgr-*, as over three local directories. */
void copy_spread(const char *sample, const char *folder);

/* A second call undoes the first. */
void flip_byte(const char *path, uint64_t offset);

/* Files of big-endian int64s. read_numbers() returns their count, which is below `capacity`. */
void write_numbers(const char *path, const uint64_t *numbers, size_t count);
size_t read_numbers(const char *path, uint64_t *numbers, size_t capacity);

#define NUMBERS(...) \
    (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)

/* The `fields` of what `blockfs verify --json` reports. Its exit status must agree with that. */
const char *problems_in(const char *arguments, const char *fields);
