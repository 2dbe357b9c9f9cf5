#include "store/watch/pass.h"

#include "base/file_io.h"
#include "store/index/owner.h"
#include "store/tree/xattr.h"
#include "store/watch/link_limits.h"
#include "store/watch/links.h"
#include "store/watch/untrusted.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* On a block that was open for writing when it was last seen, so that the next mount knows too. */
#define XATTR_WAS_OPEN XATTR_PRIVATE "open"

#define ANY_WRITING (EVENT_CREATED | EVENT_WRITTEN | EVENT_CLOSED)

enum {
    /* A file whose writers cannot be seen is taken to be finished after this long. */
    QUIET_SECONDS = 2
};

enum progress {
    BEING_WRITTEN,
    IN_DOUBT, /* a second look will tell */
    FINISHED
};

/* ---- Is it finished? ---- */

static bool is_quiet(const struct stat *file)
{
    return llabs(time(NULL) - file->st_mtime) >= QUIET_SECONDS;
}

/*
 * This takes a lease for a moment. A daemon that is stopped just then would hold up whoever opens
 * the file for writing, so it is only for files of which no event tells.
 */
static enum progress ask_the_kernel(const struct pass *pass, const struct sighting *sighting)
{
    int fd = pass->may_be_remote /* where another machine may be the writer */
                 ? -EREMOTE
                 : untrusted_open_file(sighting->directory, sighting->event->name, sighting->file,
                                       false);
    int answer = fd < 0 ? fd : lease_finds_writer(fd);
    if (fd >= 0)
        close(fd);
    if (answer >= 0)
        return answer ? BEING_WRITTEN : FINISHED;
    if (is_quiet(sighting->file))
        return FINISHED;
    if (pass->may_be_remote)
        return BEING_WRITTEN; /* until the next scan */
    return sighting->type == BFS_TYPE_SHUFFLE ? FINISHED : IN_DOUBT;
}

/*
 * link(2) makes a name, and truncate(2) changes a file, with no close to follow. A new name with
 * bytes in it, or a write to a finished block, may be one of those.
 */
static enum progress progress_of(const struct pass *pass, const struct sighting *sighting,
                                 bool had_link, bool was_open)
{
    unsigned what = sighting->event->what;
    if (what & EVENT_CLOSED)
        return FINISHED;
    if (what & EVENT_WRITTEN)
        return had_link || what & EVENT_MAY_BE_CLOSED ? IN_DOUBT : BEING_WRITTEN;
    if (what & EVENT_CREATED)
        return sighting->file->st_size > 0 ? IN_DOUBT : BEING_WRITTEN;
    if (what & EVENT_CAME && !was_open)
        return FINISHED; /* by a rename, which is how Spark commits a map's output */
    return ask_the_kernel(pass, sighting);
}

/*
 * A task that fails closes its cached partition and deletes it at once, so a closed block counts as
 * finished only if a second look still finds it. Spark never does that to a shuffle's files.
 */
static bool must_settle(const struct pass *pass, const struct sighting *sighting)
{
    unsigned what = sighting->event->what;
    bool may_be_just_closed = what ? what & EVENT_CLOSED : !is_quiet(sighting->file);
    return may_be_just_closed && !(what & EVENT_SECOND_LOOK) && !pass->is_full_scan &&
           sighting->type != BFS_TYPE_SHUFFLE;
}

/*
 * When an executor is killed, the kernel closes the blocks that it was writing. Where no event
 * names the writer, a block that was last seen open is taken to be its manager's owner's.
 */
static bool has_writer_died(struct watched *watched, const struct sighting *sighting, bool was_open)
{
    struct process_id owner;
    pid_t writer = sighting->event->what & EVENT_CLOSED ? sighting->event->pid : 0;
    if (!writer && !was_open)
        return false;
    tree_lock(watched->tree);
    const struct node *manager = index_manager_node(LIST_FIRST(&sighting->block->names)->parent);
    const struct node *folder = dir_info(manager)->manager_dir;
    bool has_owner = folder && owner_of(folder, &owner);
    tree_unlock(watched->tree);
    return has_owner && (!writer || writer == owner.pid) && process_state(&owner) == PROCESS_DEAD;
}

static bool look_again(struct pass *pass, const struct event *event, enum progress progress)
{
    struct event again = *event;
    again.pid = event->what & EVENT_CLOSED ? event->pid : 0;
    again.what = EVENT_SECOND_LOOK | (progress == FINISHED ? EVENT_CLOSED : 0);
    return pass->postpone(&again, pass->context);
}

/* Needs the lock. */
static void note_open(struct tree *tree, struct node *block, bool is_open)
{
    if (is_open == (xattr_find(block, XATTR_WAS_OPEN) != NULL))
        return;
    if (is_open)
        xattr_put_text(tree, block, XATTR_WAS_OPEN, "");
    else
        xattr_delete(tree, block, XATTR_WAS_OPEN);
    node_mark_dirty(tree, block, DIRTY_XATTRS);
}

/* ---- Its link ---- */

/* A block that an event reports counts as written now, even if it is a copy with an old mtime. */
static struct candidate candidate_of(const struct sighting *sighting)
{
    struct timespec written;
    clock_gettime(CLOCK_REALTIME, &written);
    if (!sighting->event->what && sighting->file->st_mtime <= written.tv_sec)
        written = sighting->file->st_mtim;
    return ledger_candidate(sighting->block, link_bytes_of(sighting->file), written);
}

static int make_link(struct pass *pass, const struct sighting *sighting)
{
    int links = pass_links(pass);
    if (links < 0)
        return -EPERM; /* which pass_links() has reported */
    int error = links_add(links, sighting->directory, sighting->event->name,
                          sighting->block->disk_ino, sighting->block->ino);
    if (error && error != -ENOENT)
        watched_report(pass->watched, pass->watched->keep_problem,
                       "some blocks are not kept: cannot link them: %s", strerror(-error));
    return error;
}

static void add_link(struct pass *pass, const struct sighting *sighting)
{
    struct watched *watched = pass->watched;
    tree_lock(watched->tree);
    note_open(watched->tree, sighting->block, false);
    struct candidate candidate = candidate_of(sighting);
    struct link *link = link_limits_admit(watched, &candidate);
    tree_unlock(watched->tree);
    if (!link)
        return;
    int error = make_link(pass, sighting);
    tree_lock(watched->tree);
    sighting->block->miss = error == -ENOENT ? VFS_MISS_TOO_SOON : VFS_MISS_FAILURE;
    if (error)
        ledger_forget(watched->ledger, link);
    else
        ledger_file(watched->ledger, link, &candidate);
    tree_unlock(watched->tree);
}

/* The link goes before the pass does anything else, since its file may be growing. */
static void go_without_link(struct watched *watched, struct node *block, enum vfs_miss reason)
{
    tree_lock(watched->tree);
    block->miss = (uint8_t)reason;
    note_open(watched->tree, block, reason != VFS_MISS_TOO_SOON);
    if (block->link) {
        ledger_drop(watched->ledger, block->link);
        link_limits_await_removals(watched);
    }
    tree_unlock(watched->tree);
}

/* Returns whether it has a link. If its file has grown, older links make room. */
static bool resize_link(struct watched *watched, const struct sighting *sighting)
{
    uint64_t bytes = link_bytes_of(sighting->file);
    tree_lock(watched->tree);
    struct link *link = sighting->block->link;
    if (link && link->bytes != bytes) {
        ledger_resize(watched->ledger, link, bytes);
        link_limits_check(watched);
    }
    tree_unlock(watched->tree);
    return link != NULL;
}

/* ---- Following a block ---- */

/* A scan must not undo what the limits have decided, or it would link and drop for ever. */
static bool is_decided(const struct node *block)
{
    return block->link || block->miss == VFS_MISS_KEEP_MAX || block->miss == VFS_MISS_RESERVE ||
           block->miss == VFS_MISS_WRITER_DIED;
}

void linking_follow(struct pass *pass, const struct sighting *sighting)
{
    struct watched *watched = pass->watched;
    struct node *block = sighting->block;
    tree_lock(watched->tree);
    bool was_decided = is_decided(block);
    bool had_link = block->link != NULL;
    bool was_open = xattr_find(block, XATTR_WAS_OPEN) != NULL;
    tree_unlock(watched->tree);
    if (was_decided && !sighting->has_changed && !(sighting->event->what & ANY_WRITING))
        return;
    enum progress progress = progress_of(pass, sighting, had_link, was_open);
    if (progress == FINISHED && resize_link(watched, sighting))
        return;
    bool is_postponed =
        (progress == IN_DOUBT || (progress == FINISHED && must_settle(pass, sighting))) &&
        look_again(pass, sighting->event, progress);
    if (progress == BEING_WRITTEN || (is_postponed && was_open))
        go_without_link(watched, block, VFS_MISS_UNFINISHED);
    else if (progress == IN_DOUBT || is_postponed)
        go_without_link(watched, block, VFS_MISS_TOO_SOON);
    else if (has_writer_died(watched, sighting, was_open))
        go_without_link(watched, block, VFS_MISS_WRITER_DIED);
    else
        add_link(pass, sighting);
}
