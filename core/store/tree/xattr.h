/* The extended attributes that a node stores. The caller marks the node dirty after a change. */
#pragma once

#include "store/tree/node.h"

#define XATTR_USERS "user."
#define XATTR_PRIVATE "blockfs."      /* the store's own notes, which no user can see or set */
#define XATTR_ACL XATTR_PRIVATE "acl" /* of a foreign node: its system.posix_acl_access */
#define XATTR_WATCHED XATTR_PRIVATE "watched"     /* marks the directory that watch= names */
#define XATTR_RUNNING_APP XATTR_PRIVATE "running" /* and this the top of an app= */
#define XATTR_SPARK_LEVEL XATTR_PRIVATE "level"   /* that a running application gave its block */
#define XATTR_OURS "user.blockfs."
#define XATTR_LEVEL XATTR_OURS "level"
#define XATTR_CLASS_TAG XATTR_OURS "class_tag"
#define XATTR_TELL_MASTER XATTR_OURS "tell_master"
#define XATTR_APP XATTR_OURS "app"
#define XATTR_EXECUTOR XATTR_OURS "executor"
#define XATTR_APP_NAME XATTR_OURS "app_name"

struct xattr {
    struct xattr *next;
    size_t size;
    char *value; /* in the same allocation, and followed by a NUL */
    char name[];
};

/* Both give NULL if there is none. What they give lives until the lock is dropped. */
const struct xattr *xattr_find(const struct node *node, const char *name);
const char *xattr_text(const struct node *node, const char *name);

/*
 * Adds or replaces. -ENOSPC beyond 250 attributes or 256 KiB on one node; -ENOMEM. It is counted
 * against the budget but never refused by that, so ask the budget first for what a user brings.
 */
int xattr_put(struct tree *tree, struct node *node, struct vfs_xattr xattr);
int xattr_put_text(struct tree *tree, struct node *node, const char *name, const char *text);

/* How many more bytes xattr_put() would count. */
uint64_t xattr_growth(const struct node *node, struct vfs_xattr xattr);

/* -ENODATA if there is none. */
int xattr_delete(struct tree *tree, struct node *node, const char *name);
void xattr_delete_all(struct tree *tree, struct node *node);

/* Frees a list without counting that. Needs no lock. */
void xattr_free_all(struct xattr *xattrs);
