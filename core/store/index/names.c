#include "store/index/names.h"

#include "base/error.h"
#include "store/index/apps.h"
#include "store/index/block_dirs.h"
#include "store/index/index.h"
#include "store/index/managers.h"
#include "store/tree/life.h"
#include "store/tree/path.h"

#include <errno.h>
#include <string.h>

static enum bfs_block_type type_of(const struct node *type_dir)
{
    return (enum bfs_block_type)(type_dir->ino - VFS_FIRST_TYPE);
}

static int admit_to_type(enum bfs_block_type type, const struct node *parent, const char *name)
{
    struct bfs_block_id id;
    if (!bfs_block_id_of_file(name, &id) || bfs_block_id_type(&id) == type)
        return 0;
    return error_explain(-EPERM, "%s: this block belongs in %s/, not in %s/",
                         node_path_of_name(parent, name).text,
                         bfs_block_type_name(bfs_block_id_type(&id)), bfs_block_type_name(type));
}

int index_admit_name(const struct node *parent, const char *name, mode_t mode)
{
    if (parent->ino == VFS_ROOT)
        return error_explain(-EPERM, "%s: the root is fixed; use local/ or a type directory", name);
    if (S_ISDIR(mode) && ino_is_type_dir(parent->ino) && strcmp(name, BFS_DEFAULT_MANAGER) == 0)
        return error_explain(-EPERM,
                             "%s: the blocks of that manager lie in the type directory itself",
                             node_path_of_name(parent, name).text);
    return dir_info(parent)->is_block_dir ? admit_to_type(dir_info(parent)->type, parent, name) : 0;
}

int index_admit(const struct node *parent, const char *name, const struct node *node)
{
    int error = index_admit_name(parent, name, node->mode);
    if (!S_ISDIR(node->mode) || !ino_is_type_dir(parent->ino))
        return error;
    for (struct entry *child = NULL; !error && (child = entry_next(node, child));)
        error = admit_to_type(type_of(parent), node, child->name);
    return error;
}

/* A directory that comes from local/ must lose its role there before it can be a block directory.
 */
static void add_directory(struct block_index *index, struct node *directory,
                          const struct node *parent)
{
    if (!index->tree->is_loading)
        managers_review(index, directory);
    const struct node *type_dir = ino_is_type_dir(directory->ino) ? directory : parent;
    if (!ino_is_type_dir(type_dir->ino))
        return;
    block_dirs_add(index, directory, type_of(type_dir));
    apps_review(index, directory);
    blocks_add_all_in(index, directory);
}

/*
 * A manager may have taken the name since it was checked, halfway through an exchange of two names.
 */
void index_attach(struct block_index *index, struct entry *entry, struct node *node)
{
    if (ino_is_type_dir(entry->parent->ino))
        managers_yield_name(index, entry->name);
    entry_attach(index->tree, entry, node);
    if (S_ISDIR(node->mode))
        add_directory(index, node, entry->parent);
    else
        blocks_add(index, entry);
}

static void forget(struct block_index *index, struct entry *entry)
{
    struct node *node = entry->node;
    if (!S_ISDIR(node->mode)) {
        blocks_remove(index, entry);
    } else if (dir_info(node)->is_block_dir) {
        blocks_remove_all_in(index, node);
        block_dirs_remove(index, node);
        apps_review(index, node);
    }
}

void index_detach(struct block_index *index, struct entry *entry)
{
    forget(index, entry);
    entry_detach(index->tree, entry);
}

void index_remove(struct block_index *index, struct entry *entry)
{
    struct node *manager = is_kept(entry) ? entry->parent : NULL;
    if (S_ISDIR(entry->node->mode))
        managers_release(index, entry->node);
    forget(index, entry);
    entry_remove(index->tree, entry);
    if (manager)
        managers_remove_if_unused(index, manager);
}

void index_unlink(struct block_index *index, struct entry *entry)
{
    node_touch(index->tree, entry->parent);
    node_changed(index->tree, entry->node, DIRTY_NAMES);
    index_remove(index, entry);
}

void index_drop_file(struct block_index *index, struct node *file)
{
    while (!LIST_EMPTY(&file->names))
        index_remove(index, LIST_FIRST(&file->names));
    node_revoke_pins(file);
}
