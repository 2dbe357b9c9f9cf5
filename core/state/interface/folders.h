/* What the engines ask of a folder, to find out what it is. Nothing here raises an error. */
#pragma once

#include "io/io.h"

/* Returns -1 unless the name is the prefix and then digits. */
int64_t checkpoint_number(const char *prefix, const char *name);

/* The numbers in such names, as of checkpoints, operators and partitions. */
struct numbers {
    int64_t *values; /* in ascending order; the caller frees them */
    size_t count;
};

/* A folder that is missing has none. Nor are there any after a failure. */
int folder_numbers(const char *folder, const char *prefix, struct numbers *numbers);

/* Returns how many paths in the folder pass the test, or a negative errno. `first` may be NULL. */
ssize_t folder_search(const char *folder, bool (*test)(const char *path), struct path *first);
