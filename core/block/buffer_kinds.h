/*
 * Further kinds of struct bfs_buffer, which the public header does not offer. Each constructor
 * takes ownership of what it is given, on failure too, and can fail with -ENOMEM.
 */
#pragma once

#include <blockfs/buffer.h>
#include <sys/stat.h>

struct buffer_reader {
    /* Asked only for bytes within the size. Gives all of them, or a negative errno. */
    int (*read)(void *context, void *bytes, size_t size, uint64_t offset);
    void (*close)(void *context);
    void *context;
};

int buffer_of_reader(struct buffer_reader reader, uint64_t size, struct bfs_buffer **buffer);

/* As bfs_buffer_open(), with further flags for open(2). */
int buffer_open_with(const char *path, int flags, struct bfs_buffer **buffer);

/* Describes the file behind a buffer as it is now. -EBADF if there is none. */
int buffer_stat(const struct bfs_buffer *buffer, struct stat *file);

/* A part of `whole`, which it takes over. The part must lie within it. */
int buffer_take_part(struct bfs_buffer *whole, uint64_t offset, uint64_t size,
                     struct bfs_buffer **part);

/* The same, but `whole` is borrowed, and must outlive the part. */
int buffer_borrow_part(const struct bfs_buffer *whole, uint64_t offset, uint64_t size,
                       struct bfs_buffer **part);
