/*
 * Group commit: the thread that writes the tree's changes to the catalog, many in one transaction.
 * This layer decides when something becomes durable; data/durability.c has the rules that it keeps.
 */
#pragma once

#include "store/data/reaper.h"
#include "store/disk/catalog.h"

struct committer {
    struct tree *tree;
    struct disk *disk;
    struct catalog *catalog; /* the thread's alone, once it runs */
    struct worker worker;
    struct reaper reaper;

    struct store_row row;   /* but for next_ino, which is the tree's */
    bool is_row_dirty;      /* it has news that cannot wait for a dirty node */
    struct node_queue dead; /* that a committed row may still name */
    bool is_urgent;

    /* Commits are numbered. These are the latest to begin, to end and to succeed. */
    uint64_t begun;
    uint64_t ended;
    uint64_t succeeded;
    pthread_cond_t has_ended;
    uint64_t failures;
    int last_error;
};

/* These four need no lock. Failures are logged. */
void committer_init(struct committer *committer, struct tree *tree, struct disk *disk);
int committer_open_catalog(struct committer *committer);

/* Starts the thread, and commits what has changed so far, with the store's own row. */
int committer_start(struct committer *committer);

/* Stops the threads, frees the dead nodes that still wait, and closes the catalog. */
void committer_destroy(struct committer *committer);

/* Takes the store's row as it was loaded. Returns whether the disk has stayed mounted since. */
bool committer_load_row(struct committer *committer, const struct store_row *row);

/* Notes what a node's row says, as it is loaded. */
void committer_load_node(struct node *node, const struct node_row *row);

/* For the tree's hooks. */
void committer_note_dirty(struct committer *committer);
void committer_take_dead(struct committer *committer, struct node *node);

/* Starts the next commit without the usual delay. */
void committer_hurry(struct committer *committer);

/* Returns once all changes so far are durable. Drops the lock meanwhile. Failures are logged. */
int committer_wait(struct committer *committer);

/* Returns once the backing files of all dead nodes have left the disk. Drops the lock meanwhile. */
void committer_remove_dead(struct committer *committer);

/* change.c: a node's rows, copied out of the tree so that they can be written without its lock. */

struct change {
    struct change *next;
    struct node *node; /* stays allocated, since only the committer frees a stored node */
    unsigned dirty;    /* its DIRTY_ flags */
    struct inode_rows rows;
};

/* Copies what is dirty of a node. NULL if memory is short. */
struct change *change_of(struct node *node);

/* Frees a list of changes. Needs no lock. */
void change_free_all(struct change *changes);
