#include "store/index/kept.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

static struct entry_queue *queue_of(struct block_index *index, const struct entry *alias)
{
    return &index->kept[alias->node->origin].queues[alias->was_loaded ? KEPT_BEFORE : KEPT_SINCE];
}

void kept_queue_add(struct block_index *index, struct entry *block)
{
    struct dir_info *manager = dir_info(block->parent);
    manager->kept_until = MAX(manager->kept_until, block->kept_until);
    block->alias->was_loaded = index->tree->is_loading;
    TAILQ_INSERT_TAIL(queue_of(index, block->alias), block->alias, by_age);
    if (index->kept[block->node->origin].count++ == 0 && !node_is_foreign(block->node))
        index->on_first_kept(index->context);
}

void kept_queue_remove(struct block_index *index, struct entry *block)
{
    TAILQ_REMOVE(queue_of(index, block->alias), block->alias, by_age);
    index->kept[block->node->origin].count--;
}

/* A deletion sets the ctime, which orders the blocks that were deleted within one second. */
static int compare_ages(const void *a, const void *b)
{
    const struct entry *first = (*(const struct entry *const *)a)->original;
    const struct entry *second = (*(const struct entry *const *)b)->original;
    if (first->kept_until != second->kept_until)
        return first->kept_until < second->kept_until ? -1 : 1;
    long apart = first->node->ctime.tv_nsec - second->node->ctime.tv_nsec;
    return apart ? (int)apart : (first->node->ino > second->node->ino) * 2 - 1;
}

static int sort(struct kept_blocks *kept)
{
    struct entry_queue *queue = &kept->queues[KEPT_BEFORE];
    struct entry **aliases = calloc(kept->count + 1, sizeof(struct entry *));
    if (!aliases)
        return -ENOMEM;
    size_t count = 0;
    struct entry *alias;
    TAILQ_FOREACH(alias, queue, by_age)
        aliases[count++] = alias;
    qsort(aliases, count, sizeof(struct entry *), compare_ages);
    TAILQ_INIT(queue);
    for (size_t i = 0; i < count; i++)
        TAILQ_INSERT_TAIL(queue, aliases[i], by_age);
    free(aliases);
    return 0;
}

int kept_queue_sort(struct block_index *index)
{
    int error = 0;
    for (int slot = 0; slot < ORIGIN_SLOTS && !error; slot++)
        error = index->kept[slot].count > 0 ? sort(&index->kept[slot]) : 0;
    return error;
}
