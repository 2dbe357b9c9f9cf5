#include "store/watch/links.h"

#include "base/log.h"
#include "store/index/names.h"
#include "store/tree/life.h"
#include "store/tree/xattr.h"
#include "store/watch/link_limits.h"
#include "store/watch/retention.h"
#include "store/watch/untrusted.h"
#include "store/watch/watched.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

struct sorting {
    struct watched *watched;
    int links;
    bool stayed_mounted;
    bool follows_kill; /* of the last daemon, whose newest blocks the catalog may lack */
};

/* ---- The caller holds the tree's lock ---- */

static bool is_own_file(const struct watched *watched, const struct node *node)
{
    return node->origin == watched->slot && S_ISREG(node->mode);
}

/*
 * If a live block has a reason for its miss, its link was dropped on purpose, and must not come
 * back.
 */
static bool may_have_link(const struct sorting *sorting, const struct node *block,
                          const struct stat *file)
{
    bool is_whole = sorting->stayed_mounted ||
                    (block->epoch == EPOCH_SYNCED && block->size == (uint64_t)file->st_size);
    if (!is_whole || block->disk_ino != file->st_ino || LIST_EMPTY(&block->names))
        return false;
    return watched_is_kept(block) || (sorting->watched->index->keep_seconds > 0 &&
                                      (block->link || block->miss == VFS_MISS_NO_DAEMON));
}

static void adopt_link(struct watched *watched, struct node *block, const struct stat *file)
{
    struct candidate candidate = ledger_candidate(block, link_bytes_of(file), file->st_mtim);
    struct link *link = ledger_add(watched->ledger, &candidate);
    if (link && ledger_file(watched->ledger, link, &candidate) == 0 && watched_is_kept(block))
        ledger_note_kept(watched->ledger, link);
}

/* Returns whether the link is to stay. */
static bool claim_link(const struct sorting *sorting, vfs_ino ino, const struct stat *file)
{
    struct watched *watched = sorting->watched;
    struct node *block = node_find(watched->tree, ino);
    bool is_known = block && is_own_file(watched, block);
    if (!is_known && sorting->follows_kill && file->st_nlink == 1)
        losses_count_miss(watched, VFS_MISS_NO_DAEMON);
    if (!is_known || !may_have_link(sorting, block, file))
        return false;
    if (!block->link)
        adopt_link(watched, block, file);
    if (!block->link)
        return false;
    block->link->is_confirmed = true;
    ledger_resize(watched->ledger, block->link, link_bytes_of(file));
    return true;
}

/* Returns whether the disk has stayed mounted since the links were last checked. */
static bool note_disk_mount(struct watched *watched, const char *now)
{
    const char *before = xattr_text(watched->top, XATTR_DISK_MOUNT);
    if (before && strcmp(before, now) == 0)
        return now[0] != '\0';
    xattr_put_text(watched->tree, watched->top, XATTR_DISK_MOUNT, now);
    node_mark_dirty(watched->tree, watched->top, DIRTY_XATTRS);
    return false;
}

static void note_mount_point(struct watched *watched, bool is_mount_point)
{
    if (is_mount_point)
        xattr_put_text(watched->tree, watched->top, XATTR_MOUNT_POINT, "");
    else
        xattr_delete(watched->tree, watched->top, XATTR_MOUNT_POINT);
    node_mark_dirty(watched->tree, watched->top, DIRTY_XATTRS);
}

/* This resets the block to its state after loading, so that a scan may link it again. */
static void forget_link(struct watched *watched, struct node *block)
{
    ledger_forget(watched->ledger, block->link);
    block->miss = VFS_MISS_NO_DAEMON;
}

/* Links stay counted while they are in doubt, as other directories on the disk go on linking. */
static void doubt_links(struct watched *watched, struct ledger *ledger)
{
    link_limits_await_removals(watched);
    for (struct node *node = NULL; (node = node_after(watched->tree, node));) {
        if (!is_own_file(watched, node) || !node->link)
            continue;
        if (ledger == watched->ledger)
            node->link->is_confirmed = false;
        else
            forget_link(watched, node);
    }
    watched->ledger = ledger;
}

/* Someone has removed its link, as gc --kept does, unless the disk went away before it was synced.
 */
static void remove_kept(const struct sorting *sorting, struct node *block)
{
    if (sorting->stayed_mounted || block->epoch == EPOCH_SYNCED) {
        losses_evict(sorting->watched, block);
    } else {
        index_remove(sorting->watched->index, LIST_FIRST(&block->names));
        losses_count_miss(sorting->watched, VFS_MISS_FAILURE);
    }
}

/* Returns how many kept blocks it has removed for the lack of a link. */
static uint64_t forget_unconfirmed(const struct sorting *sorting)
{
    struct watched *watched = sorting->watched;
    uint64_t removed = 0;
    builder_free(&watched->unsynced);
    for (struct node *node = NULL; (node = node_step(watched->tree, node));) {
        if (!is_own_file(watched, node))
            continue;
        if (node->link && !node->link->is_confirmed)
            forget_link(watched, node);
        if (watched_is_kept(node) && !node->link) {
            remove_kept(sorting, node);
            removed++;
        } else if (watched_is_kept(node) && node->epoch != EPOCH_SYNCED) {
            retention_note_kept(watched, node);
        }
    }
    return removed;
}

/* ---- The caller does not ---- */

static void sort_out_link(const char *name, const struct stat *file, void *context)
{
    const struct sorting *sorting = context;
    sorting->watched->steps++;
    tree_lock(sorting->watched->tree);
    bool should_stay = claim_link(sorting, link_number_of(name), file);
    tree_unlock(sorting->watched->tree);
    if (!should_stay)
        unlinkat(sorting->links, name, 0);
}

/* Fails if the directory is open, and has no ledger. */
static int begin(struct sorting *sorting, int root)
{
    struct watched *watched = sorting->watched;
    char disk_mount[DISK_MOUNT_SIZE] = "";
    struct abandoned_links abandoned = {.amount = {0, 0}};
    struct stat directory;
    bool is_open = root >= 0 && fstat(root, &directory) == 0;
    bool is_mount_point = is_open && untrusted_is_mount_point(root);
    if (is_open) {
        mount_id_of(root, disk_mount);
        links_measure_abandoned(watched, root, &abandoned);
    }
    sorting->follows_kill = sorting->links >= 0 && links_claim(watched, root) == 1;
    tree_lock(watched->tree);
    sorting->stayed_mounted = note_disk_mount(watched, disk_mount) ||
                              (sorting->links >= 0 && watched->has_used_disk && !disk_mount[0]);
    note_mount_point(watched, is_mount_point);
    watched->has_used_disk = true;
    watched->follows_kill |= sorting->follows_kill;
    watched->abandoned = abandoned;
    if (sorting->follows_kill)
        losses_count_gap(watched);
    struct ledger *ledger = is_open ? ledger_of(watched->watch, directory.st_dev) : NULL;
    doubt_links(watched, ledger);
    tree_unlock(watched->tree);
    return is_open && !ledger ? -ENOMEM : 0;
}

int sort_out_links(struct watched *watched, int root, int links)
{
    struct sorting sorting = {.watched = watched, .links = links};
    int error = begin(&sorting, root);
    if (!error && links >= 0)
        error = links_visit(links, sort_out_link, &sorting);
    tree_lock(watched->tree);
    uint64_t removed = forget_unconfirmed(&sorting);
    tree_unlock(watched->tree);
    if (removed > 0)
        log_line(BFS_LOG_WARNING,
                 "%s: %" PRIu64 " kept blocks are gone: their links were removed, as by gc --kept, "
                 "or the disk went away before they were synced",
                 watched->path, removed);
    watched->needs_sorting_out = error != 0;
    return error;
}
