#include "store/index/kept.h"

#include "base/error.h"
#include "store/index/access.h"
#include "store/index/cached.h"
#include "store/index/groups.h"
#include "store/index/managers.h"
#include "store/index/names.h"
#include "store/tree/life.h"
#include "store/tree/path.h"

#include <errno.h>
#include <sys/param.h>

/* ---- Keeping ---- */

/* Rounded up, so that a block stays for the whole of its time. */
static uint32_t deadline(const struct block_index *index)
{
    uint64_t now = (uint64_t)time(NULL) + 1;
    return (uint32_t)(now + MIN(index->keep_seconds, UINT32_MAX - now));
}

static bool is_worth_keeping(const struct block_index *index, const struct entry *entry)
{
    return index->keep_seconds > 0 && entry->alias && !is_kept(entry) &&
           entry->type != BFS_TYPE_TEMP;
}

/* Another of the manager's sub-directories may have a live block of the same name. */
static bool is_name_shown(const struct block_index *index, const struct entry *kept,
                          enum bfs_block_type type)
{
    const struct node *alias_dir = aliases_dir_of(index, kept->parent, type);
    return alias_dir && entry_find(index->tree, alias_dir, kept->name);
}

struct entry *kept_create_entry(struct tree *tree, struct node *parent, const char *name,
                                uint32_t kept_until)
{
    struct entry *entry = entry_create(tree, parent, name);
    if (entry)
        entry->kept_until = kept_until;
    return entry;
}

/* The record protects all of the manager's kept blocks, and so may hide those that are cached. */
static int record_rights(struct block_index *index, const struct entry *block)
{
    const struct node *manager = dir_info(block->parent)->manager;
    bool was_open = access_is_open_to_all(manager);
    int error = access_record_path(index->tree, block->parent);
    if (was_open && !access_is_open_to_all(manager))
        cached_withdraw_name(index, manager);
    return error;
}

static struct entry *prepare_to_keep(struct block_index *index, const struct entry *block)
{
    struct tree *tree = index->tree;
    struct entry *kept = NULL;
    if (record_rights(index, block) == 0 && groups_record_subdir(tree, block) == 0)
        kept =
            kept_create_entry(tree, dir_info(block->parent)->manager, block->name, deadline(index));
    if (!kept)
        error_with_errno(-ENOMEM, "%s: cannot keep it", node_path(block->node).text);
    return kept;
}

void kept_unlink_for(struct block_index *index, struct entry *entry, struct node *node)
{
    struct entry *kept = is_worth_keeping(index, entry) ? prepare_to_keep(index, entry) : NULL;
    enum bfs_block_type type = entry->type;
    node_pin(node);
    index_unlink(index, entry);
    if (kept && !is_name_shown(index, kept, type))
        index_attach(index, kept, node);
    else
        entry_free(kept);
    node_release(index->tree, node, 1);
}

void kept_unlink(struct block_index *index, struct entry *entry)
{
    kept_unlink_for(index, entry, entry->node);
}

/* ---- Removing ---- */

static struct entry *oldest_in(const struct kept_blocks *kept, enum bfs_tier tier)
{
    struct entry *alias;
    for (int queue = 0; queue < KEPT_QUEUES && kept->bytes[tier] > 0; queue++)
        TAILQ_FOREACH(alias, &kept->queues[queue], by_age)
            if (node_takes_disk(alias->node) == (tier == BFS_TIER_DISK))
                return alias;
    return NULL;
}

const struct entry *kept_oldest(const struct kept_blocks *kept)
{
    const struct entry *before = TAILQ_FIRST(&kept->queues[KEPT_BEFORE]);
    return before ? before : TAILQ_FIRST(&kept->queues[KEPT_SINCE]);
}

uint32_t kept_first_deadline(const struct kept_blocks *kept)
{
    uint32_t first = UINT32_MAX;
    for (int queue = 0; queue < KEPT_QUEUES; queue++)
        if (!TAILQ_EMPTY(&kept->queues[queue]))
            first = MIN(first, TAILQ_FIRST(&kept->queues[queue])->original->kept_until);
    return first;
}

void kept_evict(struct block_index *index, struct entry *block)
{
    index->kept[block->node->origin].evictions++;
    linger_forbid(block->node);
    index_remove(index, block);
}

static bool evict(struct block_index *index, const struct entry *alias)
{
    if (alias)
        kept_evict(index, alias->original);
    return alias != NULL;
}

static bool drop_spare(const struct spare_files *spare)
{
    return spare->give_way && spare->give_way(spare->context);
}

bool kept_give_way(struct block_index *index, enum bfs_tier tier)
{
    return linger_end_all(index->tree) || (tier == BFS_TIER_DISK && drop_spare(&index->spare)) ||
           evict(index, oldest_in(index_own_kept(index), tier));
}

bool kept_give_inode(struct block_index *index)
{
    return linger_end_all(index->tree) || drop_spare(&index->spare) ||
           evict(index, kept_oldest(index_own_kept(index)));
}

static bool remove_one_expired(struct block_index *index, const struct kept_blocks *kept,
                               time_t now)
{
    for (int queue = 0; queue < KEPT_QUEUES; queue++) {
        const struct entry *alias = TAILQ_FIRST(&kept->queues[queue]);
        if (alias && alias->original->kept_until <= now) {
            index_remove(index, alias->original);
            return true;
        }
    }
    return false;
}

bool kept_remove_expired(struct block_index *index, const struct kept_blocks *kept)
{
    time_t now = time(NULL);
    int removed = 0;
    while (removed < KEPT_BATCH && remove_one_expired(index, kept, now))
        removed++;
    return removed == KEPT_BATCH;
}
