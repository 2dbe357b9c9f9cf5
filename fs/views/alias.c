#include "fs/views/views.h"

#include <errno.h>

struct alias {
    struct view_node node;
    struct view_caching caching;
};

static struct view_caching caching(struct view_node *node)
{
    return ((struct alias *)node)->caching;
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
    /* The store withdraws only the name in the type directory, so this one must expire soon. */
    struct alias alias = {{.view = &alias_view, .stat = attr.stat},
                          {.name_seconds = attr.is_name_volatile ? 0 : BRIEF_SECONDS,
                           .attribute_seconds = attr.is_volatile ? 0 : BRIEF_SECONDS}};
    return node_copy(&alias, sizeof alias, found);
}
