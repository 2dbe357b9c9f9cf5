#include "store/ops/mount.h"

#include "store/data/sync.h"
#include "store/index/access.h"
#include "store/ops/refresh.h"
#include "store/ops/store.h"
#include "store/watch/slots.h"
#include "store/watch/watch.h"

#include <unistd.h>

void vfs_set_kernel(struct bfs_store *store, const struct vfs_kernel *kernel)
{
    kernel_set(&store->disk.kernel, kernel);
}

void vfs_set_reserve_percent(struct bfs_store *store, double percent)
{
    tree_lock(&store->tree);
    space_set_reserve_percent(&store->space, percent);
    tree_unlock(&store->tree);
}

void vfs_set_inode_limit(struct bfs_store *store, uint64_t limit)
{
    tree_lock(&store->tree);
    budget_set_inode_limit(&store->tree.budget, limit);
    tree_unlock(&store->tree);
}

int vfs_watch(struct bfs_store *store, const struct vfs_watch_settings *settings)
{
    int error = watch_start(&store->watch, settings);
    if (!error)
        error = rechecks_start(&store->rechecks, &store->watch);
    if (!error)
        watch_catch_up(&store->watch);
    return error;
}

void vfs_catch_up(struct bfs_store *store)
{
    rechecks_begin_request(&store->rechecks);
    watch_catch_up(&store->watch);
}

bool vfs_is_operator(const struct caller *caller)
{
    return !caller || caller->uid == 0 || caller->uid == geteuid();
}

struct watched_visit {
    const struct watch *watch;
    const struct caller *caller;
    vfs_watched_visitor *visit;
    void *context;
};

static void visit_if_open(const struct vfs_watched *facts, void *context)
{
    const struct watched_visit *each = context;
    const struct node *directory = slots_find(each->watch, facts->path)->node;
    if (vfs_is_operator(each->caller) || (may_know_path(directory, each->caller) &&
                                          may_access_within(directory, each->caller, TO_LOOK_UP)))
        each->visit(facts, each->context);
}

void vfs_visit_watched(struct bfs_store *store, const struct caller *caller,
                       vfs_watched_visitor *visit, void *context)
{
    refresh_managers(store, caller);
    caller_read_groups(caller);
    watch_visit(&store->watch, visit_if_open,
                &(struct watched_visit){&store->watch, caller, visit, context});
}

int vfs_open(struct bfs_store *store, vfs_ino ino, int flags, enum vfs_opener opener,
             struct vfs_file **file)
{
    return files_open(&store->data, ino, flags, opener, file);
}

bool vfs_alias_may_have_pages(struct bfs_store *store, vfs_ino ino)
{
    return files_is_alias_cached(&store->data, ino);
}

int vfs_sync_names(struct bfs_store *store)
{
    return sync_names(&store->data);
}
