/*
 * Finds the one block that a user means by a name or a path. Every application uses the same names,
 * so the directories may hold several blocks of that name. Failures raise errors.
 */
#pragma once

#include "spark/managers/block_scan.h"

struct block_query {
    char **directories; /* borrowed; the block is sought below these */
    size_t directory_count;
    struct bfs_block_id id;
    char name[BFS_NAME_MAX + 1]; /* `id` as Spark prints it */
    struct live_settings settings;

    /* Both are empty unless the block was given by its path. */
    char folder[PATH_MAX];       /* the directory that the path ends in */
    char manager_path[PATH_MAX]; /* the manager's directory that `folder` is, or is a sub-directory
                                    of */
};

/*
 * Takes a command's operands: directories, and then a block's name or path. Returns -EINVAL, which
 * raises no error, if that is no block's name, and may fail as realpath() does, or for a URL
 * that ends in the name.
 *
 * A path limits the query to the manager in which it lies. The whole of the manager's directory is
 * searched, because a range has no file, and its index may be in another sub-directory. That
 * directory takes the last word's place in `words`.
 */
int block_query_take_words(struct block_query *query, char **words, size_t count);

/*
 * Fills in `*scan`, which the caller frees whatever the result, and gives the set of its files that
 * holds the block. Fails if there is no such block, or if it is unclear which one is meant.
 */
int block_query_run(const struct block_query *query, struct block_scan *scan,
                    struct block_set *set);
