#include "store/watch/watched.h"

#include "store/index/kept.h"
#include "store/tree/xattr.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* On the node that stands for "/": the evictions, the gaps, and the misses by enum vfs_miss. */
#define XATTR_LOSSES XATTR_PRIVATE "losses"

void losses_load(struct watched *watched)
{
    const char *text = xattr_text(watched->top, XATTR_LOSSES);
    char *rest;
    watched_kept(watched)->evictions = strtoull(text ? text : "", &rest, 10);
    watched->gaps = strtoull(rest, &rest, 10);
    for (int reason = 0; reason < VFS_MISS_COUNT; reason++)
        watched->missed[reason] = strtoull(rest, &rest, 10);
}

/* If memory is short, the next count makes up for it. */
static void save(struct watched *watched)
{
    char text[(2 + VFS_MISS_COUNT) * sizeof " 18446744073709551615"];
    int length =
        sprintf(text, "%" PRIu64 " %" PRIu64, watched_kept(watched)->evictions, watched->gaps);
    for (int reason = 0; reason < VFS_MISS_COUNT; reason++)
        length += sprintf(text + length, " %" PRIu64, watched->missed[reason]);
    xattr_put_text(watched->tree, watched->top, XATTR_LOSSES, text);
    node_mark_dirty(watched->tree, watched->top, DIRTY_XATTRS);
}

void losses_count_miss(struct watched *watched, enum vfs_miss reason)
{
    watched->missed[reason]++;
    save(watched);
}

void losses_count_gap(struct watched *watched)
{
    if (watched->index->keep_seconds == 0)
        return;
    watched->gaps++;
    save(watched);
}

void losses_evict(struct watched *watched, struct node *block)
{
    kept_evict(watched->index, LIST_FIRST(&block->names));
    save(watched);
}
