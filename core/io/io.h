/*
 * The one way to the files of streaming state and of event logs, wherever they lie.
 *
 * A path here is what io_locate() gave, or such a path with names added to it. All calls are
 * thread-safe, and only read. They fail with a negative errno and raise no error, because callers
 * also use them to find out what a folder is.
 */
#pragma once

#include "base/builder.h"

#include <blockfs/buffer.h>
#include <limits.h>
#include <time.h>

/* One byte more than any path that can be opened, so that one that was cut short cannot be. */
struct path {
    char text[PATH_MAX + 1];
};

struct path path_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Turns a path or URL from a user or an engine into a path. False if no storage has its scheme. */
bool io_locate(const char *location, struct path *path);

/* Gives the absolute path, without links or dots, of something that exists. */
int io_resolve(const char *path, char resolved[PATH_MAX]);

struct io_status {
    bool is_folder;
    bool is_file; /* a regular one */
    uint64_t size;
    struct timespec modified; /* its contents */
    struct timespec changed;  /* its contents, name or rights */
    uint64_t identity[2];     /* differs once another file has replaced a mapped one */
};

/* Follows links. After a failure the status is all zeros. It may be NULL. */
int io_stat(const char *path, struct io_status *status);

/* Whether `name`, which may have slashes, is seen to be in the folder. */
bool io_holds(const char *folder, const char *name);

/* False only if nothing is there. A file that we may not look at exists, and fails to open. */
bool io_exists(const char *path);

/* The names in a folder, without those that start with a dot, such as Hadoop's checksums. */
struct io_listing {
    char **names;
    size_t count;
};

/* The names come in any order. After a failure the listing is empty, and need not be freed. */
int io_list(const char *folder, struct io_listing *listing);
void io_listing_sort(struct io_listing *listing); /* with numbers in their natural order */
void io_listing_free(struct io_listing *listing);

/* Opens a regular file, of which bfs_buffer_read() then reads any range. The caller frees it. */
int io_open(const char *path, struct bfs_buffer **file);

/* Appends all of a file, or fails with -EFBIG if it has more than `limit` bytes. */
int io_read(const char *path, size_t limit, struct builder *bytes);

/* Gives all of a file of any size, until io_unmap(). `*bytes` starts empty. */
int io_map(const char *path, struct bytes *bytes, struct io_status *status);
void io_unmap(struct bytes bytes);

/* For a library that opens files itself: a file or folder on the local disk with the same bytes. */
int io_fetch(const char *path, struct path *local);
