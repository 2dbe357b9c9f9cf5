#include "fs/views/fixed_dir.h"

#include "fs/views/managers.h"

#include <errno.h>
#include <string.h>

struct fixed_dir {
    struct view_node node;
    const struct fixed_dir_child *children;
    void *context;
};

int fixed_dir_look_up(const struct fixed_dir_child *children, void *context, const char *name,
                      const struct caller *caller, struct view_node **found)
{
    for (const struct fixed_dir_child *child = children; child->name; child++)
        if (strcmp(child->name, name) == 0)
            return child->make(context, caller, found);
    return -ENOENT;
}

static int look_up(struct view_node *directory, const char *name, struct caller caller,
                   struct view_node **found)
{
    const struct fixed_dir *dir = (struct fixed_dir *)directory;
    return fixed_dir_look_up(dir->children, dir->context, name, &caller, found);
}

/* The cursor comes from the user's lseek, so it may lie anywhere beyond the array. */
static int next(struct view_node *directory, void *handle, uint64_t cursor, struct caller caller,
                struct view_entry *entry)
{
    (void)handle;
    (void)caller;
    const struct fixed_dir_child *child = ((struct fixed_dir *)directory)->children;
    for (uint64_t skipped = 0; child->name && skipped < cursor; skipped++)
        child++;
    if (!child->name)
        return -ENOENT;
    return view_entry_set(entry, child->name, child->type, cursor + 1);
}

static const struct view fixed_dir_view = {.look_up = look_up, .next = next, .free = view_free};

struct stat fixed_dir_stat(struct timespec made)
{
    struct stat stat = view_stat(S_IFDIR | 0555, 0);
    stat.st_atim = stat.st_mtim = stat.st_ctim = made;
    return stat;
}

int fixed_dir_make(const struct fixed_dir_child *children, void *context, struct timespec made,
                   struct view_node **node)
{
    struct fixed_dir dir = {
        {.view = &fixed_dir_view, .stat = fixed_dir_stat(made)}, children, context};
    return node_copy(&dir, sizeof dir, node);
}
