/* Deciding what a crash has left whole. It runs at each open, before any other thread. */
#ifndef BLOCKFS_STORE_OPS_RECOVERY_H
#define BLOCKFS_STORE_OPS_RECOVERY_H

#include "store/ops/store.h"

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

#endif
