#include "store/watch/reconcile.h"

#include "base/file_io.h"
#include "base/text.h"
#include "spark/managers/maker.h"
#include "store/index/managers.h"
#include "store/watch/leftovers.h"
#include "store/watch/nodes.h"
#include "store/watch/pass.h"
#include "store/watch/removal.h"
#include "store/watch/watched.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(misc-no-recursion): a watched tree is at most WATCH_MAX_DEPTH + 1 levels deep */

static struct entry *find_entry(struct pass *pass, const struct node *directory, const char *name)
{
    tree_lock(pass->watched->tree);
    struct entry *entry = entry_find(pass->watched->tree, directory, name);
    tree_unlock(pass->watched->tree);
    return entry;
}

static void remove_for(struct pass *pass, struct entry *entry, const struct event *event,
                       enum fate fate)
{
    if (event->what & EVENT_ATTRIBUTES && S_ISDIR(entry->node->mode)) {
        tree_lock(pass->watched->tree);
        nodes_close_to_others(pass->watched, entry->node);
        tree_unlock(pass->watched->tree);
    }
    removal_of_entry(pass, entry, fate);
}

static enum fate fate_of(const struct event *event)
{
    unsigned what = event->what & (EVENT_DELETED | EVENT_MOVED_AWAY);
    return what == EVENT_DELETED      ? FATE_DELETED
           : what == EVENT_MOVED_AWAY ? FATE_MOVED
                                      : FATE_UNKNOWN;
}

/* Fills `found`, and removes the name's node unless that stands for what is there. */
static int look(struct pass *pass, struct open_directory directory, const struct event *event,
                struct stat *found, struct node **node)
{
    struct entry *entry = find_entry(pass, directory.node, event->name);
    int error = directory.fd < 0
                    ? directory.fd
                    : untrusted_stat(directory.fd, event->name, pass->may_be_remote, found);
    pass->watched->steps++;
    pass_note_error(pass, error);
    bool is_same = entry && !error && nodes_stands_for(entry->node, found);
    *node = is_same ? entry->node : NULL;
    if (entry && !is_same)
        remove_for(pass, entry, event, fate_of(event));
    return error;
}

/* ---- Adding ---- */

static bool is_current(struct watched *watched, const struct node *node, const struct stat *found)
{
    tree_lock(watched->tree);
    bool result = nodes_is_current(node, found);
    tree_unlock(watched->tree);
    return result;
}

/* Makes the node if it is NULL, and brings it up to date. `name` is empty if `at` is the file. */
static struct node *take_in(struct pass *pass, struct node *parent, struct node *node,
                            const struct event *event, int at, const char *name, struct stat *found)
{
    struct watched *watched = pass->watched;
    struct disk_acl acl;
    if (node && !(event->what & EVENT_ATTRIBUTES) && is_current(watched, node, found))
        return node;
    untrusted_read_acl(at, name, found, &acl);
    tree_lock(watched->tree);
    if (node)
        nodes_update(watched, node, found, &acl);
    else
        pass_note_error(pass, nodes_add(watched, parent, event->name, found, &acl, &node));
    tree_unlock(watched->tree);
    return node;
}

static void count_missed(struct watched *watched, enum vfs_miss reason)
{
    tree_lock(watched->tree);
    losses_count_miss(watched, reason);
    tree_unlock(watched->tree);
}

/* Spark puts blocks in sub-directories, and a copy of a view has them in the manager's own. */
static struct node *manager_dir_of(struct node *directory)
{
    enum role role = dir_info(directory)->role;
    if (role == ROLE_SUBDIR)
        return directory->directory->parent;
    return role == ROLE_MANAGER_DIR ? directory : NULL;
}

/* A later write has cancelled any earlier close; see changes_add(). */
static void follow_writer(struct watched *watched, struct node *file, const struct event *event)
{
    bool is_by_open = event->what & EVENT_CREATED && file->size == 0; /* rather than by link(2) */
    if (!is_by_open && !(event->what & (EVENT_WRITTEN | EVENT_CLOSED)))
        return;
    tree_lock(watched->tree);
    nodes_note_writer(watched, file, !(event->what & EVENT_CLOSED));
    tree_unlock(watched->tree);
}

static struct node *add_file(struct pass *pass, struct open_directory directory,
                             const struct event *event, struct stat *found, struct node *node)
{
    struct bfs_block_id id;
    struct node *manager_dir = manager_dir_of(directory.node);
    if (!manager_dir || !bfs_block_id_of_file(event->name, &id))
        return NULL;
    bool has_changed = !node || nodes_was_written(node, found);
    node = take_in(pass, directory.node, node, event, directory.fd, event->name, found);
    if (node)
        follow_writer(pass->watched, node, event);
    if (event->what & EVENT_CAME)
        owners_note_writer(pass->owners, pass->watched, manager_dir, directory.fd, event->pid);
    if (!watched_should_keep(pass->watched, event->name))
        return node;
    if (node)
        linking_follow(pass, &(struct sighting){event, directory.fd, node, bfs_block_id_type(&id),
                                                found, has_changed});
    else if (event->what & EVENT_CAME)
        count_missed(pass->watched, VFS_MISS_FAILURE);
    return node;
}

static void scan(struct pass *pass, struct open_directory directory);

static bool is_worth_entering(struct pass *pass, const struct node *parent, const char *name,
                              const struct stat *found)
{
    const struct disk *store = pass->watched->watch->data->disk;
    int depth = watched_depth(pass->watched, parent) + 1;
    bool is_subdir = dir_info(parent)->role == ROLE_MANAGER_DIR && bfs_is_subdir_name(name);
    return depth <= WATCH_MAX_DEPTH + is_subdir && strcmp(name, WATCH_KEPT_FOLDER) != 0 &&
           !disk_is_store(store, found);
}

/* For a manager's folder that was left without its manager when memory was short. */
static void retry_manager(struct watched *watched, struct node *folder)
{
    tree_lock(watched->tree);
    managers_review(watched->index, folder);
    tree_unlock(watched->tree);
}

/*
 * A new folder gives no events until it is marked. That normally takes a pause, but a daemon that
 * was stopped or held up may have missed whole lives of blocks.
 */
static bool was_long_unmarked(int fd)
{
    enum {
        LONG_MS = 500
    };
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t birth_ms = maker_birth_ms(fd, "");
    return birth_ms && now.tv_sec * 1000 + now.tv_nsec / 1000000 - birth_ms > LONG_MS;
}

/* A directory is marked for events before it is read, so that no change in between is lost. */
static struct node *add_directory(struct pass *pass, struct open_directory parent,
                                  const struct event *event, struct stat *found, struct node *node)
{
    if (!is_worth_entering(pass, parent.node, event->name, found))
        return NULL;
    if (!node && bfs_is_manager_folder(event->name))
        removal_of_former_place(pass, parent.node, event->name, found);
    bool is_new = !node && event->what & EVENT_CREATED;
    bool needs_scan = !node || event->what != (EVENT_ATTRIBUTES | EVENT_ON_DIRECTORY) ||
                      RB_EMPTY(&node->directory->entries);
    node = take_in(pass, parent.node, node, event, parent.fd, event->name, found);
    if (!node || !needs_scan)
        return node;
    if (bfs_is_manager_folder(event->name) && dir_info(node)->role != ROLE_MANAGER_DIR)
        retry_manager(pass->watched, node);
    struct open_directory directory = {node, pass_open(pass, node)};
    if (directory.fd >= 0 && is_new && manager_dir_of(node))
        pass->has_gap |= was_long_unmarked(directory.fd);
    if (directory.fd >= 0 && dir_info(node)->role == ROLE_MANAGER_DIR)
        owners_note_manager(pass->owners, pass->watched, node, directory.fd,
                            event->what & EVENT_CAME ? event->pid : 0);
    if (directory.fd >= 0)
        leftovers_note_directory(pass->watched, node, event->name, directory.fd);
    scan(pass, directory);
    return node;
}

/*
 * Counts a name that was made and deleted before it got a node. If it was a manager's folder, the
 * blocks in it gave no events, so it counts as a gap.
 */
static void count_unseen(struct pass *pass, struct node *directory, const struct event *event)
{
    struct watched *watched = pass->watched;
    if (fate_of(event) == FATE_MOVED)
        return;
    if (!(event->what & EVENT_ON_DIRECTORY)) {
        if (manager_dir_of(directory) && watched_should_keep(watched, event->name))
            count_missed(watched, VFS_MISS_TOO_SOON);
    } else if (manager_dir_of(directory) || bfs_is_manager_folder(event->name)) {
        pass->has_gap = true;
    }
}

/* Returns the name's node, if it has one now. An event whose `what` is zero comes from a scan. */
static struct node *reconcile_name(struct pass *pass, struct open_directory directory,
                                   const struct event *event)
{
    struct stat found;
    struct node *node;
    bool is_new = !find_entry(pass, directory.node, event->name);
    int error = look(pass, directory, event, &found, &node);
    /* Count it now: the event of its deletion is still queued, and will find no node to count. */
    if (is_new && pass_error_means_gone(error) && (event->what & EVENT_CAME || !event->what) &&
        !(event->what & (EVENT_DELETED | EVENT_MOVED_AWAY)))
        count_unseen(pass, directory.node, event);
    if (error)
        return NULL;
    if (S_ISDIR(found.st_mode))
        return add_directory(pass, directory, event, &found, node);
    return S_ISREG(found.st_mode) ? add_file(pass, directory, event, &found, node) : NULL;
}

static void reconcile_itself(struct pass *pass, struct open_directory directory,
                             const struct event *event)
{
    struct stat found;
    if (directory.fd >= 0 && untrusted_stat(directory.fd, "", pass->may_be_remote, &found) == 0) {
        /* With no events, a change in a manager's folder may hide whole lives of blocks. */
        pass->has_gap |= pass->events->kind == VFS_EVENTS_NONE && manager_dir_of(directory.node) &&
                         nodes_was_written(directory.node, &found);
        take_in(pass, NULL, directory.node, event, directory.fd, "", &found);
        if (dir_info(directory.node)->role == ROLE_MANAGER_DIR)
            owners_read_attributes(pass->watched, directory.node, directory.fd);
    } else if (event->what & EVENT_ATTRIBUTES) {
        tree_lock(pass->watched->tree);
        nodes_close_to_others(pass->watched, directory.node);
        tree_unlock(pass->watched->tree);
    }
}

/* ---- Scanning ---- */

static bool may_matter(const struct dirent *found, bool may_hold_blocks)
{
    if (found->d_type == DT_REG)
        return may_hold_blocks;
    return (found->d_type == DT_DIR || found->d_type == DT_UNKNOWN) &&
           strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0;
}

static void set_seen(struct pass *pass, struct node *node)
{
    tree_lock(pass->watched->tree);
    node->was_seen = true;
    tree_unlock(pass->watched->tree);
}

/* A name that the listing lacked is looked at once more, which removes it if it is really gone. */
static void remove_unseen(struct pass *pass, struct open_directory directory, const char *prefix)
{
    struct tree *tree = pass->watched->tree;
    char name[NAME_MAX + 1];
    for (uint64_t cursor = 0;;) {
        tree_lock(tree);
        struct entry *entry = entry_after(directory.node, cursor);
        for (; entry && (entry->node->was_seen || !starts_with(entry->name, prefix));
             entry = entry_next(directory.node, entry))
            entry->node->was_seen = false;
        tree_unlock(tree);
        if (!entry)
            return;
        cursor = entry->hash;
        memcpy(name, entry->name, strlen(entry->name) + 1);
        reconcile_name(pass, directory, &(struct event){0, directory.node->ino, name, 0});
    }
}

/* Takes over the descriptor, which may be a negative errno. A failure is noted in the pass. */
static DIR *start_listing(struct pass *pass, int fd)
{
    DIR *listing = list_directory(fd);
    if (!listing)
        pass_note_error(pass, -errno);
    return listing;
}

/* Looks at each name with this prefix that the disk or the tree has, and closes the listing. */
static void finish_listing(struct pass *pass, struct open_directory directory, DIR *listing,
                           const char *prefix)
{
    bool was_empty = !pass_first_entry(pass, directory.node);
    bool may_hold_blocks = manager_dir_of(directory.node) != NULL;
    for (const struct dirent *found; !pass->watched->is_stopping && (found = readdir(listing));) {
        struct node *node =
            may_matter(found, may_hold_blocks) && starts_with(found->d_name, prefix)
                ? reconcile_name(pass, directory,
                                 &(struct event){0, directory.node->ino, found->d_name, 0})
                : NULL;
        if (node && !was_empty)
            set_seen(pass, node);
    }
    if (!was_empty && !pass->watched->is_stopping)
        remove_unseen(pass, directory, prefix);
    closedir(listing);
}

/* Takes over the descriptor. */
static void scan(struct pass *pass, struct open_directory directory)
{
    DIR *listing = start_listing(pass, directory.fd);
    if (!listing) {
        removal_of_all_in(pass, directory.node, FATE_UNKNOWN);
        return;
    }
    int error = events_mark(pass->events, directory.fd, directory.node->ino);
    pass->mark_error = error ? error : pass->mark_error;
    reconcile_itself(pass, directory, &(struct event){.name = ""});
    finish_listing(pass, directory, listing, "");
}

/* If the directory is gone, its own event removes it, as only that tells a deletion from a move. */
static void scan_temps(struct pass *pass, struct open_directory directory)
{
    int fd = directory.fd < 0 ? directory.fd : untrusted_open_directory(directory.fd, ".");
    DIR *listing = start_listing(pass, fd);
    if (listing)
        finish_listing(pass, directory, listing, TEMP_PREFIX);
}

static struct entry *directory_following(struct pass *pass, const struct node *parent,
                                         uint64_t cursor)
{
    tree_lock(pass->watched->tree);
    struct entry *entry = entry_after(parent, cursor);
    while (entry && !S_ISDIR(entry->node->mode))
        entry = entry_next(parent, entry);
    tree_unlock(pass->watched->tree);
    return entry;
}

/*
 * While events were lost, another user may have replaced the directory by one with the same inode
 * number. That user must not get access to the blocks that were in the old one.
 */
static int open_if_same_owner(struct pass *pass, const struct node *directory)
{
    struct stat found;
    int fd = pass_open(pass, directory);
    if (fd < 0 || (fstat(fd, &found) == 0 && found.st_uid == directory->uid))
        return fd;
    close(fd);
    return -ESTALE;
}

/*
 * Each directory's rights are read before anything below it is removed, since they decide who may
 * read the blocks that are kept then. Takes over the descriptor.
 */
static void remove_vanished_directories(struct pass *pass, struct open_directory parent)
{
    uint64_t cursor = 0;
    reconcile_itself(pass, parent, &(struct event){.name = ""});
    if (parent.fd >= 0)
        close(parent.fd);
    for (struct entry *entry; (entry = directory_following(pass, parent.node, cursor));) {
        cursor = entry->hash;
        pass->watched->steps++;
        int fd = open_if_same_owner(pass, entry->node);
        if (fd >= 0)
            remove_vanished_directories(pass, (struct open_directory){entry->node, fd});
        else if (fd != -EACCES)
            removal_of_entry(pass, entry, FATE_UNKNOWN);
    }
}

/* NOLINTEND(misc-no-recursion) */

void reconcile_all(struct pass *pass)
{
    struct node *root = pass->watched->node;
    remove_vanished_directories(pass, (struct open_directory){root, pass_open(pass, root)});
    scan(pass, (struct open_directory){root, pass_open(pass, root)});
}

/*
 * A new directory can get the inode number of a deleted one. So a deleted directory's node is
 * always removed, or its kept blocks would come under the new directory's rights.
 */
void reconcile_removal(struct pass *pass, struct open_directory directory,
                       const struct event *event)
{
    struct stat found;
    struct node *node;
    if (!event->name[0]) {
        reconcile_itself(pass, directory, event);
        return;
    }
    struct entry *entry = find_entry(pass, directory.node, event->name);
    if (!entry) {
        if (event->what & EVENT_CAME && event->what & EVENT_DELETED)
            reconcile_count_if_gone(pass, directory, event);
        return;
    }
    look(pass, directory, event, &found, &node);
    if (node && S_ISDIR(found.st_mode) && event->what & EVENT_DELETED)
        remove_for(pass, entry, event, FATE_UNKNOWN);
}

void reconcile_count_if_gone(struct pass *pass, struct open_directory directory,
                             const struct event *event)
{
    struct stat found;
    struct node *node;
    if (!find_entry(pass, directory.node, event->name) &&
        look(pass, directory, event, &found, &node) < 0)
        count_unseen(pass, directory.node, event);
}

void reconcile_event(struct pass *pass, struct open_directory directory, const struct event *event)
{
    if (event->name[0])
        reconcile_name(pass, directory, event);
    else if (event->what & EVENT_MANY_TEMPS)
        scan_temps(pass, directory);
    else
        reconcile_itself(pass, directory, event);
}
