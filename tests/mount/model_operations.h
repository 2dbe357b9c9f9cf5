/* The calls that the model test makes on both sides. */
#pragma once

#include "tests/mount/model.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The arguments of a call. Each operation uses those that it needs. */
struct choice {
    struct path path, other;
    unsigned slot, other_slot;
    off_t offset, other_offset;
    size_t size;
    unsigned variant; /* picks flags, modes and the like */
    const char *bytes;
};

/* What a path is most often chosen to be. */
enum target {
    NO_PATH,
    SOME_NAME,
    SOME_FILE,
    SOME_DIRECTORY,
    PLACE_FOR_FILE,
    PLACE_FOR_DIRECTORY,
    STRAY_PATH
};

enum effect {
    KEEPS_NAMES,
    MOVES_NAMES,
    ADDS_A_NAME,
    UNLINKS
};

struct operation {
    const char *name;
    unsigned weight;
    enum effect effect;
    long (*with_descriptors)(struct side *side, const struct choice *choice);
    long (*by_name)(const struct choice *choice);
    enum target path, other;
};

extern const struct operation operations[];
extern const size_t operation_count;
extern const struct operation unlinking, removing, closing;
