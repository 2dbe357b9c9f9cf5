#include "fs/session/charge.h"

#include "base/error.h"

#include <bsd/sys/queue.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

struct share {
    uid_t user;
    uint64_t used; /* never zero */
    LIST_ENTRY(share) link;
};

static struct quota beyond_shares;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, share) shares;

void charge_use_quota(struct quota quota)
{
    beyond_shares = quota;
}

/* NULL without memory. */
static struct share *share_of(uid_t user)
{
    struct share *share;
    LIST_FOREACH(share, &shares, link)
        if (share->user == user)
            return share;
    share = calloc(1, sizeof *share);
    if (share) {
        share->user = user;
        LIST_INSERT_HEAD(&shares, share, link);
    }
    return share;
}

/* Charges as many of the bytes to the user's share as it has room for. */
static void resize_shared(struct charge *charge, uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    struct share *share = share_of(charge->user);
    if (share) {
        share->used -= charge->shared;
        charge->shared = MIN(bytes, CHARGE_SHARE_BYTES - share->used);
        share->used += charge->shared;
    }
    if (share && share->used == 0) {
        LIST_REMOVE(share, link);
        free(share);
    }
    pthread_mutex_unlock(&lock);
}

int charge_set(struct charge *charge, uint64_t bytes)
{
    uint64_t shared = charge->shared;
    if (bytes == shared + charge->claimed)
        return 0;
    resize_shared(charge, bytes);
    if (quota_resize(beyond_shares, &charge->claimed, bytes - charge->shared) == 0)
        return 0;
    resize_shared(charge, shared);
    return error_explain(-ENOMEM, "user %u has too many computed files open for the memory limit",
                         charge->user);
}

bool charge_raise_limit(struct charge *charge, struct builder *builder)
{
    enum {
        HIGHEST_LIMIT = 1 << 30
    };
    bool has_failed = builder->has_failed;
    builder->has_failed = false;
    if (!has_failed || builder->limit >= HIGHEST_LIMIT)
        return false;
    size_t more = MIN(builder->limit, HIGHEST_LIMIT - builder->limit);
    if (charge_set(charge, charge->shared + charge->claimed + more) < 0)
        return false;
    builder->limit += more;
    return true;
}
