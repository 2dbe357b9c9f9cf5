#include "store/watch/events.h"

#define HASH_NONFATAL_OOM 1

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <uthash.h>

/* fanotify and inotify give these bits the same values. */
#define WANTED (IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB)
#define REMOVALS (IN_DELETE | IN_MOVED_FROM)
/* NOLINTNEXTLINE(misc-redundant-expression): that they are equal is the point */
_Static_assert(WANTED == (FAN_CREATE | FAN_DELETE | FAN_MOVE | FAN_MODIFY | FAN_CLOSE_WRITE |
                          FAN_ATTRIB) &&
                   IN_ISDIR == FAN_ONDIR && IN_Q_OVERFLOW == FAN_Q_OVERFLOW,
               "one translation serves both");

/*
 * How an event names its directory: by a watch descriptor in inotify, or a file handle in fanotify.
 */
union key {
    int descriptor;
    struct file_handle handle;
    char bytes[sizeof(struct file_handle) + MAX_HANDLE_SZ];
};

struct mark {
    UT_hash_handle by_key;
    UT_hash_handle by_ino;
    vfs_ino ino;
    char key[];
};

/* ---- Marks ---- */

/* These two return the size of the key. */
static int mark_by_fanotify(int fd, int directory, uint32_t wanted, union key *key)
{
    int mount_id;
    key->handle.handle_bytes = MAX_HANDLE_SZ;
    if (name_to_handle_at(directory, "", &key->handle, &mount_id, AT_EMPTY_PATH) < 0 ||
        fanotify_mark(fd, FAN_MARK_ADD, wanted | FAN_ONDIR | FAN_EVENT_ON_CHILD, directory, NULL) <
            0)
        return -errno;
    return (int)(sizeof key->handle + key->handle.handle_bytes);
}

static int mark_by_inotify(int fd, int directory, uint32_t wanted, union key *key)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", directory);
    key->descriptor = inotify_add_watch(fd, path, wanted | IN_EXCL_UNLINK);
    return key->descriptor < 0 ? -errno : (int)sizeof key->descriptor;
}

static struct mark *find_by_key(const struct events *events, const void *key, size_t size)
{
    struct mark *mark;
    HASH_FIND(by_key, events->marks_by_key, key, size, mark);
    return mark;
}

static struct mark *find_by_ino(const struct events *events, vfs_ino ino)
{
    struct mark *mark;
    HASH_FIND(by_ino, events->marks_by_ino, &ino, sizeof ino, mark);
    return mark;
}

static void forget(struct events *events, struct mark *mark)
{
    if (!mark)
        return;
    if (events->marks_by_key && mark->by_key.tbl)
        HASH_DELETE(by_key, events->marks_by_key, mark);
    if (events->marks_by_ino && mark->by_ino.tbl)
        HASH_DELETE(by_ino, events->marks_by_ino, mark);
    free(mark);
}

static int remember(struct events *events, const union key *key, size_t size, vfs_ino ino)
{
    struct mark *mark = calloc(1, sizeof *mark + size);
    if (!mark)
        return -ENOMEM;
    mark->ino = ino;
    memcpy(mark->key, key, size);
    HASH_ADD(by_key, events->marks_by_key, key, size, mark);
    HASH_ADD(by_ino, events->marks_by_ino, ino, sizeof ino, mark);
    if (mark->by_key.tbl && mark->by_ino.tbl)
        return 0;
    forget(events, mark);
    return -ENOMEM;
}

/* A directory that has moved keeps its key, which must no longer lead to its former node. */
static int mark_for(struct events *events, int directory, uint32_t wanted, vfs_ino ino)
{
    union key key;
    if (events->kind == VFS_EVENTS_NONE)
        return 0;
    int size = events->kind == VFS_EVENTS_FANOTIFY
                   ? mark_by_fanotify(events->fd, directory, wanted, &key)
                   : mark_by_inotify(events->fd, directory, wanted, &key);
    if (size < 0)
        return size;
    forget(events, find_by_key(events, &key, (size_t)size));
    events_unmark(events, ino);
    return remember(events, &key, (size_t)size, ino);
}

int events_mark(struct events *events, int directory, vfs_ino ino)
{
    return mark_for(events, directory, WANTED, ino);
}

int events_mark_removals(struct events *events, int directory, vfs_ino ino)
{
    return mark_for(events, directory, REMOVALS, ino);
}

bool events_is_marked(const struct events *events, vfs_ino ino)
{
    return find_by_ino(events, ino) != NULL;
}

/*
 * Removing a fanotify mark takes the directory's path, which may be gone. So the mark stays until
 * the directory is deleted, and its events are ignored.
 */
void events_unmark(struct events *events, vfs_ino ino)
{
    struct mark *mark = find_by_ino(events, ino);
    if (mark && events->kind == VFS_EVENTS_INOTIFY) {
        int descriptor;
        memcpy(&descriptor, mark->key, sizeof descriptor);
        inotify_rm_watch(events->fd, descriptor);
    }
    forget(events, mark);
}

/* ---- Opening ---- */

/*
 * Unlimited marks need CAP_SYS_ADMIN. Without that, fanotify would not name the writing process
 * either, and inotify does as well.
 */
static int open_fanotify(int sample)
{
    union key key;
    int fd = fanotify_init(FAN_CLASS_NOTIF | FAN_REPORT_DFID_NAME | FAN_UNLIMITED_MARKS |
                               FAN_CLOEXEC | FAN_NONBLOCK,
                           O_RDONLY);
    if (fd < 0 || mark_by_fanotify(fd, sample, WANTED, &key) >= 0)
        return fd;
    close(fd);
    return -1;
}

void events_open(struct events *events, enum vfs_events kind, int sample)
{
    *events = (struct events){.kind = VFS_EVENTS_NONE, .fd = -1};
    if (kind <= VFS_EVENTS_FANOTIFY && (events->fd = open_fanotify(sample)) >= 0)
        events->kind = VFS_EVENTS_FANOTIFY;
    else if (kind <= VFS_EVENTS_INOTIFY &&
             (events->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) >= 0)
        events->kind = VFS_EVENTS_INOTIFY;
}

void events_close(struct events *events)
{
    struct mark *mark = events->marks_by_key;
    HASH_CLEAR(by_key, events->marks_by_key);
    HASH_CLEAR(by_ino, events->marks_by_ino);
    for (struct mark *next; mark; mark = next) {
        next = mark->by_key.next;
        free(mark);
    }
    if (events->fd >= 0)
        close(events->fd);
    *events = (struct events){.kind = VFS_EVENTS_NONE, .fd = -1};
}

/* ---- Reading ---- */

static unsigned translate(uint64_t mask)
{
    return (mask & (IN_CREATE | IN_MOVED_TO) ? EVENT_CAME : 0) |
           (mask & IN_DELETE ? EVENT_DELETED : 0) | (mask & IN_MOVED_FROM ? EVENT_MOVED_AWAY : 0) |
           (mask & IN_CREATE ? EVENT_CREATED : 0) | (mask & IN_MODIFY ? EVENT_WRITTEN : 0) |
           (mask & IN_CLOSE_WRITE ? EVENT_CLOSED : 0) | (mask & IN_ATTRIB ? EVENT_ATTRIBUTES : 0) |
           (mask & IN_ISDIR ? EVENT_ON_DIRECTORY : 0) | (mask & IN_Q_OVERFLOW ? EVENT_OVERFLOW : 0);
}

/* These two return the size of the record. They leave event->directory zero if it has no mark. */
static size_t parse_inotify(const struct events *events, const char *record, struct event *event)
{
    const struct inotify_event *head = (const void *)record;
    const struct mark *mark = find_by_key(events, &head->wd, sizeof head->wd);
    *event =
        (struct event){translate(head->mask), mark ? mark->ino : 0, head->len ? head->name : "", 0};
    return sizeof *head + head->len;
}

/*
 * The head is copied, because it has a field of eight bytes and records are aligned to only four.
 */
static size_t parse_fanotify(const struct events *events, const char *record, struct event *event)
{
    struct fanotify_event_metadata head;
    memcpy(&head, record, sizeof head);
    *event = (struct event){translate(head.mask), 0, "", head.pid};
    if (head.event_len == head.metadata_len)
        return head.event_len;
    const struct fanotify_event_info_fid *info = (const void *)(record + head.metadata_len);
    const struct file_handle *handle = (const void *)info->handle;
    const struct mark *mark = find_by_key(events, handle, sizeof *handle + handle->handle_bytes);
    const char *name = (const char *)handle->f_handle + handle->handle_bytes;
    event->directory = mark ? mark->ino : 0;
    if (info->hdr.info_type == FAN_EVENT_INFO_TYPE_DFID_NAME && strcmp(name, ".") != 0)
        event->name = name;
    return head.event_len;
}

/* FIONREAD gives the bytes that wait. For fanotify it counts only the fixed head of each record. */
void events_read(struct events *events, event_visitor *visit, void *context)
{
    _Alignas(struct inotify_event) char buffer[64 * 1024];
    bool is_fanotify = events->kind == VFS_EVENTS_FANOTIFY;
    int waiting = 0;
    ssize_t size;
    if (events->fd < 0 || ioctl(events->fd, FIONREAD, &waiting) < 0)
        return;
    while (waiting > 0 && (size = read(events->fd, buffer, sizeof buffer)) > 0) {
        for (size_t at = 0, length; at < (size_t)size; at += length) {
            struct event event;
            length = (is_fanotify ? parse_fanotify : parse_inotify)(events, buffer + at, &event);
            waiting -= (int)(is_fanotify ? FAN_EVENT_METADATA_LEN : length);
            if (event.what & EVENT_OVERFLOW || (event.what && event.directory))
                visit(&event, context);
        }
    }
}
