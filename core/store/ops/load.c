#include "store/ops/store.h"

#include "base/builder.h"
#include "base/error.h"
#include "store/index/access.h"
#include "store/index/apps.h"
#include "store/index/kept.h"
#include "store/index/managers.h"
#include "store/index/names.h"
#include "store/tree/life.h"
#include "store/tree/path.h"
#include "store/tree/xattr.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* The name of a file, which waits until all directories are in place and have their roles. */
struct pending_name {
    uint64_t order;
    struct entry *entry;
    struct node *node;
    bool was_block; /* by its row */
};

struct loader {
    struct bfs_store *store;
    struct recovery recovery;
    struct builder files;      /* of struct pending_name */
    struct builder new_blocks; /* of vfs_ino: an earlier release did not take them for blocks */
    size_t named;              /* nodes */
};

static int damaged(const struct bfs_store *store, vfs_ino ino, const char *fault)
{
    error_explain(-EUCLEAN, "the catalog of %s is damaged: inode %" PRIu64 " %s", store->disk.path,
                  ino, fault);
    return -EUCLEAN;
}

static int load_node(void *context, const struct node_row *row)
{
    struct loader *loader = context;
    struct bfs_store *store = loader->store;
    if (row->ino == 0 || row->ino >= store->tree.next_ino)
        return damaged(store, row->ino, "was never given out");
    bool needs_level = S_ISREG(row->mode) || row->level_is_set;
    if (row->level > BFS_LEVEL_MEMORY_ONLY || (needs_level && row->level == BFS_LEVEL_INHERIT))
        return damaged(store, row->ino, "has no such level");
    if (row->origin >= ORIGIN_SLOTS || (row->origin && !S_ISREG(row->mode) && !S_ISDIR(row->mode)))
        return damaged(store, row->ino, "is no file of a watched directory");
    struct node *node = node_of_row(&store->tree, row);
    if (!node)
        return -ENOMEM;
    committer_load_node(node, row);
    return recovery_consider(store, &loader->recovery, node, row);
}

static int load_store_row(void *context, const struct store_row *row, uint64_t node_count)
{
    struct loader *loader = context;
    struct bfs_store *store = loader->store;
    if (row->next_ino < VFS_FIRST_FREE || row->synced_epoch >= row->epoch)
        return damaged(store, VFS_ROOT, "has lost its counters");
    tree_begin_load(&store->tree, row->next_ino, node_count);
    loader->recovery.disk_stayed_mounted = committer_load_row(&store->committer, row);
    return 0;
}

static bool is_file_name(const char *name)
{
    return name[0] && strlen(name) <= BFS_NAME_MAX && !strchr(name, '/');
}

static int attach(struct loader *loader, struct entry *entry, struct node *node)
{
    if (entry_find(&loader->store->tree, entry->parent, entry->name)) {
        entry_free(entry);
        return damaged(loader->store, node->ino, "has a name that is taken");
    }
    loader->named += LIST_EMPTY(&node->names);
    index_attach(&loader->store->index, entry, node);
    return 0;
}

/* The files of type directories are ordered first, so that no alias directory takes one's name. */
static int postpone(struct loader *loader, struct entry *entry, struct node *node, bool was_block)
{
    uint64_t is_deeper = entry->parent->ino >= VFS_LOCAL;
    struct pending_name file = {is_deeper << 63 | entry->hash, entry, node, was_block};
    put_bytes(&loader->files, &file, sizeof file);
    if (!loader->files.has_failed)
        return 0;
    entry_free(entry);
    return -ENOMEM;
}

static struct pending_name *files_of(const struct loader *loader, size_t *count)
{
    *count = loader->files.size / sizeof(struct pending_name);
    return (void *)loader->files.start;
}

static int load_name(void *context, const struct loaded_name *row)
{
    vfs_ino ino = row->ino;
    struct loader *loader = context;
    struct bfs_store *store = loader->store;
    struct node *node = node_find(&store->tree, ino);
    struct node *parent = node_find(&store->tree, row->parent);
    if (!node)
        return damaged(store, ino, "has a name but no row");
    if (!parent || !S_ISDIR(parent->mode))
        return damaged(store, ino, "lies in no directory");
    if (parent->ino != VFS_MANAGERS && parent->ino != VFS_WATCHED && !row->kept_until &&
        node->origin != parent->origin)
        return damaged(store, ino, "lies outside its watched directory");
    if (!is_file_name(row->name))
        return damaged(store, ino, "has an invalid name");
    if (row->parent == VFS_MANAGERS && !S_ISDIR(node->mode))
        return damaged(store, ino, "is a file among the managers");
    if (S_ISDIR(node->mode) &&
        (ino == VFS_ROOT || ino == VFS_MANAGERS || ino == VFS_WATCHED || !LIST_EMPTY(&node->names)))
        return damaged(store, ino, "is a directory in two places");
    struct entry *entry = kept_create_entry(&store->tree, parent, row->name, row->kept_until);
    if (!entry)
        return -ENOMEM;
    return S_ISDIR(node->mode) ? attach(loader, entry, node)
                               : postpone(loader, entry, node, row->is_block);
}

static int compare_file_names(const void *left, const void *right)
{
    uint64_t a = ((const struct pending_name *)left)->order;
    uint64_t b = ((const struct pending_name *)right)->order;
    return ORDER(a, b);
}

/*
 * In the order of the directories' trees, each insertion walks a path that is in the CPU's cache.
 */
static int attach_files(struct loader *loader)
{
    enum {
        PREFETCH_DISTANCE = 8
    };
    size_t count;
    struct pending_name *files = files_of(loader, &count);
    if (!files)
        return 0;
    qsort(files, count, sizeof *files, compare_file_names);
    int error = 0;
    for (size_t i = 0; i < count && !error; i++) {
        const struct pending_name *soon = &files[MIN(i + PREFETCH_DISTANCE, count - 1)];
        for (size_t line = 0; line < sizeof(struct node); line += 64) {
            __builtin_prefetch((char *)soon->entry + line);
            __builtin_prefetch((char *)soon->node + line);
        }
        error = attach(loader, files[i].entry, files[i].node);
        if (!error && files[i].entry->is_block && !files[i].was_block)
            put_bytes(&loader->new_blocks, &files[i].node->ino, sizeof(vfs_ino));
        files[i].entry = NULL;
    }
    return !error && loader->new_blocks.has_failed ? -ENOMEM : error;
}

static void catalog_new_blocks(struct loader *loader)
{
    const vfs_ino *blocks = (void *)loader->new_blocks.start;
    for (size_t i = 0; i < loader->new_blocks.size / sizeof *blocks; i++)
        node_mark_dirty(&loader->store->tree, node_find(&loader->store->tree, blocks[i]),
                        DIRTY_NAMES);
}

static void loader_free(struct loader *loader)
{
    size_t count;
    struct pending_name *files = files_of(loader, &count);
    for (size_t i = 0; i < count; i++)
        entry_free(files[i].entry);
    builder_free(&loader->files);
    builder_free(&loader->new_blocks);
    recovery_free(&loader->recovery);
}

static int load_xattr(void *context, vfs_ino ino, struct vfs_xattr xattr)
{
    struct bfs_store *store = ((struct loader *)context)->store;
    struct node *node = node_find(&store->tree, ino);
    return node ? xattr_put(&store->tree, node, xattr)
                : damaged(store, ino, "has an attribute but no row");
}

static int make_fixed_directory(struct loader *loader, vfs_ino ino)
{
    struct bfs_store *store = loader->store;
    struct fixed_directory fixed = fixed_directory_of(ino);
    struct node *node = node_create(&store->tree, ino, S_IFDIR | fixed.mode, NULL);
    if (!node)
        return -ENOMEM;
    node_set_access(node, fixed.mode, geteuid(), getegid());
    node_touch(&store->tree, node);
    node_set_times(node, &node->mtime, NULL);
    if (!fixed.name)
        return 0;
    struct entry *entry = entry_create(&store->tree, node_find(&store->tree, VFS_ROOT), fixed.name);
    return entry ? attach(loader, entry, node) : -ENOMEM;
}

static int check_fixed_directory(struct bfs_store *store, vfs_ino ino)
{
    const struct node *node = node_find(&store->tree, ino);
    bool stands =
        node && S_ISDIR(node->mode) && (!fixed_directory_of(ino).name || node->directory->parent);
    return stands ? 0 : damaged(store, ino, "is missing from the root");
}

/* A directory that was removed while open has no name, and can have no children. */
static int check_reachable(struct bfs_store *store)
{
    for (struct node *node = NULL; (node = node_after(&store->tree, node));)
        if (S_ISDIR(node->mode) && node->ino >= VFS_FIRST_FREE && LIST_EMPTY(&node->names) &&
            !RB_EMPTY(&node->directory->entries))
            return damaged(store, node->ino, "holds files, but has no name");
    return 0;
}

static int review_directories(struct bfs_store *store)
{
    int error = 0;
    for (struct node *node = NULL; !error && (node = node_after(&store->tree, node));) {
        access_note_mode(&store->index, node);
        if (S_ISDIR(node->mode) && node_lies_in_circle(&store->tree, node))
            error = damaged(store, node->ino, "is a directory in two places");
    }
    return error;
}

/* node_step() pins and releases each node in turn, which frees those that have no name. */
static void remove_nameless(struct bfs_store *store)
{
    for (struct node *node = NULL; (node = node_step(&store->tree, node));)
        continue;
}

static int finish_loading(struct loader *loader, bool *has_nameless)
{
    enum {
        NAMELESS_TOPS = 3
    };
    struct bfs_store *store = loader->store;
    size_t stored = store->tree.nodes.count;
    int error = 0;
    for (vfs_ino ino = VFS_ROOT; ino <= VFS_WATCHED && !error; ino++)
        error = check_fixed_directory(store, ino);
    if (!error)
        error = review_directories(store);
    if (error)
        return error;
    managers_load(&store->index);
    error = attach_files(loader);
    *has_nameless = loader->named + NAMELESS_TOPS < stored;
    if (!error && *has_nameless)
        error = check_reachable(store);
    if (!error)
        apps_review_all(&store->index);
    return error ? error : kept_queue_sort(&store->index);
}

int load_tree(struct bfs_store *store)
{
    struct loader loader = {.store = store};
    struct catalog_reader reader = {load_store_row, load_node, load_name, load_xattr, &loader};
    int error = catalog_read(store->committer.catalog, &reader);
    bool has_nameless = false;
    bool is_new = store->tree.nodes.count == 0 && store->tree.next_ino == VFS_FIRST_FREE;
    if (!error && !is_new)
        error = finish_loading(&loader, &has_nameless);
    tree_end_load(&store->tree);
    if (!error)
        catalog_new_blocks(&loader);

    for (vfs_ino ino = VFS_ROOT; is_new && ino <= VFS_WATCHED && !error; ino++)
        error = make_fixed_directory(&loader, ino);
    if (!error)
        error = recovery_finish(store, &loader.recovery);
    if (!error && has_nameless)
        remove_nameless(store);
    loader_free(&loader);
    return error;
}
