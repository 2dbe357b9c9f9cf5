/*
 * The block index: which files of the tree are blocks, whose they are, and how much they hold.
 *
 * A block directory holds one manager's blocks of one type: TYPE/ itself for the default manager,
 * and TYPE/MANAGER/ for any other. A user may make such a directory and store blocks in it. For a
 * manager that Spark makes under local/, or in a watched directory, the index makes them:
 *
 *     local/.../blockmgr-U/       ROLE_MANAGER_DIR   the manager's folder, as Spark made it
 *     local/.../blockmgr-U/0c/    ROLE_SUBDIR        Spark's sub-directories, with the live blocks
 *     (no path)/blockmgr-U/       ROLE_MANAGER       stands for the manager, and holds kept blocks
 *     TYPE/blockmgr-U/            ROLE_ALIAS_DIR     has an alias of each live and each kept block
 *
 * The ROLE_MANAGER directories lie in VFS_MANAGERS, which makes their names unique. Each is stored,
 * and outlives Spark's folder for as long as it holds a block. Alias directories are not stored.
 */
#pragma once

#include "base/streak.h"
#include "store/disk/kernel.h"
#include "store/index/totals.h"
#include "store/tree/entry.h"

enum role {
    ROLE_NONE,
    ROLE_LOCAL, /* any other directory under local/, or in a watched one */
    ROLE_MANAGER_DIR,
    ROLE_SUBDIR,
    ROLE_MANAGER,
    ROLE_ALIAS_DIR
};

RB_HEAD(block_dir_tree, dir_info);
RB_HEAD(app_tree, app);
RB_HEAD(shuffle_tree, shuffle);
RB_HEAD(member_tree, member);
TAILQ_HEAD(entry_queue, entry);

/* What the index knows of a directory. */
struct dir_info {
    enum role role;
    struct node *manager;     /* its ROLE_MANAGER directory, from ROLE_MANAGER_DIR on */
    struct vfs_totals totals; /* of the blocks that lie in it */

    /* In a watched directory, for watch/recheck.c: when its rights were last asked for. */
    uint64_t recheck_round;
    uint64_t subdirs_round; /* and those of its sub-directories */

    /* In a ROLE_MANAGER directory. */
    struct node *manager_dir; /* NULL once Spark has removed it */
    uint32_t kept_until;      /* of the block that stays longest */

    struct streak streak; /* of the requests for a ROLE_ALIAS_DIR directory; for cached.c */

    /* In a block directory. */
    bool is_block_dir;
    enum bfs_block_type type;
    struct node *node;
    RB_ENTRY(dir_info) by_manager;
    uint64_t manager_hash;
    int64_t changed_ns; /* see block_dirs_touch() */
    struct shuffle_tree shuffles;
    struct member_tree members;
    struct app *app; /* or NULL */
    RB_ENTRY(dir_info) in_app;
};

/* Blocks that were kept before this mount may have had another keep=, so they queue separately. */
enum {
    KEPT_BEFORE,
    KEPT_SINCE,
    KEPT_QUEUES
};

struct kept_blocks {
    struct entry_queue queues[KEPT_QUEUES]; /* of their aliases, each in the order of deadlines */
    uint64_t count;
    uint64_t bytes[BFS_TIER_COUNT]; /* by the limit that they count against */
    uint64_t evictions;
};

/* Files on the store's disk whose bytes can be had again, and so give way before kept blocks do. */
struct spare_files {
    uint64_t bytes;
    bool (*give_way)(void *context); /* removes one; false if all are in use */
    void *context;
};

struct block_index {
    struct tree *tree;
    uint64_t keep_seconds;
    struct block_dir_tree block_dirs;
    int64_t last_change_ns;      /* of any block directory */
    int64_t managers_changed_ns; /* when the set of managers that have blocks last changed */
    struct app_tree apps;
    int64_t apps_changed_ns;               /* when a block directory last joined or left one */
    struct kept_blocks kept[ORIGIN_SLOTS]; /* by their nodes' origin */
    struct spare_files spare;
    void (*on_first_kept)(void *context); /* called when the count of the store's own leaves zero */
    void *context;
    bool do_groups_matter;         /* see access_lock() */
    const struct vfs_cache *cache; /* NULL unless the store is mounted */
    bool may_cache[ORIGIN_SLOTS];  /* see cached_allow() */
};

/* The tree must have been made with room for a struct dir_info in each directory. Needs no lock. */
void index_init(struct block_index *index, struct tree *tree, uint64_t keep_seconds,
                void (*on_first_kept)(void *context), void *context);

static inline struct dir_info *dir_info(const struct node *directory)
{
    return (struct dir_info *)directory->directory->extra;
}

static inline bool is_kept(const struct entry *entry)
{
    return dir_info(entry->parent)->role == ROLE_MANAGER;
}

/* Those that take the store's own space. */
static inline const struct kept_blocks *index_own_kept(const struct block_index *index)
{
    return &index->kept[OWN_SLOT];
}

/* The most that kept_give_way() could free on the store's disk. */
static inline uint64_t index_yielding_bytes(const struct block_index *index)
{
    return index_own_kept(index)->bytes[BFS_TIER_DISK] + index->spare.bytes;
}

/* Whether Spark's own files in it are blocks. A copy of a view has them in the manager's folder. */
static inline bool holds_live_blocks(const struct node *directory)
{
    enum role role = dir_info(directory)->role;
    return role == ROLE_SUBDIR || (role == ROLE_MANAGER_DIR && node_is_foreign(directory));
}

/* An entry by which the node is a block, or NULL. */
struct entry *index_block_entry(const struct node *node);

/* For any directory that holds blocks: the one whose name is their manager's, and that name. */
const struct node *index_manager_node(const struct node *directory);
const char *index_manager_name(const struct node *directory);

/* The directory whose owner, mode and attributes are a manager's: Spark's folder, while it lasts.
 */
struct node *index_manager_attributes(struct node *manager);

/* The node whose bytes and attributes a number stands for. That differs for aliases. May be NULL.
 */
struct node *index_find_subject(const struct block_index *index, vfs_ino ino);

/* Whether there is room for that many more bytes of attributes, if kept blocks give way. */
bool index_admits_attributes(const struct block_index *index, uint64_t bytes);

/* ---- blocks.c: counting a file as a block, under each of its names that makes it one ---- */

/* For any name that has just been attached, or is about to be detached, but a directory's. */
void blocks_add(struct block_index *index, struct entry *entry);
void blocks_remove(struct block_index *index, struct entry *entry);

/* Spark has written the block again, so the one that was kept under that name goes. */
void blocks_replace_kept(struct block_index *index, const struct entry *live);

/* blocks_add() and blocks_remove() for all names in a directory, around a change in what that is.
 */
void blocks_remove_all_in(struct block_index *index, struct node *directory);
void blocks_add_all_in(struct block_index *index, struct node *directory);

/* Any regular file changes its size, its space, its level and its tier through these. */
void index_resize(struct block_index *index, struct node *file, uint64_t size, uint64_t allocated);
void index_move(struct block_index *index, struct node *file, enum bfs_level level, bool in_memory);
