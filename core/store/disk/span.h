#ifndef BLOCKFS_STORE_DISK_SPAN_H
#define BLOCKFS_STORE_DISK_SPAN_H

#include <stdint.h>

/* The unit in which the store counts space, in memory and on disk alike. */
#define STORE_PAGE UINT64_C(4096)

/* The bytes of a file from `start` up to, but without, `end`. */
struct span {
    uint64_t start;
    uint64_t end;
};

#endif
