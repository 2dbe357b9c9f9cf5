/*
 * A range is a block that has no file of its own, but is a run of bytes in a data file: one
 * reducer's segment, a batch of neighbouring segments, or a chunk of a merged file.
 *
 * This finds the index and the data file from the range's name, for the store and for the commands
 * alike. index_find_range() then finds the bytes. Nothing here keeps state or logs.
 */
#pragma once

#include <blockfs/block_id.h>

/* The names of the files that hold a segment, batch or chunk, and its parts [first, end). */
struct range_address {
    char index_name[BFS_NAME_MAX + 1];
    char data_name[BFS_NAME_MAX + 1];
    uint32_t first;
    uint32_t end;
};

/*
 * For a chunk, `app` is the application in the merged files' names; otherwise it may be NULL.
 * -EINVAL if `id` is no range; -ENOENT for a batch of no reducers; -ENAMETOOLONG for a long `app`.
 */
int range_address_of(const struct bfs_block_id *id, const char *app, struct range_address *address);

/* Tells whether `id` is a segment, a batch or a chunk. */
bool range_is_named_by(const struct bfs_block_id *id);

/* The blocks of one manager, among which a range's files are sought. The caller supplies this. */
struct range_lookup {
    /* Sets `*file` to the caller's own handle for a block, or to NULL if there is no such block. */
    int (*find)(void *context, const char *name, void **file);

    /*
     * Each call gives the name of the next merged index that is like `pattern` apart from its
     * application, which `pattern` leaves empty. Returns NULL after the last.
     */
    const char *(*next_merged_index)(void *context, const char *pattern);
    void *context;
};

struct range_files {
    struct range_address address;
    void *index;
    void *data; /* NULL if there is none, as for a map without output */
};

/*
 * Fails with -ENOENT if `id` is no range or its index is missing, with -ENOTUNIQ if the merged
 * files of several applications hold such a chunk, or as `lookup->find` does. It does no I/O of its
 * own.
 */
int range_find_files(const struct bfs_block_id *id, const struct range_lookup *lookup,
                     struct range_files *files);
