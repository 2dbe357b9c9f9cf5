/* Opening and closing a store: putting the layers together, and starting and stopping threads. */
#include "store/ops/store.h"

#include "base/error.h"
#include "base/log.h"
#include "block/lock_table.h"
#include "store/data/data.h"
#include "store/data/payload.h"
#include "store/index/apps.h"
#include "store/index/block_dirs.h"
#include "store/index/managers.h"
#include "store/index/names.h"
#include "store/tree/life.h"

#include <errno.h>
#include <stdlib.h>

/* ---- The hooks, by which a lower layer tells a higher one what has happened ---- */

static void on_dirtied(void *context)
{
    struct bfs_store *store = context;
    committer_note_dirty(&store->committer);
}

static void on_directory_changed(void *context, struct node *directory)
{
    struct bfs_store *store = context;
    managers_note_change(&store->index, directory);
}

static void on_died(void *context, struct node *node)
{
    struct bfs_store *store = context;
    payload_free(payload_of(node));
    struct origin *origin = store->data.origins[node->origin];
    if (origin && origin->kind->died)
        origin->kind->died(origin, node);
    committer_take_dead(&store->committer, node);
}

static void on_lingering(void *context)
{
    struct bfs_store *store = context;
    worker_wake(&store->keeper.worker);
}

static void on_invalidate(void *context, vfs_ino ino)
{
    struct bfs_store *store = context;
    kernel_drop_attributes(&store->disk.kernel, ino);
}

static void on_first_kept(void *context)
{
    struct bfs_store *store = context;
    keeper_note_kept(&store->keeper);
}

/* ---- Opening ---- */

static void assemble(struct bfs_store *store, const struct bfs_store_options *options)
{
    struct tree_hooks hooks = {on_dirtied,   on_directory_changed, on_died,
                               on_lingering, on_invalidate,        store};
    tree_init(&store->tree, hooks, sizeof(struct dir_info));
    index_init(&store->index, &store->tree, options->keep_seconds, on_first_kept, store);
    committer_init(&store->committer, &store->tree, &store->disk);
    checkpointer_init(&store->checkpointer, &store->committer);
    space_init(&store->space, &store->index, &store->committer, options);
    keeper_init(&store->keeper, &store->space, &store->data);
    data_init(&store->data, &store->checkpointer, &store->keeper);
}

static int load(struct bfs_store *store, const char *path, const struct bfs_store_options *options)
{
    int error = disk_claim(&store->disk, path);
    if (!error)
        error = budget_init(&store->tree.budget, options);
    if (!error)
        error = lock_table_create(blocks_exists, store, &store->locks);
    if (!error)
        error = committer_open_catalog(&store->committer);
    if (!error)
        error = disk_furnish(&store->disk);
    if (!error)
        error = load_tree(store);
    return error ? error : origins_load(store);
}

/* The first commit has the verdicts of recovery and the disk's new mount id together. */
static int start_threads(struct bfs_store *store)
{
    tree_share(&store->tree, true);
    int error = committer_start(&store->committer);
    if (!error)
        error = worker_start(&store->data.writeback);
    if (!error)
        error = worker_start(&store->keeper.worker);
    return error ? error : worker_start(&store->checkpointer.worker);
}

/* The committer goes on, since closing needs it. */
static void stop_background_work(struct bfs_store *store)
{
    keeper_stop(&store->keeper);
    origins_stop(store);
    worker_stop(&store->checkpointer.worker);
    worker_stop(&store->data.writeback);
    worker_stop(&store->committer.reaper.worker);
}

static void destroy(struct bfs_store *store)
{
    stop_background_work(store);
    committer_destroy(&store->committer);
    tree_share(&store->tree, false);
    data_free(&store->data);
    origins_free(store);
    apps_free(&store->index);
    block_dirs_free(&store->index);
    node_free_all(&store->tree);
    budget_free(&store->tree.budget);
    lock_table_destroy(store->locks);
    disk_release(&store->disk);
    free(store);
}

int bfs_store_open(const char *path, const struct bfs_store_options *options,
                   struct bfs_store **store)
{
    static const struct bfs_store_options defaults = {.memory_limit = BFS_DEFAULT_MEMORY_LIMIT,
                                                      .disk_limit = BFS_NO_LIMIT,
                                                      .reserve = BFS_DEFAULT_RESERVE};
    options = options ? options : &defaults;
    struct bfs_store *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_with_errno(-ENOMEM, "cannot open the store %s", path);
    assemble(opened, options);
    int error = load(opened, path, options);
    if (!error)
        error = start_threads(opened);
    if (error == -EUCLEAN)
        log_line(BFS_LOG_INFO, "'blockfs fsck --repair %s' saves what is left", path);
    if (error == -ENOMEM)
        error_with_errno(error, "cannot open the store %s", path);
    if (error)
        destroy(opened);
    else
        *store = opened;
    return error;
}

struct bfs_locks *bfs_store_locks(struct bfs_store *store)
{
    return store->locks;
}

/* ---- Syncing and closing ---- */

static int first_of(int error, int later_error)
{
    return error ? error : later_error;
}

static int sync_all(struct bfs_store *store)
{
    int error = data_save_all(&store->data);
    return first_of(error, checkpoint_now(&store->checkpointer));
}

int bfs_store_sync(struct bfs_store *store)
{
    tree_lock(&store->tree);
    int error = sync_all(store);
    tree_unlock(&store->tree);
    return error;
}

static void drop_transient_files(struct bfs_store *store)
{
    for (struct node *node = NULL; (node = node_step(&store->tree, node));)
        if (S_ISREG(node->mode) &&
            (LIST_EMPTY(&node->names) || node->level == BFS_LEVEL_MEMORY_ONLY))
            index_drop_file(&store->index, node);
}

static int remove_dead_files(struct bfs_store *store)
{
    int error = committer_wait(&store->committer);
    reaper_finish(&store->committer.reaper);
    return error;
}

/* On a full disk, the first round of deleting makes room for the second, and for the rest. */
static int finish(struct bfs_store *store)
{
    drop_transient_files(store);
    int error = remove_dead_files(store) == 0 ? 0 : remove_dead_files(store);
    return first_of(error, sync_all(store));
}

int bfs_store_close(struct bfs_store *store)
{
    disk_mark_closing(&store->disk);
    stop_background_work(store);
    tree_lock(&store->tree);
    int error = finish(store);
    tree_unlock(&store->tree);
    if (!error)
        disk_mark_clean(&store->disk);
    destroy(store);
    return error;
}
