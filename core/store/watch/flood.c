#include "store/watch/flood.h"

#include "base/text.h"
#include "store/watch/reconcile.h"

#include <dirent.h>
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    /* Also how long a block that is created under its final name may go without its link. */
    MAX_MUTE_MS = 2000,
    /* A flood is taken to be over when no map has been committed for this long. */
    QUIET_MS = 150,
    /* Counting starts again after this long, so that a trickle never adds up to a flood. */
    COUNT_MS = 2000,
    /* Costs, in units of what it takes to list one name and look at its file. */
    COST_OF_A_PASS = 50,
    COST_OF_A_DIRECTORY = 10,
    COST_OF_A_TEMPS_EVENTS = 2
};

/* ---- Counting ---- */

static bool has(const struct flooded *set, vfs_ino directory)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->directories[i] == directory)
            return true;
    return false;
}

static bool has_room_for(const struct flooded *set, vfs_ino directory)
{
    return set->count < FLOOD_MAX_DIRECTORIES && !has(set, directory);
}

static void forget_count(struct flood *flood)
{
    flood->counted.count = flood->new_temps = 0;
    flood->counted_since_ms = worker_now_ms();
}

void flood_count_temp(struct flood *flood, vfs_ino directory)
{
    if (worker_now_ms() - flood->counted_since_ms > COUNT_MS)
        forget_count(flood);
    flood->new_temps++;
    if (has_room_for(&flood->counted, directory))
        flood->counted.directories[flood->counted.count++] = directory;
}

bool flood_is_worth_muting(const struct flood *flood, struct tree *tree)
{
    size_t cost = COST_OF_A_PASS;
    tree_lock(tree);
    for (size_t i = 0; i < flood->counted.count; i++) {
        const struct node *node = node_find(tree, flood->counted.directories[i]);
        cost += COST_OF_A_DIRECTORY + (node ? node->directory->name_count : 0);
    }
    tree_unlock(tree);
    return cost <= flood->new_temps * COST_OF_A_TEMPS_EVENTS;
}

/* ---- Muting ---- */

/* False if the kernel cannot mute. */
static bool mute(struct flood *flood, struct pass *pass, vfs_ino ino)
{
    const struct node *node = pass_find_directory(pass, ino);
    int fd = node ? pass_open(pass, node) : -ENOENT;
    if (fd < 0)
        return true;
    int error = events_mute(pass->events, fd, ino);
    close(fd);
    if (!error)
        flood->muted.directories[flood->muted.count++] = ino;
    return !error;
}

void flood_mute(struct flood *flood, struct pass *pass)
{
    if (!flood_has_muted(flood))
        flood->muted_since_ms = worker_now_ms();
    flood_prolong(flood);
    for (size_t i = 0; i < flood->counted.count; i++) {
        vfs_ino ino = flood->counted.directories[i];
        if (has_room_for(&flood->muted, ino) && !mute(flood, pass, ino))
            return;
    }
    forget_count(flood);
}

void flood_prolong(struct flood *flood)
{
    flood->unmute_ms = MIN(worker_now_ms() + QUIET_MS, flood->muted_since_ms + MAX_MUTE_MS);
}

/* ---- Unmuting ---- */

/* A name that has been given to another file is not seen, since its first file has gone. */
static void note_seen(struct tree *tree, const struct node *directory, const struct dirent *found)
{
    tree_lock(tree);
    const struct entry *entry = entry_find(tree, directory, found->d_name);
    if (entry && entry->node->source_ino == found->d_ino)
        entry->node->was_seen = true;
    tree_unlock(tree);
}

static bool add_present(struct pass *pass, const struct node *directory, DIR *listing,
                        struct changes *changes)
{
    struct bfs_block_id id;
    for (const struct dirent *found; errno = 0, found = readdir(listing);) {
        pass->watched->steps++;
        if (starts_with(found->d_name, TEMP_PREFIX) || !bfs_block_id_of_file(found->d_name, &id))
            continue;
        note_seen(pass->watched->tree, directory, found);
        struct event event = {EVENT_WRITTEN | EVENT_ATTRIBUTES, directory->ino, found->d_name, 0};
        if (!changes_add(changes, &event))
            return false;
    }
    return errno == 0;
}

static bool add_absent(struct tree *tree, const struct node *directory, struct changes *changes)
{
    bool has_added = true;
    tree_lock(tree);
    for (struct entry *entry = NULL; (entry = entry_next(directory, entry));) {
        if (!entry->node->was_seen && S_ISREG(entry->node->mode) &&
            !starts_with(entry->name, TEMP_PREFIX))
            has_added &= changes_add(
                changes, &(struct event){EVENT_DELETED, directory->ino, entry->name, 0});
        entry->node->was_seen = false;
    }
    tree_unlock(tree);
    return has_added;
}

/* A directory that has gone is left to its own event. If it has moved, that marks it again. */
static bool unmute(struct pass *pass, vfs_ino ino, struct changes *changes)
{
    const struct node *directory = pass_find_directory(pass, ino);
    int fd = directory ? pass_open(pass, directory) : -ENOENT;
    if (fd < 0)
        return pass_error_means_gone(fd);
    DIR *listing = events_unmute(pass->events, fd, ino) < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        close(fd);
        return false;
    }
    bool is_whole = add_present(pass, directory, listing, changes);
    closedir(listing);
    return add_absent(pass->watched->tree, directory, changes) && is_whole;
}

bool flood_unmute(struct flood *flood, struct pass *pass, struct changes *changes,
                  struct changes *temp_changes)
{
    while (flood_has_muted(flood)) {
        vfs_ino ino = flood->muted.directories[--flood->muted.count];
        if (!unmute(pass, ino, changes) ||
            !changes_add(temp_changes, &(struct event){EVENT_MANY_TEMPS, ino, "", 0}))
            return false;
    }
    return true;
}

void flood_forget_muted(struct flood *flood)
{
    flood->muted.count = 0;
}
