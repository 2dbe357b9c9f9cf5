/* A node's rows, copied out of the tree so that they can be written without its lock. */
#ifndef BLOCKFS_STORE_DATA_CHANGE_H
#define BLOCKFS_STORE_DATA_CHANGE_H

#include "store/tree/node.h"

struct change {
    struct change *next;
    struct node *node; /* stays allocated, since only the committer frees a stored node */
    unsigned dirty;    /* its DIRTY_ flags */
    struct inode_rows rows;
};

/* The epoch and the guard that a row may have now, which depends on who has the file open. */
typedef sync_epoch row_epoch_finder(const struct node *node, struct guard *guard);

/* Copies what is dirty of a node. NULL if memory is short. */
struct change *change_of(struct node *node, row_epoch_finder *row_epoch);

/* Frees a list of changes. Needs no lock. */
void change_free_all(struct change *changes);

#endif
