/*
 * The rows of a state, in a form in which two snapshots can be compared whatever their formats. To
 * bound memory a state is split into buckets, such that a given key falls into the bucket of the
 * same number in both snapshots. Failures raise an error.
 */
#pragma once

#include "state/interface/reader.h"

#include <stdio.h>

enum {
    BUCKET_FILE_COUNT = 128
};

struct diff_row {
    struct bytes identity; /* key, namespace and item */
    struct bytes content;  /* what has to be the same for the entry to be unchanged */
    struct bytes fields;   /* as a dump has them */
    struct bytes as_old;   /* the value's fields again, as old_value and so on */
};

/* Starts as all zeros. A load replaces its rows, and sorts them by identity. */
struct bucket {
    size_t count;
    const struct diff_row *rows;

    struct builder packed;
    struct builder index;
};

void bucket_free(struct bucket *bucket);

/*
 * An unkeyed state is one bucket. So is each key group, if both snapshots have the same number of
 * them. A NULL state has no rows.
 */
int bucket_load(struct bucket *bucket, const struct state *state, struct selection groups);

/*
 * If they do not, the rows are first spread over scratch files by a hash of their identity, and
 * each file is a bucket. It starts as all zeros.
 */
struct bucket_files {
    FILE *files[BUCKET_FILE_COUNT];
};

int bucket_files_fill(struct bucket_files *on_disk, const struct state *state);
int bucket_load_file(struct bucket *bucket, struct bucket_files *on_disk, uint32_t number);
void bucket_files_free(struct bucket_files *on_disk);
