#include "store/watch/follow.h"

#include "base/text.h"
#include "store/index/cached.h"
#include "store/watch/leftovers.h"
#include "store/watch/link_limits.h"
#include "store/watch/links.h"
#include "store/watch/nodes.h"
#include "store/watch/paths.h"
#include "store/watch/reconcile.h"
#include "store/watch/watched.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    /* A task that has failed deletes its block well within this time of closing it. */
    SETTLE_MS = 10,
    /*
     * Events of temp blocks wait this long. Most of those blocks are deleted by then, and need no
     * node.
     */
    TEMP_DELAY_MS = 2000,
    MIN_SCAN_PAUSE_MS = 2000,
    PAUSE_PER_SCAN_TIME = 20 /* so that scans on a timer take a twentieth of one core at most */
};

static void poll_for(const struct follower *follower, int fd)
{
    if (fd >= 0)
        epoll_ctl(follower->waiting, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

int follower_init(struct follower *follower, struct watched *watched)
{
    *follower = (struct follower){
        .watched = watched,
        .events = {.kind = VFS_EVENTS_NONE, .fd = -1},
        .ancestors = inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
        .waiting = epoll_create1(EPOLL_CLOEXEC),
        .may_have_moved = true,
        .needs_scan = true,
        .scan_due_ms = WORKER_FOREVER,
    };
    if (follower->waiting < 0)
        return -errno;
    poll_for(follower, follower->ancestors);
    return 0;
}

void follower_free(struct follower *follower)
{
    changes_clear(&follower->changes);
    changes_clear(&follower->temp_changes);
    events_close(&follower->events);
    if (follower->ancestors >= 0)
        close(follower->ancestors);
    if (follower->waiting >= 0)
        close(follower->waiting);
}

static int64_t temps_due_ms(const struct follower *follower)
{
    return changes_are_empty(&follower->temp_changes) ? WORKER_FOREVER : follower->temp_due_ms;
}

int64_t follower_due_ms(const struct follower *follower)
{
    if (!changes_are_empty(&follower->changes))
        return monotonic_ms();
    return MIN(follower->scan_due_ms, temps_due_ms(follower));
}

bool follower_is_behind(const struct follower *follower)
{
    return follower->settled_ms || !changes_are_empty(&follower->temp_changes);
}

/* ---- Events ---- */

/* The daemon removes only links that it has dropped. Any other was taken by someone else. */
static bool has_lost_link(struct watched *watched, const struct event *event)
{
    if (!(event->what & (EVENT_DELETED | EVENT_MOVED_AWAY)))
        return false;
    tree_lock(watched->tree);
    const struct node *node = node_find(watched->tree, link_number_of(event->name));
    bool has_lost = node && node->origin == watched->slot && node->link;
    tree_unlock(watched->tree);
    return has_lost;
}

static bool is_about_links(struct follower *follower, const struct event *event)
{
    if (event->directory == LINKS_INO)
        return has_lost_link(follower->watched, event);
    return event->directory == follower->watched->node->ino && event->pid != getpid() &&
           strcmp(event->name, WATCH_KEPT_FOLDER) == 0;
}

static void note_lost_events(struct follower *follower)
{
    follower->needs_scan = follower->has_lost_events = true;
}

static void note_event(const struct event *event, void *context)
{
    struct follower *follower = context;
    struct watched *watched = follower->watched;
    struct bfs_block_id id;
    watched->steps++;
    if (event->what & EVENT_OVERFLOW || is_about_links(follower, event))
        follower->needs_scan = watched->needs_sorting_out = true;
    if (event->what & EVENT_OVERFLOW)
        note_lost_events(follower);
    if (event->what & EVENT_OVERFLOW || event->directory == LINKS_INO)
        return;
    leftovers_note_change(watched, event->directory);
    bool is_on_file = !(event->what & EVENT_ON_DIRECTORY);
    if (is_on_file && starts_with(event->name, TEMP_PREFIX))
        follower->needs_scan |= !changes_add_temp(&follower->temp_changes, watched->tree, event);
    else if ((!is_on_file || bfs_block_id_of_file(event->name, &id)) &&
             !changes_add(&follower->changes, event))
        note_lost_events(follower);
}

/* ---- The directory itself ---- */

/*
 * Files on these filesystems can be changed by another machine or a FUSE daemon, with no event
 * here.
 */
static bool may_be_remote(int fd)
{
    enum {
        LUSTRE_MAGIC = 0x0bd00bd0,
        GPFS_MAGIC = 0x47504653,
        BEEGFS_MAGIC = 0x19830326,
        GFS2_MAGIC = 0x01161970
    };
    static const uint32_t remote[] = {NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC,  SMB2_SUPER_MAGIC,
                                      CEPH_SUPER_MAGIC, V9FS_MAGIC,        FUSE_SUPER_MAGIC,
                                      AFS_FS_MAGIC,     OCFS2_SUPER_MAGIC, LUSTRE_MAGIC,
                                      GPFS_MAGIC,       BEEGFS_MAGIC,      GFS2_MAGIC};
    struct statfs disk = {0};
    fstatfs(fd, &disk);
    for (size_t i = 0; i < sizeof remote / sizeof *remote; i++)
        if ((uint32_t)disk.f_type == remote[i])
            return true;
    return false;
}

static void follow_anew(struct follower *follower, struct pass *pass, const struct stat *root)
{
    struct watched *watched = follower->watched;
    events_close(&follower->events);
    follower->needs_scan = true;
    if (pass->root < 0)
        return;
    watched->needs_sorting_out |= watched->scans > 0; /* the mount has just done it for the first */
    follower->may_be_remote = pass->may_be_remote = may_be_remote(pass->root);
    int fd = untrusted_open_directory(pass->root, ".");
    events_open(&follower->events, watched->watch->settings.events, fd);
    if (fd >= 0)
        close(fd);
    poll_for(follower, follower->events.fd);
    tree_lock(watched->tree);
    node_set_disk_ino(watched->node, root->st_ino);
    tree_unlock(watched->tree);
}

static void check_path(struct follower *follower, struct pass *pass)
{
    char identity[sizeof follower->identity] = "";
    char disk_mount[DISK_MOUNT_SIZE];
    struct stat root = {0};
    follower->may_have_moved = false;
    int error = ancestors_refresh(follower->watched, follower->ancestors);
    follower->needs_scan |= error != follower->ancestors_error; /* to start or end the timer */
    follower->ancestors_error = error;
    pass_end(pass);
    pass_begin(pass); /* again: the path may have changed before it gave events */
    if (pass->root >= 0 && untrusted_stat(pass->root, "", false, &root) == 0) {
        mount_id_of(pass->root, disk_mount);
        snprintf(identity, sizeof identity, "%s/%ju/%ju/%" PRIx64, disk_mount,
                 (uintmax_t)root.st_dev, (uintmax_t)root.st_ino, untrusted_incarnation(pass->root));
    }
    if (strcmp(identity, follower->identity) != 0)
        follow_anew(follower, pass, &root);
    memcpy(follower->identity, identity, sizeof identity);
}

/* ---- Scans ---- */

/* Says in the status why, if the directory must be scanned on a timer. Returns whether it must. */
static bool report_trouble(struct follower *follower, const struct pass *pass)
{
    struct watched *watched = follower->watched;
    char *problem = watched->problem;
    if (pass->root == -ENOMEDIUM)
        watched_report(watched, problem, "its disk, which has its kept blocks, is not mounted");
    else if (pass->root < 0)
        watched_report(watched, problem, "it cannot be opened: %s", strerror(-pass->root));
    else if (pass->error == -ENOSPC)
        watched_report(watched, problem, "some blocks are not shown: nr_inodes= allows no more");
    else if (pass->error && pass->error != -EACCES)
        watched_report(watched, problem, "some blocks are not shown: %s", strerror(-pass->error));
    else if (pass->mark_error == -ENOSPC)
        watched_report(watched, problem,
                       "some folders give no events: raise fs.inotify.max_user_watches");
    else if (pass->mark_error)
        watched_report(watched, problem, "some folders give no events: %s",
                       strerror(-pass->mark_error));
    else if (watched->watch->settings.events == VFS_EVENTS_NONE)
        watched_report(watched, problem, "as events=none asks, changes show only at the next scan");
    else if (follower->events.kind == VFS_EVENTS_NONE)
        watched_report(watched, problem, "it gives no events");
    else if (follower->ancestors_error)
        watched_report(watched, problem,
                       "the folders above it give no events: raise the limits in fs.inotify");
    else if (follower->may_be_remote)
        watched_report(watched, problem,
                       "it may be a network disk, on which other machines cause no events");
    else
        return false;
    return true;
}

static void set_timer(struct follower *follower, const struct pass *pass, int64_t scan_ms)
{
    struct watched *watched = follower->watched;
    bool needs_timer = report_trouble(follower, pass);
    if (!needs_timer && pass->error)
        watched_report(watched, watched->problem,
                       "some folders are not shown: the daemon's user may not read them");
    if (needs_timer && follower->scan_due_ms == WORKER_FOREVER)
        follower->scan_due_ms =
            monotonic_ms() + MAX(MIN_SCAN_PAUSE_MS, scan_ms * PAUSE_PER_SCAN_TIME);
    tree_lock(watched->tree);
    watched->events = follower->events.kind;
    watched->is_scanned_on_timer = follower->scan_due_ms != WORKER_FOREVER;
    cached_allow(watched->index, watched->node, !watched->is_scanned_on_timer);
    tree_unlock(watched->tree);
}

static void check_limits(struct watched *watched)
{
    if (watched->index->keep_seconds == 0)
        return;
    tree_lock(watched->tree);
    link_limits_check(watched);
    tree_unlock(watched->tree);
}

/* Opening the folder of links also shows whether blocks can be kept at all. */
static void check_links(struct watched *watched, struct pass *pass)
{
    if (watched->needs_sorting_out)
        watched_clear(watched, watched->keep_problem);
    int links = pass_links(pass);
    if (watched->needs_sorting_out) {
        pass_note_error(pass, sort_out_links(watched, pass->root, links));
        check_limits(watched);
    }
}

static void scan_all(struct follower *follower, struct pass *pass)
{
    struct watched *watched = follower->watched;
    int64_t start_ms = monotonic_ms();
    changes_abandon(&follower->changes, pass);
    changes_clear(&follower->temp_changes);
    if (pass->root >= 0)
        check_links(watched, pass);
    pass->is_full_scan = true;
    reconcile_all(pass);
    follower->needs_scan = false;
    follower->scan_due_ms = WORKER_FOREVER;
    set_timer(follower, pass, monotonic_ms() - start_ms);
    if (follower->scan_due_ms == WORKER_FOREVER && !pass->error)
        watched_clear(watched, watched->problem);
    tree_lock(watched->tree);
    watched->scans++;
    tree_unlock(watched->tree);
}

/* ---- Catching up ---- */

static bool postpone(const struct event *event, void *context)
{
    struct follower *follower = context;
    if (event->what & EVENT_CLOSED)
        follower->settled_ms = monotonic_ms() + SETTLE_MS;
    return changes_add(&follower->changes, event);
}

static void read_events(struct follower *follower)
{
    if (changes_are_empty(&follower->temp_changes))
        follower->temp_due_ms = monotonic_ms() + TEMP_DELAY_MS;
    events_read(&follower->events, note_event, follower);
}

/* The pass may postpone events, which adds them to follower->changes. */
static void apply_changes(struct follower *follower, struct pass *pass, bool with_temps)
{
    struct changes due = follower->changes;
    follower->changes = (struct changes){NULL};
    changes_apply(&due, pass);
    if (with_temps)
        changes_apply(&follower->temp_changes, pass);
    if (pass->error || pass->mark_error)
        set_timer(follower, pass, 0);
}

static void run_pass(struct follower *follower, bool with_temps)
{
    struct pass pass = {.watched = follower->watched,
                        .events = &follower->events,
                        .owners = &follower->owners,
                        .postpone = postpone,
                        .context = follower,
                        .may_be_remote = follower->may_be_remote};
    pass_begin(&pass);
    if (follower->may_have_moved || pass.root < 0)
        check_path(follower, &pass);
    if (follower->needs_scan)
        scan_all(follower, &pass);
    else
        apply_changes(follower, &pass, with_temps);
    pass_end(&pass);
    if (pass.has_gap || follower->has_lost_events) {
        tree_lock(pass.watched->tree);
        losses_count_gap(pass.watched);
        tree_unlock(pass.watched->tree);
    }
    follower->has_lost_events = false;
}

/*
 * Any event may mean that the disk has less room, so the limits are checked even if no pass
 * follows.
 */
static void act_on_events(struct follower *follower, bool is_asked)
{
    struct watched *watched = follower->watched;
    int64_t now_ms = monotonic_ms();
    if (follower->scan_due_ms <= now_ms)
        follower->needs_scan = follower->may_have_moved = true;
    if (atomic_exchange(&watched->may_have_strays, false))
        follower->needs_scan = watched->needs_sorting_out = true;
    follower->may_have_moved |= ancestors_have_changed(watched, follower->ancestors);
    read_events(follower);
    check_limits(watched);
    bool with_temps = !changes_are_empty(&follower->temp_changes) &&
                      (is_asked || follower->temp_due_ms <= now_ms);
    if (follower->may_have_moved || follower->needs_scan || with_temps ||
        !changes_are_empty(&follower->changes))
        run_pass(follower, with_temps);
}

/* A request cuts the pause short, and must not make a failed task's block pass for finished. */
static void let_blocks_settle(struct follower *follower)
{
    int64_t left_ms = follower->settled_ms - monotonic_ms();
    if (left_ms > 0)
        usleep((useconds_t)left_ms * 1000);
    follower->settled_ms = 0;
}

void follower_catch_up(struct follower *follower, bool is_asked)
{
    let_blocks_settle(follower);
    act_on_events(follower, is_asked);
    if (is_asked && !changes_are_empty(&follower->changes)) {
        let_blocks_settle(follower);
        act_on_events(follower, is_asked);
    }
}
