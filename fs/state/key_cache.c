/*
 * What a table costs is not known beforehand: in a large RocksDB database it is worth millions of
 * seeks. So a try at building one may take as much work as the scans for single keys have taken so
 * far, and the next try waits until they have taken twice that. All the work then stays within a
 * small factor of the better of the two ways.
 */
#include "fs/state/key_table.h"

#include "io/scratch.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define MAX_DISK (UINT64_C(4) << 30)
#define MAX_MEMORY (UINT64_C(256) << 20)

enum {
    MIN_SCANS = 8,        /* a person who looks at a few keys needs no table */
    FREE_SPACE_SHARE = 4, /* the job may use the same disk, so we take at most a quarter */
};

struct range {
    const struct state *state;
    uint32_t first_group;
    uint32_t end_group;
};

struct cached_range {
    struct range range; /* holds a reference to the state's snapshot */
    uint64_t scans;
    int64_t work;
    int64_t next_try; /* in work */
    struct key_table table;
    UT_hash_handle hh;
};

static struct {
    pthread_mutex_t lock;
    struct cached_range *ranges; /* in the order of their last use */
    uint64_t disk;
    uint64_t memory;
    bool is_building; /* one table at a time, so that the limits hold */
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* NOLINTBEGIN(readability-function-cognitive-complexity,clang-analyzer-unix.Malloc): uthash */

static void free_range_locked(struct cached_range *cached)
{
    cache.disk -= cached->table.file_size;
    cache.memory -= sizeof *cached + cached->table.runs.capacity;
    key_table_free(&cached->table);
    snapshot_release(cached->range.state->owner->snapshot);
    free(cached);
}

static void drop_locked(struct cached_range *cached)
{
    HASH_DEL(cache.ranges, cached);
    free_range_locked(cached);
}

/* Finds or makes the entry, and moves it to the end of the order. NULL without memory. */
static struct cached_range *use_locked(const struct state *state, struct selection groups)
{
    struct range range;
    memset(&range, 0, sizeof range); /* its bytes are the key */
    range.state = state;
    range.first_group = groups.first_group;
    range.end_group = groups.end_group;
    struct cached_range *cached;
    HASH_FIND(hh, cache.ranges, &range, sizeof range, cached);
    if (cached) {
        HASH_DEL(cache.ranges, cached);
    } else if ((cached = calloc(1, sizeof *cached))) {
        cached->range = range;
        snapshot_retain(state->owner->snapshot);
        cache.memory += sizeof *cached;
    } else {
        return NULL;
    }
    HASH_ADD(hh, cache.ranges, range, sizeof range, cached);
    if (cached->hh.tbl)
        return cached;
    free_range_locked(cached);
    return NULL;
}

static void trim_locked(uint64_t disk)
{
    while (cache.ranges && (cache.disk > disk || cache.memory > MAX_MEMORY))
        drop_locked(cache.ranges);
}

void key_cache_forget(const struct snapshot *snapshot)
{
    struct cached_range *cached;
    struct cached_range *next;
    pthread_mutex_lock(&cache.lock);
    HASH_ITER(hh, cache.ranges, cached, next) {
        if (!snapshot || cached->range.state->owner->snapshot == snapshot)
            drop_locked(cached);
    }
    pthread_mutex_unlock(&cache.lock);
}

/* NOLINTEND(readability-function-cognitive-complexity,clang-analyzer-unix.Malloc) */

int key_cache_open(const struct state *state, struct selection groups, const char *name,
                   struct key_lines *lines)
{
    pthread_mutex_lock(&cache.lock);
    struct cached_range *cached = use_locked(state, groups);
    int error =
        cached && cached->table.path ? key_lines_open(lines, &cached->table, name) : -EAGAIN;
    if (error == -EIO) /* something has cleaned $TMPDIR */
        drop_locked(cached);
    pthread_mutex_unlock(&cache.lock);
    if (error == 0)
        return 1;
    key_lines_close(lines);
    return error == -ENOENT ? error : 0;
}

/* Returns the work that a table may take now, or zero if it is not the time for one. */
static int64_t add_scan_locked(struct cached_range *cached, int64_t work)
{
    cached->work += work;
    if (++cached->scans < MIN_SCANS || cached->work < cached->next_try || cached->table.path ||
        cache.is_building)
        return 0;
    cached->next_try = 2 * cached->work;
    return cached->work;
}

static void build_table(const struct state *state, struct selection groups, int64_t work,
                        uint64_t disk_used)
{
    struct key_table_limits limits = {
        MIN(MAX_DISK, (scratch_free_space() + disk_used) / FREE_SPACE_SHARE), MAX_MEMORY, work};
    struct key_table table = {.path = NULL};
    bool is_wanted = key_table_build(&table, state, groups, limits) == 0 &&
                     snapshot_exists(state->owner->snapshot);
    pthread_mutex_lock(&cache.lock);
    struct cached_range *cached = is_wanted ? use_locked(state, groups) : NULL;
    if (cached) {
        cached->table = table;
        cache.disk += table.file_size;
        cache.memory += table.runs.capacity;
    } else {
        key_table_free(&table);
    }
    trim_locked(limits.disk);
    cache.is_building = false;
    pthread_mutex_unlock(&cache.lock);
}

void key_cache_note_scan(const struct state *state, struct selection groups, int64_t work)
{
    groups = (struct selection){.first_group = groups.first_group, .end_group = groups.end_group};
    pthread_mutex_lock(&cache.lock);
    struct cached_range *cached = use_locked(state, groups);
    int64_t allowance = cached ? add_scan_locked(cached, work) : 0;
    cache.is_building |= allowance > 0;
    trim_locked(MAX_DISK);
    uint64_t disk_used = cache.disk;
    pthread_mutex_unlock(&cache.lock);
    if (allowance > 0)
        build_table(state, groups, allowance, disk_used);
}
