/*
 * The bytes of a file in memory: a sparse map from the file's pages to the pool's.
 *
 * What was never written reads as zeros. The caller does the locking and knows the file's size.
 * All zeros is an empty map.
 */
#pragma once

#include "store/disk/pool.h"

#include <stddef.h>

struct extent {
    uint64_t file_page;
    struct pool_run run;
};

struct pages {
    struct extent *extents; /* in the order of the file */
    size_t count;
    size_t capacity;
    uint64_t held;
};

/* How many more pages it would take to cover `span`. */
uint64_t pages_missing(const struct pages *pages, struct span span);

/*
 * Covers `span` with pages, and copies `bytes` into it unless that is NULL. Changes nothing if it
 * fails, with -ENOSPC when the pool is short or with -ENOMEM.
 */
int pages_write(struct pages *pages, struct pool *pool, struct span span, const void *bytes);

void pages_read(const struct pages *pages, const struct pool *pool, struct span span, void *bytes);

/* Makes `span` read as zeros. */
void pages_clear(struct pages *pages, const struct pool *pool, struct span span);

/* The same, and frees its whole pages. -ENOMEM, unless it ends at UINT64_MAX. */
int pages_erase(struct pages *pages, struct pool *pool, struct span span);

/* The first stretch of `span` that is contiguous in memory, which `found` receives; else NULL. */
char *pages_next(const struct pages *pages, const struct pool *pool, struct span span,
                 struct span *found);

void pages_free(struct pages *pages, struct pool *pool);
