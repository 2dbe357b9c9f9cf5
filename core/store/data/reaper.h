/* The thread that removes the backing files of dead nodes, so that no request waits for that. */
#pragma once

#include "store/disk/worker.h"
#include "store/tree/node.h"

STAILQ_HEAD(node_queue, node);

struct reaper {
    struct tree *tree;
    struct disk *disk;
    struct worker worker;
    struct node_queue removable;
    uint64_t dead_bytes; /* of all dead nodes that have a file, removable yet or not */
    vfs_ino settled_ino; /* the highest that the catalog may give as its own */
    unsigned batches;    /* that are being removed, on any thread */
    pthread_cond_t batch_ended;
};

/* Needs no lock. */
void reaper_init(struct reaper *reaper, struct tree *tree, struct disk *disk);

/* Take over dead nodes whose files rule 7 of durability.c lets go. The queue is emptied. */
void reaper_take(struct reaper *reaper, struct node_queue *dead);
void reaper_take_one(struct reaper *reaper, struct node *dead);

/* Returns once the files of all those are gone, and helps with that. Drops the lock meanwhile. */
void reaper_finish(struct reaper *reaper);
