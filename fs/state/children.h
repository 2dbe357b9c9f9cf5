/* What a state's directory holds. Each call makes one node, which the caller then owns. */
#ifndef BLOCKFS_FS_STATE_CHILDREN_H
#define BLOCKFS_FS_STATE_CHILDREN_H

#include "fs/state/node.h"

int info_make(const struct state_node *state, struct caller caller, struct view_node **found);
int entries_make(const struct state_node *state, struct caller caller, struct view_node **found);
int keys_make(const struct state_node *state, struct caller caller, struct view_node **found);

/* The file of one key in keys/. -ENOENT if the key has no entry. */
int entries_of_key_make(const struct state_node *keys, const char *name, struct caller caller,
                        struct view_node **found);

#endif
