#include "store/index/managers.h"

#include "base/error.h"
#include "store/index/apps.h"
#include "store/index/block_dirs.h"
#include "store/index/cached.h"
#include "store/tree/life.h"
#include "store/tree/path.h"

#include <errno.h>

static vfs_ino number_of(const struct node *manager, enum bfs_block_type type)
{
    return VFS_ALIAS_DIR_BIT | (manager->ino * BFS_TYPE_COUNT + type);
}

struct node *aliases_dir_of(const struct block_index *index, const struct node *manager,
                            enum bfs_block_type type)
{
    return node_find(index->tree, number_of(manager, type));
}

/*
 * Alias directories come and go without a FUSE request, so the kernel's cache must be invalidated.
 */
static void touch_type_dir(struct tree *tree, struct node *type_dir)
{
    if (tree->is_loading)
        return;
    node_touch(tree, type_dir);
    tree_invalidate(tree, type_dir->ino);
}

/* If it cannot be given its name, the directory still holds its aliases, though nobody sees them.
 */
static void show(struct block_index *index, struct node *alias_dir)
{
    struct tree *tree = index->tree;
    enum bfs_block_type type = dir_info(alias_dir)->type;
    const char *name = index_manager_name(alias_dir);
    struct node *parent = node_find(tree, VFS_FIRST_TYPE + type);
    struct entry *entry = entry_find(tree, parent, name) ? NULL : entry_create(tree, parent, name);
    if (entry) {
        entry_attach(tree, entry, alias_dir);
        block_dirs_add(index, alias_dir, type);
        apps_review(index, alias_dir);
    } else {
        error_with_errno(-ENOMEM, "%s: cannot show it", node_path_of_name(parent, name).text);
    }
    touch_type_dir(tree, parent);
}

static void hide(struct block_index *index, struct node *alias_dir)
{
    struct entry *entry = entry_of(alias_dir);
    if (!entry)
        return;
    block_dirs_remove(index, alias_dir);
    apps_review(index, alias_dir);
    entry_detach(index->tree, entry);
    touch_type_dir(index->tree, entry->parent);
    entry_free(entry);
}

void aliases_rename(struct block_index *index, const struct node *manager)
{
    for (enum bfs_block_type type = 0; type < BFS_TYPE_COUNT; type++) {
        struct node *alias_dir = aliases_dir_of(index, manager, type);
        if (alias_dir) {
            hide(index, alias_dir);
            show(index, alias_dir);
        }
    }
}

static struct node *create_dir(struct block_index *index, struct node *manager,
                               enum bfs_block_type type)
{
    struct tree *tree = index->tree;
    struct node *alias_dir = node_create(tree, number_of(manager, type), S_IFDIR, NULL);
    if (!alias_dir)
        return NULL;
    *dir_info(alias_dir) = (struct dir_info){
        .role = ROLE_ALIAS_DIR, .manager = manager, .type = type, .node = alias_dir};
    struct timespec atime = node_atime(index_manager_attributes(manager));
    node_set_times(alias_dir, &atime, NULL);
    show(index, alias_dir);
    if (!tree->is_loading) /* so that it is younger than any that had its name before */
        node_note_write(alias_dir, node_find(tree, VFS_FIRST_TYPE + type)->ctime);
    return alias_dir;
}

static void remove_dir_if_empty(struct block_index *index, struct node *alias_dir)
{
    if (!RB_EMPTY(&alias_dir->directory->entries))
        return;
    hide(index, alias_dir);
    node_discard(index->tree, alias_dir);
}

/* After a load, the directory is as old as its newest block. */
static void note_arrival(struct tree *tree, struct node *alias_dir, const struct node *block)
{
    dir_info(alias_dir)->streak.requests = 0;
    if (!tree->is_loading)
        node_touch(tree, alias_dir);
    else if (block->ctime.tv_sec > alias_dir->ctime.tv_sec)
        node_note_write(alias_dir, block->ctime);
}

void aliases_add(struct block_index *index, struct entry *block)
{
    struct node *manager = dir_info(block->parent)->manager;
    struct node *alias_dir = aliases_dir_of(index, manager, block->type);
    if (!alias_dir)
        alias_dir = create_dir(index, manager, block->type);
    const struct entry *namesake =
        alias_dir ? entry_find(index->tree, alias_dir, block->name) : NULL;
    if (namesake) /* from another sub-directory, which this one may hide */
        cached_withdraw_name(index, namesake->node);
    if (alias_dir && entry_add_alias(index->tree, block, alias_dir)) {
        block->alias->is_block = true;
        block->alias->type = block->type;
        note_arrival(index->tree, alias_dir, block->node);
        return;
    }
    error_with_errno(-ENOMEM, "%s: cannot show it",
                     node_path_of_name(block->parent, block->name).text);
    if (alias_dir)
        remove_dir_if_empty(index, alias_dir);
}

void aliases_remove(struct block_index *index, struct entry *block)
{
    struct node *alias_dir = block->alias->parent;
    cached_withdraw_alias(index, block);
    entry_remove_alias(block);
    node_touch(index->tree, alias_dir);
    remove_dir_if_empty(index, alias_dir);
}
