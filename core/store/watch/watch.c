#include "store/watch/watch.h"

#include "base/error.h"
#include "store/data/payload.h"
#include "store/index/access.h"
#include "store/watch/leftovers.h"
#include "store/watch/link_limits.h"
#include "store/watch/links.h"
#include "store/watch/paths.h"
#include "store/watch/recheck.h"
#include "store/watch/reconcile.h"
#include "store/watch/retention.h"
#include "store/watch/untrusted.h"
#include "store/watch/watched.h"
#include "store/watch/watcher.h"
#include "store/watch/whereabouts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_WAITING_OPENS = 4
};

static struct watch *watch_of(struct origin *origin)
{
    return (struct watch *)origin;
}

/* ---- Starting and stopping ---- */

static int load(struct data *data, struct origin **origin)
{
    struct watch *watch = malloc(sizeof *watch);
    if (!watch)
        return -ENOMEM;
    *watch = (struct watch){.origin = {&watched_directories}, .data = data};
    *origin = &watch->origin;
    return slots_load(watch);
}

static int choose(struct watch *watch, const char *given, bool is_chosen[ORIGIN_SLOTS])
{
    char path[PATH_MAX];
    int error =
        watch_path_resolve(given, watch->data->disk->path, slots_find(watch, given) != NULL, path);
    struct watched *watched = error ? NULL : slots_find(watch, path);
    for (const struct watched *other = NULL; !error && (other = watched_next(watch, other));)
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

/* Closes `root`. Returns the folder of links, for the caller to close, or a negative errno. */
static int sort_out(struct watched *watched, int root)
{
    int links = root < 0 ? root : links_open_below(watched, root, false);
    sort_out_links(watched, root, links);
    if (root >= 0)
        close(root);
    return links;
}

/*
 * All links on a disk must be counted before any directory there makes a new one. A directory that
 * cannot be opened keeps its kept blocks, for when its disk comes back.
 */
static void count_links(struct watched *watched)
{
    int root = watched_open(watched);
    int links = root < 0 ? root : sort_out(watched, root);
    if (links >= 0)
        close(links);
}

/*
 * For a directory that is no longer watched. Its kept blocks stay until they expire, and the first
 * mount after that frees its slot. The links are sorted out first, so that a block which Spark has
 * deleted since a daemon was killed is kept too.
 */
static void stop_showing(struct watched *watched)
{
    struct events none = {.kind = VFS_EVENTS_NONE, .fd = -1};
    struct owner_search owners = {0};
    int links = sort_out(watched, untrusted_open_root(watched->path, O_PATH));
    struct pass pass = {watched, &none, &owners, .root = -ENOENT, .links = links};
    reconcile_all(&pass);
    if (links >= 0)
        close(links);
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

static void catch_up(struct origin *origin, vfs_ino about)
{
    (void)about;
    struct watch *watch = watch_of(origin);
    uint64_t tickets[ORIGIN_SLOTS];
    watch->round++;
    for (struct watched *watched = NULL; (watched = watched_next(watch, watched));)
        tickets[watched->slot] = watched->watcher ? watcher_ask(watched->watcher) : 0;
    for (struct watched *watched = NULL; (watched = watched_next(watch, watched));)
        if (tickets[watched->slot])
            watcher_await(watched->watcher, tickets[watched->slot]);
}

static int start(struct origin *origin, const struct vfs_origin_settings *all)
{
    const struct vfs_watch_settings *settings = &all->watch;
    struct watch *watch = watch_of(origin);
    bool is_chosen[ORIGIN_SLOTS] = {false};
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
    for (struct watched *watched = NULL; !error && (watched = watched_next(watch, watched));) {
        error = worker_start(&watched->keeper);
        if (!error && is_chosen[watched->slot])
            error = leftovers_start(watched);
        if (!error && is_chosen[watched->slot])
            error = watcher_start(watched);
        if (!error && watched->watcher)
            error = rechecker_start(watched);
        if (error)
            error_with_errno(error, "cannot watch %s", watched->path);
    }
    if (!error)
        catch_up(origin, VFS_ROOT);
    return error;
}

static void stop(struct origin *origin)
{
    struct watch *watch = watch_of(origin);
    for (struct watched *watched = NULL; (watched = watched_next(watch, watched));) {
        rechecker_stop(watched);
        watcher_stop(watched);
        leftovers_stop(watched);
    }
    for (struct watched *watched = NULL; (watched = watched_next(watch, watched));)
        retention_finish(watched);
}

static void free_watch(struct origin *origin)
{
    struct watch *watch = watch_of(origin);
    ledgers_free(watch);
    for (unsigned slot = 1; slot < watch->slot_end; slot++)
        slots_free(watch->slots[slot]);
    free(watch);
}

/* ---- Requests ---- */

static int open_below(int at, const char *path, const struct stat *expected, bool has_same_rights)
{
    if (at < 0)
        return at == -ENOENT ? -ESTALE : at;
    int fd = untrusted_open_file(at, path, expected, has_same_rights);
    close(at);
    return fd;
}

/*
 * A new file can get the inode number of a deleted one. So a file that is opened by its path must
 * also have the node's owners and mode. A link needs no such check, as it keeps the number in use.
 */
static int open_file(struct watched *watched, const struct node *file)
{
    char path[PATH_MAX];
    tree_lock(watched->tree);
    struct stat expected = {
        .st_ino = file->disk_ino, .st_mode = file->mode, .st_uid = file->uid, .st_gid = file->gid};
    bool is_live = !LIST_EMPTY(&file->names) && !is_kept(LIST_FIRST(&file->names)) &&
                   watched_path_of(watched, file, path) == 0;
    bool may_have_link = file->link || !is_live;
    tree_unlock(watched->tree);
    int fd = is_live ? open_below(untrusted_open_root(watched->path, O_PATH), path, &expected, true)
                     : -ESTALE;
    if (fd == -ESTALE && may_have_link)
        fd = open_below(links_open(watched), link_name_of(file->ino).text, &expected, is_live);
    return fd;
}

/*
 * Each open that waits for a hung disk holds a thread, which the rest of the mount needs. -ESTALE
 * makes the kernel look the name up again, so it raises no error.
 */
static int open_payload(struct payload *payload, int access)
{
    (void)access;
    unsigned slot = payload->node->origin;
    struct watched *watched = watch_of(payload->data->origins[slot])->slots[slot];
    bool are_too_many = ++watched->opening > MAX_WAITING_OPENS && watched->watcher &&
                        watcher_is_stalled(watched->watcher);
    int fd = are_too_many ? -EIO : open_file(watched, payload->node);
    watched->opening--;
    return fd < 0 && fd != -ESTALE ? payload_failure(payload, fd, "open it") : fd;
}

static void drop_link(struct origin *origin, struct node *node)
{
    if (node->link)
        ledger_drop(watch_of(origin)->slots[node->origin]->ledger, node->link);
}

static bool has_timer(struct origin *origin)
{
    for (struct watched *watched = NULL; (watched = watched_next(watch_of(origin), watched));)
        if (watched->is_scanned_on_timer)
            return true;
    return false;
}

static void ask_for_rights(struct origin *origin, struct node *node, bool with_subdirs)
{
    if (!node)
        rechecks_add_managers(watch_of(origin));
    else if (with_subdirs)
        rechecks_add_with_subdirs(watch_of(origin), node);
    else
        rechecks_add(watch_of(origin), node);
}

static void await_rights(struct origin *origin, unsigned slot)
{
    for (struct watched *watched = NULL; (watched = watched_next(watch_of(origin), watched));)
        if (slot == watched->slot || slot == ORIGIN_SLOTS)
            rechecker_await(watched);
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

static void describe(struct origin *origin, const struct caller *caller, vfs_watched_visitor *visit,
                     void *context)
{
    struct watch *watch = watch_of(origin);
    for (struct watched *watched = NULL; (watched = watched_next(watch, watched));) {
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
            .leftovers = leftovers_count(watched),
        };
        for (int reason = 0; reason < VFS_MISS_COUNT; reason++) {
            facts.missed_by_reason[reason] = watched->missed[reason];
            facts.missed += watched->missed[reason];
        }
        if (!caller || (may_know_path(watched->node, caller) &&
                        may_access_within(watched->node, caller, TO_LOOK_UP)))
            visit(&facts, context);
        tree_unlock(watched->tree);
    }
}

/* It has no `sync`, since syncing Spark's live files could slow the job. */
const struct origin_kind watched_directories = {
    .load = load,
    .start = start,
    .stop = stop,
    .free = free_watch,
    .catch_up = catch_up,
    .describe = describe,
    .may_have_stale_rights = has_timer,
    .ask_for_rights = ask_for_rights,
    .await_rights = await_rights,
    .locate_manager = whereabouts_of_manager,
    .locate_block = whereabouts_of_block,
    .open = open_payload,
    .died = drop_link,
};
