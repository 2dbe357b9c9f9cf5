#include "store/watch/removal.h"

#include "store/index/kept.h"
#include "store/index/names.h"
#include "store/tree/life.h"
#include "store/watch/links.h"
#include "store/watch/nodes.h"
#include "store/watch/retention.h"

#include <unistd.h>

/* Returns whether the block is to be kept, and then what its link shows of it. */
static bool look_at_link(struct pass *pass, const struct node *block, bool was_deleted,
                         struct stat *last, struct source_acl *acl)
{
    struct link_name link = link_name_of(block->ino);
    tree_lock(pass->watched->tree);
    bool has_link = block->has_link;
    tree_unlock(pass->watched->tree);
    if (!has_link || pass_links(pass) < 0 ||
        source_stat(pass->links, link.text, pass->may_be_remote, last) < 0 ||
        !nodes_stands_for(block, last) || (!was_deleted && last->st_nlink > 1))
        return false;
    source_read_acl(pass->links, link.text, last, acl);
    return true;
}

static void remove_file(struct pass *pass, struct entry *entry, bool was_deleted)
{
    struct watched *watched = pass->watched;
    struct node *node = entry->node;
    struct stat last;
    struct source_acl acl;
    bool should_keep = look_at_link(pass, node, was_deleted, &last, &acl);
    watched->steps++;
    tree_lock(watched->tree);
    node_pin(node);
    if (should_keep) {
        nodes_update(watched, node, &last, &acl);
        kept_unlink(watched->index, entry);
    } else {
        index_unlink(watched->index, entry);
    }
    if (!LIST_EMPTY(&node->names))
        retention_note_kept(watched, node);
    node_release(watched->tree, node, 1);
    tree_unlock(watched->tree);
}

/* NOLINTBEGIN(misc-no-recursion): a watched tree is at most WATCH_MAX_DEPTH + 1 levels deep */

/* What was moved out of a marked directory has gone by its own event, so the rest was deleted. */
void removal_of_all_in(struct pass *pass, struct node *directory, bool was_deleted)
{
    bool were_all_deleted = was_deleted && events_is_marked(pass->events, directory->ino);
    for (struct entry *child; (child = pass_first_entry(pass, directory));)
        removal_of_entry(pass, child, were_all_deleted);
}

void removal_of_entry(struct pass *pass, struct entry *entry, bool was_deleted)
{
    if (S_ISREG(entry->node->mode)) {
        remove_file(pass, entry, was_deleted);
        return;
    }
    removal_of_all_in(pass, entry->node, was_deleted);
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
    bool is_same = former && former->watched == parent->watched &&
                   nodes_stands_for(former, folder) && !lies_in(parent, former);
    struct entry *entry = is_same ? entry_of(former) : NULL;
    tree_unlock(tree);
    if (!entry)
        return;
    int fd = pass_open(pass, former);
    if (fd >= 0)
        close(fd);
    else
        removal_of_entry(pass, entry, false);
}
