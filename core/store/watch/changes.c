#include "store/watch/changes.h"

#define HASH_NONFATAL_OOM 1

#include "store/watch/reconcile.h"

#include <stdlib.h>
#include <unistd.h>
#include <uthash.h>

enum {
    MAX_PENDING = 65536,
    /*
     * Listing a directory costs about as much as handling 8 events, plus one for every 8 names in
     * it.
     */
    EVENTS_PER_LISTING = 8,
    NAMES_PER_EVENT = 8
};

struct key {
    vfs_ino directory;
    char name[NAME_MAX + 1];
};

struct pending {
    UT_hash_handle hh;
    unsigned what;
    pid_t pid;
    size_t temp_events; /* these two only for an empty name, in changes_add_temp() */
    size_t max_temp_events;
    vfs_ino directory; /* this and the name are the key */
    char name[];
};

static struct pending *find_or_add(struct changes *changes, const struct event *event)
{
    struct key key = {.directory = event->directory};
    size_t length = strnlen(event->name, NAME_MAX);
    size_t size = offsetof(struct key, name) + length;
    memcpy(key.name, event->name, length);
    struct pending *pending;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): every byte is set */
    HASH_FIND(hh, changes->by_name, &key, size, pending);
    if (pending || HASH_COUNT(changes->by_name) >= MAX_PENDING ||
        !(pending = calloc(1, sizeof *pending + length + 1)))
        return pending;
    pending->directory = key.directory;
    memcpy(pending->name, key.name, length);
    HASH_ADD(hh, changes->by_name, directory, size, pending);
    if (pending->hh.tbl)
        return pending;
    free(pending);
    return NULL;
}

/*
 * fanotify merges a close into an earlier event of the same process. So it can overtake the write
 * of another process, as when a shell opens and closes the file that its command writes.
 */
static bool may_be_overtaken(const struct event *event, const struct pending *earlier)
{
    return event->what & EVENT_WRITTEN && earlier->what & EVENT_CLOSED &&
           earlier->pid != event->pid;
}

bool changes_add(struct changes *changes, const struct event *event)
{
    struct pending *pending = find_or_add(changes, event);
    if (!pending)
        return false;
    if (may_be_overtaken(event, pending))
        pending->what |= EVENT_MAY_BE_CLOSED;
    if (event->what & (EVENT_CAME | EVENT_WRITTEN)) /* an earlier close no longer counts */
        pending->what &= ~(unsigned)(EVENT_CLOSED | EVENT_SECOND_LOOK);
    pending->what |= event->what;
    if (event->what & (EVENT_CAME | EVENT_CLOSED))
        pending->pid = event->pid;
    return true;
}

static size_t events_worth_a_listing(struct tree *tree, vfs_ino ino)
{
    tree_lock(tree);
    const struct node *node = node_find(tree, ino);
    size_t names = node ? node->directory->name_count : 0;
    tree_unlock(tree);
    return EVENTS_PER_LISTING + names / NAMES_PER_EVENT;
}

bool changes_add_temp(struct changes *changes, struct tree *tree, const struct event *event)
{
    struct pending *whole =
        find_or_add(changes, &(struct event){.directory = event->directory, .name = ""});
    if (!whole)
        return false;
    if (whole->temp_events++ == 0)
        whole->max_temp_events = events_worth_a_listing(tree, event->directory);
    if (whole->temp_events <= whole->max_temp_events)
        return changes_add(changes, event);
    whole->what = EVENT_MANY_TEMPS;
    return true;
}

/*
 * Sorts by directory, so that each is opened once. A directory's own event comes before its names'.
 */
static int compare_places(const struct pending *a, const struct pending *b)
{
    if (a->directory != b->directory)
        return a->directory < b->directory ? -1 : 1;
    return (a->name[0] != '\0') - (b->name[0] != '\0');
}

static void close_directory(struct open_directory *directory)
{
    if (directory->node && directory->fd >= 0)
        close(directory->fd);
    directory->node = NULL;
}

/* Leaves directory->node NULL if the directory has been removed meanwhile. */
static void enter(struct pass *pass, struct open_directory *directory, vfs_ino ino)
{
    if (directory->node && directory->node->ino == ino)
        return;
    close_directory(directory);
    directory->node = pass_find_directory(pass, ino);
    if (directory->node)
        directory->fd = pass_open(pass, directory->node);
}

typedef void reconciler(struct pass *, struct open_directory, const struct event *);

/* A step acts on the events that have all of `with` and none of `without`. */
struct step {
    unsigned with;
    unsigned without;
    reconciler *reconcile;
};

static void apply(const struct changes *changes, struct pass *pass, const struct step *step)
{
    struct open_directory directory = {NULL, -1};
    for (const struct pending *pending = changes->by_name; pending; pending = pending->hh.next) {
        if (!pending->what || (pending->what & (step->with | step->without)) != step->with)
            continue;
        enter(pass, &directory, pending->directory);
        struct event event = {pending->what, pending->directory, pending->name, pending->pid};
        if (directory.node)
            step->reconcile(pass, directory, &event);
    }
    close_directory(&directory);
}

/*
 * Directories' rights come first, since they decide who may read kept blocks. A file goes before
 * its deleted directory does, because only its own event tells whether it was deleted or moved.
 */
void changes_apply(struct changes *changes, struct pass *pass)
{
    static const struct step steps[] = {
        {EVENT_ON_DIRECTORY | EVENT_ATTRIBUTES, 0, reconcile_removal},
        {EVENT_MOVED_AWAY, 0, reconcile_removal},
        {EVENT_DELETED, EVENT_MOVED_AWAY | EVENT_ON_DIRECTORY, reconcile_removal},
        {EVENT_DELETED | EVENT_ON_DIRECTORY, 0, reconcile_removal},
        {0, 0, reconcile_event},
    };
    HASH_SORT(changes->by_name, compare_places);
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        apply(changes, pass, &steps[i]);
    changes_clear(changes);
}

void changes_abandon(struct changes *changes, struct pass *pass)
{
    HASH_SORT(changes->by_name, compare_places);
    apply(changes, pass, &(struct step){EVENT_CAME, 0, reconcile_count_if_gone});
    changes_clear(changes);
}

void changes_clear(struct changes *changes)
{
    struct pending *pending = changes->by_name;
    HASH_CLEAR(hh, changes->by_name);
    for (struct pending *next; pending; pending = next) {
        next = pending->hh.next;
        free(pending);
    }
}
