/*
 * An origin is a source of blocks as a mount has it: it puts managers and their files into the
 * tree, keeps them up to date, and opens the files' bytes. There are three: the store's own files
 * (own_files.c), the watched directories (watch/watch.h) and running applications (apps/running.h).
 * The table is in ops/origins.c.
 *
 * Each node has the number of a slot, and each slot belongs to one origin. Code above this header
 * calls the node's origin, and never asks which one that is.
 */
#pragma once

#include "base/caller.h"
#include "store/disk/origin_settings.h"
#include "store/tree/node.h"

#include <limits.h>

struct data;
struct entry;
struct inventory_head;
struct payload;
struct live_app;
struct vfs_range;

/* An origin's own state begins with this. */
struct origin {
    const struct origin_kind *kind;
};

/* Any call but `load` and `open` may be NULL. The caller holds no lock, unless that is said. */
struct origin_kind {
    /*
     * Only this daemon writes and deletes the files. So a node's size is exact, a file is still
     * there when it is first read, and the store chooses its storage level.
     */
    bool holds_its_files;

    /* ---- The origin's life. Each failure raises an error. ---- */

    /* Makes the origin, and claims in data->origins the slots that the loaded tree has for it. */
    int (*load)(struct data *data, struct origin **origin);
    /* For a mount. It returns once the tree shows the blocks, or their disks do not answer. */
    int (*start)(struct origin *origin, const struct vfs_origin_settings *settings);
    /* Ends its threads. It may be called again. */
    void (*stop)(struct origin *origin);
    void (*free)(struct origin *origin);

    /* ---- Requests ---- */

    /* Brings the tree up to date; see vfs_catch_up(). */
    void (*catch_up)(struct origin *origin, vfs_ino about);
    /* Visits each of its slots that the caller may know of, or with NULL all. It locks the tree. */
    void (*describe)(struct origin *origin, const struct caller *caller, vfs_watched_visitor *visit,
                     void *context);
    void (*describe_apps)(struct origin *origin, vfs_running_app_visitor *visit, void *context);

    /* Whether owners, modes or ACLs may have changed although catch_up() has not seen that. */
    bool (*may_have_stale_rights)(struct origin *origin);
    /*
     * These two need the tree's lock. The first asks for the rights of a node and of each directory
     * above it, or with NULL of all its managers. The second waits for what was asked about a slot,
     * or with ORIGIN_SLOTS about any, and drops the lock meanwhile.
     */
    void (*ask_for_rights)(struct origin *origin, struct node *node, bool with_subdirs);
    void (*await_rights)(struct origin *origin, unsigned slot);

    /*
     * For an origin whose files a command can open by itself; see spark/managers/inventory.h. Both
     * need the tree's lock, and take an entry that is no alias. The first fills in the head for the
     * block's manager, with only the folders that the caller could find anyway.
     */
    void (*locate_manager)(struct origin *origin, const struct entry *block,
                           const struct caller *caller, struct inventory_head *head);
    void (*locate_block)(const struct entry *block, char place[NAME_MAX + 1]);

    /* ---- Files whose bytes must be fetched. An origin has all three calls, or none. ---- */

    /* Needs the tree's lock. Until it is fetched, a file's size may be an estimate. */
    bool (*is_unfetched)(const struct node *file);
    /*
     * Needs the tree's lock. `range` has the map's two files. Returns 1 once it has filled in the
     * rest without fetching, or 0 if both files are at hand, so that the index can be read.
     */
    int (*find_range)(struct origin *origin, struct node *index, struct span reducers,
                      struct vfs_range *range);
    /*
     * Makes sure of a pinned file's bytes, or with any `reducers` of that range of a data file.
     * -ENOENT if it has gone; any other failure raises an error.
     */
    int (*fetch)(struct origin *origin, struct node *file, struct span reducers);

    /* ---- Files of a running application ---- */

    /* Needs the tree's lock, and drops it during the visit. See vfs_visit_app_of(). */
    int (*visit_app)(struct origin *origin, const struct node *file,
                     int (*visit)(struct live_app *app, void *context), void *context);

    /* ---- Files ---- */

    /* Needs the payload's lock. Gives a descriptor, for O_RDONLY or O_WRONLY, or raises an error.
     */
    int (*open)(struct payload *payload, int access);
    /* Needs the payload's lock. One of its open files has been closed. */
    void (*closed)(struct payload *payload);
    /* Makes the file survive a power cut. */
    int (*sync)(struct payload *payload);
    /* Needs the tree's lock. The node has lost its last name and its last pin. */
    void (*died)(struct origin *origin, struct node *node);
};

/* The origin of the files that the store holds itself, in memory or in backing files. */
extern const struct origin_kind own_files;
