/*
 * A directory's own order already groups the blocks that lie in their default sub-directory; see
 * entry.c. So the tree here has only the others, and the index file of each map.
 */
#include "store/index/groups.h"

#include "base/builder.h"
#include "base/error.h"
#include "store/tree/path.h"
#include "store/tree/xattr.h"

#include <errno.h>
#include <stdlib.h>

/* On a kept block: the name of its sub-directory, unless that is the default. */
#define XATTR_SUBDIR XATTR_PRIVATE "subdir"

struct member {
    RB_ENTRY(member) by_group;
    struct vfs_group group;
    uint64_t cursor;
    struct entry *entry; /* in the block directory */
};

static int compare_members(const struct member *a, const struct member *b)
{
    int order = ORDER(a->group.by, b->group.by);
    order = order ? order : ORDER(a->group.number, b->group.number);
    order = order ? order : ORDER(a->cursor, b->cursor);
    return order ? order : ORDER((uintptr_t)a->entry, (uintptr_t)b->entry);
}

RB_PROTOTYPE(member_tree, member, by_group, compare_members)
RB_GENERATE(member_tree, member, by_group, compare_members)

static struct member *first_from(const struct node *block_dir, struct vfs_group group,
                                 uint64_t cursor)
{
    struct member key = {.group = group, .cursor = cursor};
    struct member *found = RB_NFIND(member_tree, &dir_info(block_dir)->members, &key);
    return found && found->group.by == group.by ? found : NULL;
}

static struct member member_of(struct entry *block, struct vfs_group group)
{
    return (struct member){
        .group = group, .cursor = block->hash, .entry = block->alias ? block->alias : block};
}

static bool join(struct tree *tree, struct dir_info *block_dir, struct entry *block,
                 struct vfs_group group)
{
    struct member *member = slab_take(&tree->slabs, sizeof *member);
    if (!member) {
        error_with_errno(-ENOMEM, "%s: cannot show it in views/",
                         node_path_of_name(block->parent, block->name).text);
        return false;
    }
    *member = member_of(block, group);
    RB_INSERT(member_tree, &block_dir->members, member);
    return true;
}

static void leave(struct dir_info *block_dir, struct entry *block, struct vfs_group group)
{
    struct member key = member_of(block, group);
    slab_give(RB_REMOVE(member_tree, &block_dir->members,
                        RB_FIND(member_tree, &block_dir->members, &key)));
}

static uint32_t find_subdir(const struct entry *block)
{
    const char *name = NULL;
    if (dir_info(block->parent)->role == ROLE_SUBDIR)
        name = entry_of(block->parent)->name;
    else if (is_kept(block))
        name = xattr_text(block->node, XATTR_SUBDIR);
    return name && bfs_is_subdir_name(name) ? (uint32_t)strtoul(name, NULL, 16)
                                            : bfs_block_subdir(block->name);
}

void groups_add(struct tree *tree, struct dir_info *block_dir, struct entry *block,
                const struct bfs_block_id *id)
{
    if (block->alias) {
        struct vfs_group subdir = {VFS_BY_SUBDIR, find_subdir(block)};
        block->alias->subdir = subdir.number;
        block->is_in_other_subdir =
            subdir.number != bfs_block_subdir(block->name) && join(tree, block_dir, block, subdir);
    }
    block->is_map_index =
        id->kind == BFS_KIND_SHUFFLE_INDEX && id->shuffle.reducer == 0 &&
        join(tree, block_dir, block, (struct vfs_group){VFS_BY_SHUFFLE, (uint32_t)id->shuffle.id});
}

void groups_remove(struct dir_info *block_dir, struct entry *block)
{
    struct bfs_block_id id;
    if (block->is_in_other_subdir)
        leave(block_dir, block, (struct vfs_group){VFS_BY_SUBDIR, block->alias->subdir});
    if (block->is_map_index && bfs_block_id_of_file(block->name, &id))
        leave(block_dir, block, (struct vfs_group){VFS_BY_SHUFFLE, (uint32_t)id.shuffle.id});
    block->is_in_other_subdir = block->is_map_index = false;
}

uint32_t groups_subdir_of(const struct entry *block)
{
    if (!block->alias)
        return bfs_block_subdir(block->name);
    return is_alias(block) ? block->subdir : block->alias->subdir;
}

int groups_record_subdir(struct tree *tree, const struct entry *block)
{
    if (!block->is_in_other_subdir && xattr_delete(tree, block->node, XATTR_SUBDIR) == -ENODATA)
        return 0;
    node_mark_dirty(tree, block->node, DIRTY_XATTRS);
    const char *subdir = entry_of(block->parent)->name;
    return block->is_in_other_subdir ? xattr_put_text(tree, block->node, XATTR_SUBDIR, subdir) : 0;
}

static struct entry *after_in_default_subdir(const struct node *block_dir, uint32_t subdir,
                                             uint64_t cursor)
{
    struct entry *entry;
    while ((entry = entry_after_in_subdir(block_dir, subdir, cursor)) &&
           groups_subdir_of(entry) != subdir)
        cursor = entry->hash;
    return entry;
}

static bool is_default_subdir(struct vfs_group group)
{
    return group.by == VFS_BY_SUBDIR && group.number < BFS_SUBDIR_COUNT;
}

struct entry *groups_entry_after(const struct node *block_dir, struct vfs_group group,
                                 uint64_t cursor)
{
    const struct member *member = first_from(block_dir, group, cursor + 1);
    struct entry *joined = member && member->group.number == group.number ? member->entry : NULL;
    struct entry *hashed =
        is_default_subdir(group) ? after_in_default_subdir(block_dir, group.number, cursor) : NULL;
    return joined && (!hashed || joined->hash < hashed->hash) ? joined : hashed;
}

bool groups_skip_empty(const struct node *block_dir, struct vfs_group *group)
{
    if (is_default_subdir(*group))
        return true;
    const struct member *member = first_from(block_dir, *group, 0);
    if (member)
        *group = member->group;
    return member != NULL;
}

void groups_free(struct dir_info *block_dir)
{
    struct member *member;
    struct member *next;
    RB_FOREACH_SAFE(member, member_tree, &block_dir->members, next)
        slab_give(RB_REMOVE(member_tree, &block_dir->members, member));
}
