/*
 * Whether a map's index and data file belong together. If they are in different managers'
 * directories, they may not: every application and every attempt uses the same names, and the true
 * partner of each may be on a disk that was not scanned.
 */
#ifndef BLOCKFS_SPARK_VERIFY_PARTNERS_H
#define BLOCKFS_SPARK_VERIFY_PARTNERS_H

#include "spark/formats/segments.h"
#include "spark/managers/block_scan.h"

/* What checking the data against the index has shown. */
struct pair_evidence {
    bool has_stated_size;
    bool has_matching_sum; /* for a segment that is not empty */
    bool has_broken_part;  /* one that does not decode */
};

/* Whether the two are in one directory, or other maps show that theirs are one executor's. */
bool partners_share_executor(const struct block_scan *scan, const struct block_set *set);

/* Weighs the files' own bytes too. The set has both files, and `data` needs no offsets. */
bool partners_are_proven(const struct block_scan *scan, const struct block_set *set,
                         const struct segments *data, struct pair_evidence evidence);

#endif
