#include "store/tree/budget.h"

#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#define ATTRIBUTE_ALLOWANCE (UINT64_C(16) << 20)
#define BUFFER_ALLOWANCE (UINT64_C(64) << 20)
#define MIN_INODE_LIMIT UINT64_C(65536)

/* One inode for every two pages of the machine's memory, or for each page of a smaller disk=. */
static uint64_t default_inode_limit(uint64_t disk_limit)
{
    uint64_t by_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) / 2;
    return MAX(MIN_INODE_LIMIT, MIN(by_memory, disk_limit / STORE_PAGE));
}

int budget_init(struct budget *budget, const struct bfs_store_options *options)
{
    uint64_t inodes = options->inode_limit;
    *budget = (struct budget){
        .memory_limit = options->memory_limit,
        .disk_limit = options->disk_limit,
        .inode_limit = inodes ? inodes : default_inode_limit(options->disk_limit),
        .foreign_limit = inodes ? inodes : default_inode_limit(BFS_NO_LIMIT),
    };
    int error = pool_create(options->memory_limit, &budget->pool);
    return error ? error_with_errno(error, "cannot map memory=%" PRIu64, options->memory_limit) : 0;
}

void budget_free(struct budget *budget)
{
    pool_destroy(budget->pool);
}

/* What exceeds the allowance, in whole pages. */
static uint64_t excess(uint64_t bytes, uint64_t allowance)
{
    return roundup(bytes - MIN(bytes, allowance), STORE_PAGE);
}

static uint64_t attribute_excess(const struct budget *budget, uint64_t more)
{
    return excess(budget->attributes + more, ATTRIBUTE_ALLOWANCE);
}

static uint64_t buffer_excess(const struct budget *budget, uint64_t more)
{
    return excess(budget->buffers + more, BUFFER_ALLOWANCE);
}

static uint64_t withheld(const struct budget *budget)
{
    return attribute_excess(budget, 0) + buffer_excess(budget, 0);
}

/* A store may be over its limit, having been filled under a larger one. Its allowances remain. */
static bool can_withhold(const struct budget *budget, uint64_t more)
{
    return more == 0 || budget->memory_only + withheld(budget) + more <= budget->memory_limit;
}

bool budget_admits_attributes(const struct budget *budget, uint64_t bytes, uint64_t kept_bytes)
{
    uint64_t more = attribute_excess(budget, bytes) - attribute_excess(budget, 0);
    uint64_t on_disk = budget->disk_used - MIN(budget->disk_used, kept_bytes);
    return can_withhold(budget, more) && (more == 0 || on_disk + more <= budget->disk_limit);
}

void budget_count_attributes(struct budget *budget, int64_t bytes)
{
    uint64_t before = attribute_excess(budget, 0);
    budget->attributes += (uint64_t)bytes;
    uint64_t after = attribute_excess(budget, 0);
    if (after == before)
        return;
    budget->disk_used += after - before;
    pool_withhold(budget->pool, withheld(budget) / STORE_PAGE);
}

int budget_refuse_attributes(const struct budget *budget, const char *what)
{
    return error_explain(-ENOSPC,
                         "%s: no space: attributes and the targets of links take %" PRIu64
                         " bytes, and beyond 16 MiB they count against both memory= and disk=",
                         what, budget->attributes);
}

bool budget_admits_buffers(const struct budget *budget, uint64_t bytes)
{
    return bytes <= POOL_MAX_BYTES &&
           can_withhold(budget, buffer_excess(budget, bytes) - buffer_excess(budget, 0));
}

void budget_count_buffers(struct budget *budget, int64_t bytes)
{
    budget->buffers += (uint64_t)bytes;
    pool_withhold(budget->pool, withheld(budget) / STORE_PAGE);
}

void budget_count_payload(struct budget *budget, bool takes_disk, int64_t bytes)
{
    *(takes_disk ? &budget->disk_used : &budget->memory_only) += (uint64_t)bytes;
}
