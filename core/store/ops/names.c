#include "store/ops/names.h"

#include "store/data/passthrough.h"
#include "store/data/tiers.h"
#include "store/index/access.h"
#include "store/index/kept.h"
#include "store/index/names.h"
#include "store/index/owner.h"
#include "store/ops/lookup.h"
#include "store/ops/resolve.h"
#include "store/tree/life.h"
#include "store/tree/node.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_LINKS = 65000
};

/* ---- Removing ---- */

/* The alias of a kept block is the only name that users have for it, so it can be removed. */
static int remove_name(struct bfs_store *store, struct vfs_name at, bool as_directory,
                       void (*remove)(struct block_index *, struct entry *))
{
    struct place place;
    resolve_lock(store, at);
    int error = resolve_existing(store, at, &place);
    if (!error && is_alias(place.entry) && is_kept(place.entry->original))
        place = (struct place){place.entry->original->parent, at.name, place.entry->original};
    if (!error)
        error = check_writable(&place);
    if (!error)
        error = check_removable(place.entry, as_directory);
    if (!error)
        remove(&store->index, place.entry);
    tree_unlock(&store->tree);
    return error;
}

int vfs_unlink(struct bfs_store *store, struct vfs_name at)
{
    return remove_name(store, at, false, kept_unlink);
}

int vfs_rmdir(struct bfs_store *store, struct vfs_name at)
{
    return remove_name(store, at, true, index_unlink);
}

/* ---- Linking ---- */

static int add_name(struct bfs_store *store, struct node *node, struct vfs_name at,
                    enum vfs_clash clash)
{
    struct place place;
    int error = resolve(store, at, &place);
    if (!error)
        error = check_writable(&place);
    if (!error && place.entry)
        error = clash == VFS_REPLACE ? check_removable(place.entry, false) : -EEXIST;
    if (!error)
        error = index_admit(place.parent, at.name, node);
    if (error)
        return error;
    struct entry *entry = entry_create(&store->tree, place.parent, at.name);
    if (!entry)
        return -ENOMEM;
    if (place.entry)
        index_unlink(&store->index, place.entry);
    index_attach(&store->index, entry, node);
    node_touch(&store->tree, place.parent);
    return 0;
}

static int link_node(struct bfs_store *store, struct node *node, struct vfs_name at,
                     enum vfs_clash clash)
{
    if (S_ISDIR(node->mode))
        return -EPERM;
    if (node->links >= MAX_LINKS)
        return -EMLINK;
    guard_prepare_name(&store->data, node, at.name);
    int error = LIST_EMPTY(&node->names) ? 0 : space_admit_inode(&store->space, at.name);
    if (!error)
        error = add_name(store, node, at, clash);
    if (!error)
        node_changed(&store->tree, node, DIRTY_NAMES);
    return error;
}

int vfs_link(struct bfs_store *store, vfs_ino ino, struct vfs_name at, enum vfs_clash clash,
             struct vfs_attr *attr)
{
    resolve_lock(store, at);
    struct node *node;
    int error = node_find_writable(&store->tree, ino, &node);
    if (!error) {
        node_pin(node);
        error = link_node(store, node, at, clash);
        if (error)
            node_release(&store->tree, node, 1);
        else
            stat_node_afresh(store, node, NULL, attr);
    }
    tree_unlock(&store->tree);
    return error;
}

/* ---- Making ---- */

static int check_name(struct bfs_store *store, struct vfs_name at, mode_t mode, struct place *place)
{
    int error = resolve(store, at, place);
    if (!error && is_alias_dir(place->parent))
        error = -EROFS;
    if (error || !at.name)
        return error;
    return place->entry ? -EEXIST : index_admit_name(place->parent, at.name, mode);
}

static int check_room(struct bfs_store *store, const struct place *place,
                      const struct vfs_new_node *new_node, enum bfs_level level)
{
    const char *name = place->name ? place->name : ".";
    if (new_node->target && !index_admits_attributes(&store->index, strlen(new_node->target)))
        return budget_refuse_attributes(&store->tree.budget,
                                        node_path_of_name(place->parent, name).text);
    if (S_ISREG(new_node->mode) && level != BFS_LEVEL_MEMORY_ONLY &&
        !space_find_room(&store->space, STORE_PAGE))
        return space_refuse(&store->space, node_path_of_name(place->parent, name).text);
    return space_admit_inode(&store->space, name);
}

static void give_owners(struct node *node, const struct node *parent, const struct caller *caller)
{
    bool inherits_group = parent->mode & S_ISGID;
    gid_t own_group = caller ? caller->gid : getegid();
    node_set_access(node, node->mode | (S_ISDIR(node->mode) && inherits_group ? S_ISGID : 0),
                    caller ? caller->uid : geteuid(), inherits_group ? parent->gid : own_group);
}

/* Gives a pinned node with no name yet, which the caller releases even after a failure. */
static int make_node(struct bfs_store *store, struct vfs_name at,
                     const struct vfs_new_node *new_node, struct node **made)
{
    struct tree *tree = &store->tree;
    struct place place;
    int error = check_name(store, at, new_node->mode, &place);
    if (error)
        return error;
    bool is_level_chosen = new_node->level != BFS_LEVEL_INHERIT;
    enum bfs_level level = is_level_chosen ? new_node->level : level_of(tree, place.parent);
    error = check_room(store, &place, new_node, level);
    if (error)
        return error;
    struct node *node = *made =
        node_create(tree, tree_take_ino(tree), new_node->mode, new_node->target);
    if (!node)
        return -ENOMEM;
    node_pin(node);
    give_owners(node, place.parent, at.caller);
    access_note_mode(&store->index, node);
    node_set_device(node, new_node->device);
    if (S_ISREG(node->mode))
        level_note_choice(tree, node, is_level_chosen);
    node_touch(tree, node);
    node_set_times(node, &node->mtime, NULL);
    return S_ISREG(node->mode) ? payload_start(&store->data, node, level) : 0;
}

/*
 * The name comes last, so that nobody meets a file whose payload could not be made. The caller is a
 * user of `*payload`, if that is set.
 */
static int make(struct bfs_store *store, struct vfs_name at, const struct vfs_new_node *new_node,
                struct vfs_attr *attr, struct payload **payload)
{
    struct owner owner;
    bool has_owner = S_ISDIR(new_node->mode) && at.caller && bfs_is_manager_folder(at.name);
    if (has_owner)
        owner_find(at.caller->pid, &owner);
    struct node *node = NULL;
    resolve_lock(store, at);
    int error = make_node(store, at, new_node, &node);
    *payload = node ? payload_of(node) : NULL;
    if (!error && at.name)
        error = add_name(store, node, at, VFS_KEEP_EXISTING);
    if (!error && has_owner && dir_info(node)->role == ROLE_MANAGER_DIR)
        owner_record(&store->tree, node, &owner);
    if (error)
        node_release(&store->tree, node, 1);
    else
        stat_node(node, NULL, attr);
    tree_unlock(&store->tree);
    return error;
}

static void stop_using(struct payload *payload)
{
    if (!payload)
        return;
    payload_lock(payload, TO_CHANGE);
    payload_leave(payload);
}

int vfs_make(struct bfs_store *store, struct vfs_name at, const struct vfs_new_node *new_node,
             struct vfs_attr *attr)
{
    struct payload *payload;
    int error = make(store, at, new_node, attr, &payload);
    stop_using(payload);
    if (S_ISLNK(new_node->mode))
        spill_for_budget(&store->data);
    return error;
}

/* Using the payload throughout keeps its new backing file open. */
int vfs_create(struct bfs_store *store, struct vfs_name at, mode_t mode, int flags,
               struct vfs_attr *attr, struct vfs_file **file)
{
    struct payload *payload;
    int error = make(store, at, &(struct vfs_new_node){.mode = mode}, attr, &payload);
    if (!error && (error = files_open(&store->data, attr->stat.st_ino, flags & ~O_TRUNC,
                                      VFS_FOR_KERNEL, file))) {
        if (at.name)
            remove_name(store, at, false, index_unlink);
        vfs_unpin(store, attr->stat.st_ino, 1);
    }
    stop_using(payload);
    return error;
}
