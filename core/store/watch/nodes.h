/* The nodes that stand for watched files and directories. The caller holds the tree's lock. */
#pragma once

#include "store/watch/untrusted.h"
#include "store/watch/watched.h"

/*
 * Makes one under a name that is free. -ENOSPC at the limit on their number, once all kept blocks
 * have given way; -ENOMEM.
 */
int nodes_add(struct watched *watched, struct node *parent, const char *name,
              const struct stat *file, const struct disk_acl *acl, struct node **node);

/* Whether the node stands for that file, as it is or as it was. */
bool nodes_stands_for(const struct node *node, const struct stat *file);

/* Whether it has that file's attributes too. Any change of an ACL moves the ctime. */
bool nodes_is_current(const struct node *node, const struct stat *file);

/* Whether the file's size or its mtime is not the node's. */
bool nodes_was_written(const struct node *node, const struct stat *file);

/* Takes in the file's attributes. `acl` is NULL to leave that as it is. */
void nodes_update(struct watched *watched, struct node *node, const struct stat *file,
                  const struct disk_acl *acl);

/* An event has told that a file is being written, or that its writer has closed it. */
void nodes_note_writer(struct watched *watched, struct node *file, bool has_writer);

/* For a node whose rights have changed and cannot be read any more: admits only its owner. */
void nodes_close_to_others(struct watched *watched, struct node *node);
