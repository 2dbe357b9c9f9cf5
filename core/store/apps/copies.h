/*
 * A copy holds what has been fetched of a block. It is one of the store's own files, on disk and
 * with no name, so it counts against disk= and nr_inodes=, and a crash leaves nothing of it. When
 * room is needed, those that are not in use give way, the least recently used first.
 *
 * The caller holds the tree's lock, unless that is said.
 */
#pragma once

#include "base/builder.h"
#include "store/data/payload.h"

/* The `reducers` of a copy of a whole file. */
#define WHOLE_FILE ((struct span){0, 0})

RB_HEAD(copy_set, copy);

struct copy {
    struct node *file;  /* pinned */
    struct node *block; /* in whose set it is */
    struct span reducers;
    int64_t expected_until_ms; /* see copy_expect_open() */
    RB_ENTRY(copy) in_set;
    TAILQ_ENTRY(copy) by_use;
};

struct copies {
    struct data *data;
    TAILQ_HEAD(, copy) by_use;
};

void copies_init(struct copies *copies, struct data *data);

/* NULL if there is none. */
struct copy *copy_find(const struct node *block, struct span reducers);

/* Makes it the last to give way. */
void copy_touch(struct copies *copies, struct copy *copy);

/* The same, and spares it until it is opened, or for a second. */
void copy_expect_open(struct copies *copies, struct copy *copy);

/* Makes a finished draft a copy, unless there is one already. NULL if memory is short. */
struct copy *copy_add(struct copies *copies, struct node *block, struct span reducers,
                      struct node *file);

void copies_drop_of(struct copies *copies, struct node *block);
void copies_drop_all(struct copies *copies);

/* A file that is being filled. Its calls need no lock, and raise errors. All zeros is none. */
struct copy_draft {
    struct node *file; /* pinned */
    struct vfs_file *writer;
    struct builder pending; /* since a map can have thousands of segments of a few bytes */
    uint64_t written;
};

/* `block` gives it its owner and its times. Call copy_draft_free() whatever the result. */
int copy_draft_start(struct data *data, const struct node *block, struct copy_draft *draft);
int copy_draft_append(struct copy_draft *draft, struct bytes bytes);
int copy_draft_finish(struct copy_draft *draft);
void copy_draft_free(struct data *data, struct copy_draft *draft);
