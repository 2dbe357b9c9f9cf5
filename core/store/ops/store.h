/* An open store: one of each layer. Only this folder looks inside. */
#pragma once

#include "store/data/data.h"
#include "store/ops/types.h"

#include <blockfs/locks.h>

enum {
    MAX_ORIGINS = 4
};

struct bfs_store {
    struct disk disk;
    struct tree tree;
    struct block_index index;
    struct committer committer;
    struct checkpointer checkpointer;
    struct space space;
    struct keeper keeper;
    struct data data;
    struct origin *origins[MAX_ORIGINS + 1]; /* one of each kind, and then NULL */
    struct bfs_locks *locks;
};

/* ---- load.c ---- */

/*
 * Builds the tree from the catalog, or makes a new one, and recovers from any crash. No other
 * thread runs yet, and the caller commits the result. -EUCLEAN if the rows make no tree.
 */
int load_tree(struct bfs_store *store);

/* origins.c: all of a store's origins at once. See data/origin.h; the caller holds no lock. */

/* Call the next two whatever the result. */
int origins_load(struct bfs_store *store);
void origins_stop(struct bfs_store *store);
void origins_free(struct bfs_store *store);

/* ---- blocks.c: blocks by key. All else of it is declared in <blockfs/store.h>. ---- */

/* For the lock table. `context` is the store, and the caller holds none of its locks. */
bool blocks_exists(void *context, struct bfs_block_key key);

/* ---- info.c: BlockInfo of a node. The caller holds no lock. ---- */

/*
 * Describes a regular file, or gives -ENODATA. If it has several block names, `at` picks one and
 * may otherwise be NULL. If it has none, info->name and info->manager are empty.
 */
int info_of(struct bfs_store *store, vfs_ino ino, const struct vfs_name *at,
            struct bfs_block_info *info);

/*
 * recovery.c: deciding what a crash has left whole. It runs at each open, before any other thread.
 */

/* The files whose rows cannot be believed as they stand. */
struct recovery {
    bool disk_stayed_mounted; /* set it before the first node is considered */
    struct suspect *suspects;
};

/* Call it for each node as it is loaded. -ENOMEM. */
int recovery_consider(struct bfs_store *store, struct recovery *recovery, struct node *node,
                      const struct node_row *row);

/* Settles each suspect in the loaded tree, and removes backing files that have no row. The caller
 * commits the result. */
int recovery_finish(struct bfs_store *store, struct recovery *recovery);

void recovery_free(struct recovery *recovery);
