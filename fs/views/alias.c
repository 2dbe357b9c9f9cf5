#include "fs/views/views.h"

#include <errno.h>

struct alias {
    struct view_node node;
    bool is_volatile;
};

/* Each use of the path brings a new lookup, so the attributes need only last until the open. */
static struct view_caching caching(struct view_node *node)
{
    return (struct view_caching){.attribute_seconds = ((struct alias *)node)->is_volatile ? 0 : 1};
}

static const struct view alias_view = {.is_stored = true, .caching = caching, .free = view_free};

int alias_look_up(struct bfs_store *store, struct vfs_name at, struct view_node **found)
{
    struct vfs_range whole;
    struct vfs_attr attr;
    int error = vfs_find_whole(store, at, &whole, &attr.stat);
    if (error == 0)
        error = vfs_stat(store, whole.data | VFS_ALIAS_BIT, at.caller, &attr);
    if (error < 0)
        return error == -ESTALE ? -ENOENT : error;
    struct alias alias = {{.view = &alias_view, .stat = attr.stat}, attr.is_volatile};
    return node_copy(&alias, sizeof alias, found);
}
