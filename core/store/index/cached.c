#include "store/index/cached.h"

#include "store/index/access.h"
#include "store/index/managers.h"
#include "store/tree/life.h"
#include "store/tree/xattr.h"

#include <stdlib.h>

enum {
    /* A file that was written this recently may have a writer of whom no event has told. */
    QUIET_MS = 1000
};

/* ---- Granting ---- */

static bool is_finished(const struct node *file)
{
    int64_t age_ms =
        clock_ms(CLOCK_REALTIME) - (file->mtime.tv_sec * 1000) - (file->mtime.tv_nsec / 1000000);
    return !file->is_being_written && llabs(age_ms) >= QUIET_MS;
}

/* NULL if it has none, or if a block of the same name in another sub-directory hides it. */
static const struct entry *shown_alias(const struct block_index *index, const struct node *file)
{
    const struct entry *block = index_block_entry(file);
    const struct entry *alias = block ? block->alias : NULL;
    return alias && entry_find(index->tree, alias->parent, block->name) == alias ? alias : NULL;
}

/* With an ACL, each user is shown a mode of their own. */
static bool grant_file(const struct block_index *index, struct node *file)
{
    if (!index->may_cache[file->origin] || !shown_alias(index, file) || !is_finished(file) ||
        xattr_find(file, XATTR_ACL))
        return false;
    file->is_cached = true;
    linger_expect_open(file);
    return true;
}

static bool grant_directory(const struct block_index *index, const struct node *alias_dir)
{
    struct dir_info *info = dir_info(alias_dir);
    streak_add(&info->streak);
    const struct entry *block = RB_ROOT(&alias_dir->directory->entries);
    return streak_is_walk(&info->streak) && block && index->may_cache[block->node->origin] &&
           !xattr_find(index_manager_attributes(info->manager), XATTR_ACL);
}

static bool may_share_name_in(const struct block_index *index, const struct node *directory)
{
    return !index->cache->is_shared || access_is_open_to_all(directory);
}

enum cached cached_grant(struct block_index *index, struct node *node)
{
    if (!index->cache)
        return CACHED_NOTHING;
    if (is_alias_dir(node) ? !grant_directory(index, node) : !grant_file(index, node))
        return CACHED_NOTHING;
    if (!may_share_name_in(index, is_alias_dir(node) ? node : index_block_entry(node)->parent))
        return CACHED_ATTRIBUTES;
    node->is_name_cached = true;
    return CACHED_NAME_TOO;
}

/* ---- Withdrawing ---- */

static void withdraw(struct block_index *index, const struct entry *block, bool with_name)
{
    struct node *file = block->node;
    with_name &= file->is_name_cached;
    if (!index->cache || !block->alias || !(file->is_cached || with_name))
        return;
    struct vfs_withdrawal withdrawal = {
        .alias = file->ino | VFS_ALIAS_BIT,
        .may_be_on_its_way = linger_was_just_found(file),
        .directory = block->alias->parent->ino,
        .name = with_name ? block->name : NULL,
    };
    index->cache->withdraw(index->cache->context, &withdrawal);
    file->is_cached = false;
    file->was_withdrawn |= file->is_name_cached;
    file->is_name_cached &= !with_name;
}

void cached_withdraw(struct block_index *index, struct node *file)
{
    if (file->is_cached)
        withdraw(index, index_block_entry(file), false);
}

/*
 * The block may come back as a kept one, under stricter rules. It must not linger, or its cached
 * name would go on working after it has been deleted.
 */
void cached_withdraw_alias(struct block_index *index, const struct entry *block)
{
    struct node *file = block->node;
    struct dir_info *alias_dir = dir_info(block->alias->parent);
    alias_dir->streak.requests = 0;
    if (!index->cache || !file->is_name_cached) {
        withdraw(index, block, false);
        return;
    }
    withdraw(index, block, file->payload || !may_share_name_in(index, alias_dir->manager));
    linger_forbid(file);
}

static void withdraw_kept(struct block_index *index, const struct node *directory)
{
    if (dir_info(directory)->role == ROLE_MANAGER_DIR)
        for (struct entry *kept = NULL; (kept = entry_next(dir_info(directory)->manager, kept));)
            withdraw(index, kept, true);
}

void cached_withdraw_name(struct block_index *index, const struct node *node)
{
    if (!S_ISDIR(node->mode)) {
        if (index_block_entry(node))
            withdraw(index, index_block_entry(node), true);
        return;
    }
    withdraw_kept(index, node);
    for (struct entry *entry = NULL; (entry = entry_next_below(node, entry));)
        if (S_ISDIR(entry->node->mode))
            withdraw_kept(index, entry->node);
        else
            withdraw(index, entry, true);
}

void cached_allow(struct block_index *index, const struct node *top, bool is_allowed)
{
    if (index->may_cache[top->origin] && !is_allowed)
        cached_withdraw_name(index, top);
    index->may_cache[top->origin] = is_allowed;
}

bool cached_name_is_stale(const struct block_index *index, const struct node *file,
                          const struct caller *caller)
{
    const struct entry *alias = shown_alias(index, file);
    return !alias || !may_access_original(alias, caller, TO_LOOK_UP);
}
