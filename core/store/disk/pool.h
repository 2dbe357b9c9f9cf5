/*
 * The memory budget: one mapping, handed out in pages.
 *
 * Payloads live nowhere else, so no pattern of sizes or threads can take the process past the
 * budget, as it could with malloc(). Thread-safe.
 */
#pragma once

#include "store/disk/disk.h"

#include <stdbool.h>
#include <stdint.h>

#define POOL_MAX_BYTES (UINT64_C(1) << 43)

struct pool;

/* Neighbouring pages. */
struct pool_run {
    uint32_t first;
    uint32_t count;
};

/* Fails with -ENOMEM. Memory is taken from the system only as pages are first used. */
int pool_create(uint64_t bytes, struct pool **pool);
void pool_destroy(struct pool *pool);

/* Sets all of `count` pages aside for pool_take(), or none. */
bool pool_reserve(struct pool *pool, uint64_t count);

/* Keeps `count` pages in all from pool_reserve(), even if they are in use now. */
void pool_withhold(struct pool *pool, uint64_t count);

/* Whether pages are in use that have been withheld. */
bool pool_is_overdrawn(struct pool *pool);

/* Takes between one and `count` reserved pages. They hold whatever they held before. */
struct pool_run pool_take(struct pool *pool, uint64_t count);
void pool_give(struct pool *pool, struct pool_run run);

char *pool_address(const struct pool *pool, uint32_t page);

/* With the pages that are withheld. */
uint64_t pool_used_bytes(struct pool *pool);

/* Returns unused memory to the system. */
void pool_trim(struct pool *pool);
