/*
 * The running processes that may have a claim to a leftover. A census looks for the one owner of a
 * manager, and leaves out what it cannot read. This is for proving that there is none, so here a
 * process that cannot be read is taken for the worst that it could be. These calls read /proc.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Both are in milliseconds since 1970. */
struct start_time {
    int64_t reckoned_ms; /* from the time since boot, by the clock as it is set now */
    int64_t stamped_ms;  /* when /proc/PID was first looked up, by the clock as it was set then */
};

/*
 * If the clock has been set forward, a process seems younger than the files that it made. Returns
 * the start of the oldest process that shows that it has not been since, or INT64_MAX.
 */
int64_t clock_steady_since_ms(const struct start_time *times, size_t count);

/* A process that is a JVM, or may be one. */
struct claimant {
    struct claimant *next;
    pid_t pid;
    uid_t user;
    int64_t start_ms; /* since 1970; INT64_MIN if the clock may have been set since */
    bool runs_spark;  /* a class of Spark's is on its command line */
    bool is_service;  /* a Worker or a shuffle service */
    bool may_have_database;
    struct libmnt_table *mounts; /* NULL if they are not known */
};

struct claimants {
    bool are_all_visible; /* /proc shows every process of the machine, and each could be read */
    struct claimant *jvms;
    json_t *named; /* maps the name of each leftover that any process is using to its pid */
};

/* The folder in which a shuffle service records its executors, without ".ldb" or ".rdb". */
#define SERVICE_DATABASE "registeredExecutors."

/* Replaces what `claimants` held, which is all zeros at first. */
void claimants_find(struct claimants *claimants);
void claimants_clear(struct claimants *claimants);
