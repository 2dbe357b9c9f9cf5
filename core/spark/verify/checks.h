/* What the checks of one verifier share. Only this folder includes it. */
#ifndef BLOCKFS_SPARK_VERIFY_CHECKS_H
#define BLOCKFS_SPARK_VERIFY_CHECKS_H

#include "spark/formats/checksum.h"
#include "spark/formats/decoder.h"
#include "spark/verify/kin.h"
#include "spark/verify/recheck.h"
#include "spark/verify/verdict.h"

/* What all verifiers of one scan borrow. */
struct verify_context {
    const struct block_scan *scan;
    struct recheck *recheck;
    struct kin *kin;
    bool trusts_checksums; /* a segment that fails Spark's is damaged, even if it decodes */
};

/* Each thread has one. */
struct verifier {
    struct verify_context context;
    struct decoder *decoder;
    struct checksum_window window;
    struct index_offsets offsets;
    struct index_offsets sums;

    /* The set that is being checked, and what has been found in it so far. */
    const struct block_set *set;
    struct verdict verdict;
};

/* For a map's output or a merged file. At least one of the two files is not NULL. */
void check_output(struct verifier *verifier, const struct found_block *index,
                  const struct found_block *data);

/* For any other block, or a broadcast's pieces. */
void check_stream(struct verifier *verifier);

#endif
