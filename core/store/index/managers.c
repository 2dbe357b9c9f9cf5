#include "store/index/managers.h"

#include "base/error.h"
#include "base/log.h"
#include "store/index/apps.h"
#include "store/index/cached.h"
#include "store/index/index.h"
#include "store/index/owner.h"
#include "store/tree/path.h"
#include "store/tree/xattr.h"

#include <bsd/string.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* On a manager: the number of Spark's folder, or else the path at which that was removed. */
#define XATTR_FOLDER XATTR_PRIVATE "folder"
#define XATTR_FORMER_PATH XATTR_PRIVATE "path"

/* ---- Managers ---- */

static struct node *find_manager(const struct tree *tree, const char *name)
{
    const struct entry *entry = entry_find(tree, node_find(tree, VFS_MANAGERS), name);
    return entry ? entry->node : NULL;
}

static bool is_name_taken(const struct tree *tree, const char *name)
{
    for (vfs_ino type_dir = VFS_FIRST_TYPE; ino_is_type_dir(type_dir); type_dir++)
        if (entry_find(tree, node_find(tree, type_dir), name))
            return true;
    return find_manager(tree, name);
}

/*
 * The suffix starts at the folder's inode number, so that many managers of one name need few tries.
 */
static struct entry *create_free_name(struct tree *tree, const char *wanted, vfs_ino suffix)
{
    char name[BFS_NAME_MAX + 1];
    strlcpy(name, wanted, sizeof name);
    while (is_name_taken(tree, name))
        snprintf(name, sizeof name, "%.230s~%" PRIu64, wanted, suffix++);
    return entry_create(tree, node_find(tree, VFS_MANAGERS), name);
}

void managers_yield_name(struct block_index *index, const char *name)
{
    struct tree *tree = index->tree;
    struct node *manager = tree->is_loading ? NULL : find_manager(tree, name);
    struct entry *renamed = manager ? create_free_name(tree, name, manager->ino) : NULL;
    if (!renamed)
        return;
    log_line(BFS_LOG_INFO, "the manager %s is now %s, as a stored file has its name", name,
             renamed->name);
    struct entry *former = entry_of(manager);
    entry_detach(tree, former);
    entry_free(former);
    entry_attach(tree, renamed, manager);
    aliases_rename(index, manager);
}

static void become_manager(struct node *directory)
{
    dir_info(directory)->role = ROLE_MANAGER;
    dir_info(directory)->manager = directory;
    node_hide(directory);
}

static struct node *create_manager(struct tree *tree, const struct node *manager_dir)
{
    struct entry *entry = create_free_name(tree, entry_of(manager_dir)->name, manager_dir->ino);
    struct node *manager = entry ? node_create(tree, tree_take_ino(tree), S_IFDIR, NULL) : NULL;
    if (!manager) {
        entry_free(entry);
        return NULL;
    }
    become_manager(manager);
    node_touch(tree, manager);
    entry_attach(tree, entry, manager);
    return manager;
}

/* A folder that its owner makes again, in the same place, is the same manager as before. */
static struct node *find_former_manager(const struct tree *tree, const struct node *manager_dir)
{
    struct node *manager = find_manager(tree, entry_of(manager_dir)->name);
    if (!manager || dir_info(manager)->manager_dir || manager->uid != manager_dir->uid)
        return NULL;
    const char *path = xattr_text(manager, XATTR_FORMER_PATH);
    return path && strcmp(path, node_path(manager_dir).text) == 0 ? manager : NULL;
}

void managers_remove_if_unused(struct block_index *index, struct node *manager)
{
    if (!dir_info(manager)->manager_dir && RB_EMPTY(&manager->directory->entries))
        entry_remove(index->tree, entry_of(manager));
}

void managers_note_change(struct block_index *index, struct node *directory)
{
    const struct dir_info *info = dir_info(directory);
    if (info->role != ROLE_MANAGER && info->role != ROLE_MANAGER_DIR) {
        apps_review(index, directory);
        return;
    }
    for (enum bfs_block_type type = 0; type < BFS_TYPE_COUNT; type++) {
        struct node *alias_dir = aliases_dir_of(index, info->manager, type);
        if (alias_dir)
            apps_review(index, alias_dir);
    }
}

/* ---- Spark's folders ---- */

static void join(struct node *manager, struct node *manager_dir)
{
    dir_info(manager)->manager_dir = manager_dir;
    dir_info(manager_dir)->role = ROLE_MANAGER_DIR;
    dir_info(manager_dir)->manager = manager;
}

static void add_manager_dir(struct block_index *index, struct node *manager_dir)
{
    struct tree *tree = index->tree;
    char number[24];
    snprintf(number, sizeof number, "%" PRIu64, manager_dir->ino);
    struct node *manager = find_former_manager(tree, manager_dir);
    if (!manager)
        manager = create_manager(tree, manager_dir);
    if (manager && xattr_put_text(tree, manager, XATTR_FOLDER, number) == 0) {
        node_mark_dirty(tree, manager, DIRTY_XATTRS);
        join(manager, manager_dir);
        cached_withdraw_name(index, manager_dir);
        managers_note_change(index, manager);
        return;
    }
    error_with_errno(-ENOMEM, "%s: cannot show this manager's blocks", node_path(manager_dir).text);
    if (manager)
        managers_remove_if_unused(index, manager);
}

/* Kept blocks go on showing the folder's owner and attributes. One that does not fit is left out.
 */
static void inherit_attributes(struct block_index *index, struct node *manager,
                               const struct node *manager_dir)
{
    struct tree *tree = index->tree;
    node_set_access(manager, manager_dir->mode, manager_dir->uid, manager_dir->gid);
    xattr_delete(tree, manager, XATTR_FOLDER);
    xattr_delete(tree, manager, XATTR_ACL);
    owner_forget(tree, manager);
    xattr_put_text(tree, manager, XATTR_FORMER_PATH, node_path(manager_dir).text);
    for (const struct xattr *xattr = manager_dir->xattrs; xattr; xattr = xattr->next) {
        struct vfs_xattr copy = {xattr->name, xattr->value, xattr->size};
        if (index_admits_attributes(index, xattr_growth(manager, copy)))
            xattr_put(tree, manager, copy);
    }
    node_mark_dirty(tree, manager, DIRTY_NODE | DIRTY_XATTRS);
}

/* A NULL manager makes it an ordinary directory again. */
static void set_subdir(struct block_index *index, struct node *directory, struct node *manager)
{
    struct dir_info *info = dir_info(directory);
    if (info->manager == manager)
        return;
    blocks_remove_all_in(index, directory);
    info->role = manager ? ROLE_SUBDIR : ROLE_LOCAL;
    info->manager = manager;
    blocks_add_all_in(index, directory);
}

static struct entry *next_directory(const struct node *parent, struct entry *entry)
{
    while ((entry = entry_next(parent, entry)) && !S_ISDIR(entry->node->mode))
        continue;
    return entry;
}

static void remove_manager_dir(struct block_index *index, struct node *manager_dir)
{
    struct node *manager = dir_info(manager_dir)->manager;
    blocks_remove_all_in(index, manager_dir);
    for (struct entry *child = NULL; (child = next_directory(manager_dir, child));)
        if (dir_info(child->node)->role == ROLE_SUBDIR)
            set_subdir(index, child->node, NULL);
    inherit_attributes(index, manager, manager_dir);
    dir_info(manager)->manager_dir = NULL;
    dir_info(manager_dir)->role = ROLE_LOCAL;
    dir_info(manager_dir)->manager = NULL;
    managers_note_change(index, manager);
    managers_remove_if_unused(index, manager);
}

void managers_release(struct block_index *index, struct node *directory)
{
    if (dir_info(directory)->role == ROLE_MANAGER_DIR)
        remove_manager_dir(index, directory);
    else if (dir_info(directory)->role == ROLE_SUBDIR)
        set_subdir(index, directory, NULL);
}

/* ---- Roles ---- */

bool managers_is_of_running_app(const struct node *directory)
{
    const struct node *parent = directory->directory->parent;
    return node_is_foreign(directory) && parent && xattr_find(parent, XATTR_RUNNING_APP);
}

static bool may_be_manager_dir(const struct node *directory)
{
    return bfs_is_manager_folder(entry_of(directory)->name) ||
           managers_is_of_running_app(directory);
}

static enum role due_role(const struct node *directory)
{
    enum role above = dir_info(directory->directory->parent)->role;
    const char *name = entry_of(directory)->name;
    if (directory->ino == VFS_LOCAL)
        return ROLE_LOCAL;
    if (above == ROLE_NONE && !(node_is_foreign(directory) && xattr_find(directory, XATTR_WATCHED)))
        return ROLE_NONE;
    if (may_be_manager_dir(directory))
        return ROLE_MANAGER_DIR;
    return above == ROLE_MANAGER_DIR && bfs_is_subdir_name(name) ? ROLE_SUBDIR : ROLE_LOCAL;
}

/* Returns whether that could change the role of anything below. */
static bool assign_role(struct block_index *index, struct node *directory)
{
    bool is_loading = index->tree->is_loading;
    enum role former = dir_info(directory)->role;
    enum role due = due_role(directory);
    if (due != former) {
        managers_release(index, directory);
        dir_info(directory)->role = due == ROLE_NONE ? ROLE_NONE : ROLE_LOCAL;
    }
    if (due == ROLE_MANAGER_DIR && former != ROLE_MANAGER_DIR && !is_loading)
        add_manager_dir(index, directory);
    if (due == ROLE_SUBDIR)
        set_subdir(index, directory, dir_info(directory->directory->parent)->manager);
    return due != former || is_loading;
}

/* Users choose how deep a tree goes, so this walks it without recursion. */
void managers_review(struct block_index *index, struct node *directory)
{
    for (struct node *node = directory;;) {
        struct entry *next = assign_role(index, node) ? next_directory(node, NULL) : NULL;
        for (; !next && node != directory; node = node->directory->parent)
            next = next_directory(node->directory->parent, entry_of(node));
        if (!next)
            return;
        node = next->node;
    }
}

/* A repaired catalog may name any node as a manager's folder. */
static bool can_be_joined(const struct node *node)
{
    return S_ISDIR(node->mode) && dir_info(node)->role == ROLE_LOCAL && node->ino != VFS_LOCAL &&
           may_be_manager_dir(node);
}

static void load_manager(const struct tree *tree, struct node *manager)
{
    const char *number = xattr_text(manager, XATTR_FOLDER);
    struct node *manager_dir = number ? node_find(tree, strtoull(number, NULL, 10)) : NULL;
    become_manager(manager);
    if (manager_dir && can_be_joined(manager_dir))
        join(manager, manager_dir);
}

static void review_all(struct block_index *index)
{
    const struct node *watched = node_find(index->tree, VFS_WATCHED);
    managers_review(index, node_find(index->tree, VFS_LOCAL));
    for (struct entry *entry = NULL; (entry = next_directory(watched, entry));)
        managers_review(index, entry->node);
}

/* The first review finds where managers' folders can lie, and the second the managers'
 * sub-directories. */
void managers_load(struct block_index *index)
{
    const struct node *managers = node_find(index->tree, VFS_MANAGERS);
    review_all(index);
    for (struct entry *entry = NULL; (entry = next_directory(managers, entry));)
        load_manager(index->tree, entry->node);
    review_all(index);
}
