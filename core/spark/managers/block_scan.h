/*
 * Finds the blocks below some directories, and sorts them into sets of files that belong together.
 *
 * An executor has a manager's directory in each of its local directories, and Spark may put a map's
 * index in one and its data file in another. So a set can span directories, unless they belong to
 * different applications, or the names are ambiguous.
 */
#pragma once

#include "spark/formats/finder.h"
#include "spark/managers/held_files.h"
#include "spark/managers/source.h"

#include <time.h>

/*
 * The files of a map's output, a merged file with its index, a broadcast's pieces, or any other
 * single block. `files` points into the scan's list, and is sorted by name.
 */
struct block_set {
    struct found_block *files;
    size_t count;
};

struct block_scan {
    const char *sought; /* what to call the blocks when a directory has none; or NULL */
    struct timespec began;
    struct block_list list;
    struct block_set *sets;
    size_t count;
};

/*
 * Set `scan->list.scope` and `scan->sought` first, and zero the rest. A
 * block that a mount shows under two paths counts once. A negative errno raises an error. Free
 * the scan whatever the result.
 */
int block_scan_run(struct block_scan *scan, char *const directories[], size_t count);
void block_scan_free(struct block_scan *scan);

/* Fails with -EMEDIUMTYPE, if a block was found in a view that decodes it. */
int block_scan_refuse_decoded(const struct block_scan *scan);

/* The set's file of that kind, or NULL. A pending file (NAME.UUID) does not count. */
const struct found_block *block_set_file(const struct block_set *set, enum bfs_block_kind kind);

/* As block_failure(), for any file of the set. */
const char *block_set_failure(const struct block_set *set, int *error);

/*
 * If two files of the set have the same name, returns the first; the second follows it. Otherwise
 * NULL. It happens only where two sub-directories of one manager hold that name.
 */
const struct found_block *block_set_duplicate(const struct block_set *set);

/*
 * A struct finder that opens the files of one set of blocks, and the ranges within them. Set `set`,
 * `folder` and `held`, which are borrowed, and zero the rest. This must outlive the finder.
 */
struct set_search {
    const struct block_set *set;
    const char *folder; /* where the user pointed, whose source may serve ranges itself; or NULL */
    struct held_files *held;  /* or NULL */
    const char *index_damage; /* what is wrong with the index, when a range fails with -EIO */
    size_t next;
};

struct finder set_finder(struct set_search *search);
