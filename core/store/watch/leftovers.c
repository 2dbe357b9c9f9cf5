#include "store/watch/leftovers.h"

#include "spark/managers/confined_walk.h"
#include "spark/managers/leftover.h"
#include "store/watch/untrusted.h"

#define HASH_NONFATAL_OOM 1

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <uthash.h>

enum {
    PAUSE_PER_WORK_TIME = 50 /* so that measuring again takes a fiftieth of one core at most */
};

struct leftover {
    UT_hash_handle hh;
    vfs_ino folder;
    uint64_t bytes;
    bool is_measured;
    bool is_stale;
};

/* Under the tree's lock. Only the measurer removes from the table, so it may drop the lock. */
struct leftovers {
    struct leftover *by_folder;
    _Atomic bool has_any; /* which spares the events of most directories the lock */
    int64_t mounted_ms;
    struct worker measurer;
    bool has_new;
    bool is_asked;
    int64_t rested_ms; /* before which nothing is measured again */
};

/* NULL if it has been removed or renamed. */
static struct node *node_of(const struct watched *watched, const struct leftover *leftover)
{
    struct node *node = node_find(watched->tree, leftover->folder);
    return node && !LIST_EMPTY(&node->names) ? node : NULL;
}

/* ---- Measuring ---- */

struct measure {
    const struct watched *watched;
    uint64_t bytes;
};

static int go_on(const struct walk_entry *entry, void *context)
{
    (void)entry;
    const struct measure *measure = context;
    return measure->watched->is_stopping ? -ECANCELED : WALK_ON;
}

static int add_file(const struct walk_entry *entry, void *context)
{
    struct measure *measure = context;
    measure->bytes += entry->file.stx_size;
    return go_on(entry, context);
}

/* Without the lock. What the daemon may not read counts as nothing. */
static uint64_t bytes_below(const struct watched *watched, const char *path)
{
    struct measure measure = {watched, 0};
    int root = watched_open(watched);
    if (root < 0)
        return 0;
    int folder = untrusted_open_directory(root, path);
    close(root);
    if (folder < 0)
        return 0;
    struct walk_visitor visitor = {
        .file = add_file, .folder = go_on, .failure = go_on, .context = &measure};
    confined_walk(folder, path, &visitor);
    close(folder);
    return measure.bytes;
}

static void measure(struct watched *watched, struct leftover *leftover, const struct node *folder)
{
    char path[PATH_MAX];
    bool has_path = watched_path_of(watched, folder, path) == 0;
    leftover->is_stale = false;
    tree_unlock(watched->tree);
    uint64_t bytes = has_path ? bytes_below(watched, path) : 0;
    tree_lock(watched->tree);
    leftover->bytes = bytes;
    leftover->is_measured = true;
}

static void measure_all(struct watched *watched, bool with_stale)
{
    struct leftovers *all = watched->leftovers;
    for (struct leftover *each = all->by_folder, *next; each && !watched->is_stopping;
         each = next) {
        const struct node *folder = node_of(watched, each);
        if (folder && (!each->is_measured || (with_stale && each->is_stale)))
            measure(watched, each, folder);
        next = each->hh.next;
        if (!folder) {
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of the table's head */
            HASH_DEL(all->by_folder, each);
            free(each);
        }
    }
    all->has_any = all->by_folder != NULL;
}

static void run(void *context)
{
    struct watched *watched = context;
    struct leftovers *all = watched->leftovers;
    int64_t start_ms = monotonic_ms();
    if (all->has_new) {
        all->has_new = false;
        measure_all(watched, false);
    } else if (all->is_asked && all->rested_ms <= start_ms) {
        all->is_asked = false;
        measure_all(watched, true);
        all->rested_ms = monotonic_ms() + (monotonic_ms() - start_ms) * PAUSE_PER_WORK_TIME;
    } else {
        worker_sleep(&all->measurer, all->is_asked ? all->rested_ms : WORKER_FOREVER);
    }
}

int leftovers_start(struct watched *watched)
{
    struct leftovers *all = malloc(sizeof *all);
    if (!all)
        return -ENOMEM;
    *all = (struct leftovers){.mounted_ms = clock_ms(CLOCK_REALTIME)};
    worker_init(&all->measurer, &watched->tree->lock, run, watched);
    watched->leftovers = all;
    return worker_start(&all->measurer);
}

void leftovers_stop(struct watched *watched)
{
    struct leftovers *all = watched->leftovers;
    if (!all)
        return;
    worker_stop(&all->measurer);
    struct leftover *each = all->by_folder;
    HASH_CLEAR(hh, all->by_folder);
    for (struct leftover *next; each; each = next) {
        next = each->hh.next;
        free(each);
    }
    free(all);
    watched->leftovers = NULL;
}

/* ---- What the watcher sees ---- */

/* Marks the leftover that is or holds the directory. Returns whether there is one. */
static bool mark_stale(struct watched *watched, const struct node *directory)
{
    struct leftover *found = NULL;
    while (!found && directory != watched->node && !LIST_EMPTY(&directory->names)) {
        HASH_FIND(hh, watched->leftovers->by_folder, &directory->ino, sizeof(vfs_ino), found);
        directory = LIST_FIRST(&directory->names)->parent;
    }
    if (found)
        found->is_stale = true;
    return found != NULL;
}

/* If memory runs out, the count is just lower. */
static void add(struct leftovers *all, vfs_ino folder)
{
    struct leftover *leftover = calloc(1, sizeof *leftover);
    if (!leftover)
        return;
    leftover->folder = folder;
    HASH_ADD(hh, all->by_folder, folder, sizeof folder, leftover);
    if (!leftover->hh.tbl) {
        free(leftover);
        return;
    }
    all->has_any = all->has_new = true;
    worker_wake(&all->measurer);
}

void leftovers_note_directory(struct watched *watched, struct node *directory, const char *name,
                              int fd)
{
    struct leftovers *all = watched->leftovers;
    struct statx folder;
    if (!all || !is_leftover_name(name) || walk_stat(fd, &folder) < 0)
        return;
    tree_lock(watched->tree);
    if (!mark_stale(watched, directory) && leftover_made_by_ms(&folder) <= all->mounted_ms)
        add(all, directory->ino);
    tree_unlock(watched->tree);
}

void leftovers_note_change(struct watched *watched, vfs_ino directory)
{
    if (!watched->leftovers->has_any)
        return;
    tree_lock(watched->tree);
    const struct node *node = node_find(watched->tree, directory);
    if (node && node->origin == watched->slot)
        mark_stale(watched, node);
    tree_unlock(watched->tree);
}

/* ---- Requests ---- */

struct vfs_leftovers leftovers_count(struct watched *watched)
{
    struct leftovers *all = watched->leftovers;
    struct vfs_leftovers count = {.is_measured = true};
    if (!all)
        return count;
    for (const struct leftover *each = all->by_folder; each; each = each->hh.next) {
        bool exists = node_of(watched, each) != NULL;
        all->is_asked |= each->is_stale || !exists;
        count.folders += exists;
        count.bytes += exists ? each->bytes : 0;
        count.is_measured &= each->is_measured || !exists;
    }
    if (all->is_asked)
        worker_wake(&all->measurer);
    return count;
}
