/*
 * One pass over a watched directory's changes: making the tree equal to what the disk has now.
 *
 * An event only says where to look. What is found there decides, so events may come merged, late or
 * twice, and a scan is just a look at every name. All of this runs on the directory's own watcher
 * thread, without the tree's lock. No other thread removes its directories or its live files, so
 * pointers to those stay good while the lock is dropped.
 */
#pragma once

#include "store/watch/events.h"
#include "store/watch/owners.h"

/* Events in the folder of links are reported under this number, which no node has. */
#define LINKS_INO VFS_MAX_INO

struct pass {
    struct watched *watched;
    struct events *events;
    struct owner_search *owners;
    /* Has the next pass act on this event. False if it cannot. */
    bool (*postpone)(const struct event *event, void *context);
    void *context;
    bool is_full_scan; /* which may find too many blocks to postpone them all */
    bool has_gap;      /* blocks may have come and gone unseen */
    bool may_be_remote;
    int root;       /* the watched directory, or a negative errno */
    int links;      /* its folder of links, or a negative errno; zero until it is needed */
    int mark_error; /* of a directory whose events could not be had */
    int error;      /* by which something that exists is not shown */
};

/* Opens the watched directory. Call pass_end() even if pass->root is an error. */
void pass_begin(struct pass *pass);
void pass_end(struct pass *pass);

/* Opens the folder of links, once in a pass. If it cannot, the status says why. */
int pass_links(struct pass *pass);

/* The directory that an event names, or NULL if it has been removed meanwhile. */
struct node *pass_find_directory(struct pass *pass, vfs_ino ino);

/* Opens a directory of the tree. -ESTALE if another is in its place now. */
int pass_open(struct pass *pass, const struct node *directory);

/* NULL if the directory has no names in the tree. */
struct entry *pass_first_entry(struct pass *pass, const struct node *directory);

bool pass_error_means_gone(int error);

/* Notes a failure, unless it only means that the file has gone. */
void pass_note_error(struct pass *pass, int error);

/*
 * linking.c: when a live block gets its link.
 *
 * Only a finished block has one. A file that is still open for writing could grow past keep_max=
 * while the daemon is dead, and would be kept half written.
 */

/* A block as a pass has just found it. */
struct sighting {
    const struct event *event;
    int directory; /* open */
    struct node *block;
    enum bfs_block_type type;
    const struct stat *file;
    bool has_changed; /* its size or its mtime, since its node last saw them; or the node is new */
};

/* Gives the block a link or takes its link away. If it has none, its `miss` says why. */
void linking_follow(struct pass *pass, const struct sighting *sighting);
