/* Checks every set of blocks that a scan found, on every core, and sets damaged ones aside. */
#pragma once

#include "spark/managers/block_scan.h"
#include "spark/verify/verdict.h"

/*
 * Sets `*verdicts` to an array with one verdict for each set. The caller frees the array, after a
 * failure too, and each verdict's `problems`. The scan must have included pending files. Failures
 * are reported; to find damage is no failure.
 */
int verify_all(const struct block_scan *scan, bool trusts_checksums, struct verdict **verdicts);

/*
 * Moves the files of a map's output to lost+found, so that Spark computes the map again. The source
 * says where that is. Nothing there is replaced. A file that the verdict doubts
 * stays, and so does the whole map if one of its files has changed since the scan.
 * Reports what it did or why it could not, and returns whether the map has been set aside.
 */
bool quarantine(const struct block_set *set, const struct verdict *verdict);
