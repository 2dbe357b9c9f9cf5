/*
 * Where fetched bytes wait for their readers: in memory while they are few, and otherwise in pages
 * of one nameless file in $TMPDIR. Threads may share a spool.
 */
#pragma once

#include "base/builder.h"

#include <pthread.h>

struct spool {
    pthread_mutex_t lock; /* for the rest */
    int fd;               /* -1 until a page is needed */
    uint64_t page_count;
    struct builder free_pages; /* of uint64_t */
    size_t memory;
    _Atomic uint64_t size; /* of all that it holds; this may be read without the lock */
};

void spool_init(struct spool *spool);
void spool_free(struct spool *spool);

/* Set `spool`, and zero the rest. One thread appends, and afterwards any number may read. */
struct spooled {
    struct spool *spool;
    uint64_t size;
    struct builder head;  /* the first bytes */
    struct builder pages; /* of uint64_t: the numbers of those that hold the rest */
};

/* Raises -ENOMEM, or -ENOSPC for any failure of the file. */
int spooled_append(struct spooled *spooled, struct bytes bytes);

/* The bytes must lie within it. Fails as pread(2). */
int spooled_read(const struct spooled *spooled, void *bytes, size_t size, uint64_t offset);

void spooled_free(struct spooled *spooled);
