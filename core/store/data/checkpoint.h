/*
 * A checkpoint makes all closed files durable at once, by one sync of the whole disk. A thread
 * takes one soon after any file is closed. This file also writes each node's epoch.
 */
#pragma once

#include "store/data/committer.h"

struct checkpointer {
    struct committer *committer;
    struct worker worker;
    bool is_needed;
    bool is_under_way;
    pthread_cond_t has_ended;
};

/* Needs no lock. */
void checkpointer_init(struct checkpointer *checkpointer, struct committer *committer);

void checkpoint_request(struct checkpointer *checkpointer);

/* Makes all closed files and all names durable. Drops the lock meanwhile. */
int checkpoint_now(struct checkpointer *checkpointer);

/* The backing file is complete: gives it the present epoch, for the next checkpoint to sync. */
void epoch_mark_complete(struct checkpointer *checkpointer, struct node *file);

/* The file has changed, so it is complete no longer. */
void epoch_mark_changed(struct tree *tree, struct node *file);

/* An fsync() has made all of its bytes durable. */
void epoch_mark_synced(struct tree *tree, struct node *file);

/* A sync of the file may have failed. */
void epoch_doubt(struct checkpointer *checkpointer, struct node *file);

/* The same for each unsynced file, since a sync of the disk or a shard does not say what it lost.
 */
void epoch_doubt_all(struct checkpointer *checkpointer);

/* The bytes that such a sync may have lost are the file's no longer. */
void epoch_lift_doubt(struct node *file);
