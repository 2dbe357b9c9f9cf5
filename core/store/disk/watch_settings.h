/* What callers of the store say, and are told, of watched directories. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum vfs_events {
    VFS_EVENTS_BEST, /* the first of the others that works */
    VFS_EVENTS_FANOTIFY,
    VFS_EVENTS_INOTIFY,
    VFS_EVENTS_NONE /* the directory is scanned on a timer */
};

static inline const char *vfs_events_name(enum vfs_events events)
{
    return events == VFS_EVENTS_FANOTIFY  ? "fanotify"
           : events == VFS_EVENTS_INOTIFY ? "inotify"
                                          : "none";
}

#define VFS_DEFAULT_KEEP_MAX_PERCENT 10

struct vfs_watch_settings {
    char **paths;
    size_t count;
    enum vfs_events events;
    double keep_max_percent; /* of each disk's inodes, and of its bytes unless the next is set */
    uint64_t keep_max_bytes; /* BFS_NO_LIMIT if it is not */
};

/* Why a block that Spark has deleted is not kept. Stores hold counts in this order. */
enum vfs_miss {
    VFS_MISS_NO_DAEMON,   /* it was deleted while no daemon had a link to it on record */
    VFS_MISS_TOO_SOON,    /* before the daemon could link it */
    VFS_MISS_UNFINISHED,  /* while it was open for writing, or just after its close */
    VFS_MISS_WRITER_DIED, /* its executor ended while writing it */
    VFS_MISS_KEEP_MAX,
    VFS_MISS_RESERVE,
    VFS_MISS_FAILURE, /* its link could not be made or synced, or was lost */
    VFS_MISS_COUNT
};

static inline const char *vfs_miss_name(enum vfs_miss reason)
{
    static const char *const names[VFS_MISS_COUNT] = {
        "no_daemon", "too_soon", "unfinished", "writer_died", "keep_max", "reserve", "failure"};
    return names[reason];
}

/* The folders spark-UUID and blockmgr-UUID that a watched directory has from before the mount. */
struct vfs_leftovers {
    uint64_t folders;
    uint64_t bytes;
    bool is_measured; /* or else the bytes of some are still missing */
};

/* One watched directory. Each problem is a sentence, or empty. */
struct vfs_watched {
    const char *path;
    bool is_watched; /* or else an earlier mount watched it, and only its kept blocks are left */
    enum vfs_events events;
    bool is_scanned_on_timer;
    bool is_stalled;
    const char *problem;
    const char *keep_problem;
    uint64_t scans; /* of all of it, the first included */
    uint64_t kept_blocks;
    uint64_t kept_bytes;
    uint64_t evictions;
    uint64_t missed; /* blocks that Spark has deleted, and that were not kept */
    uint64_t missed_by_reason[VFS_MISS_COUNT];
    uint64_t gaps; /* times when blocks may have come and gone unseen */
    struct vfs_leftovers leftovers;
};

typedef void vfs_watched_visitor(const struct vfs_watched *watched, void *context);
