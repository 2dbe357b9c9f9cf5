/*
 * Walks a tree that other users may be changing. Each step starts from a descriptor of the folder
 * above it, and follows no link and enters no other mount, so nothing that is swapped in can lead
 * the walk elsewhere. These calls can block.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

struct walk_entry {
    int parent; /* a descriptor of the folder that holds it */
    const char *name;
    const char *path;
    int depth; /* 1 for what lies directly in the walk's top */
    /* -EXDEV for a mount point, -ENAMETOOLONG if it lies too deep, or why it cannot be opened. */
    int error;
    struct statx file; /* unless there is an error */
    int fd;            /* of a folder, while the visit lasts; otherwise -1 */
};

enum {
    WALK_ON = 0,
    WALK_SKIP = 1 /* do not enter this folder */
};

/* Each function returns one of those, or a negative errno that ends the walk. */
struct walk_visitor {
    int (*file)(const struct walk_entry *entry, void *context);    /* optional; all but folders */
    int (*folder)(const struct walk_entry *entry, void *context);  /* before what it holds */
    int (*leave)(const struct walk_entry *entry, void *context);   /* optional; after that */
    int (*failure)(const struct walk_entry *entry, void *context); /* an entry with an error */
    void *context;
};

/*
 * Visits what lies below the open folder `top`, whose path is `path`. A name that vanishes is
 * passed over. Returns zero, a visitor's error, or that of listing a folder.
 */
int confined_walk(int top, const char *path, const struct walk_visitor *visitor);

/* Describes an open file as the walk does. Returns zero or a negative errno. */
int walk_stat(int fd, struct statx *file);

static inline int64_t statx_ms(struct statx_timestamp time)
{
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}
