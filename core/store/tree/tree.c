#include "store/tree/tree.h"

#include <stdlib.h>
#include <sys/param.h>

void tree_init(struct tree *tree, struct tree_hooks hooks, size_t directory_extra)
{
    *tree = (struct tree){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .hooks = hooks,
        .directory_extra = directory_extra,
        .may_linger = true,
    };
    STAILQ_INIT(&tree->lingering);
    arc4random_buf(&tree->hash_seed, sizeof tree->hash_seed);
}

void tree_share(struct tree *tree, bool is_shared)
{
    tree->is_shared = is_shared;
}

void tree_begin_load(struct tree *tree, vfs_ino next_ino, size_t node_count)
{
    tree->is_loading = true;
    tree->next_ino = next_ino;
    node_table_expect(&tree->nodes, node_count);
}

void tree_end_load(struct tree *tree)
{
    tree->is_loading = false;
}

vfs_ino tree_take_ino(struct tree *tree)
{
    assert_locked(tree);
    return tree->next_ino++;
}

void tree_skip_ino(struct tree *tree, vfs_ino ino)
{
    tree->next_ino = MAX(tree->next_ino, ino + 1);
}

void tree_invalidate(struct tree *tree, vfs_ino type_dir)
{
    assert(ino_is_type_dir(type_dir));
    tree->invalidated |= 1U << type_dir;
}

void tree_lock(struct tree *tree)
{
    lock_acquire(&tree->lock, TREE_LOCK);
}

void tree_unlock(struct tree *tree)
{
    unsigned invalidated = tree->invalidated;
    tree->invalidated = 0;
    lock_release(&tree->lock, TREE_LOCK);
    for (vfs_ino ino = 0; invalidated >> ino; ino++)
        if (invalidated >> ino & 1)
            tree->hooks.invalidate(tree->hooks.context, ino);
}

uint64_t tree_inodes_used(const struct tree *tree)
{
    return MAX(tree->nodes.count, tree->budget.names) - tree->budget.foreign;
}
