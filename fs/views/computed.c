#include "fs/views/computed.h"

#include "fs/session/charge.h"
#include "fs/views/column_names.h"
#include "fs/views/views.h"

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
    bool has_names = mount->event_log || mount->has_apps;
    struct column_names *names =
        has_names ? column_names_new(mount->store, mount->event_log) : NULL;
    *computed = (struct computed){mount, {decoding, schemas_new(mount->store), names}};
    return decoding && computed->rows.schemas && (names || !has_names) ? 0 : -ENOMEM;
}

void computed_stop(struct computed *computed)
{
    column_names_free(computed->rows.names);
    schemas_free(computed->rows.schemas);
    decoding_free(computed->rows.decoding);
}

/* A name that is always there: a file, a view, or a folder of further such names. */
struct fixed_name {
    const char *name; /* NULL ends a table */
    int (*make_file)(const struct mount_info *mount, const struct caller *caller,
                     struct view_node **node);
    int (*make_view)(struct computed *computed, struct stat stat, struct view_node **node);
    const struct fixed_name *children;
};

static int make_spark_view(struct computed *computed, struct stat stat, struct view_node **node)
{
    return managers_view_make(computed->mount->store, ALL_BLOCK_TYPES, &spark_manager_view, NULL,
                              stat, node);
}

static int make_reducers_view(struct computed *computed, struct stat stat, struct view_node **node)
{
    return managers_view_make(computed->mount->store, 1U << BFS_TYPE_SHUFFLE,
                              &reducers_manager_view, NULL, stat, node);
}

static int make_rows_view(struct computed *computed, struct stat stat, struct view_node **node)
{
    return managers_view_make(computed->mount->store, 1U << BFS_TYPE_SHUFFLE,
                              &reducers_manager_view, &computed->rows, stat, node);
}

static const struct fixed_name in_views[] = {
    {"apps", .make_view = apps_view_make},
    {"decoded", .make_view = decoded_view_make},
    {"json", .make_view = json_view_make},
    {"reducers", .make_view = make_reducers_view},
    {"rows", .make_view = make_rows_view},
    {"spark", .make_view = make_spark_view},
    {0},
};

static const struct fixed_name in_control_folder[] = {
    {"metrics", .make_file = metrics_make},
    {"status.json", .make_file = status_make},
    {0},
};

static const struct fixed_name in_root[] = {
    {CONTROL_FOLDER, .children = in_control_folder},
    {"views", .children = in_views},
    {0},
};

struct fixed_dir {
    struct view_node node;
    const struct fixed_name *children;
    struct computed *computed;
};

static const struct view fixed_dir_view;

static int look_up_among(const struct fixed_name *child, struct computed *computed,
                         const char *name, const struct caller *caller, struct view_node **found)
{
    while (child->name && strcmp(child->name, name) != 0)
        child++;
    if (!child->name)
        return -ENOENT;
    if (child->make_file)
        return child->make_file(computed->mount, caller, found);
    struct stat stat = view_stat(S_IFDIR | 0555, 0);
    stat.st_atim = stat.st_mtim = stat.st_ctim = computed->mount->started;
    struct fixed_dir dir = {{.view = &fixed_dir_view, .stat = stat}, child->children, computed};
    int error = child->make_view ? child->make_view(computed, stat, found)
                                 : node_copy(&dir, sizeof dir, found);
    if (error == 0)
        (*found)->is_fixed = true;
    return error;
}

static int look_up(struct view_node *directory, const char *name, struct caller caller,
                   struct view_node **found)
{
    const struct fixed_dir *dir = (struct fixed_dir *)directory;
    return look_up_among(dir->children, dir->computed, name, &caller, found);
}

/* The cursor comes from the user's lseek, so it may lie anywhere beyond the array. */
static int next(struct view_node *directory, void *handle, uint64_t cursor, struct caller caller,
                struct view_entry *entry)
{
    (void)handle;
    (void)caller;
    const struct fixed_name *child = ((struct fixed_dir *)directory)->children;
    for (uint64_t skipped = 0; child->name && skipped < cursor; skipped++)
        child++;
    if (!child->name)
        return -ENOENT;
    return view_entry_set(entry, child->name, child->make_file ? S_IFREG : S_IFDIR, cursor + 1);
}

static const struct view fixed_dir_view = {.look_up = look_up, .next = next, .free = view_free};

int computed_look_up(struct computed *computed, struct vfs_name at, struct view_node **found)
{
    /* A container that has only local/ bind-mounted needs a way to read the status too. */
    if (at.parent == VFS_ROOT || (at.parent == VFS_LOCAL && strcmp(at.name, CONTROL_FOLDER) == 0))
        return look_up_among(in_root, computed, at.name, at.caller, found);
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
