#include "fs/state/node.h"

#include "fs/state/url_mount.h"

#include <errno.h>
#include <stdlib.h>

#define CACHE_SECONDS 1.0

static bool is_mount_private;

void state_nodes_set_private(bool is_private)
{
    is_mount_private = is_private;
}

struct state_node *state_node_new(const struct state_node *parent, const struct view *view,
                                  mode_t type)
{
    struct state_node *made = malloc(sizeof *made);
    if (!made)
        return NULL;
    *made = (struct state_node){
        .node = {.view = view,
                 .version = {{(uintptr_t)parent->snapshot}},
                 .stat = view_stat(type | (S_ISDIR(type) ? 0555 : 0444), 0)},
        .snapshot = snapshot_retain(parent->snapshot),
        .op = parent->op,
        .state = parent->state,
        .selection = EVERYTHING,
        .damaged_at = UINT64_MAX,
    };
    struct stat *stat = &made->node.stat;
    stat->st_atim = stat->st_mtim = stat->st_ctim = parent->snapshot->time;
    return made;
}

int state_directory_make(const struct state_node *parent, const struct view *view,
                         struct view_node **found)
{
    struct state_node *made = state_node_new(parent, view, S_IFDIR);
    *found = made ? &made->node : NULL;
    return made ? 0 : -ENOMEM;
}

/*
 * The attributes of a snapshot's directories never change, and are the same for all users. A cached
 * name would show another user that it exists. It can outlive its snapshot, but then each lookup or
 * open below it gives ESTALE, at which the kernel looks the whole path up again.
 */
struct view_caching state_directory_caching(struct view_node *directory)
{
    (void)directory;
    return (struct view_caching){.name_seconds = is_mount_private ? CACHE_SECONDS : 0,
                                 .attribute_seconds = CACHE_SECONDS};
}

void state_node_set_size(struct state_node *node, uint64_t size)
{
    node->node.stat.st_size = (off_t)size;
    node->node.stat.st_blocks = view_stat(S_IFREG, size).st_blocks;
}

void state_put_line(const struct reader *reader, struct builder *out)
{
    put_byte(out, '{');
    reader_put_fields(reader, out);
    put_string(out, "}\n");
}

void state_node_free(struct view_node *node)
{
    struct state_node *own = (struct state_node *)node;
    snapshot_release(own->snapshot);
    builder_free(&own->key);
    free(own->listed_name);
    free(own);
}

bool state_node_is_current(struct view_node *node)
{
    return state_node_result((struct state_node *)node, 0) != -ESTALE;
}

int state_node_result(const struct state_node *node, int result)
{
    if (snapshot_exists(node->snapshot))
        return result;
    return url_mount_failure() ? -EIO : -ESTALE;
}
