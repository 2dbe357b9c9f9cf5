/*
 * Access checks for aliases and views, which must grant no more than the path to their original
 * does. The kernel checks only the path that it was given, so these check the other one. A NULL
 * caller passes them all.
 */
#pragma once

#include "base/builder.h"
#include "base/caller.h"
#include "store/index/index.h"

#include <unistd.h>

enum access {
    TO_LOOK_UP, /* takes search permission on each directory of the path */
    TO_LIST     /* takes read permission on the last one too */
};

static inline bool is_privileged(const struct caller *caller)
{
    return !caller || caller->uid == 0;
}

/*
 * Takes the tree's lock, for the checks below. They may need the caller's groups, which are in
 * /proc, so it first reads those if any directory has ever treated its group unlike other users.
 */
void access_lock(struct block_index *index, const struct caller *caller);

/* Whether names in this directory can need a check at all. */
static inline bool access_may_be_checked(vfs_ino directory)
{
    return directory & VFS_ALIAS_DIR_BIT || ino_is_type_dir(directory);
}

/* Call it for each node that is made or loaded, and after each change of mode. */
void access_note_mode(struct block_index *index, const struct node *node);

/* For the names in a directory, wherever that lies. */
bool may_access_within(const struct node *directory, const struct caller *caller,
                       enum access access);

/* Whether may_access_within() lets every user look a name up there. */
bool access_is_open_to_all(const struct node *directory);

/* For the name of a manager's own folder. */
bool may_access_manager(struct node *manager, const struct caller *caller, enum access access);

/*
 * For the path of a directory, which tells the name of each one on the way. Whoever owns one of
 * them knows the way to it.
 */
bool may_know_path(const struct node *directory, const struct caller *caller);

/* For the names in a block directory, and for its own. */
bool may_list_block_dir(const struct dir_info *block_dir, const struct caller *caller);

/* For the original of an alias or of its directory. Any other entry passes. */
bool may_access_original(const struct entry *entry, const struct caller *caller,
                         enum access access);

/*
 * The kernel knows nothing of a foreign node's ACL. These are the bits to add to its mode for this
 * caller, so that the kernel allows what the ACL does.
 */
mode_t access_granted_by_acl(const struct node *node, const struct caller *caller);

/*
 * A block in this directory is about to be kept, and may outlive the directories that protect
 * it. Records their rights on its manager, to go on checking callers against. -ENOMEM.
 */
int access_record_path(struct tree *tree, const struct node *parent);

/*
 * rights.c: what one file or directory allows a caller, by its owners, its mode and any POSIX ACL,
 * judged as the kernel does. `wanted` is a set of R_OK and X_OK. If the answer depends on a group
 * that has not been read (see caller.h), it is no.
 */

bool rights_allow(const struct node *node, unsigned wanted, const struct caller *caller);

/*
 * Appends whom the node allows that, as a rule that can be stored: " UID:GID:MODE", where MODE has
 * the search bit of each class of user that is allowed, and then ",uUID=B" and ",gGID=B" for an
 * ACL's entries, where B is 1 or 0. It appends nothing if everybody is allowed.
 */
void rights_describe(const struct node *node, unsigned wanted, struct builder *rule);

/* Whether each of the rules in `text` allows the caller. */
bool rights_allow_described(const char *text, const struct caller *caller);
