#include "store/watch/pass.h"

#include "store/watch/links.h"
#include "store/watch/nodes.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void pass_begin(struct pass *pass)
{
    pass->root = watched_open(pass->watched);
    pass->links = 0;
    pass->error = pass->mark_error = 0;
}

void pass_end(struct pass *pass)
{
    if (pass->links > 0)
        close(pass->links);
    if (pass->root >= 0)
        close(pass->root);
    owners_end_pass(pass->owners);
}

int pass_links(struct pass *pass)
{
    struct watched *watched = pass->watched;
    bool should_keep = watched->index->keep_seconds > 0;
    if (pass->links != 0)
        return pass->links;
    pass->links = pass->root < 0 ? pass->root : links_open_below(watched, pass->root, should_keep);
    if (pass->links >= 0)
        events_mark_removals(pass->events, pass->links, LINKS_INO);
    else if (should_keep && pass->links == -EPERM)
        watched_report(watched, watched->keep_problem,
                       "no block is kept: " WATCH_KEPT_FOLDER
                       " is not a directory of mode 0700 that the daemon's user owns");
    else if (should_keep)
        watched_report(watched, watched->keep_problem,
                       "no block is kept: cannot make " WATCH_KEPT_FOLDER ": %s",
                       strerror(-pass->links));
    return pass->links;
}

struct node *pass_find_directory(struct pass *pass, vfs_ino ino)
{
    tree_lock(pass->watched->tree);
    struct node *node = node_find(pass->watched->tree, ino);
    bool has_name = node && !LIST_EMPTY(&node->names);
    tree_unlock(pass->watched->tree);
    return has_name ? node : NULL;
}

int pass_open(struct pass *pass, const struct node *directory)
{
    char path[PATH_MAX];
    tree_lock(pass->watched->tree);
    int error = watched_path_of(pass->watched, directory, path);
    tree_unlock(pass->watched->tree);
    int fd = error ? error : pass->root < 0 ? -ENOENT : untrusted_open_directory(pass->root, path);
    struct stat found;
    if (fd < 0 ||
        (untrusted_stat(fd, "", false, &found) == 0 && nodes_stands_for(directory, &found)))
        return fd;
    close(fd);
    return -ESTALE;
}

struct entry *pass_first_entry(struct pass *pass, const struct node *directory)
{
    tree_lock(pass->watched->tree);
    struct entry *entry = entry_next(directory, NULL);
    tree_unlock(pass->watched->tree);
    return entry;
}

bool pass_error_means_gone(int error)
{
    return error == -ENOENT || error == -ENOTDIR || error == -ELOOP || error == -EXDEV ||
           error == -ESTALE;
}

void pass_note_error(struct pass *pass, int error)
{
    if (error < 0 && !pass_error_means_gone(error))
        pass->error = error;
}
