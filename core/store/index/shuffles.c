#include "store/index/block_dirs.h"

#include "base/builder.h"
#include "base/text.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct shuffle {
    struct vfs_shuffle sums;
    RB_ENTRY(shuffle) by_id;
};

static int compare_ids(const struct shuffle *a, const struct shuffle *b)
{
    return ORDER(a->sums.id, b->sums.id);
}

RB_PROTOTYPE(shuffle_tree, shuffle, by_id, compare_ids)
RB_GENERATE(shuffle_tree, shuffle, by_id, compare_ids)

static struct shuffle *find(struct dir_info *block_dir, int32_t id)
{
    return RB_FIND(shuffle_tree, &block_dir->shuffles, &(struct shuffle){.sums.id = id});
}

/* NULL if memory is short. */
static struct shuffle *find_or_add(struct dir_info *block_dir, int32_t id)
{
    struct shuffle *shuffle = find(block_dir, id);
    if (!shuffle && (shuffle = calloc(1, sizeof *shuffle))) {
        shuffle->sums.id = id;
        const struct shuffle *clash = RB_INSERT(shuffle_tree, &block_dir->shuffles, shuffle);
        assert(!clash);
    }
    return shuffle;
}

/* Each write comes here, so the usual names are spared a full parse. */
static struct shuffle *shuffle_of(struct dir_info *block_dir, const struct entry *block)
{
    static const char usual[] = "shuffle_";
    struct bfs_block_id id;
    if (!block->is_in_shuffle)
        return NULL;
    if (starts_with(block->name, usual))
        return find(block_dir, (int32_t)strtol(block->name + sizeof usual - 1, NULL, 10));
    return bfs_block_id_of_file(block->name, &id) ? find(block_dir, id.shuffle.id) : NULL;
}

void shuffles_add(struct dir_info *block_dir, struct entry *block, int32_t shuffle)
{
    struct shuffle *found = block_dir ? find_or_add(block_dir, shuffle) : NULL;
    if (found)
        found->sums.blocks++;
    block->is_in_shuffle = found != NULL;
}

void shuffles_remove(struct dir_info *block_dir, struct entry *block)
{
    struct shuffle *shuffle = shuffle_of(block_dir, block);
    block->is_in_shuffle = false;
    if (shuffle && --shuffle->sums.blocks == 0)
        free(RB_REMOVE(shuffle_tree, &block_dir->shuffles, shuffle));
}

void shuffles_count(struct dir_info *block_dir, const struct entry *block, uint64_t bytes)
{
    struct shuffle *shuffle = shuffle_of(block_dir, block);
    if (shuffle)
        shuffle->sums.bytes += bytes;
}

const struct vfs_shuffle *shuffles_next(const struct dir_info *block_dir,
                                        const struct vfs_shuffle *shuffle)
{
    struct shuffle *next = shuffle
                               ? RB_NEXT(shuffle_tree, NULL, (struct shuffle *)shuffle)
                               : RB_MIN(shuffle_tree, (struct shuffle_tree *)&block_dir->shuffles);
    return next ? &next->sums : NULL;
}

void shuffles_free(struct dir_info *block_dir)
{
    struct shuffle *shuffle;
    struct shuffle *next;
    RB_FOREACH_SAFE(shuffle, shuffle_tree, &block_dir->shuffles, next)
        free(RB_REMOVE(shuffle_tree, &block_dir->shuffles, shuffle));
}
