#include "store/ops/ranges.h"

#include "base/log.h"
#include "spark/formats/index.h"
#include "store/index/access.h"
#include "store/ops/attributes.h"
#include "store/ops/joins.h"
#include "store/ops/resolve.h"
#include "store/tree/life.h"
#include "store/tree/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

struct pinned_range {
    struct range_address names;
    struct node *index; /* both are pinned */
    struct node *data;  /* NULL if there is no data file */
    bool may_join;      /* there is none beside the index, but another manager has one */
    struct vfs_attr index_attr;
    struct vfs_attr data_attr;
};

/* Sets `*block` to NULL if there is none. */
static int find_block(struct bfs_store *store, struct vfs_name beside, const char *name,
                      struct node **block)
{
    struct place place;
    beside.name = name;
    int error = resolve(store, beside, &place);
    *block = !error && place.entry && place.entry->is_block ? place.entry->node : NULL;
    if (*block)
        linger_expect_open(*block);
    return error;
}

/* The context of a struct range_lookup. The tree's lock is held while it is in use. */
struct dir_lookup {
    struct bfs_store *store;
    struct vfs_name at;
    struct node *dir;
    struct entry *merged_index; /* the one that was given last */
};

static int look_up_block(void *context, const char *name, void **file)
{
    const struct dir_lookup *lookup = context;
    struct node *block;
    int error = find_block(lookup->store, lookup->at, name, &block);
    *file = block;
    return error;
}

static const char *next_merged_index(void *context, const char *pattern)
{
    struct dir_lookup *lookup = context;
    struct entry *entry = lookup->merged_index;
    do
        entry = entry_next_merged(&lookup->store->tree, lookup->dir, pattern, entry);
    while (entry && !entry->is_block);
    lookup->merged_index = entry;
    return entry ? entry_name(entry) : NULL;
}

static int pin_files(struct bfs_store *store, struct vfs_name at, const struct bfs_block_id *id,
                     struct pinned_range *pinned)
{
    struct place place;
    int error = resolve(store, at, &place);
    if (error || !dir_info(place.parent)->is_block_dir)
        return -ENOENT;
    struct dir_lookup context = {store, at, place.parent, NULL};
    struct range_lookup lookup = {look_up_block, next_merged_index, &context};
    struct range_files files;
    error = range_find_files(id, &lookup, &files);
    if (error == -ENOTUNIQ) {
        log_line(BFS_LOG_ERROR, "%s: several applications have that chunk; give each a folder",
                 node_path_of_name(place.parent, place.name).text);
        return -ENOENT;
    }
    if (error)
        return error;
    *pinned =
        (struct pinned_range){.names = files.address, .index = files.index, .data = files.data};
    node_pin(pinned->index);
    if (pinned->data)
        node_pin(pinned->data);
    else
        pinned->may_join =
            join_is_possible(store, (struct vfs_name){at.parent, files.address.data_name, NULL});
    return 0;
}

static void note_data(struct bfs_store *store, const struct caller *caller,
                      struct pinned_range *pinned, struct vfs_range *range)
{
    range->data = pinned->data->ino;
    range->data_version = pinned->data->version;
    stat_node_afresh(store, pinned->data, caller, &pinned->data_attr);
}

/* The versions are noted before the index is read, so that a write in between makes it stale. */
static void note_files(struct bfs_store *store, const struct caller *caller,
                       struct pinned_range *pinned, struct vfs_range *range)
{
    *range =
        (struct vfs_range){.index = pinned->index->ino, .index_version = pinned->index->version};
    stat_node_afresh(store, pinned->index, caller, &pinned->index_attr);
    pinned->data_attr = pinned->index_attr;
    if (pinned->data)
        note_data(store, caller, pinned, range);
}

static ssize_t read_index(void *file, void *bytes, size_t size, uint64_t offset)
{
    return vfs_read(file, bytes, size, offset);
}

/* It is no error if there is no data file to be found, since the range may be empty. */
static int join_data(struct bfs_store *store, struct vfs_name at, const struct index_file *index,
                     struct pinned_range *pinned, struct vfs_range *range, const char **damage)
{
    struct join join = {.data = {at.parent, pinned->names.data_name, at.caller},
                        .index_name = pinned->names.index_name};
    int error = index_stated_size(index, &join.size, damage);
    if (error || join.size == 0)
        return error;
    access_lock(&store->index, at.caller);
    error = join_find_data(store, &join, &pinned->data, damage);
    if (!error) {
        node_pin(pinned->data);
        linger_expect_open(pinned->data);
        note_data(store, at.caller, pinned, range);
    }
    tree_unlock(&store->tree);
    return error == -ENOENT ? 0 : error;
}

static int locate(struct bfs_store *store, struct vfs_name at, struct pinned_range *pinned,
                  struct vfs_range *range, const char **damage)
{
    struct vfs_file *file;
    int error = files_open(&store->data, range->index, O_RDONLY, VFS_FOR_DAEMON, &file);
    if (error)
        return error;
    struct index_file index = {
        .read = read_index, .context = file, .size = (uint64_t)pinned->index_attr.stat.st_size};
    if (pinned->may_join)
        error = join_data(store, at, &index, pinned, range, damage);
    index.has_data = pinned->data;
    index.data_size = pinned->data ? (uint64_t)pinned->data_attr.stat.st_size : 0;
    struct byte_range bytes = {0};
    if (!error)
        error = index_find_range(&index, pinned->names.first, pinned->names.end, &bytes, damage);
    vfs_close(file);
    range->offset = bytes.offset;
    range->size = bytes.size;
    return error;
}

static struct stat stat_of_range(struct stat file, const struct vfs_range *range)
{
    file.st_mode = S_IFREG | (file.st_mode & (S_IRUSR | S_IRGRP | S_IROTH));
    file.st_nlink = 1;
    file.st_size = (off_t)range->size;
    file.st_blocks = (blkcnt_t)howmany(range->size, S_BLKSIZE);
    return file;
}

/* Returns 1 if the index's origin has found the range, and 0 if the index is to be read. */
static int ask_origin(struct bfs_store *store, const struct pinned_range *pinned,
                      struct vfs_range *range)
{
    struct origin *origin = store->data.origins[pinned->index->origin];
    if (!origin || !origin->kind->find_range)
        return 0;
    struct span reducers = {pinned->names.first, pinned->names.end};
    tree_lock(&store->tree);
    int result = origin->kind->find_range(origin, pinned->index, reducers, range);
    tree_unlock(&store->tree);
    return result;
}

/* A range's size tells what is in its index, so the caller must be allowed to read that too. */
static int find_range(struct bfs_store *store, struct vfs_name at, const struct bfs_block_id *id,
                      struct vfs_range *range, struct stat *stat)
{
    struct pinned_range pinned;
    resolve_lock(store, at);
    int error = pin_files(store, at, id, &pinned);
    if (!error)
        note_files(store, at.caller, &pinned, range);
    tree_unlock(&store->tree);
    if (error)
        return error;

    const char *damage = NULL;
    error = vfs_check_readable(store, range->index, at.caller);
    if (!error)
        error = ask_origin(store, &pinned, range);
    error = error ? MIN(error, 0) : locate(store, at, &pinned, range, &damage);
    *stat = stat_of_range(pinned.data_attr.stat, range);
    tree_lock(&store->tree);
    if (damage)
        log_line(BFS_LOG_ERROR, "%s: cannot give %s: %s", node_path(pinned.index).text, at.name,
                 damage);
    node_release(&store->tree, pinned.index, 1);
    node_release(&store->tree, pinned.data, 1);
    tree_unlock(&store->tree);
    return error;
}

/*
 * Whose rights must be read again is known only once the range is found, so it is first found as
 * root.
 */
static void refresh_range(struct bfs_store *store, struct vfs_name at,
                          const struct bfs_block_id *id)
{
    struct vfs_range range = {0};
    struct stat stat;
    find_range(store, (struct vfs_name){at.parent, at.name, NULL}, id, &range, &stat);
    refresh_node(store, range.index, at.caller);
    refresh_node(store, range.data, at.caller);
}

int vfs_find_range(struct bfs_store *store, struct vfs_name at, struct vfs_range *range,
                   struct stat *stat)
{
    struct bfs_block_id id;
    if (!bfs_block_id_of_file(at.name, &id) || !range_is_named_by(&id))
        return -ENOENT;
    if (at.parent & VFS_ALIAS_DIR_BIT && refresh_is_needed(store, at.caller))
        refresh_range(store, at, &id);
    return find_range(store, at, &id, range, stat);
}

int vfs_find_whole(struct bfs_store *store, struct vfs_name at, struct vfs_range *range,
                   struct stat *stat)
{
    struct node *block;
    resolve_lock(store, at);
    int error = find_block(store, at, at.name, &block);
    if (block) {
        struct vfs_attr attr;
        const struct origin *origin = store->data.origins[block->origin];
        *range = (struct vfs_range){block->ino, block->ino, block->version, block->version,
                                    .is_unfetched = origin && origin->kind->is_unfetched &&
                                                    origin->kind->is_unfetched(block)};
        node_pin(block);
        stat_node_afresh(store, block, at.caller, &attr);
        node_release(&store->tree, block, 1);
        range->size = (uint64_t)attr.stat.st_size;
        *stat = stat_of_range(attr.stat, range);
        stat->st_mode = attr.stat.st_mode;
    }
    tree_unlock(&store->tree);
    return error || block ? error : -ENOENT;
}

int vfs_visit_app_of(struct bfs_store *store, struct vfs_name at,
                     int (*visit)(struct live_app *app, void *context), void *context)
{
    struct node *block;
    resolve_lock(store, at);
    find_block(store, at, at.name, &block);
    struct origin *origin = block ? store->data.origins[block->origin] : NULL;
    int result = origin && origin->kind->visit_app
                     ? origin->kind->visit_app(origin, block, visit, context)
                     : 0;
    tree_unlock(&store->tree);
    return result;
}

int vfs_fetch(struct bfs_store *store, const struct vfs_range *range)
{
    tree_lock(&store->tree);
    struct node *file = node_find(&store->tree, range->data);
    if (file)
        node_pin(file);
    tree_unlock(&store->tree);
    if (!file)
        return -ENOENT;
    struct origin *origin = store->data.origins[file->origin];
    int error = origin->kind->fetch(origin, file, range->reducers);
    tree_lock(&store->tree);
    node_release(&store->tree, file, 1);
    tree_unlock(&store->tree);
    return error;
}

bool vfs_may_fetch_in(struct bfs_store *store, vfs_ino block_dir)
{
    tree_lock(&store->tree);
    const struct node *folder = index_find_subject(&store->index, block_dir);
    const struct origin *origin = folder ? store->data.origins[folder->origin] : NULL;
    tree_unlock(&store->tree);
    return origin && origin->kind->fetch;
}

bool vfs_range_is_current(struct bfs_store *store, const struct vfs_range *range)
{
    return io_is_range_current(&store->data, range);
}

void vfs_range_expect_open(struct bfs_store *store, const struct vfs_range *range)
{
    tree_lock(&store->tree);
    struct node *data = node_find(&store->tree, range->data);
    if (data)
        linger_expect_open(data);
    tree_unlock(&store->tree);
}
