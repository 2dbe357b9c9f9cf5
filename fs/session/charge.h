/*
 * Accounts for the memory that views hold on behalf of users. The accounts are global, since a
 * process serves one mount. Thread-safe, but each struct charge is for one thread at a time.
 *
 * Each user has a share of CHARGE_SHARE_BYTES that is never refused, so that `status` and ranges
 * work for them however much others hold. What a user holds beyond that is claimed from the mount's
 * quota, which can refuse it.
 */
#pragma once

#include "base/builder.h"
#include "base/quota.h"

#include <sys/types.h>

#define CHARGE_SHARE_BYTES (UINT64_C(16) << 20)

/* The memory of one object. It starts as all zeros, except for `user`. */
struct charge {
    uid_t user;
    uint64_t shared;
    uint64_t claimed;
};

/*
 * Sets the quota from which memory beyond the shares is claimed. Call it before the mount serves.
 */
void charge_use_quota(struct quota quota);

/*
 * Sets the charge to `bytes`; zero releases it. If there is no room it logs that, changes nothing,
 * and fails with -ENOMEM.
 */
int charge_set(struct charge *charge, uint64_t bytes);

/*
 * For a builder whose limit is a part of the charge. If it has failed to grow, this clears that and
 * doubles the limit, up to 1 GiB. Returns whether it did, so that trying again is of use.
 */
bool charge_raise_limit(struct charge *charge, struct builder *builder);
