#include "store/watch/watched.h"

#include "base/error.h"
#include "store/index/managers.h"
#include "store/index/names.h"
#include "store/tree/xattr.h"
#include "store/watch/nodes.h"
#include "store/watch/retention.h"

#include <bsd/string.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* On VFS_WATCHED: what tells this store's folders of links from another store's. */
#define XATTR_STORE_ID XATTR_PRIVATE "id"

static struct watched *create(struct watch *watch, uint8_t slot, const char *path)
{
    struct watched *watched = malloc(sizeof *watched);
    char *copy = strdup(path);
    if (!watched || !copy) {
        free(watched);
        free(copy);
        return NULL;
    }
    *watched = (struct watched){.watch = watch,
                                .tree = watch->data->tree,
                                .index = watch->data->index,
                                .slot = slot,
                                .path = copy,
                                .needs_sorting_out = true,
                                .events = VFS_EVENTS_NONE};
    retention_init(watched);
    watch->slots[slot] = watched;
    watch->data->origins[slot] = &watch->origin;
    watch->slot_end = MAX(watch->slot_end, slot + 1U);
    return watched;
}

void slots_free(struct watched *watched)
{
    if (!watched)
        return;
    watched->watch->slots[watched->slot] = NULL;
    watched->watch->data->origins[watched->slot] = NULL;
    builder_free(&watched->unsynced);
    free(watched->path);
    free(watched);
}

struct watched *slots_find(const struct watch *watch, const char *path)
{
    for (struct watched *watched = NULL; (watched = watched_next(watch, watched));)
        if (strcmp(watched->path, path) == 0)
            return watched;
    return NULL;
}

/* ---- Loading ---- */

/*
 * Rebuilds the path: from the slot's top, a single line of directories leads to the watched one,
 * which has XATTR_WATCHED.
 */
static int load_slot(struct watch *watch, struct node *top)
{
    char path[PATH_MAX] = "";
    struct node *node = top;
    for (const struct entry *below; S_ISDIR(node->mode) && !xattr_find(node, XATTR_WATCHED) &&
                                    (below = entry_next(node, NULL));
         node = below->node) {
        strlcat(path, "/", sizeof path);
        strlcat(path, below->name, sizeof path);
    }
    if (!S_ISDIR(node->mode) || !xattr_find(node, XATTR_WATCHED) || !top->origin ||
        watch->slots[top->origin])
        return error_explain(-EUCLEAN,
                             "the catalog of %s is damaged: inode %" PRIu64
                             " leads to no watched directory",
                             watch->data->disk->path, top->ino);
    struct watched *watched = create(watch, top->origin, path[0] ? path : "/");
    if (!watched)
        return -ENOMEM;
    watched->top = top;
    watched->node = node;
    losses_load(watched);
    return 0;
}

static int load_store_id(struct watch *watch, struct node *all)
{
    const char *known = xattr_text(all, XATTR_STORE_ID);
    if (known && kept_folder_is_store_id(known)) {
        memcpy(watch->store_id, known, STORE_ID_SIZE);
        return 0;
    }
    snprintf(watch->store_id, STORE_ID_SIZE, "%08x%08x", arc4random(), arc4random());
    node_mark_dirty(watch->data->tree, all, DIRTY_XATTRS);
    return xattr_put_text(watch->data->tree, all, XATTR_STORE_ID, watch->store_id);
}

int slots_load(struct watch *watch)
{
    struct node *all = node_find(watch->data->tree, VFS_WATCHED);
    int error = load_store_id(watch, all);
    for (struct entry *entry = NULL; !error && (entry = entry_next(all, entry));)
        error = load_slot(watch, entry->node);
    return error;
}

/* ---- Adding and removing ---- */

/* Until the real one has been looked at, a directory admits only root. */
static int add_directory(struct watched *watched, struct node *parent, const char *name)
{
    struct node *node;
    int error = nodes_add(watched, parent, name, &(struct stat){.st_mode = S_IFDIR}, NULL, &node);
    if (!error)
        watched->node = node;
    return error;
}

static int add_path(struct watched *watched)
{
    char names[PATH_MAX];
    snprintf(names, sizeof names, "%u", watched->slot);
    int error = add_directory(watched, node_find(watched->tree, VFS_WATCHED), names);
    watched->top = watched->node;
    if (!error)
        losses_load(watched); /* which clears what an earlier directory left in this slot */
    strlcpy(names, watched->path, sizeof names);
    char *rest = names;
    for (const char *name; !error && (name = strsep(&rest, "/"));)
        error = name[0] ? add_directory(watched, watched->node, name) : 0;
    if (!error)
        error = xattr_put_text(watched->tree, watched->node, XATTR_WATCHED, "");
    if (error)
        return error;
    node_mark_dirty(watched->tree, watched->node, DIRTY_XATTRS);
    managers_review(watched->index, watched->node);
    return 0;
}

int slots_add(struct watch *watch, const char *path, struct watched **watched)
{
    unsigned slot = 1;
    while (slot < ORIGIN_SLOTS && watch->data->origins[slot])
        slot++;
    if (slot == ORIGIN_SLOTS)
        return error_explain(-E2BIG, "cannot watch %s: the limit is %d directories", path,
                             ORIGIN_SLOTS - 1);
    *watched = create(watch, (uint8_t)slot, path);
    int error = *watched ? add_path(*watched) : -ENOMEM;
    if (error && *watched)
        slots_remove(*watched);
    return error ? error_with_errno(error, "cannot watch %s", path) : 0;
}

void slots_remove(struct watched *watched)
{
    for (struct node *node = watched->node, *parent; node && node->ino != VFS_WATCHED;
         node = parent) {
        parent = node->directory->parent;
        index_remove(watched->index, entry_of(node));
    }
    slots_free(watched);
}
