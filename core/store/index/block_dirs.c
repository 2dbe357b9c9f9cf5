#include "store/index/block_dirs.h"

#include "base/builder.h"
#include "store/index/apps.h"
#include "store/index/groups.h"

#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#define NS_PER_SECOND INT64_C(1000000000)

static int compare_block_dirs(const struct dir_info *a, const struct dir_info *b)
{
    if (a->manager_hash != b->manager_hash)
        return a->manager_hash < b->manager_hash ? -1 : 1;
    return ORDER(a->node->ino, b->node->ino);
}

RB_PROTOTYPE(block_dir_tree, dir_info, by_manager, compare_block_dirs)
RB_GENERATE(block_dir_tree, dir_info, by_manager, compare_block_dirs)

static uint64_t hash_manager(const struct block_index *index, const char *name)
{
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), index->tree->hash_seed);
    return hash >> (64 - VFS_CURSOR_BITS) | 1;
}

struct dir_info *block_dirs_next(struct block_index *index, struct dir_info *block_dir)
{
    return block_dir ? RB_NEXT(block_dir_tree, NULL, block_dir)
                     : RB_MIN(block_dir_tree, &index->block_dirs);
}

struct dir_info *block_dirs_after(struct block_index *index, uint64_t cursor)
{
    struct dir_info key = {.node = &(struct node){.ino = UINT64_MAX}, .manager_hash = cursor};
    return RB_NFIND(block_dir_tree, &index->block_dirs, &key);
}

/* NULL gives the first. */
static struct dir_info *next_of_manager(struct block_index *index, uint64_t hash,
                                        struct dir_info *block_dir)
{
    block_dir = block_dir ? block_dirs_next(index, block_dir) : block_dirs_after(index, hash - 1);
    return block_dir && block_dir->manager_hash == hash ? block_dir : NULL;
}

/*
 * Each change gets a time of its own. So the latest time of several directories changes whenever
 * one of them does.
 */
void block_dirs_touch(struct block_index *index, struct dir_info *block_dir)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    index->last_change_ns =
        MAX(now.tv_sec * NS_PER_SECOND + now.tv_nsec, index->last_change_ns + 1);
    block_dir->changed_ns = index->last_change_ns;
    if (block_dir->app)
        block_dir->app->changed_ns = index->last_change_ns;
}

void block_dirs_note_block(struct block_index *index, struct dir_info *block_dir)
{
    block_dirs_touch(index, block_dir);
    if (block_dir->totals.blocks == 1)
        index->managers_changed_ns = block_dir->changed_ns;
}

void block_dirs_add(struct block_index *index, struct node *directory, enum bfs_block_type type)
{
    struct dir_info *info = dir_info(directory);
    info->is_block_dir = true;
    info->type = type;
    info->node = directory;
    info->manager_hash = hash_manager(index, index_manager_name(directory));
    RB_INSERT(block_dir_tree, &index->block_dirs, info);
    block_dirs_touch(index, info);
    index->managers_changed_ns = info->changed_ns;
    if (index->apps_changed_ns == 0)
        index->apps_changed_ns = info->changed_ns;
}

/* The manager's other directories are touched, since nothing else would show this change. */
void block_dirs_remove(struct block_index *index, struct node *directory)
{
    struct dir_info *info = dir_info(directory);
    for (struct dir_info *own = NULL; (own = next_of_manager(index, info->manager_hash, own));)
        block_dirs_touch(index, own);
    index->managers_changed_ns = info->changed_ns;
    info->is_block_dir = false;
    RB_REMOVE(block_dir_tree, &index->block_dirs, info);
}

/* An alias directory that could not be given its name is in no order, so all nodes are searched. */
void block_dirs_free(struct block_index *index)
{
    for (struct node *node = NULL; (node = node_table_next(&index->tree->nodes, node));) {
        if (S_ISDIR(node->mode)) {
            shuffles_free(dir_info(node));
            groups_free(dir_info(node));
        }
    }
}

struct timespec block_dirs_time(int64_t changed_ns)
{
    return (struct timespec){changed_ns / NS_PER_SECOND, changed_ns % NS_PER_SECOND};
}

/* The ranges beside an index come and go with its data file, which another manager may have. */
static int64_t last_change_of(const struct dir_info *block_dir)
{
    bool may_be_joined = block_dir->app && block_dir->type == BFS_TYPE_SHUFFLE;
    return may_be_joined ? block_dir->app->changed_ns : block_dir->changed_ns;
}

struct timespec block_dirs_changed(struct block_index *index, const char *manager, unsigned types)
{
    int64_t latest = 0;
    uint64_t hash = manager ? hash_manager(index, manager) : 0;
    for (struct dir_info *own = NULL; manager && (own = next_of_manager(index, hash, own));)
        if (types & 1U << own->type)
            latest = MAX(latest, last_change_of(own));
    if (latest == 0)
        latest = index->managers_changed_ns;
    return block_dirs_time(latest);
}
