/* An inode, and its attributes. life.h says how long one lasts. */
#pragma once

#include "store/disk/rows.h"
#include "store/tree/tree.h"

#include <bsd/sys/tree.h>
#include <stddef.h>
#include <sys/stat.h>

/* Which of a node's rows in the catalog are out of date. */
enum {
    DIRTY_NODE = 1 << 0,
    DIRTY_NAMES = 1 << 1,
    DIRTY_XATTRS = 1 << 2
};

/*
 * There may be millions of nodes, so the layers above keep their few fields here rather than in
 * allocations of their own. Any layer may read a field; only the one that is named writes it.
 *
 * A field marked [both] is written under the payload's lock and the tree's together, so either is
 * enough to read it.
 */
struct node {
    /* ---- Written by tree/ ---- */
    union {
        struct node *next_in_table;
        STAILQ_ENTRY(node) among_dead; /* for the committer, once the node has left the table */
    };
    vfs_ino ino;
    uint64_t pins;
    LIST_HEAD(, entry) names;
    struct node *next_dirty;
    struct xattr *xattrs;
    union {
        struct directory *directory;
        struct payload *payload; /* data/ sets it; NULL while a regular file is idle on disk */
        char *target;
        dev_t device;
    };
    uint64_t size;      /* [both] */
    uint64_t allocated; /* [both] */
    union {
        struct timespec atime;
        struct {            /* instead, if it is foreign */
            ino_t disk_ino; /* its number on its own disk */
            union {
                struct link *link;     /* watch/ sets it; see ledger.h */
                struct remote *remote; /* apps/ sets it; see application.h */
            };
        };
    };
    struct timespec mtime;
    struct timespec ctime;
    uid_t uid;
    gid_t gid;
    uint32_t links;
    uint16_t mode;
    uint16_t found_at; /* see linger_expect_open() */
    uint8_t level;     /* [both] enum bfs_level */
    bool in_memory;    /* [both] */
    uint8_t origin;    /* its slot; it never changes */
    uint8_t dirty : 3;
    bool level_is_set : 1; /* by a user, rather than inherited */

    /* ---- Written by watch/ ---- */
    bool was_seen : 1; /* by the scan of its directory that is under way */

    /* ---- Written by data/ ---- */
    bool was_mappable : 1;    /* by passthrough, since it was last found to have no mapping */
    bool has_stale_pages : 1; /* the kernel's cache for it may predate a passthrough write */
    uint32_t version;         /* counts opens for writing, each of which ends the file's ranges */
    uint8_t reopens;          /* [both] for reading, since the last writer; stops at 255 */
    bool has_backing;         /* [both] */

    /* ---- Written by watch/ ---- */
    uint8_t miss; /* enum vfs_miss: why it is not kept, if Spark deletes it while it has no link */
    bool is_being_written : 1; /* as far as events tell; apps/ sets it for an estimated size */

    /* ---- Written by index/cached.c ---- */
    bool is_cached : 1;      /* the kernel may have its alias's attributes */
    bool is_name_cached : 1; /* and its name */
    bool was_withdrawn : 1;  /* the file, or the way to it, once changed while that was cached */

    /* ---- Written by data/committer.c and its helpers ---- */
    bool is_gone : 1;      /* dead, and its backing file too, so only its rows are left */
    bool is_cataloged : 1; /* the catalog may have a row for it */
    bool is_promised : 1;  /* and that row may say that the file is complete */
    bool sync_failed : 1;
    sync_epoch epoch;
};

RB_HEAD(entry_tree, entry);

struct directory {
    struct node *parent; /* pinned, so it outlasts the directory's name; NULL for the root */
    struct entry_tree entries;
    size_t name_count; /* of those that are no aliases */
    uint64_t level_version;
    enum bfs_level level; /* that new files get, if the version is still the tree's */
    bool is_hidden;       /* no path leads here, so its names add nothing to a count of links */
    bool leads_to_top;    /* see node_lies_in_circle() */
    max_align_t extra[];  /* for index/; all zeros at first */
};

/* A node with no name and no pin, or NULL if memory is short. `target` is copied. */
struct node *node_create(struct tree *tree, vfs_ino ino, mode_t mode, const char *target);

/* The same for a foreign file or directory, with a new number. */
struct node *node_create_foreign(struct tree *tree, mode_t mode, uint8_t slot);

/* The same, with all the attributes that a row gives. */
struct node *node_of_row(struct tree *tree, const struct node_row *row);

/* Frees a node that is in no table and no queue. */
void node_free(struct node *node);

struct node *node_find(const struct tree *tree, vfs_ino ino);

/* For a change: -EROFS for an alias, its directory or a foreign node, or -ESTALE. */
int node_find_writable(const struct tree *tree, vfs_ino ino, struct node **node);

/* All nodes but the directories of aliases, in a fixed order; NULL gives the first. */
struct node *node_after(const struct tree *tree, struct node *node);

/* Whether it stands for a file that lies outside the store, and so has no backing file. */
static inline bool node_is_foreign(const struct node *node)
{
    return node->origin != OWN_SLOT;
}

/* Such a directory exists in memory only, and is never stored. */
static inline bool is_alias_dir(const struct node *node)
{
    return (node->ino & VFS_ALIAS_DIR_BIT) != 0;
}

/* A foreign node has no level in the store, so that field tells where Spark holds it instead. */
static inline enum bfs_tier node_tier(const struct node *node)
{
    bool in_memory = node_is_foreign(node) ? node->level != BFS_LEVEL_DISK_ONLY : node->in_memory;
    return in_memory ? BFS_TIER_MEMORY : BFS_TIER_DISK;
}

/* Bytes in memory count against disk= too if they may have to spill. */
static inline bool node_takes_disk(const struct node *node)
{
    return node->level != BFS_LEVEL_MEMORY_ONLY || !node->in_memory;
}

/* Queues the node for the next commit. `what` is a set of DIRTY_ flags. */
void node_mark_dirty(struct tree *tree, struct node *node, unsigned what);

/* Takes tree->dirty off the stack, and calls it clean. */
struct node *node_pop_dirty(struct tree *tree);

/* As node_mark_dirty(), and set ctime to now; node_touch() sets mtime too. */
void node_changed(struct tree *tree, struct node *node, unsigned what);
void node_touch(struct tree *tree, struct node *node);

/* These leave it to the caller to mark the node dirty. NULL leaves a time as it is. */
void node_set_access(struct node *node, mode_t permissions, uid_t uid, gid_t gid);
void node_set_times(struct node *node, const struct timespec *atime, const struct timespec *mtime);

/* Any other kind of node than a device ignores the number, and gives zero. */
void node_set_device(struct node *node, dev_t device);
dev_t node_device(const struct node *node);

/* For a foreign node: takes the number, the owners, the mode and the times of the real file. */
void node_copy_stat(struct tree *tree, struct node *node, const struct stat *file);

/* Says which real directory a foreign one stands for now. */
void node_set_disk_ino(struct node *directory, ino_t disk_ino);

/* No reading moves a foreign file's access time, so its mtime stands for that. */
static inline struct timespec node_atime(const struct node *node)
{
    return node_is_foreign(node) ? node->mtime : node->atime;
}

/* Sets mtime, and ctime too unless that is later. */
void node_note_write(struct node *node, struct timespec when);

/* For index/blocks.c, which keeps the totals of blocks in step with these. */
void node_set_size(struct tree *tree, struct node *file, uint64_t size, uint64_t allocated);
void node_set_place(struct tree *tree, struct node *file, enum bfs_level level, bool in_memory);

void node_hide(struct node *directory);

/* ---- level.c: storage levels, as new files inherit them from the directories above ---- */

/* A file's own level, or the one that a directory gives to new files. */
enum bfs_level level_of(const struct tree *tree, const struct node *node);

/* BFS_LEVEL_INHERIT takes a directory's own level away. */
void level_set_for_directory(struct tree *tree, struct node *directory, enum bfs_level level);

/* Notes whether a user has chosen the level that a file now has. */
void level_note_choice(struct tree *tree, struct node *file, bool is_chosen);
