/*
 * Watched directories: Spark's own local directories, whose blocks the store shows without holding.
 *
 * The directories of each are copied into the tree, below VFS_WATCHED, where no path leads:
 *
 *     (no path)/3/                          stands for "/", and is named by the slot
 *     (no path)/3/data1/spark/              the watched directory, and those above it
 *     (no path)/3/data1/spark/blockmgr-U/0c/rdd_1_0
 *
 * From there on the index treats them as it treats local/. It finds the managers, makes aliases,
 * checks callers against the copied owners, modes and ACLs, and keeps deleted blocks. A watched
 * file's node has no backing file; its bytes are those of Spark's file.
 *
 * Other users write these directories, and any of their disks may hang. So each has threads of
 * its own, which alone wait for that disk: watcher.h follows its changes, and retention.h looks
 * after its kept blocks. Between uses no descriptor is held, so that the disk can be unmounted.
 */
#pragma once

#include "base/builder.h"
#include "base/store_folder.h"
#include "store/data/data.h"
#include "store/disk/watch_settings.h"
#include "store/watch/amount.h"

#include <limits.h>

/* On the node that stands for "/": the mount of the disk for which its links were last checked. */
#define XATTR_DISK_MOUNT XATTR_PRIVATE "mount"
/* On that node too, if the watched directory was then a mount point. */
#define XATTR_MOUNT_POINT XATTR_PRIVATE "mount_point"

enum {
    WATCH_MAX_DEPTH = 16, /* of a manager's folder below the watched directory */
    PROBLEM_SIZE = 256
};

/* The links in a watched directory of other stores, whose daemons no longer run. */
struct abandoned_links {
    struct amount amount;
    struct timespec as_of; /* the mtime that .blockfs-kept had */
};

/* All of a store's watched directories. The slots are fixed once their threads run. */
struct watch {
    struct origin origin;
    struct data *data;
    char store_id[STORE_ID_SIZE];
    struct vfs_watch_settings settings;  /* without the paths */
    struct watched *slots[ORIGIN_SLOTS]; /* the first stays NULL, as zero means "not watched" */
    unsigned slot_end;                   /* all from here on are NULL */

    /* For recheck.h. It rises as each request begins, and a node is read once in each round. */
    _Atomic uint64_t round;
    uint64_t managers_round; /* in which all managers were last asked for; under the tree's lock */

    struct ledger *ledgers; /* one for each disk; under the tree's lock */
};

struct watched {
    struct watch *watch;
    struct tree *tree;
    struct block_index *index;
    uint8_t slot;
    char *path;
    struct node *top;        /* stands for "/" */
    struct node *node;       /* stands for the directory itself */
    struct watcher *watcher; /* this and the next two are NULL unless this mount watches it */
    struct rechecker *rechecker;
    struct leftovers *leftovers;

    _Atomic bool is_stopping;
    _Atomic bool is_scanned_on_timer;
    _Atomic uint64_t steps;   /* rises with each file that is looked at, unless the disk hangs */
    _Atomic unsigned opening; /* requests that are opening one of its files */
    _Atomic bool may_have_strays; /* links that could not be removed, and are no longer counted */
    bool needs_sorting_out;       /* for the watcher alone */

    /* The rest is under the tree's lock. */
    enum vfs_events events;
    char problem[PROBLEM_SIZE];
    char keep_problem[PROBLEM_SIZE];
    uint64_t scans;                  /* of all of it, the first included */
    uint64_t missed[VFS_MISS_COUNT]; /* this and the next are for losses.c */
    uint64_t gaps;

    /* Set by sort_out.c. */
    bool has_used_disk;
    bool follows_kill;     /* it has found the links of a daemon that was killed */
    struct ledger *ledger; /* of its disk, or NULL */
    struct abandoned_links abandoned;

    /* For retention.h. */
    struct worker keeper;
    struct builder unsynced; /* of vfs_ino: blocks that have been kept since the last sync */
    int64_t sync_due_ms;
};

/* The store's watched directories, in turn; NULL gives the first. */
struct watched *watched_next(const struct watch *watch, const struct watched *watched);

static inline struct kept_blocks *watched_kept(const struct watched *watched)
{
    return &watched->index->kept[watched->slot];
}

/* Whether Spark has deleted the block, and it is still shown. Needs the lock. */
static inline bool watched_is_kept(const struct node *block)
{
    return !LIST_EMPTY(&block->names) && is_kept(LIST_FIRST(&block->names));
}

/*
 * Opens the directory with O_PATH. The caller does not hold the lock. -ENOMEDIUM for a bare mount
 * point whose disk has kept blocks, which would otherwise be taken to have lost their links.
 */
int watched_open(const struct watched *watched);

/* Whether keep= applies to the file of this name. */
bool watched_should_keep(const struct watched *watched, const char *name);

/* Sets one of the two problems, and logs it if it is new. The caller does not hold the lock. */
void watched_report(struct watched *watched, char problem[PROBLEM_SIZE], const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void watched_clear(struct watched *watched, char problem[PROBLEM_SIZE]);

/* The number of levels from the watched directory down to one of its own. Needs the lock. */
int watched_depth(const struct watched *watched, const struct node *directory);

/* A node's path from the watched directory, which is "." itself. Needs the lock. -ENAMETOOLONG. */
int watched_path_of(const struct watched *watched, const struct node *node, char path[PATH_MAX]);

/*
 * slots.c: each watched directory's place in the tree and in the catalog. The caller holds the
 * tree's lock.
 */

/* Fills watch->slots from the loaded tree. -EUCLEAN, with a line in the log, or -ENOMEM. */
int slots_load(struct watch *watch);

/* NULL if there is none with that path. */
struct watched *slots_find(const struct watch *watch, const char *path);

/* Adds one, with nodes for the directories of its path. A failure is logged. */
int slots_add(struct watch *watch, const char *path, struct watched **watched);

/* Removes the nodes of one that has nothing below it and no kept block, and frees it. */
void slots_remove(struct watched *watched);

/* Frees it alone. Needs no lock, and accepts NULL. */
void slots_free(struct watched *watched);

/*
 * losses.c: counting the blocks that keep= has not kept for their whole time. The counts are stored
 * with the watched directory, so they last as the kept blocks do. The caller holds the tree's lock.
 */

void losses_load(struct watched *watched);

/* A block has been deleted, and is not kept. */
void losses_count_miss(struct watched *watched, enum vfs_miss reason);

/* Blocks may have come and gone unseen, so that their number is not known. */
void losses_count_gap(struct watched *watched);

/* Removes a kept block before its time. The node may be gone afterwards. */
void losses_evict(struct watched *watched, struct node *block);
