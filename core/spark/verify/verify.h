/* Checks every set of blocks that a scan found, with one thread for each core. */
#ifndef BLOCKFS_SPARK_VERIFY_VERIFY_H
#define BLOCKFS_SPARK_VERIFY_VERIFY_H

#include "spark/managers/block_scan.h"
#include "spark/verify/verdict.h"

/*
 * Sets `*verdicts` to an array with one verdict for each set. The caller frees the array, after a
 * failure too, and each verdict's `problems`. The scan must have included pending files. Failures
 * are reported; to find damage is no failure.
 */
int verify_all(const struct block_scan *scan, bool trusts_checksums, struct verdict **verdicts);

#endif
