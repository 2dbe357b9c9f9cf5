#include "store/watch/retention.h"

#include "base/error.h"
#include "store/index/kept.h"
#include "store/index/names.h"
#include "store/tree/xattr.h"
#include "store/watch/link_limits.h"
#include "store/watch/links.h"
#include "store/watch/watched.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MIN_PAUSE_MS = 500,
    /*
     * A kept block is synced this long after its deletion, when the kernel has written most of it
     * anyway.
     */
    SYNC_DELAY_MS = 40 * 1000,
    SYNC_BATCH = 64 /* after which the disk's space is looked at again */
};

static size_t count_of(const struct builder *numbers)
{
    return numbers->size / sizeof(vfs_ino);
}

static const vfs_ino *numbers_of(const struct builder *numbers)
{
    return (const void *)numbers->start;
}

/* If there is no memory to queue the block, it stays unsynced until the next mount. */
void retention_note_kept(struct watched *watched, const struct node *block)
{
    if (watched->unsynced.size == 0)
        watched->sync_due_ms = monotonic_ms() + SYNC_DELAY_MS;
    put_bytes(&watched->unsynced, &block->ino, sizeof block->ino);
    worker_wake(&watched->keeper);
}

/* ---- Syncing ---- */

static int sync_link(int links, vfs_ino ino)
{
    int fd = openat(links, link_name_of(ino).text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int error = fdatasync(fd) < 0 ? -errno : 0;
    close(fd);
    return error;
}

/* After a failed write the kernel may drop the pages, and the block would then read differently. */
static void record_sync(struct watched *watched, vfs_ino ino, int error)
{
    struct node *block = node_find(watched->tree, ino);
    if (!block || !watched_is_kept(block))
        return;
    if (!error) {
        epoch_mark_synced(watched->tree, block);
    } else if (error == -EIO || error == -ENOSPC || error == -EDQUOT) {
        error_with_errno(error, "%s: the kept block %s is dropped, as it could not be synced",
                         watched->path, LIST_FIRST(&block->names)->name);
        index_remove(watched->index, LIST_FIRST(&block->names));
        losses_count_miss(watched, VFS_MISS_FAILURE);
    }
}

/*
 * Whether the disk was unmounted since its links were checked. If so, unsynced bytes may be lost.
 */
static bool is_another_mount(const struct watched *watched, const char *disk_mount)
{
    const char *checked = xattr_text(watched->top, XATTR_DISK_MOUNT);
    return checked && strcmp(checked, disk_mount) != 0;
}

/* Drops the lock meanwhile. The folder need not be synced: a block without its link is absent. */
static void sync_some(struct watched *watched)
{
    vfs_ino batch[SYNC_BATCH];
    int errors[SYNC_BATCH];
    char disk_mount[DISK_MOUNT_SIZE] = "";
    size_t count = MIN(count_of(&watched->unsynced), (size_t)SYNC_BATCH);
    watched->unsynced.size -= count * sizeof *batch;
    memcpy(batch, numbers_of(&watched->unsynced) + count_of(&watched->unsynced),
           count * sizeof *batch);
    tree_unlock(watched->tree);
    int links = links_open(watched);
    for (size_t i = 0; i < count; i++)
        errors[i] = links < 0 ? links : sync_link(links, batch[i]);
    if (links >= 0) {
        mount_id_of(links, disk_mount);
        close(links);
    }
    tree_lock(watched->tree);
    bool may_be_torn = links >= 0 && is_another_mount(watched, disk_mount);
    for (size_t i = 0; i < count; i++)
        record_sync(watched, batch[i], may_be_torn ? -EIO : errors[i]);
}

/* ---- The thread ---- */

static bool has_links(const struct watched *watched)
{
    return watched->ledger && watched->ledger->held.inodes > 0;
}

static int64_t next_due_ms(const struct watched *watched)
{
    const struct kept_blocks *kept = watched_kept(watched);
    int64_t now_ms = monotonic_ms();
    int64_t due_ms = has_links(watched) ? now_ms + link_limits_pause_ms(watched) : WORKER_FOREVER;
    if (kept->count == 0)
        return due_ms;
    int64_t until_expiry_ms = (kept_first_deadline(kept) - time(NULL) - 1) * 1000;
    due_ms = MIN(due_ms, now_ms + MAX(until_expiry_ms, MIN_PAUSE_MS));
    return watched->unsynced.size > 0 ? MIN(due_ms, watched->sync_due_ms) : due_ms;
}

/*
 * Dropping the lock tells the kernel of removed blocks, so the thread does that before it sleeps.
 */
static void run(void *context)
{
    struct watched *watched = context;
    bool has_more = kept_remove_expired(watched->index, watched_kept(watched));
    if (has_links(watched))
        link_limits_check(watched);
    if (link_limits_remove_dropped(watched))
        return;
    if (watched->unsynced.size > 0 && watched->sync_due_ms <= monotonic_ms()) {
        sync_some(watched);
    } else if (has_more || watched->tree->invalidated) {
        tree_unlock(watched->tree);
        tree_lock(watched->tree);
    } else {
        worker_sleep(&watched->keeper, next_due_ms(watched));
    }
}

void retention_init(struct watched *watched)
{
    worker_init(&watched->keeper, &watched->tree->lock, run, watched);
}

/*
 * A killed daemon's links still protect the blocks that Spark deletes before the next mount. A
 * start that fails to mount leaves them so, and its record too, by which the next start knows them.
 */
void retention_finish(struct watched *watched)
{
    worker_stop(&watched->keeper);
    tree_lock(watched->tree);
    bool leaves_links = watched->follows_kill && !watched->watch->data->was_mounted;
    for (struct node *node = NULL; !leaves_links && (node = node_after(watched->tree, node));)
        if (node->origin == watched->slot && node->link && !watched_is_kept(node))
            ledger_drop(watched->ledger, node->link);
    while (watched->unsynced.size > 0)
        sync_some(watched);
    link_limits_await_removals(watched);
    bool has_used_disk = watched->has_used_disk;
    tree_unlock(watched->tree);
    if (has_used_disk && !leaves_links)
        links_prune(watched);
}
