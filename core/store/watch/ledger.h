/*
 * The account of all hard links on one disk, and the order in which they make room for new ones.
 *
 * A daemon that is killed or stopped frees nothing, so the links must be within their limit at
 * every moment. Hence a link is counted before it is made, and until it has been removed:
 *
 *     ledger_add()  ->  linkat()  ->  ledger_file()  ->  ledger_drop()  ->  unlinkat()
 *                                                                       ->  ledger_forget()
 *
 * Nothing here touches the disk; link_limits.h does. The caller holds the tree's lock.
 */
#pragma once

#include "store/watch/watched.h"

struct link {
    TAILQ_ENTRY(link) in_queue; /* of its bundle, or of the dropped links */
    struct bundle *bundle;      /* NULL until it is filed, and again once it is dropped */
    struct node *block;         /* NULL once it is dropped */
    vfs_ino ino;                /* of the block, and so the link's name */
    uint64_t bytes;
    uint8_t slot;
    bool is_kept;      /* Spark has deleted the block, so removing the link frees its space */
    bool is_confirmed; /* for sort_out.c */
};
TAILQ_HEAD(link_queue, link);

/*
 * A bundle is the links that go together: those of one RDD or broadcast, a shuffle's index files,
 * or the shuffle's other files.
 */
struct bundle_key {
    uint64_t owner; /* its application, or else its manager */
    int64_t id;
    enum bfs_block_type type;
    bool is_index;
};

/* What the ledger must know of a block that is to get a link. */
struct candidate {
    struct node *block;
    struct bundle_key key;
    uint64_t bytes;
    int64_t written_ns; /* since 1970 */
};

RB_HEAD(bundles_by_key, bundle);
RB_HEAD(bundles_by_age, bundle);

struct ledger {
    struct ledger *next;
    struct watch *watch;
    dev_t device;

    struct amount held;     /* by all links, also those that are being made or removed */
    struct amount dropped;  /* of that, by links that are to be removed */
    struct amount indexes;  /* by filed links to index files */
    struct amount released; /* by all kept blocks that were ever dropped */
    struct amount freed;    /* of that, by those whose links have been removed */
    struct link_queue to_remove;
    pthread_cond_t has_shrunk; /* `held` has */

    struct bundles_by_key by_key;
    struct bundles_by_age by_age[2][2]; /* by is_index, and by whether they have kept blocks */
    uint64_t bundles_made;

    /* For link_limits.c: what the last measurement of the disk gave. */
    struct amount most;
    struct amount reserve;
    struct amount available;
    struct amount freed_before; /* `freed` when that measurement began */
};

/* The ledger of a disk, which lasts until ledgers_free(). NULL if memory is short. */
struct ledger *ledger_of(struct watch *watch, dev_t device);

/* No other thread is left. */
void ledgers_free(struct watch *watch);

/* `block` has a name, and `bytes` is the space that its file takes. */
struct candidate ledger_candidate(struct node *block, uint64_t bytes, struct timespec written);

/* Counts a link, which no other thread will drop until it is filed. NULL if memory is short. */
struct link *ledger_add(struct ledger *ledger, const struct candidate *candidate);

/* Sets the block's link, once that exists. If memory is short it is dropped, with -ENOMEM. */
int ledger_file(struct ledger *ledger, struct link *link, const struct candidate *candidate);

/* These two are for a filed link. */
void ledger_resize(struct ledger *ledger, struct link *link, uint64_t bytes);
void ledger_note_kept(struct ledger *ledger, struct link *link);

/* Takes the link from its block, and queues it in `to_remove` for the keeper. */
void ledger_drop(struct ledger *ledger, struct link *link);

/* Takes a dropped link out of that queue. The caller removes it, and then forgets it. */
void ledger_take(struct ledger *ledger, struct link *link);

/* Frees a link that is not on the disk, and is in no queue unless it is filed. */
void ledger_forget(struct ledger *ledger, struct link *link);

/*
 * Drops the oldest bundle's links, and removes its kept blocks. Index files go last, unless they
 * take half of ledger->most. The candidate's own shuffle or RDD loses only one link. False if all
 * that is left is worth more than the candidate, which may be NULL.
 */
bool ledger_evict(struct ledger *ledger, const struct candidate *candidate, enum vfs_miss reason);

/* Removes the kept blocks of the oldest bundle that has any. False if there is none. */
bool ledger_evict_kept(struct ledger *ledger);

/* The same among all disks, for when the daemon's own limits are reached. */
bool ledgers_evict_kept(struct watch *watch);
