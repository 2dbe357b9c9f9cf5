#include "store/watch/watch.h"

#include "base/error.h"
#include "store/watch/link_limits.h"
#include "store/watch/links.h"
#include "store/watch/paths.h"
#include "store/watch/reconcile.h"
#include "store/watch/retention.h"
#include "store/watch/slots.h"
#include "store/watch/sort_out.h"
#include "store/watch/source.h"
#include "store/watch/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    MAX_WAITING_OPENS = 4
};

/* NULL gives the first. */
static struct watched *next_watched(const struct watch *watch, const struct watched *watched)
{
    unsigned slot = watched ? watched->slot + 1U : 1;
    while (slot < watch->slot_end && !watch->slots[slot])
        slot++;
    return slot < watch->slot_end ? watch->slots[slot] : NULL;
}

int watch_load(struct watch *watch, struct data *data)
{
    watch->data = data;
    return slots_load(watch);
}

/* ---- Starting and stopping ---- */

static int choose(struct watch *watch, const char *given, bool is_chosen[WATCH_SLOTS])
{
    char path[PATH_MAX];
    int error =
        watch_path_resolve(given, watch->data->disk->path, slots_find(watch, given) != NULL, path);
    struct watched *watched = error ? NULL : slots_find(watch, path);
    for (const struct watched *other = NULL; !error && (other = next_watched(watch, other));)
        if (is_chosen[other->slot] && other != watched)
            error = watch_paths_check_apart(other->path, path);
    if (!error && !watched) {
        tree_lock(watch->data->tree);
        error = slots_add(watch, path, &watched);
        tree_unlock(watch->data->tree);
    }
    if (!error)
        is_chosen[watched->slot] = true;
    return error;
}

static void sort_out(struct watched *watched, int root)
{
    int links = root < 0 ? root : links_open_below(watched, root, false);
    sort_out_links(watched, root, links);
    if (links >= 0)
        close(links);
    if (root >= 0)
        close(root);
}

/*
 * All links on a disk must be counted before any directory there makes a new one. A directory that
 * cannot be opened keeps its kept blocks, for when its disk comes back.
 */
static void count_links(struct watched *watched)
{
    int root = source_open_root(watched->path, O_PATH);
    if (root >= 0)
        sort_out(watched, root);
}

/* Its kept blocks stay until their time is up, and the slot until a mount after that. */
static void stop_showing(struct watched *watched)
{
    struct events none = {.kind = VFS_EVENTS_NONE, .fd = -1};
    struct owner_search owners = {0};
    struct pass pass = {watched, &none, &owners, .root = -ENOENT, .links = -ENOENT};
    reconcile_all(&pass);
    sort_out(watched, source_open_root(watched->path, O_PATH));
    tree_lock(watched->tree);
    link_limits_await_removals(watched);
    bool is_unused = watched_kept(watched)->count == 0;
    tree_unlock(watched->tree);
    if (!is_unused)
        return;
    links_prune(watched);
    struct tree *tree = watched->tree;
    tree_lock(tree);
    slots_remove(watched);
    tree_unlock(tree);
}

int watch_start(struct watch *watch, const struct vfs_watch_settings *settings)
{
    bool is_chosen[WATCH_SLOTS] = {false};
    int error = 0;
    watch->settings = *settings;
    watch->settings.paths = NULL;
    for (size_t i = 0; i < settings->count && !error; i++)
        error = choose(watch, settings->paths[i], is_chosen);
    for (unsigned slot = 1; slot < watch->slot_end && !error; slot++)
        if (is_chosen[slot])
            count_links(watch->slots[slot]);
        else if (watch->slots[slot])
            stop_showing(watch->slots[slot]);
    for (struct watched *watched = NULL; !error && (watched = next_watched(watch, watched));) {
        error = worker_start(&watched->keeper);
        if (!error && is_chosen[watched->slot])
            error = watcher_start(watched);
        if (error)
            error_with_errno(error, "cannot watch %s", watched->path);
    }
    return error;
}

void watch_stop(struct watch *watch)
{
    for (struct watched *watched = NULL; (watched = next_watched(watch, watched));)
        watcher_stop(watched);
    for (struct watched *watched = NULL; (watched = next_watched(watch, watched));)
        retention_finish(watched);
}

void watch_free(struct watch *watch)
{
    ledgers_free(watch);
    for (unsigned slot = 1; slot < watch->slot_end; slot++)
        slots_free(watch->slots[slot]);
}

/* ---- Requests ---- */

void watch_catch_up(struct watch *watch)
{
    uint64_t tickets[WATCH_SLOTS];
    for (struct watched *watched = NULL; (watched = next_watched(watch, watched));)
        tickets[watched->slot] = watched->watcher ? watcher_ask(watched->watcher) : 0;
    for (struct watched *watched = NULL; (watched = next_watched(watch, watched));)
        if (tickets[watched->slot])
            watcher_await(watched->watcher, tickets[watched->slot]);
}

static int open_below(int at, const char *path, const struct stat *expected, bool has_same_rights)
{
    if (at < 0)
        return at == -ENOENT ? -ESTALE : at;
    int fd = source_open_file(at, path, expected, has_same_rights);
    close(at);
    return fd;
}

/*
 * A new file can get the inode number of one that was deleted, so by its path the rights must match
 * too. A link keeps the number from being given again.
 */
static int open_file(struct watched *watched, const struct node *file)
{
    char path[PATH_MAX];
    tree_lock(watched->tree);
    struct stat expected = {.st_ino = file->source_ino,
                            .st_mode = file->mode,
                            .st_uid = file->uid,
                            .st_gid = file->gid};
    bool is_live = !LIST_EMPTY(&file->names) && !is_kept(LIST_FIRST(&file->names)) &&
                   watched_path_of(watched, file, path) == 0;
    bool may_have_link = file->link || !is_live;
    tree_unlock(watched->tree);
    int fd = is_live ? open_below(source_open_root(watched->path, O_PATH), path, &expected, true)
                     : -ESTALE;
    if (fd == -ESTALE && may_have_link)
        fd = open_below(links_open(watched), link_name_of(file->ino).text, &expected, is_live);
    return fd;
}

/* Each open that waits for a hung disk holds a thread, which the rest of the mount needs. */
int watch_open_file(struct watch *watch, const struct node *file)
{
    struct watched *watched = watch->slots[file->watched];
    if (!watched)
        return -ESTALE;
    bool are_too_many = ++watched->opening > MAX_WAITING_OPENS && watched->watcher &&
                        watcher_is_stalled(watched->watcher);
    int fd = are_too_many ? -EIO : open_file(watched, file);
    watched->opening--;
    return fd;
}

void watch_note_dead(struct watch *watch, const struct node *node)
{
    if (node->watched && node->link)
        ledger_drop(watch->slots[node->watched]->ledger, node->link);
}

/* Needs the lock. */
static const char *keep_problem_of(const struct watched *watched)
{
    if (watched->keep_problem[0] || !watched->ledger || watched->index->keep_seconds == 0)
        return watched->keep_problem;
    if (link_limits_is_below_reserve(watched->ledger))
        return "no block is kept: the disk has fewer bytes or inodes free than reserve=";
    if (watched->abandoned.amount.inodes > 0)
        return "another store's links take part of keep_max=; 'blockfs gc --kept' removes them";
    return "";
}

void watch_visit(struct watch *watch, vfs_watched_visitor *visit, void *context)
{
    for (struct watched *watched = NULL; (watched = next_watched(watch, watched));) {
        bool is_stalled = watched->watcher && watcher_is_stalled(watched->watcher);
        const struct kept_blocks *kept = watched_kept(watched);
        tree_lock(watched->tree);
        struct vfs_watched facts = {
            .path = watched->path,
            .is_watched = watched->watcher != NULL,
            .events = watched->events,
            .is_scanned_on_timer = watched->is_scanned_on_timer,
            .is_stalled = is_stalled,
            .problem = watched->problem,
            .keep_problem = keep_problem_of(watched),
            .scans = watched->scans,
            .kept_blocks = kept->count,
            .kept_bytes = kept->bytes[BFS_TIER_DISK],
            .evictions = kept->evictions,
            .gaps = watched->gaps,
        };
        for (int reason = 0; reason < VFS_MISS_COUNT; reason++) {
            facts.missed_by_reason[reason] = watched->missed[reason];
            facts.missed += watched->missed[reason];
        }
        visit(&facts, context);
        tree_unlock(watched->tree);
    }
}
