/*
 * What was found in one set of blocks. A finding is damage only if a healthy Spark cannot produce
 * it. Any other finding comes with its possible causes, and never leads to a quarantine.
 */
#pragma once

#include "spark/formats/codec.h"
#include "spark/managers/source.h"

#include <jansson.h>

/* How many stored bytes were checked in each way. */
struct coverage {
    uint64_t summed;  /* by Spark's checksums, or by LZ4's */
    uint64_t decoded; /* they decompress, which a changed byte often does too */
    uint64_t unchecked;
};

struct verdict {
    json_t *problems; /* an array of rows for the report, or NULL; the caller frees it */
    bool is_damaged;
    bool is_out_of_memory;
    bool is_in_progress;
    const char *why_unfetched;     /* or NULL; nothing is then known of the set */
    const char *unexplained_zeros; /* the path of a file whose zeros may be data, or NULL */
    /* Files of a damaged map's name that may be another map's. Either can be NULL. */
    const struct found_block *doubtful_data;
    const struct found_block *doubtful_sums;
    struct coverage coverage;
};

#define SURELY_DAMAGE NULL

struct finding_site {
    const char *block;
    const char *path;
    const char *causes; /* the possible ones, or SURELY_DAMAGE */
};

struct finding_site in_file(const struct found_block *file, const char *causes);

/* `causes`, unless the problem is that a limit of blockfs was passed. */
const char *unless_a_limit(const char *problem, const char *causes);

/* The causes for a stream that does not decode, when its codec is in doubt. */
extern const char causes_of_no_decoding[];

__attribute__((format(printf, 3, 4))) void
verdict_add(struct verdict *verdict, struct finding_site finding, const char *format, ...);

/* Spark removes its files whenever it likes, so one that has gone is no finding. */
void verdict_add_unreadable(struct verdict *verdict, const struct found_block *file, int error);

/* Gives these causes to each finding that was taken for damage. */
void verdict_doubt(struct verdict *verdict, const char *causes);

/* Drops all findings, since the files are still changing. */
void verdict_postpone(struct verdict *verdict);

void verdict_count_decoded(struct verdict *verdict, enum codec codec, uint64_t size);
