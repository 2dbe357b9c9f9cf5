/* Adding and removing the names of the tree, so that the index follows. */
#pragma once

#include "store/index/index.h"

/* -EPERM, with a line in the log, unless a new node of this mode may have this name here. */
int index_admit_name(const struct node *parent, const char *name, mode_t mode);

/* The same for an existing node, which may be a directory with blocks in it. */
int index_admit(const struct node *parent, const char *name, const struct node *node);

/* As entry_attach(), entry_detach() and entry_remove(). */
void index_attach(struct block_index *index, struct entry *entry, struct node *node);
void index_detach(struct block_index *index, struct entry *entry);
void index_remove(struct block_index *index, struct entry *entry);

/* As index_remove(), and moves the times as unlink(2) does. */
void index_unlink(struct block_index *index, struct entry *entry);

/* Takes away all of a file's names, and all pins but the one that the caller has. */
void index_drop_file(struct block_index *index, struct node *file);
