#include "store/index/access.h"

#include "store/tree/xattr.h"

#include <errno.h>
#include <string.h>

/* On a manager: each distinct rule, as rights.c writes it, that has protected one of its kept
 * blocks. */
#define XATTR_RULES XATTR_PRIVATE "gates"

static unsigned wanted_for(enum access access)
{
    return access == TO_LIST ? R_OK | X_OK : X_OK;
}

static bool passes_recorded(const struct node *manager, const struct caller *caller)
{
    const char *rules = xattr_text(manager, XATTR_RULES);
    return !rules || rights_allow_described(rules, caller);
}

static bool passes_path(const struct node *directory, const struct caller *caller,
                        enum access access)
{
    for (; directory; directory = directory->directory->parent, access = TO_LOOK_UP)
        if (!rights_allow(directory, wanted_for(access), caller))
            return false;
    return true;
}

void access_note_mode(struct block_index *index, const struct node *node)
{
    bool treats_group_apart = (node->mode ^ node->mode >> 3) & (S_IROTH | S_IXOTH);
    if (xattr_find(node, XATTR_ACL) ||
        (S_ISDIR(node->mode) && (treats_group_apart || xattr_find(node, XATTR_RULES))))
        index->do_groups_matter = true;
}

void access_lock(struct block_index *index, const struct caller *caller)
{
    tree_lock(index->tree);
    if (is_privileged(caller) || !index->do_groups_matter)
        return;
    tree_unlock(index->tree);
    caller_read_groups(caller);
    tree_lock(index->tree);
}

bool may_access_within(const struct node *directory, const struct caller *caller,
                       enum access access)
{
    if (is_privileged(caller))
        return true;
    enum role role = dir_info(directory)->role;
    if (role != ROLE_MANAGER && role != ROLE_ALIAS_DIR)
        return passes_path(directory, caller, access);
    const struct node *manager = dir_info(directory)->manager;
    const struct node *manager_dir = dir_info(manager)->manager_dir;
    if (manager_dir && !passes_path(manager_dir, caller, access))
        return false;
    return (manager_dir && role == ROLE_ALIAS_DIR) || passes_recorded(manager, caller);
}

bool access_is_open_to_all(const struct node *directory)
{
    const mode_t search = S_IXUSR | S_IXGRP | S_IXOTH;
    enum role role = dir_info(directory)->role;
    if (role == ROLE_MANAGER || role == ROLE_ALIAS_DIR) {
        const struct node *manager = dir_info(directory)->manager;
        directory = dir_info(manager)->manager_dir;
        if (!(directory && role == ROLE_ALIAS_DIR) && xattr_find(manager, XATTR_RULES))
            return false;
    }
    for (; directory; directory = directory->directory->parent)
        if ((directory->mode & search) != search || xattr_find(directory, XATTR_ACL))
            return false;
    return true;
}

bool may_access_manager(struct node *manager, const struct caller *caller, enum access access)
{
    const struct node *manager_dir = dir_info(manager)->manager_dir;
    return may_access_within(manager_dir ? manager_dir->directory->parent : manager, caller,
                             access);
}

bool may_know_path(const struct node *directory, const struct caller *caller)
{
    if (is_privileged(caller))
        return true;
    for (; directory->uid != caller->uid && directory->directory->parent;
         directory = directory->directory->parent)
        if (!rights_allow(directory->directory->parent, wanted_for(TO_LIST), caller))
            return false;
    return true;
}

/* The kernel goes by the mode alone when it opens an alias, so an ACL's refusal must come here. */
bool may_access_original(const struct entry *entry, const struct caller *caller, enum access access)
{
    if (is_alias_dir(entry->node))
        return may_access_manager(dir_info(entry->node)->manager, caller, access);
    if (!is_alias(entry) || is_privileged(caller))
        return true;
    return may_access_within(entry->original->parent, caller, access) &&
           (!xattr_find(entry->node, XATTR_ACL) || rights_allow(entry->node, R_OK, caller));
}

bool may_list_block_dir(const struct dir_info *block_dir, const struct caller *caller)
{
    const struct entry *name = entry_of(block_dir->node);
    return may_access_within(name->parent, caller, TO_LIST) &&
           may_access_original(name, caller, TO_LIST) &&
           may_access_within(block_dir->node, caller, TO_LIST);
}

mode_t access_granted_by_acl(const struct node *node, const struct caller *caller)
{
    if (is_privileged(caller) || caller->uid == node->uid || !xattr_find(node, XATTR_ACL))
        return 0;
    return (rights_allow(node, R_OK, caller) ? S_IRGRP | S_IROTH : 0) |
           (S_ISDIR(node->mode) && rights_allow(node, X_OK, caller) ? S_IXGRP | S_IXOTH : 0);
}

static bool has_rule(const char *rules, const char *rule, size_t size)
{
    for (const char *at = rules; (at = strchr(at, ' ')); at++)
        if (strncmp(at, rule, size) == 0 && (at[size] == ' ' || at[size] == '\0'))
            return true;
    return false;
}

static int record_rule(struct tree *tree, struct node *manager, const struct node *directory,
                       enum access access)
{
    const char *known = xattr_text(manager, XATTR_RULES);
    struct builder rules = {0};
    rights_describe(directory, wanted_for(access), &rules);
    int error = 0;
    if (rules.size > 0 && !(known && has_rule(known, (char *)rules.start, rules.size))) {
        if (known)
            put_bytes(&rules, known, strlen(known));
        error = rules.has_failed
                    ? 0
                    : xattr_put(tree, manager,
                                (struct vfs_xattr){XATTR_RULES, (char *)rules.start, rules.size});
        node_mark_dirty(tree, manager, DIRTY_XATTRS);
    }
    error = rules.has_failed ? -ENOMEM : error;
    builder_free(&rules);
    return error;
}

/*
 * Listing a kept block reveals its name, its sub-directory's and its manager's. So the directories
 * that hold those names must be readable, and the ones above only searchable.
 */
int access_record_path(struct tree *tree, const struct node *parent)
{
    int listed_levels = dir_info(parent)->role == ROLE_SUBDIR ? 3 : 2;
    int error = 0;
    const struct node *directory = parent;
    for (int level = 0; directory && !error; level++, directory = directory->directory->parent)
        error = record_rule(tree, dir_info(parent)->manager, directory,
                            level < listed_levels ? TO_LIST : TO_LOOK_UP);
    return error;
}
