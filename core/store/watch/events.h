/*
 * The kernel's notices of changes in a set of directories, by fanotify or by inotify. Only notices
 * are asked for, never permission events, so no process ever waits for the daemon. One thread uses
 * a struct events at a time.
 */
#pragma once

#include "block/ino.h"
#include "store/disk/watch_settings.h"

/* One event may have several of these, in no known order. */
enum {
    EVENT_CAME = 1 << 0, /* created, or moved here */
    EVENT_DELETED = 1 << 1,
    EVENT_MOVED_AWAY = 1 << 2,
    EVENT_CREATED = 1 << 3,
    EVENT_WRITTEN = 1 << 4,
    EVENT_CLOSED = 1 << 5, /* by one who had it open for writing */
    EVENT_ATTRIBUTES = 1 << 6,
    EVENT_ON_DIRECTORY = 1 << 7,
    EVENT_OVERFLOW = 1 << 8, /* others have been lost; it has no directory and no name */

    /* These are not the kernel's. */
    EVENT_MANY_TEMPS = 1 << 9,     /* stands for all temp blocks of a directory */
    EVENT_SECOND_LOOK = 1 << 10,   /* the last pass asked for it, and no write has followed */
    EVENT_MAY_BE_CLOSED = 1 << 11, /* a close was reported before a write that it may follow */
};

struct event {
    unsigned what;
    vfs_ino directory;
    const char *name; /* empty for the directory itself; it lives for the visit */
    pid_t pid;        /* of whoever made the change; zero if that is unknown */
};

struct events {
    enum vfs_events kind;
    int fd; /* readable while events wait; -1 for VFS_EVENTS_NONE */
    struct mark *marks_by_key;
    struct mark *marks_by_ino;
};

/* Opens the kind that is asked for, or the next best that works for the directory `sample`. */
void events_open(struct events *events, enum vfs_events kind, int sample);
void events_close(struct events *events);

/* Asks for all events of an open directory, to be reported under `ino`. */
int events_mark(struct events *events, int directory, vfs_ino ino);
/* The same, but asks only for the names that are deleted or moved away. */
int events_mark_removals(struct events *events, int directory, vfs_ino ino);
void events_unmark(struct events *events, vfs_ino ino);
bool events_is_marked(const struct events *events, vfs_ino ino);

/* Visits all that wait now, and none that come later, so that a busy writer cannot hold it here. */
typedef void event_visitor(const struct event *event, void *context);
void events_read(struct events *events, event_visitor *visit, void *context);
