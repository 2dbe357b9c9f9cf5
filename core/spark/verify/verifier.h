/* Checks one set of blocks for damage. Each thread needs a verifier of its own. */
#ifndef BLOCKFS_SPARK_VERIFY_VERIFIER_H
#define BLOCKFS_SPARK_VERIFY_VERIFIER_H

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

struct verifier;

/* Returns NULL without memory. */
struct verifier *verifier_new(struct verify_context context);
void verifier_free(struct verifier *verifier);

struct verdict verifier_check(struct verifier *verifier, const struct block_set *set);

#endif
