/*
 * Runs the same workloads in several directories, side by side.
 *
 * A machine's speed drifts by more than the differences of interest. So each round visits every
 * directory, starting with a different one, and a first round that warms the caches is not counted.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define BENCH_MAX_CLIENTS 64
#define BENCH_MAX_ROUNDS 1000

struct bench_scale {
    uint64_t size; /* of the large block */
    int64_t files; /* how many small blocks */
    int64_t clients;
};

struct bench {
    struct bench_scale scale;
    int64_t rounds;
    unsigned groups; /* bits from bench_group(); none means all */
    bool is_busy;    /* starts two busy loops for each core, which end with the process */
    char **directories;
    size_t directory_count;

    /* Gets a row for each workload and directory, and owns it. It is NULL if memory ran out. */
    void (*add_row)(void *context, json_t *row);
    void *context;
};

/* The bit of the group of workloads that has this name, or zero. */
unsigned bench_group(const char *name);

/* Raises its errors, except -EINTR, which it returns once a signal is pending (interrupt.h). */
int bench_run(const struct bench *bench);
