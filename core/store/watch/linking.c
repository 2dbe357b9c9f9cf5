#include "store/watch/linking.h"

#include "store/disk/backing.h"
#include "store/index/owner.h"
#include "store/watch/link_limits.h"
#include "store/watch/links.h"
#include "store/watch/source.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    /* A file whose writers cannot be seen is taken to be finished after this long. */
    QUIET_SECONDS = 2
};

#define ANY_WRITING (EVENT_CREATED | EVENT_WRITTEN | EVENT_CLOSED)

/* ---- Is it finished? ---- */

/* The kernel reports a new file just before its maker has it open, so no writer shows yet. */
static bool is_being_created(const struct sighting *sighting)
{
    return (sighting->event->what & ANY_WRITING) == EVENT_CREATED && sighting->file->st_size == 0;
}

static bool has_writer(const struct pass *pass, const struct sighting *sighting)
{
    const struct event *event = sighting->event;
    bool was_left_open = event->what & ANY_WRITING && !(event->what & EVENT_CLOSED);
    if (pass->may_be_remote) /* where another machine may be writing it */
        return event->what ? was_left_open : time(NULL) - sighting->file->st_mtime < QUIET_SECONDS;
    if (is_being_created(sighting))
        return true;
    int fd = source_open_file(sighting->directory, event->name, sighting->file, false);
    if (fd < 0)
        return was_left_open;
    bool is_written = backing_has_writer(fd);
    close(fd);
    return is_written;
}

/*
 * When an executor is killed, the kernel closes the blocks that it was writing. Where events name
 * no process, a block that was last seen open is taken to be its manager's owner's.
 */
static bool has_writer_died(struct watched *watched, const struct sighting *sighting)
{
    struct process_id owner;
    pid_t writer = sighting->event->pid;
    tree_lock(watched->tree);
    const struct node *manager = index_manager_node(LIST_FIRST(&sighting->block->names)->parent);
    const struct node *folder = dir_info(manager)->manager_dir;
    bool was_owners = folder && owner_of(folder, &owner) &&
                      (writer ? writer == owner.pid : sighting->block->miss == VFS_MISS_UNFINISHED);
    tree_unlock(watched->tree);
    return was_owners && process_state(&owner) == PROCESS_DEAD;
}

/*
 * A task that fails closes its cached partition and deletes it at once, so a closed block waits one
 * pause before it counts as finished. A shuffle's files need not, as Spark commits them by
 * renaming. The kernel reports a close just before it takes effect, so that too is worth a second
 * look.
 */
static bool needs_second_look(const struct pass *pass, const struct sighting *sighting,
                              bool is_written)
{
    unsigned what = sighting->event->what;
    if (is_written)
        return what & EVENT_CLOSED && !(what & EVENT_SECOND_LOOK);
    return !pass->is_urgent && !(what & EVENT_SECOND_LOOK) && sighting->type != BFS_TYPE_SHUFFLE;
}

static bool look_again(struct pass *pass, const struct event *event)
{
    struct event again = *event;
    again.what = EVENT_SECOND_LOOK | (event->what & EVENT_CLOSED);
    return pass->postpone(&again, pass->context);
}

/* ---- Its link ---- */

/* A block that an event shows is new here, even if it is a copy that has kept an old mtime. */
static struct candidate candidate_of(const struct sighting *sighting)
{
    struct timespec written;
    clock_gettime(CLOCK_REALTIME, &written);
    if (!sighting->event->what && sighting->file->st_mtime <= written.tv_sec)
        written = sighting->file->st_mtim;
    return ledger_candidate(sighting->block, link_bytes_of(sighting->file), written);
}

static struct link *admit(struct watched *watched, const struct sighting *sighting,
                          struct candidate *candidate)
{
    tree_lock(watched->tree);
    *candidate = candidate_of(sighting);
    struct link *link = link_limits_admit(watched, candidate);
    tree_unlock(watched->tree);
    return link;
}

static void add_link(struct pass *pass, const struct sighting *sighting)
{
    struct watched *watched = pass->watched;
    struct node *block = sighting->block;
    struct candidate candidate;
    struct link *link = admit(watched, sighting, &candidate);
    if (!link)
        return;
    int error = pass_links(pass);
    if (error >= 0)
        error = links_add(pass->links, sighting->directory, sighting->event->name,
                          block->source_ino, block->ino);
    if (error && error != -ENOENT && pass->links >= 0)
        watched_report(watched, watched->keep_problem,
                       "some blocks are not kept: cannot link them: %s", strerror(-error));
    tree_lock(watched->tree);
    block->miss = error == -ENOENT ? VFS_MISS_TOO_SOON : VFS_MISS_FAILURE;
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
    if (block->link) {
        ledger_drop(watched->ledger, block->link);
        link_limits_await_removals(watched);
    }
    tree_unlock(watched->tree);
}

/* ---- Following a block ---- */

/* A scan must not undo what the limits have decided, or it would link and drop for ever. */
static bool is_decided(const struct node *block)
{
    return block->link || block->miss == VFS_MISS_KEEP_MAX || block->miss == VFS_MISS_RESERVE ||
           block->miss == VFS_MISS_WRITER_DIED;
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

void linking_follow(struct pass *pass, const struct sighting *sighting)
{
    struct watched *watched = pass->watched;
    struct node *block = sighting->block;
    tree_lock(watched->tree);
    bool was_decided = is_decided(block);
    bool was_open = block->miss == VFS_MISS_UNFINISHED;
    tree_unlock(watched->tree);
    if (was_decided && !sighting->has_changed && !(sighting->event->what & ANY_WRITING))
        return;
    bool is_written = has_writer(pass, sighting);
    if (!is_written && resize_link(watched, sighting))
        return;
    bool must_wait =
        needs_second_look(pass, sighting, is_written) && look_again(pass, sighting->event);
    if (is_written || must_wait)
        go_without_link(watched, block,
                        is_written || was_open ? VFS_MISS_UNFINISHED : VFS_MISS_TOO_SOON);
    else if ((was_open || sighting->event->what & EVENT_CLOSED) &&
             has_writer_died(watched, sighting))
        go_without_link(watched, block, VFS_MISS_WRITER_DIED);
    else
        add_link(pass, sighting);
}
