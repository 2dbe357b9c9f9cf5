/*
 * The filesystem in memory: nodes, their names and their attributes. Requests are answered from
 * here, and the catalog follows behind. This layer counts no blocks, and holds no file's bytes.
 *
 * Throughout the store, a function needs the tree's lock unless its header says otherwise.
 */
#pragma once

#include "block/ino.h"
#include "store/disk/lock.h"
#include "store/disk/slabs.h"
#include "store/tree/budget.h"
#include "store/tree/node_table.h"

#include <bsd/sys/queue.h>

/* How the tree tells the layers above of what happens. All but the last are called under its lock.
 */
struct tree_hooks {
    /* One more node has changes that the catalog lacks. */
    void (*dirtied)(void *context);
    /* A directory has changed, perhaps in its owner or its attributes. */
    void (*directory_changed)(void *context, struct node *directory);
    /* A node has lost its last name and its last pin. The hook takes it over. */
    void (*died)(void *context, struct node *node);
    /* There is now a file for linger_end_due() to end. */
    void (*lingering)(void *context);
    /* The attributes of a directory have changed, and the kernel had no part in that. */
    void (*invalidate)(void *context, vfs_ino ino);
    void *context;
};

struct tree {
    pthread_mutex_t lock;
    struct tree_hooks hooks;
    uint64_t hash_seed;     /* random, so that nobody can choose names that collide */
    size_t directory_extra; /* the size of directory->extra */

    struct slabs slabs; /* of nodes, entries, and the like */
    struct node_table nodes;
    vfs_ino next_ino;
    struct budget budget;
    struct node *dirty; /* a stack, through next_dirty */
    size_t dirty_count;
    uint64_t level_version; /* rises whenever the level that a directory inherits may change */
    STAILQ_HEAD(, lingering) lingering; /* in the order in which they end */
    bool may_linger;
    unsigned invalidated; /* a set of 1 << ino, for the hook, once the lock is released */
    bool is_loading;      /* so what is added is no change, since it came from the catalog */
    bool is_shared;       /* or else there is only one thread, which need not lock */
};

/* These need no lock. */
void tree_init(struct tree *tree, struct tree_hooks hooks, size_t directory_extra);
void tree_share(struct tree *tree, bool is_shared);

/* The catalog's rows are added between these two. `next_ino` is the first number that is free. */
void tree_begin_load(struct tree *tree, vfs_ino next_ino, size_t node_count);
void tree_end_load(struct tree *tree);

/* As on tmpfs, each further hard link counts as one. Foreign nodes do not count. */
uint64_t tree_inodes_used(const struct tree *tree);

vfs_ino tree_take_ino(struct tree *tree);

/* Makes sure that this number is never given out. */
void tree_skip_ino(struct tree *tree, vfs_ino ino);

/* Has the kernel forget what it has cached of a type directory's attributes. */
void tree_invalidate(struct tree *tree, vfs_ino type_dir);

void tree_lock(struct tree *tree);
void tree_unlock(struct tree *tree);

#define assert_locked(tree) assert(lock_is_held(TREE_LOCK) || !(tree)->is_shared)
