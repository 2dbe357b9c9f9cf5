/* Bytes that are handed over where they lie, to spare a copy, as with libfuse's struct fuse_buf. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Below this, a splice's two more system calls cost more than the copy that they save. */
#define SPLICE_FROM_BYTES ((size_t)32 * 1024)

struct io_buf {
    const void *memory; /* or NULL, if they are at `offset` in the file `fd` */
    int fd;
    uint64_t offset;
    size_t size;
};

/* The bytes stay as they are until `take` returns. It must not call back into whoever sent them. */
struct io_sink {
    void (*take)(struct io_buf buf, void *context);
    void *context;
};
