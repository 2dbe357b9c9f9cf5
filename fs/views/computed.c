#include "fs/views/computed.h"

#include "fs/session/charge.h"
#include "fs/views/apps.h"
#include "fs/views/decoded.h"
#include "fs/views/fixed_dir.h"
#include "fs/views/managers.h"
#include "fs/views/metrics.h"
#include "fs/views/range.h"
#include "fs/views/reducers.h"
#include "fs/views/spark.h"
#include "fs/views/status.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

static int claim(void *store, uint64_t bytes)
{
    return vfs_claim(store, BFS_TIER_MEMORY, bytes);
}

static void unclaim(void *store, uint64_t bytes)
{
    vfs_unclaim(store, BFS_TIER_MEMORY, bytes);
}

/*
 * By default glibc raises its mmap threshold as large blocks are freed. It then takes even a
 * decoder's window from a thread's arena, and keeps that memory after free(). A fixed threshold
 * prevents this. Ours is above the size of a request's buffer, which is worth reusing.
 */
static void return_large_allocations(void)
{
    enum {
        LARGE_BYTES = 2 << 20
    };
    mallopt(M_MMAP_THRESHOLD, LARGE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BYTES);
}

int computed_start(struct computed *computed, const struct mount_info *mount)
{
    return_large_allocations();
    charge_use_quota((struct quota){claim, unclaim, mount->store});
    struct decoding *decoding = decoding_new(mount->store, mount->store_path);
    *computed = (struct computed){mount, decoding, {decoding, schemas_new(mount->store)}};
    return decoding && computed->rows.schemas ? 0 : -ENOMEM;
}

void computed_stop(struct computed *computed)
{
    schemas_free(computed->rows.schemas);
    decoding_free(computed->decoding);
}

static int make_metrics(void *context, const struct caller *caller, struct view_node **node)
{
    const struct computed *computed = context;
    return metrics_make(computed->mount, caller, node);
}

static int make_status(void *context, const struct caller *caller, struct view_node **node)
{
    const struct computed *computed = context;
    return status_make(computed->mount, caller, node);
}

static int make_control_folder(void *context, const struct caller *caller, struct view_node **node)
{
    (void)caller;
    static const struct fixed_dir_child children[] = {
        {"metrics", S_IFREG, make_metrics},
        {"status.json", S_IFREG, make_status},
        {0},
    };
    struct computed *computed = context;
    return fixed_dir_make(children, computed, computed->mount->started, node);
}

static int make_spark_view(void *context, const struct caller *caller, struct view_node **node)
{
    (void)caller;
    const struct computed *computed = context;
    return managers_view_make(computed->mount->store, ALL_BLOCK_TYPES, &spark_manager_view, NULL,
                              fixed_dir_stat(computed->mount->started), node);
}

static int make_reducers_view(void *context, const struct caller *caller, struct view_node **node)
{
    (void)caller;
    const struct computed *computed = context;
    return managers_view_make(computed->mount->store, 1U << BFS_TYPE_SHUFFLE,
                              &reducers_manager_view, NULL,
                              fixed_dir_stat(computed->mount->started), node);
}

static int make_rows_view(void *context, const struct caller *caller, struct view_node **node)
{
    (void)caller;
    const struct computed *computed = context;
    return managers_view_make(computed->mount->store, 1U << BFS_TYPE_SHUFFLE,
                              &reducers_manager_view, &computed->rows,
                              fixed_dir_stat(computed->mount->started), node);
}

static int make_decoded_view(void *context, const struct caller *caller, struct view_node **node)
{
    (void)caller;
    const struct computed *computed = context;
    return decoded_view_make(computed->mount->store, computed->decoding,
                             fixed_dir_stat(computed->mount->started), node);
}

static int make_apps_view(void *context, const struct caller *caller, struct view_node **node)
{
    (void)caller;
    const struct computed *computed = context;
    return apps_view_make(computed->mount->store, &computed->rows,
                          fixed_dir_stat(computed->mount->started), node);
}

static int make_views_folder(void *context, const struct caller *caller, struct view_node **node)
{
    (void)caller;
    static const struct fixed_dir_child children[] = {
        {"apps", S_IFDIR, make_apps_view},         {"decoded", S_IFDIR, make_decoded_view},
        {"reducers", S_IFDIR, make_reducers_view}, {"rows", S_IFDIR, make_rows_view},
        {"spark", S_IFDIR, make_spark_view},       {0},
    };
    struct computed *computed = context;
    return fixed_dir_make(children, computed, computed->mount->started, node);
}

int computed_look_up(struct computed *computed, struct vfs_name at, struct view_node **found)
{
    static const struct fixed_dir_child in_root[] = {
        {CONTROL_FOLDER, S_IFDIR, make_control_folder},
        {"views", S_IFDIR, make_views_folder},
        {0},
    };
    /* A container that has only local/ bind-mounted needs a way to read the status too. */
    if (at.parent == VFS_LOCAL && strcmp(at.name, CONTROL_FOLDER) == 0)
        return make_control_folder(computed, at.caller, found);
    if (at.parent == VFS_ROOT)
        return fixed_dir_look_up(in_root, computed, at.name, at.caller, found);
    return range_look_up(computed->mount->store, at, found);
}

bool computed_exists(struct computed *computed, struct vfs_name at)
{
    struct view_node *node;
    if (computed_look_up(computed, at, &node) < 0)
        return false;
    node->view->free(node);
    return true;
}
