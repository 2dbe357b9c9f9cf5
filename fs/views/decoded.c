#include "fs/views/views.h"

#include "spark/formats/pieces.h"
#include "spark/rows/row_kind.h"

#include <bsd/string.h>
#include <bsd/sys/time.h>
#include <errno.h>

/*
 * A type directory lists its managers first, and then the default manager's blocks. The cursors of
 * the blocks have this bit set.
 */
#define AT_BLOCKS (UINT64_C(1) << VFS_CURSOR_BITS)

/*
 * views/decoded or views/json itself, a type directory in it, or a manager's directory in one of
 * those. In views/json, the owner has `rows`.
 */
struct decoded_dir {
    struct manager_node owner;
    struct decoding *decoding;
    enum bfs_block_type type;
};

static const struct view block_dir_view;

static int make_block_dir(const struct decoded_dir *above, enum bfs_block_type type,
                          const char *manager, const struct caller *caller,
                          struct view_node **found)
{
    struct stat stat;
    int error = managers_view_stat(above->owner.store, 1U << type, manager, caller, &stat);
    if (error < 0)
        return error;
    struct decoded_dir folder = {manager_node_in(&above->owner, &block_dir_view, stat),
                                 above->decoding, type};
    strlcpy(folder.owner.manager, manager, sizeof folder.owner.manager);
    return node_copy(&folder, sizeof folder, found);
}

static bool is_default(const char *manager)
{
    return strcmp(manager, BFS_DEFAULT_MANAGER) == 0;
}

static int find_block_dir(const struct decoded_dir *folder, const struct caller *caller,
                          vfs_ino *block_dir)
{
    struct vfs_attr attr;
    int error =
        vfs_find_block_dir(folder->owner.store, folder->owner.manager, folder->type, caller, &attr);
    *block_dir = error < 0 ? 0 : attr.stat.st_ino;
    return error;
}

/* A shuffle has the schema that was set for it in views/rows. */
static int look_up_rows(const struct decoded_dir *folder, struct vfs_name at,
                        struct view_node **found)
{
    struct bfs_block_id id;
    if (!bfs_block_id_of_file(at.name, &id) || !row_kind_may_be_read(id.kind))
        return -ENOENT;
    if (range_stand_in(folder->owner.store, at, found))
        return 0;
    struct schema_place shuffle = {.block_dir = at.parent, .shuffle = id.shuffle.id};
    return rows_file_look_up(folder->owner.rows, at, folder->owner.manager,
                             folder->type == BFS_TYPE_SHUFFLE ? &shuffle : NULL, found);
}

static int look_up_decoded(const struct decoded_dir *folder, struct vfs_name at,
                           struct view_node **found)
{
    if (range_stand_in(folder->owner.store, at, found))
        return 0;
    return decoded_file_look_up(folder->decoding, at, folder->owner.manager, found);
}

static int look_up_in_block_dir(struct view_node *directory, const char *name, struct caller caller,
                                struct view_node **found)
{
    const struct decoded_dir *folder = (struct decoded_dir *)directory;
    struct vfs_name at = {.name = name, .caller = &caller};
    int error = find_block_dir(folder, &caller, &at.parent);
    if (error == 0)
        error = folder->owner.rows ? look_up_rows(folder, at, found)
                                   : look_up_decoded(folder, at, found);
    if (error == -ENOENT && is_default(folder->owner.manager) && !is_default(name))
        return make_block_dir(folder, folder->type, name, &caller, found);
    return error;
}

/*
 * A broadcast's pieces cannot be decoded one by one, so the listing shows the whole broadcast once.
 * This changes the name of piece 0 to the broadcast's. It returns false for a name that is to be
 * left out: any other piece, piece 0 if the broadcast itself is stored too, and in views/json a
 * block that cannot have rows.
 */
static bool choose_listed_name(const struct manager_node *owner, vfs_ino block_dir,
                               char name[BFS_NAME_MAX + 1])
{
    struct bfs_block_id id;
    bool is_block = bfs_block_id_of_file(name, &id);
    if (owner->rows && !(is_block && row_kind_may_be_read(id.kind)))
        return false;
    int64_t piece = is_block ? piece_number(&id) : -1;
    if (piece != 0)
        return piece < 0;
    id.text[0] = '\0';
    bfs_block_id_print(&id, name, BFS_NAME_MAX + 1);
    struct vfs_range range;
    struct stat stat;
    return vfs_find_whole(owner->store, (struct vfs_name){block_dir, name, NULL}, &range, &stat) ==
           -ENOENT;
}

static int next_block(const struct decoded_dir *folder, const struct caller *caller,
                      struct vfs_listed *block)
{
    vfs_ino block_dir;
    int error = find_block_dir(folder, caller, &block_dir);
    while (error == 0 &&
           (error = vfs_next_block(folder->owner.store, block_dir, NULL, caller, block)) == 0 &&
           !choose_listed_name(&folder->owner, block_dir, block->name))
        continue;
    return error;
}

static int next_manager(const struct decoded_dir *folder, const struct caller *caller,
                        struct vfs_listed *manager)
{
    int error;
    while ((error = vfs_next_manager(folder->owner.store, 1U << folder->type, caller, manager)) ==
               0 &&
           is_default(manager->name))
        continue;
    return error;
}

static int next_in_block_dir(struct view_node *directory, void *handle, uint64_t cursor,
                             struct caller caller, struct view_entry *entry)
{
    (void)handle;
    const struct decoded_dir *folder = (struct decoded_dir *)directory;
    struct vfs_listed listed = {.cursor = cursor};
    if (cursor < AT_BLOCKS && is_default(folder->owner.manager) &&
        next_manager(folder, &caller, &listed) == 0)
        return view_entry_set(entry, listed.name, S_IFDIR, listed.cursor);
    listed.cursor = cursor < AT_BLOCKS ? 0 : cursor - AT_BLOCKS;
    int error = next_block(folder, &caller, &listed);
    return error < 0 ? error
                     : view_entry_set(entry, listed.name, S_IFREG, AT_BLOCKS + listed.cursor);
}

static struct timespec block_dir_changed(struct view_node *directory)
{
    const struct decoded_dir *folder = (struct decoded_dir *)directory;
    struct bfs_store *store = folder->owner.store;
    struct timespec blocks = vfs_blocks_changed(store, folder->owner.manager, 1U << folder->type);
    if (!is_default(folder->owner.manager))
        return blocks;
    struct timespec managers = vfs_blocks_changed(store, NULL, 1U << folder->type);
    return timespeccmp(&managers, &blocks, >) ? managers : blocks;
}

static const struct view block_dir_view = {
    .scans = true,
    .changed = block_dir_changed,
    .caching = folder_caching,
    .look_up = look_up_in_block_dir,
    .next = next_in_block_dir,
    .free = view_free,
};

static bool has_type(const struct view_node *top, enum bfs_block_type type)
{
    return !((const struct manager_node *)top)->rows || type == BFS_TYPE_RDD ||
           type == BFS_TYPE_SHUFFLE || type == BFS_TYPE_BROADCAST;
}

static int look_up_type(struct view_node *directory, const char *name, struct caller caller,
                        struct view_node **found)
{
    for (enum bfs_block_type type = 0; type < BFS_TYPE_COUNT; type++)
        if (strcmp(name, bfs_block_type_name(type)) == 0 && has_type(directory, type))
            return make_block_dir((struct decoded_dir *)directory, type, BFS_DEFAULT_MANAGER,
                                  &caller, found);
    return -ENOENT;
}

static int next_type(struct view_node *directory, void *handle, uint64_t cursor,
                     struct caller caller, struct view_entry *entry)
{
    (void)handle;
    (void)caller;
    for (uint64_t type = cursor; type < BFS_TYPE_COUNT; type++)
        if (has_type(directory, type))
            return view_entry_set(entry, bfs_block_type_name(type), S_IFDIR, type + 1);
    return -ENOENT;
}

static const struct view top_view = {.look_up = look_up_type, .next = next_type, .free = view_free};

int decoded_view_make(struct computed *computed, struct stat stat, struct view_node **node)
{
    struct decoded_dir top = {{{.view = &top_view, .stat = stat}, .store = computed->mount->store},
                              .decoding = computed->rows.decoding};
    return node_copy(&top, sizeof top, node);
}

int json_view_make(struct computed *computed, struct stat stat, struct view_node **node)
{
    int error = decoded_view_make(computed, stat, node);
    if (!error)
        ((struct manager_node *)*node)->rows = &computed->rows;
    return error;
}
