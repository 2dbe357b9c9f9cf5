#include "store/watch/link_limits.h"

#include "store/watch/links.h"
#include "store/watch/untrusted.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    /* YARN drops a disk that is 90% full, and Kubernetes evicts pods from 85%. */
    DEFAULT_RESERVE_PERCENT = 20,
    MIN_PAUSE_MS = 500,
    MAX_PAUSE_MS = 30 * 1000,
    /* The speed at which a disk is taken to fill. */
    BYTES_PER_MS = 2 << 20,
    INODES_PER_MS = 100,
    /* Freeing a large file takes a while, and a new block may be waiting for its link. */
    BATCH_LINKS = 64,
    BATCH_BYTES = 16 << 20
};

/* ---- Measuring ---- */

static uint64_t share_of(uint64_t whole, double share)
{
    return (uint64_t)((double)whole * MIN(share, 1));
}

static struct amount abandoned_on(const struct ledger *ledger)
{
    struct amount sum = {0, 0};
    for (const struct watched *watched = NULL; (watched = watched_next(ledger->watch, watched));)
        if (watched->ledger == ledger)
            sum = amount_plus(sum, watched->abandoned.amount);
    return sum;
}

/* Some disks have no fixed number of inodes, and say zero. */
static void set_limits(struct ledger *ledger, const struct statvfs *disk)
{
    const struct vfs_watch_settings *settings = &ledger->watch->settings;
    uint64_t size = disk->f_blocks * disk->f_frsize;
    double share = settings->keep_max_percent / 100;
    struct amount most = {
        settings->keep_max_bytes != BFS_NO_LIMIT ? settings->keep_max_bytes : share_of(size, share),
        disk->f_files ? share_of(disk->f_files, share) : UINT64_MAX,
    };
    uint64_t reserve = space_reserve(ledger->watch->data->space, size, DEFAULT_RESERVE_PERCENT);
    ledger->most = amount_minus(most, abandoned_on(ledger));
    ledger->reserve = (struct amount){
        reserve, size ? share_of(disk->f_files, (double)reserve / (double)size) : 0};
    ledger->available = (struct amount){disk->f_bavail * disk->f_frsize, disk->f_favail};
}

/*
 * Once a disk is unmounted, its path leads to another disk, whose free space must not be used here.
 */
static void measure(struct watched *watched, struct ledger *ledger)
{
    struct statvfs disk;
    struct stat root;
    struct amount freed_before = ledger->freed;
    struct abandoned_links abandoned = watched->abandoned;
    tree_unlock(watched->tree);
    int fd = untrusted_open_root(watched->path, O_PATH);
    bool is_measured = fd >= 0 && fstat(fd, &root) == 0 && root.st_dev == ledger->device &&
                       fstatvfs(fd, &disk) == 0;
    if (is_measured && abandoned.amount.inodes > 0)
        links_measure_abandoned(watched, fd, &abandoned);
    if (fd >= 0)
        close(fd);
    tree_lock(watched->tree);
    if (!is_measured)
        return;
    watched->abandoned = abandoned;
    ledger->freed_before = freed_before;
    set_limits(ledger, &disk);
}

/* Kept blocks that have been dropped count as free already, so that no more go than must. */
static struct amount soon_available(const struct ledger *ledger)
{
    return amount_plus(ledger->available, amount_minus(ledger->released, ledger->freed_before));
}

bool link_limits_is_below_reserve(const struct ledger *ledger)
{
    return !amount_fits(ledger->reserve, soon_available(ledger));
}

int64_t link_limits_pause_ms(const struct watched *watched)
{
    const struct ledger *ledger = watched->ledger;
    struct amount spare = amount_minus(ledger->available, ledger->reserve);
    uint64_t ms = spare.bytes / BYTES_PER_MS;
    if (ledger->reserve.inodes > 0)
        ms = MIN(ms, spare.inodes / INODES_PER_MS);
    return (int64_t)MIN(MAX(ms, (uint64_t)MIN_PAUSE_MS), (uint64_t)MAX_PAUSE_MS);
}

/* ---- Removing ---- */

/* Takes links of one directory, so that its folder is opened once. */
static size_t take_batch(struct ledger *ledger, struct link *batch[BATCH_LINKS])
{
    size_t count = 0;
    uint64_t bytes = 0;
    for (struct link *link; count < BATCH_LINKS && bytes < BATCH_BYTES &&
                            (link = TAILQ_FIRST(&ledger->to_remove)) &&
                            (count == 0 || link->slot == batch[0]->slot);) {
        ledger_take(ledger, link);
        batch[count++] = link;
        bytes += link->bytes;
    }
    return count;
}

/* Returns whether they are all gone. */
static bool unlink_batch(const struct watched *owner, struct link *const *batch, size_t count)
{
    int links = links_open(owner);
    if (links < 0)
        return links == -ENOENT;
    bool are_gone = true;
    for (size_t i = 0; i < count; i++)
        are_gone &= unlinkat(links, link_name_of(batch[i]->ino).text, 0) == 0 || errno == ENOENT;
    close(links);
    return are_gone;
}

bool link_limits_remove_dropped(struct watched *watched)
{
    struct ledger *ledger = watched->ledger;
    struct link *batch[BATCH_LINKS];
    size_t count = ledger ? take_batch(ledger, batch) : 0;
    if (count == 0)
        return false;
    struct watched *owner = watched->watch->slots[batch[0]->slot];
    tree_unlock(watched->tree);
    if (!unlink_batch(owner, batch, count))
        owner->may_have_strays = true;
    watched->steps++;
    tree_lock(watched->tree);
    for (size_t i = 0; i < count; i++)
        ledger_forget(ledger, batch[i]);
    return true;
}

static void remove_or_wait(struct watched *watched)
{
    if (!link_limits_remove_dropped(watched))
        pthread_cond_wait(&watched->ledger->has_shrunk, &watched->tree->lock);
}

void link_limits_await_removals(struct watched *watched)
{
    while (watched->ledger && watched->ledger->dropped.inodes > 0)
        remove_or_wait(watched);
}

/* ---- The two rules ---- */

/* Returns whether there will be room for the candidate, if any, once the dropped links are gone. */
static bool evict_for(struct ledger *ledger, const struct candidate *candidate)
{
    struct amount need = {candidate ? candidate->bytes : 0, candidate != NULL};
    if (!amount_fits(need, ledger->most))
        return false;
    while (
        !amount_fits(amount_plus(amount_minus(ledger->held, ledger->dropped), need), ledger->most))
        if (!ledger_evict(ledger, candidate, VFS_MISS_KEEP_MAX))
            return false;
    return true;
}

/* Only the links of kept blocks hold space, so those of live ones stay if that is enough. */
static void restore_reserve(struct ledger *ledger)
{
    while (link_limits_is_below_reserve(ledger) &&
           (ledger_evict_kept(ledger) || ledger_evict(ledger, NULL, VFS_MISS_RESERVE)))
        continue;
}

void link_limits_check(struct watched *watched)
{
    struct ledger *ledger = watched->ledger;
    if (!ledger)
        return;
    measure(watched, ledger);
    evict_for(ledger, NULL);
    restore_reserve(ledger);
}

static struct link *refuse(const struct candidate *candidate, enum vfs_miss reason)
{
    candidate->block->miss = (uint8_t)reason;
    return NULL;
}

struct link *link_limits_admit(struct watched *watched, const struct candidate *candidate)
{
    struct ledger *ledger = watched->ledger;
    if (!ledger)
        return refuse(candidate, VFS_MISS_FAILURE);
    for (;; remove_or_wait(watched)) {
        if (link_limits_is_below_reserve(ledger))
            return refuse(candidate, VFS_MISS_RESERVE);
        if (!evict_for(ledger, candidate))
            return refuse(candidate, VFS_MISS_KEEP_MAX);
        if (amount_fits(amount_plus(ledger->held, (struct amount){candidate->bytes, 1}),
                        ledger->most))
            break;
    }
    struct link *link = ledger_add(ledger, candidate);
    return link ? link : refuse(candidate, VFS_MISS_FAILURE);
}
