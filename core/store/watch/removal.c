#include "store/watch/removal.h"

#include "store/index/kept.h"
#include "store/index/names.h"
#include "store/tree/life.h"
#include "store/watch/ledger.h"
#include "store/watch/links.h"
#include "store/watch/nodes.h"
#include "store/watch/retention.h"
#include "store/watch/watched.h"

#include <unistd.h>

/* Returns whether the block has a link. If so, it reads the file's attributes through that. */
static bool look_at_link(struct pass *pass, const struct node *block, struct stat *last,
                         struct disk_acl *acl)
{
    struct link_name link = link_name_of(block->ino);
    tree_lock(pass->watched->tree);
    bool has_link = block->link != NULL;
    tree_unlock(pass->watched->tree);
    if (!has_link || pass_links(pass) < 0 ||
        untrusted_stat(pass->links, link.text, pass->may_be_remote, last) < 0 ||
        !nodes_stands_for(block, last))
        return false;
    untrusted_read_acl(pass->links, link.text, last, acl);
    return true;
}

/* Needs the lock. Returns whether it is kept. Its link may have been dropped since it was seen. */
static bool keep(struct watched *watched, struct entry *entry, const struct stat *last,
                 const struct disk_acl *acl)
{
    struct node *block = entry->node;
    nodes_update(watched, block, last, acl);
    if (!block->link) {
        index_unlink(watched->index, entry);
        return false;
    }
    ledger_resize(watched->ledger, block->link, link_bytes_of(last));
    kept_unlink(watched->index, entry);
    if (!watched_is_kept(block))
        return false;
    ledger_note_kept(watched->ledger, block->link);
    retention_note_kept(watched, block);
    return true;
}

/*
 * A block that vanishes because its disk is unmounted, or no longer watched, is not counted as
 * missed.
 */
static void remove_file(struct pass *pass, struct entry *entry, enum fate fate)
{
    struct watched *watched = pass->watched;
    struct node *node = entry->node;
    struct stat last;
    struct disk_acl acl;
    bool has_link = look_at_link(pass, node, &last, &acl);
    if (has_link && fate != FATE_DELETED)
        fate = last.st_nlink > 1 ? FATE_MOVED : FATE_DELETED;
    bool is_missed = fate != FATE_MOVED && (pass->root >= 0 || fate == FATE_DELETED) &&
                     watched_should_keep(watched, entry->name);
    watched->steps++;
    tree_lock(watched->tree);
    node_pin(node);
    if (has_link && fate == FATE_DELETED)
        is_missed &= !keep(watched, entry, &last, &acl);
    else
        index_unlink(watched->index, entry);
    if (is_missed)
        losses_count_miss(watched, node->link ? VFS_MISS_FAILURE : node->miss);
    node_release(watched->tree, node, 1);
    tree_unlock(watched->tree);
}

/* NOLINTBEGIN(misc-no-recursion): a watched tree is at most WATCH_MAX_DEPTH + 1 levels deep */

/*
 * A marked directory reports each file that is moved out. So if it was deleted, so were those left.
 */
void removal_of_all_in(struct pass *pass, struct node *directory, enum fate fate)
{
    if (fate == FATE_DELETED && !events_is_marked(pass->events, directory->ino))
        fate = FATE_UNKNOWN;
    for (struct entry *child; (child = pass_first_entry(pass, directory));)
        removal_of_entry(pass, child, fate);
}

void removal_of_entry(struct pass *pass, struct entry *entry, enum fate fate)
{
    if (S_ISREG(entry->node->mode)) {
        remove_file(pass, entry, fate);
        return;
    }
    removal_of_all_in(pass, entry->node, fate);
    events_unmark(pass->events, entry->node->ino);
    tree_lock(pass->watched->tree);
    index_remove(pass->watched->index, entry);
    tree_unlock(pass->watched->tree);
}

/* NOLINTEND(misc-no-recursion) */

static bool lies_in(const struct node *directory, const struct node *outer)
{
    while (directory && directory != outer)
        directory = directory->directory->parent;
    return directory != NULL;
}

/* The caller is still at work in `parent` and the directories above it, so those must stay. */
void removal_of_former_place(struct pass *pass, const struct node *parent, const char *name,
                             const struct stat *folder)
{
    struct tree *tree = pass->watched->tree;
    tree_lock(tree);
    const struct entry *manager = entry_find(tree, node_find(tree, VFS_MANAGERS), name);
    struct node *former = manager ? dir_info(manager->node)->manager_dir : NULL;
    bool is_same = former && former->origin == parent->origin && nodes_stands_for(former, folder) &&
                   !lies_in(parent, former);
    struct entry *entry = is_same ? entry_of(former) : NULL;
    tree_unlock(tree);
    if (!entry)
        return;
    int fd = pass_open(pass, former);
    if (fd >= 0)
        close(fd);
    else
        removal_of_entry(pass, entry, FATE_MOVED);
}
