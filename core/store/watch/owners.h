/*
 * Finding the process and the application that a watched manager belongs to. For the watcher
 * thread, without the tree's lock.
 */
#pragma once

#include "spark/managers/census.h"
#include "store/watch/watched.h"

/* What one watcher remembers, so as to read little of /proc. All zeros at first. */
struct owner_search {
    pid_t writer; /* the last that an event has named in this pass */
    bool is_writer_sparks;
    struct spark_jvm writer_jvm;

    bool has_census;
    struct census census;
    int64_t census_ms; /* when the last was taken, by monotonic_ms() */
};

/* A manager's folder `fd` is about to be scanned. `maker` is zero unless an event has named it. */
void owners_note_manager(struct owner_search *search, struct watched *watched,
                         struct node *manager_dir, int fd, pid_t maker);

/* A process has made a block in its folder `subdir`. `writer` is zero unless an event names it. */
void owners_note_writer(struct owner_search *search, struct watched *watched,
                        struct node *manager_dir, int subdir, pid_t writer);

/* Takes in the attributes that a copy of a manager's folder carries. `fd` is that folder. */
void owners_read_attributes(struct watched *watched, struct node *manager_dir, int fd);

/* Forgets what may be out of date by the next pass. */
void owners_end_pass(struct owner_search *search);
