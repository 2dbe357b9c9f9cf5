/* Sizes for people to read, in the units that the options take: 40B, 1.5K, 512M. */
#ifndef BLOCKFS_BASE_SIZE_TEXT_H
#define BLOCKFS_BASE_SIZE_TEXT_H

#include <stdint.h>

struct size_text {
    char text[sizeof "999M"];
};

/* The result is a value, so size_text(n).text can be passed straight to printf. */
struct size_text size_text(uint64_t bytes);

#endif
