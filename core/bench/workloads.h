/* What `blockfs bench` measures. A new workload is one function and one row of a table. */
#pragma once

#include "bench/bench.h"

#include <limits.h>

#define BENCH_PAGE ((size_t)4096)
#define BENCH_MIB ((size_t)1 << 20)

/* One turn of a group's workloads, in an empty folder of its own. */
struct trial {
    struct bench_scale scale;
    char folder[PATH_MAX];
    char outside[PATH_MAX]; /* a second folder, in the first directory that was given */
    char status[PATH_MAX];  /* the status file, if this is a blockfs mount */
    bool holds_rdds;        /* so the blocks need such names */

    /* Of the timed part of the last workload. Requests are -1 where they are not known. */
    double seconds;
    int64_t requests;
};

struct workload {
    const char *name;
    const char *unit;

    /*
     * Times its work with trial_start() and trial_stop(), and sets how many units that was. Returns
     * zero or a negative errno: -EBADMSG for wrong bytes and -EINTR once a signal is pending. It
     * may use what the workloads before it in its group left.
     */
    int (*measure)(struct trial *trial, double *units);
};

/* Each ends with {0}. */
extern const struct workload large_workloads[];
extern const struct workload small_workloads[];
extern const struct workload fsync_workloads[];
extern const struct workload rsync_workloads[];
extern const struct workload latency_workloads[];

/* Makes the folders. Follow it with trial_end() whatever the result. */
int trial_begin(struct trial *trial, const char *directory, const char *first_directory);
int trial_end(struct trial *trial);

void trial_start(struct trial *trial);
void trial_stop(struct trial *trial);

struct block_path {
    char text[PATH_MAX + 64];
};
struct block_path trial_block(const struct trial *trial, const char *folder, size_t number);

/* Runs a program from $PATH with its output discarded. -ENOEXEC if it fails. */
int trial_run(const char *const argv[]);

/* Sorts `values`, of which there is at least one. */
double median_of(double *values, size_t count);

/* Fills or checks whole pages, whose bytes follow from `seed`. */
void pattern_fill(void *pages, size_t size, uint64_t seed);
bool pattern_matches(const void *pages, size_t size, uint64_t seed);
