#include "store/ops/store.h"

#include "store/apps/running.h"
#include "store/data/origin.h"
#include "store/ops/mount.h"
#include "store/ops/resolve.h"
#include "store/watch/watch.h"

/* Applications come before watched directories, whose load must not meet what those have left. */
static const struct origin_kind *const kinds[] = {
    &own_files,
    &running_apps,
    &watched_directories,
};
static_assert(sizeof kinds / sizeof(struct origin_kind *) <= MAX_ORIGINS, "raise MAX_ORIGINS");

int origins_load(struct bfs_store *store)
{
    int error = 0;
    for (size_t i = 0; i < sizeof kinds / sizeof(struct origin_kind *) && !error; i++)
        error = kinds[i]->load(&store->data, &store->origins[i]);
    return error;
}

void origins_stop(struct bfs_store *store)
{
    for (struct origin **each = store->origins; *each; each++)
        if ((*each)->kind->stop)
            (*each)->kind->stop(*each);
}

void origins_free(struct bfs_store *store)
{
    for (struct origin **each = store->origins; *each; each++)
        if ((*each)->kind->free)
            (*each)->kind->free(*each);
}

int vfs_start_origins(struct bfs_store *store, const struct vfs_origin_settings *settings)
{
    int error = 0;
    for (struct origin **each = store->origins; *each && !error; each++)
        error = (*each)->kind->start ? (*each)->kind->start(*each, settings) : 0;
    return error;
}

void vfs_catch_up(struct bfs_store *store, vfs_ino about)
{
    for (struct origin **each = store->origins; *each; each++)
        if ((*each)->kind->catch_up)
            (*each)->kind->catch_up(*each, about);
}

void vfs_visit_watched(struct bfs_store *store, const struct caller *caller,
                       vfs_watched_visitor *visit, void *context)
{
    refresh_managers(store, caller);
    caller_read_groups(caller);
    for (struct origin **each = store->origins; *each; each++)
        if ((*each)->kind->describe)
            (*each)->kind->describe(*each, vfs_is_operator(caller) ? NULL : caller, visit, context);
}

void vfs_visit_running_apps(struct bfs_store *store, const struct caller *caller,
                            vfs_running_app_visitor *visit, void *context)
{
    for (struct origin **each = store->origins; *each && vfs_is_operator(caller); each++)
        if ((*each)->kind->describe_apps)
            (*each)->kind->describe_apps(*each, visit, context);
}
