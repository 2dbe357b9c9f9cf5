#include "store/tree/node.h"

#include "store/tree/xattr.h"

#include <bsd/sys/time.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* As on ext4, so that du gives the same totals. */
enum {
    DIRECTORY_SIZE = 4096
};

static bool add_contents(const struct tree *tree, struct node *node, const char *target)
{
    if (S_ISLNK(node->mode)) {
        assert(target);
        node->size = strlen(target);
        node->target = strdup(target);
        return node->target != NULL;
    }
    if (S_ISDIR(node->mode)) {
        node->size = node->allocated = DIRECTORY_SIZE;
        node->links = 1; /* its own "." */
        node->directory = calloc(1, sizeof *node->directory + tree->directory_extra);
        return node->directory != NULL;
    }
    return true;
}

struct node *node_create(struct tree *tree, vfs_ino ino, mode_t mode, const char *target)
{
    assert_locked(tree);
    struct node *node = slab_take(&tree->slabs, sizeof *node);
    if (!node)
        return NULL;
    *node = (struct node){.ino = ino, .mode = (uint16_t)mode, .epoch = EPOCH_NONE};
    if (!add_contents(tree, node, target) || node_table_add(&tree->nodes, node) < 0) {
        node_free(node);
        return NULL;
    }
    if (S_ISLNK(mode))
        budget_count_attributes(&tree->budget, (int64_t)node->size);
    return node;
}

static void become_foreign(struct tree *tree, struct node *node, uint8_t slot)
{
    node->origin = slot;
    node->link = NULL;
    node->level = BFS_LEVEL_DISK_ONLY;
    tree->budget.foreign++;
}

struct node *node_create_foreign(struct tree *tree, mode_t mode, uint8_t slot)
{
    struct node *node = node_create(tree, tree_take_ino(tree), mode, NULL);
    if (node)
        become_foreign(tree, node, slot);
    return node;
}

struct node *node_of_row(struct tree *tree, const struct node_row *row)
{
    struct node *node = node_create(tree, row->ino, row->mode, row->target);
    if (!node)
        return NULL;
    node->uid = row->uid;
    node->gid = row->gid;
    node->atime = row->atime;
    node->mtime = row->mtime;
    node->ctime = row->ctime;
    node->level = (uint8_t)row->level;
    node->level_is_set = row->level_is_set;
    node_set_device(node, row->device);
    if (row->origin) {
        become_foreign(tree, node, (uint8_t)row->origin);
        node->disk_ino = row->disk_ino;
    }
    if (S_ISREG(node->mode))
        node_set_size(tree, node, row->size, row->allocated);
    return node;
}

void node_free(struct node *node)
{
    if (S_ISDIR(node->mode))
        free(node->directory);
    if (S_ISLNK(node->mode))
        free(node->target);
    xattr_free_all(node->xattrs);
    slab_give(node);
}

struct node *node_find(const struct tree *tree, vfs_ino ino)
{
    assert_locked(tree);
    return node_table_find(&tree->nodes, ino);
}

int node_find_writable(const struct tree *tree, vfs_ino ino, struct node **node)
{
    *node = node_find(tree, ino);
    if (vfs_is_derived(ino) || (*node && node_is_foreign(*node)))
        return -EROFS;
    return *node ? 0 : -ESTALE;
}

struct node *node_after(const struct tree *tree, struct node *node)
{
    while ((node = node_table_next(&tree->nodes, node)) && is_alias_dir(node))
        continue;
    return node;
}

void node_mark_dirty(struct tree *tree, struct node *node, unsigned what)
{
    assert_locked(tree);
    if (tree->is_loading || is_alias_dir(node))
        return;
    if (!node->dirty) {
        node->next_dirty = tree->dirty;
        tree->dirty = node;
        tree->dirty_count++;
        tree->hooks.dirtied(tree->hooks.context);
    }
    node->dirty |= what;
    if (S_ISDIR(node->mode))
        tree->hooks.directory_changed(tree->hooks.context, node);
}

struct node *node_pop_dirty(struct tree *tree)
{
    struct node *node = tree->dirty;
    tree->dirty = node->next_dirty;
    tree->dirty_count--;
    node->dirty = 0;
    return node;
}

/* The kernel stamps files by the coarse clock, so a passthrough write never seems to come earlier.
 */
void node_changed(struct tree *tree, struct node *node, unsigned what)
{
    clock_gettime(CLOCK_REALTIME_COARSE, &node->ctime);
    node_mark_dirty(tree, node, what | DIRTY_NODE);
}

/* That clock stands still for milliseconds, and a directory's times must move at each change. */
void node_touch(struct tree *tree, struct node *node)
{
    struct timespec before = node->ctime;
    node_changed(tree, node, DIRTY_NODE);
    if (S_ISDIR(node->mode) && node->ctime.tv_sec == before.tv_sec &&
        node->ctime.tv_nsec <= before.tv_nsec)
        timespecadd(&before, &((struct timespec){.tv_nsec = 1}), &node->ctime);
    node->mtime = node->ctime;
}

void node_set_access(struct node *node, mode_t permissions, uid_t uid, gid_t gid)
{
    node->mode = (node->mode & S_IFMT) | (permissions & ALLPERMS);
    node->uid = uid;
    node->gid = gid;
}

void node_set_device(struct node *node, dev_t device)
{
    if (S_ISCHR(node->mode) || S_ISBLK(node->mode))
        node->device = device;
}

dev_t node_device(const struct node *node)
{
    return S_ISCHR(node->mode) || S_ISBLK(node->mode) ? node->device : 0;
}

void node_set_times(struct node *node, const struct timespec *atime, const struct timespec *mtime)
{
    if (atime)
        node->atime = *atime;
    if (mtime)
        node->mtime = *mtime;
}

void node_copy_stat(struct tree *tree, struct node *node, const struct stat *file)
{
    node_set_access(node, file->st_mode, file->st_uid, file->st_gid);
    node->disk_ino = file->st_ino;
    node->mtime = file->st_mtim;
    node->ctime = file->st_ctim;
    node_mark_dirty(tree, node, DIRTY_NODE);
}

void node_set_disk_ino(struct node *directory, ino_t disk_ino)
{
    directory->disk_ino = disk_ino;
}

void node_note_write(struct node *node, struct timespec when)
{
    node->mtime = when;
    if (timespeccmp(&node->ctime, &when, <))
        node->ctime = when;
}

static void count_space(struct tree *tree, const struct node *file, int64_t sign)
{
    if (!node_is_foreign(file))
        budget_count_payload(&tree->budget, node_takes_disk(file), sign * (int64_t)file->allocated);
}

void node_set_size(struct tree *tree, struct node *file, uint64_t size, uint64_t allocated)
{
    count_space(tree, file, -1);
    file->size = size;
    file->allocated = allocated;
    count_space(tree, file, 1);
    node_mark_dirty(tree, file, DIRTY_NODE);
}

void node_set_place(struct tree *tree, struct node *file, enum bfs_level level, bool in_memory)
{
    count_space(tree, file, -1);
    file->level = (uint8_t)level;
    file->in_memory = in_memory;
    count_space(tree, file, 1);
    node_mark_dirty(tree, file, DIRTY_NODE);
}

void node_hide(struct node *directory)
{
    directory->directory->is_hidden = true;
}
