#include "spark/managers/import_order.h"

#include <stdlib.h>
#include <string.h>

static bool is_range(const struct found_block *block)
{
    return block->kind == BFS_KIND_SHUFFLE || block->kind == BFS_KIND_SHUFFLE_BATCH ||
           block->kind == BFS_KIND_SHUFFLE_CHUNK;
}

static bool is_index(const struct found_block *block)
{
    return block->kind == BFS_KIND_SHUFFLE_INDEX || block->kind == BFS_KIND_MERGED_INDEX;
}

/* Each piece of a broadcast is a set by itself. */
static size_t stem_length(const struct found_block *block)
{
    return block->kind == BFS_KIND_BROADCAST ? strlen(block->name) : block->stem_length;
}

static int compare_stems(const struct found_block *a, const struct found_block *b)
{
    size_t length = stem_length(a);
    size_t other_length = stem_length(b);
    if (length != other_length)
        return length < other_length ? -1 : 1;
    return memcmp(a->name, b->name, length);
}

static int compare_sets(const struct found_block *a, const struct found_block *b)
{
    int order = is_range(a) - is_range(b);
    if (order == 0)
        order = strcmp(a->manager, b->manager);
    return order != 0 ? order : compare_stems(a, b);
}

static int compare_blocks(const void *left, const void *right)
{
    const struct found_block *a = left;
    const struct found_block *b = right;
    int order = compare_sets(a, b);
    if (order == 0)
        order = is_index(a) - is_index(b);
    if (order == 0)
        order = strcmp(a->name, b->name);
    return order != 0 ? order : strcmp(a->path, b->path);
}

void import_order_sort(struct block_list *list)
{
    if (list->count > 0)
        qsort(list->blocks, list->count, sizeof *list->blocks, compare_blocks);
}

bool import_same_set(const struct found_block *a, const struct found_block *b)
{
    return compare_sets(a, b) == 0;
}
