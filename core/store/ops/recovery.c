/*
 * Keeps rule 4 of durability.c. It touches the disk only for files that were in flight, and changes
 * no byte that a row names, so a crash in the middle of it just starts it again.
 */
#include "store/ops/store.h"

#include "base/error.h"
#include "base/file_io.h"
#include "base/log.h"
#include "store/disk/backing.h"
#include "store/index/index.h"
#include "store/index/names.h"
#include "store/tree/life.h"
#include "store/tree/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct suspect {
    struct suspect *next;
    struct node *node;
    struct guard guard;
};

static bool has_believable_epoch(const struct bfs_store *store, const struct recovery *recovery,
                                 const struct node *node)
{
    return node->epoch <= store->committer.row.synced_epoch ||
           (node->epoch != EPOCH_NONE && recovery->disk_stayed_mounted);
}

static bool exists(struct bfs_store *store, const struct node *node)
{
    int fd = backing_open(&store->disk, node->ino, O_PATH);
    if (fd >= 0)
        close(fd);
    return fd != -ENOENT;
}

int recovery_consider(struct bfs_store *store, struct recovery *recovery, struct node *node,
                      const struct node_row *row)
{
    if (!S_ISREG(node->mode) || node_is_foreign(node))
        return 0;
    if (node->epoch > store->committer.row.synced_epoch)
        checkpoint_request(&store->checkpointer);
    if (has_believable_epoch(store, recovery, node) && row->guard.exposure == EXPOSED_TO_NONE &&
        node->level != BFS_LEVEL_MEMORY_ONLY && (store->disk.has_reserve || exists(store, node)))
        return 0;
    struct suspect *suspect = malloc(sizeof *suspect);
    if (!suspect)
        return -ENOMEM;
    *suspect = (struct suspect){recovery->suspects, node, row->guard};
    recovery->suspects = suspect;
    return 0;
}

void recovery_free(struct recovery *recovery)
{
    while (recovery->suspects) {
        struct suspect *next = recovery->suspects->next;
        free(recovery->suspects);
        recovery->suspects = next;
    }
}

/* What the backing file of a suspect holds now. */
struct finding {
    struct stat file;
    bool passes_guard;
    bool has_writer;
};

static int examine(struct bfs_store *store, const struct suspect *suspect, struct finding *finding)
{
    *finding = (struct finding){.passes_guard = false};
    int fd = backing_open(&store->disk, suspect->node->ino, O_RDONLY);
    if (fd < 0)
        return fd;
    uint64_t digest = 0;
    finding->has_writer = suspect->guard.exposure != EXPOSED_TO_NONE && lease_finds_writer(fd) > 0;
    int error = fstat(fd, &finding->file) < 0 ? -errno : 0;
    if (!error && suspect->guard.has_digest)
        error = backing_digest(fd, &digest);
    finding->passes_guard =
        (uint64_t)finding->file.st_size == suspect->node->size && digest == suspect->guard.digest;
    close(fd);
    return error;
}

/*
 * A passthrough writer outlives the daemon, and could still change a file that has passed. So the
 * store goes on with a copy, and leaves the writer the original, which nobody else will read.
 */
static int examine_out_of_reach(struct bfs_store *store, const struct suspect *suspect,
                                struct finding *finding)
{
    int error = examine(store, suspect, finding);
    if (error || !finding->passes_guard || !finding->has_writer)
        return error;
    if (backing_renew(&store->disk, suspect->node->ino) == 0)
        return examine(store, suspect, finding);
    finding->passes_guard = false;
    return 0;
}

static const char *reason_for_doubt(const struct suspect *suspect, bool is_believable)
{
    if (is_believable)
        return "it was written after its last sync or close, and was still open";
    return suspect->node->epoch == EPOCH_NONE ? "it was still being written"
                                              : "it had not been synced when the disk went away";
}

static int name_in_lost_and_found(struct bfs_store *store, struct node *node, const char *name,
                                  const char *reason)
{
    char new_name[BFS_NAME_MAX + 1];
    snprintf(new_name, sizeof new_name, "%.230s.%" PRIu64, name, node->ino);
    struct node *folder = node_find(&store->tree, VFS_LOST_AND_FOUND);
    if (!entry_find(&store->tree, folder, new_name)) {
        struct entry *entry = entry_create(&store->tree, folder, new_name);
        if (!entry)
            return -ENOMEM;
        index_attach(&store->index, entry, node);
    }
    log_line(BFS_LOG_WARNING, "%s: moved to lost+found/%s: %s",
             node_path_of_name(index_block_entry(node)->parent, name).text, new_name, reason);
    return 0;
}

/* Only a block is promised to be whole, so the file keeps any other names that it has. */
static int set_aside(struct bfs_store *store, struct node *node, const char *reason)
{
    struct entry *entry = index_block_entry(node);
    if (node->size > 0) {
        int error = name_in_lost_and_found(store, node, entry->name, reason);
        if (error)
            return error;
    } else {
        log_line(BFS_LOG_WARNING, "%s: dropped, with no bytes on disk: %s",
                 node_path_of_name(entry->parent, entry->name).text, reason);
    }
    while ((entry = index_block_entry(node)))
        index_unlink(&store->index, entry);
    return 0;
}

static int make_empty_backing(struct bfs_store *store, const struct node *node)
{
    int fd = backing_open(&store->disk, node->ino, O_RDONLY | O_CREAT);
    return fd < 0 ? fd : close(fd);
}

static int judge(struct bfs_store *store, const struct recovery *recovery,
                 const struct suspect *suspect)
{
    struct node *node = suspect->node;
    struct finding finding;
    int error = examine_out_of_reach(store, suspect, &finding);
    bool is_missing = error == -ENOENT;
    if (error && !is_missing)
        return error;
    bool is_believable = has_believable_epoch(store, recovery, node);
    node_mark_dirty(&store->tree, node, DIRTY_NODE);
    if (is_believable && finding.passes_guard)
        return 0;
    if (is_believable && is_missing) {
        log_line(BFS_LOG_WARNING,
                 "%s: dropped: it was deleted while the disk was too full to record that",
                 node_path(node).text);
        index_drop_file(&store->index, node);
        return 0;
    }

    index_resize(&store->index, node, (uint64_t)finding.file.st_size,
                 backing_allocated(&finding.file, 0));
    error = index_block_entry(node)
                ? set_aside(store, node, reason_for_doubt(suspect, is_believable))
                : 0;
    epoch_lift_doubt(node);
    epoch_mark_complete(&store->checkpointer, node);
    return !error && is_missing && !LIST_EMPTY(&node->names) ? make_empty_backing(store, node)
                                                             : error;
}

static int settle(struct bfs_store *store, const struct recovery *recovery,
                  const struct suspect *suspect)
{
    struct node *node = suspect->node;
    if (LIST_EMPTY(&node->names))
        return 0;
    int error = 0;
    node_pin(node);
    if (node->level == BFS_LEVEL_MEMORY_ONLY)
        index_drop_file(&store->index, node);
    else
        error = judge(store, recovery, suspect);
    if (error)
        error_with_errno(error, "%s: cannot recover it", node_path(node).text);
    node_release(&store->tree, node, 1);
    return error;
}

struct search {
    struct tree *tree;
    uint64_t removed;
};

/* A file that never reached the catalog has no name, and was promised to nobody. */
static int remove_if_rowless(struct disk *disk, vfs_ino ino, void *context)
{
    struct search *search = context;
    if (node_find(search->tree, ino))
        return 0;
    tree_skip_ino(search->tree, ino);
    search->removed++;
    return backing_remove(disk, ino);
}

static int remove_rowless_files(struct bfs_store *store)
{
    struct search search = {&store->tree, 0};
    backing_remove_copy(&store->disk);
    int error =
        backing_visit(&store->disk, store->committer.row.settled_ino, remove_if_rowless, &search);
    if (search.removed > 0)
        log_line(BFS_LOG_WARNING, "dropped %" PRIu64 " files that were too new for the catalog",
                 search.removed);
    return error ? error_with_errno(error, "cannot clear %s of strays", store->disk.path) : 0;
}

int recovery_finish(struct bfs_store *store, struct recovery *recovery)
{
    int error = remove_rowless_files(store);
    for (const struct suspect *suspect = recovery->suspects; suspect && !error;
         suspect = suspect->next)
        error = settle(store, recovery, suspect);
    return error;
}
