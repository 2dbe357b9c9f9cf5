/*
 * The one way to the files of streaming state and of event logs, wherever they lie.
 *
 * A path here is what io_locate() gave, or such a path with names added to it. All calls are
 * thread-safe, and only read. They fail with a negative errno and raise no error, because callers
 * also use them to find out what a folder is.
 *
 * On a remote store, each call that cannot be answered from earlier ones is a round: a start of
 * rclone, of 100 ms or more. io_survey() and io_prefetch() do the work of many calls in one round.
 * What was listed is remembered, and so does not change, until io_forget().
 */
#pragma once

#include "base/builder.h"
#include "base/error.h"

#include <blockfs/buffer.h>
#include <errno.h>
#include <limits.h>
#include <time.h>

/* One byte more than any path that can be opened, so that one that was cut short cannot be. */
struct path {
    char text[PATH_MAX + 1];
};

struct path path_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Turns a path or URL from a user or an engine into a path. False if no storage has its scheme. */
bool io_locate(const char *location, struct path *path);

/* The same for what a user typed. It raises why not, without any credentials that are in a URL. */
int io_accept(const char *given, struct path *path);

/* Remote paths are URLs, with one spelling for each store, so s3a://B/P becomes s3://B/P. */
bool io_is_remote(const char *path);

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
int io_list_all(const char *folder, struct io_listing *listing); /* those with a dot too */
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

/* ---- Remote stores. For local paths these do nothing, and succeed. ---- */

/*
 * What any call gives if the network, the rights, rclone or $TMPDIR failed. It says nothing about
 * the file, whereas -ENOENT is the store's own answer. error_with_errno() words it as its cause.
 * Further rounds to that bucket then fail at once, until io_forget().
 */
#define IO_STORE_FAILED (-EREMOTEIO)

/*
 * IO_STORE_FAILED if any call has given that since the last io_forget(), and otherwise zero. Ask
 * before you trust a "no" from io_holds(), or call anything missing or damaged. `why` may be NULL.
 */
int io_failure(struct error *why);

/*
 * Lists all that lies below a folder, at any depth, unless that is known. Without it, io_stat() and
 * io_list() take a round for each folder, and two for a path whose folder was not listed.
 */
int io_survey(const char *folder);

/*
 * Copies files to $TMPDIR, many at a time, in one round for each bucket. `paths` holds each with
 * its NUL, as io_want() appends them. It skips those that are here already, and those that do not
 * exist. They need not have been listed. A file that has vanished since its listing is missing from
 * then on, and one that was replaced has the size of its copy.
 */
int io_prefetch(const struct builder *paths);
void io_want(struct builder *paths, const char *path);

/* The same without copies: io_stat() then knows each file's size, or that there is no such file. */
int io_probe(const struct builder *paths);

/*
 * Forgets what was listed at and below `path`, and all failures. A copy is used again if the next
 * listing shows its file unchanged, and is removed if not.
 */
void io_forget(const char *path);

/*
 * Removes the copies that were used longest ago, until at most `bytes` are left. What is open,
 * mapped or linked by scratch_link() stays readable, but a path from io_fetch() does not.
 */
void io_trim(uint64_t bytes);
