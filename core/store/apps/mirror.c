/* Making an application's nodes equal to a listing. */
#include "store/apps/application.h"

#include "store/index/access.h"
#include "store/index/cached.h"
#include "store/index/kept.h"
#include "store/index/managers.h"
#include "store/index/names.h"
#include "store/tree/life.h"
#include "store/tree/xattr.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    FILES_PER_LOCK = 256,
    MOST_UNCOMMITTED = 16384 /* since a commit copies all that it writes */
};

struct file_name {
    char text[BFS_NAME_MAX + 1];
};

static struct file_name name_of(const struct listed *listed, bool is_index)
{
    struct file_name name;
    if (listed->block)
        live_block_name(listed->block, name.text);
    else
        snprintf(name.text, sizeof name.text, "shuffle_%d_%" PRId64 "_0.%s", listed->shuffle->id,
                 listed->map->id, is_index ? "index" : "data");
    return name;
}

struct node *mirror_partner(const struct tree *tree, const struct node *file)
{
    const struct listed *listed = &file->remote->listed;
    if (!listed->survey || !listed->map)
        return NULL;
    const struct entry *partner =
        entry_find(tree, LIST_FIRST(&file->names)->parent, name_of(listed, !listed->is_index).text);
    return partner ? partner->node : NULL;
}

/* So that requests are answered while a long listing is gone through. */
static void let_others_in(struct tree *tree, size_t *steps)
{
    if (++*steps % FILES_PER_LOCK != 0)
        return;
    tree_unlock(tree);
    sched_yield();
    tree_lock(tree);
}

/* ---- Removing ---- */

/* A file that was loaded has no `remote`. */
static struct node *fetched_bytes_of(const struct node *file)
{
    const struct copy *copy = file && file->remote ? copy_find(file, WHOLE_FILE) : NULL;
    return copy ? copy->file : NULL;
}

static void remove_file(struct block_index *index, struct node *file, struct node *to_keep)
{
    if (file->remote)
        file->remote->listed = (struct listed){.survey = NULL};
    struct entry *entry = LIST_FIRST(&file->names);
    if (to_keep && entry->alias && index->keep_seconds > 0) {
        blocks_replace_kept(index, entry);
        kept_unlink_for(index, entry, to_keep);
    } else {
        index_unlink(index, entry);
    }
}

/* A map goes as a whole, and is kept only as a whole, since half of one would look damaged. */
static void remove_block(struct block_index *index, struct node *file)
{
    struct node *partner = file->remote ? mirror_partner(index->tree, file) : NULL;
    bool is_whole = !partner || (fetched_bytes_of(file) && fetched_bytes_of(partner));
    remove_file(index, file, is_whole ? fetched_bytes_of(file) : NULL);
    if (partner)
        remove_file(index, partner, is_whole ? fetched_bytes_of(partner) : NULL);
}

/* Only this thread changes the folder. It goes too, if that leaves it empty. */
static void sweep_folder(struct block_index *index, struct node *folder,
                         const struct survey *current)
{
    size_t steps = 0;
    for (struct entry *last = NULL, *entry; (entry = entry_next(folder, last));) {
        if (current && entry->node->remote->listed.survey == current)
            last = entry;
        else
            remove_block(index, entry->node);
        if (index->tree->is_shared)
            let_others_in(index->tree, &steps);
    }
    if (RB_EMPTY(&folder->directory->entries))
        index_remove(index, entry_of(folder));
}

static void sweep(struct block_index *index, struct node *top, const struct survey *current)
{
    for (struct entry *entry = entry_next(top, NULL), *next; entry; entry = next) {
        next = entry_next(top, entry);
        if (S_ISDIR(entry->node->mode))
            sweep_folder(index, entry->node, current);
        else
            index_remove(index, entry);
    }
}

void mirror_remove_top(struct data *data, struct node *top)
{
    sweep(data->index, top, NULL);
    index_remove(data->index, entry_of(top));
}

/* ---- Adding ---- */

struct new_node {
    struct entry *entry;
    struct node *node;
};

static int prepare(struct application *app, struct node *parent, const char *name, mode_t mode,
                   struct new_node *made)
{
    struct tree *tree = app->data->tree;
    if (tree->budget.foreign >= tree->budget.foreign_limit)
        return -ENOSPC;
    made->entry = entry_create(tree, parent, name);
    made->node = made->entry ? node_create_foreign(tree, mode, app->slot) : NULL;
    if (!made->node) {
        entry_free(made->entry);
        return -ENOMEM;
    }
    node_set_access(made->node, mode, geteuid(), getegid());
    node_touch(tree, made->node);
    access_note_mode(app->data->index, made->node);
    return 0;
}

/* `error` is what became of the node's preparation. */
static int attach(struct application *app, struct new_node made, int error)
{
    if (error) {
        entry_free(made.entry);
        node_release(app->data->tree, made.node, 0);
    } else {
        node_mark_dirty(app->data->tree, made.node, made.node->xattrs ? DIRTY_XATTRS : DIRTY_NODE);
        index_attach(app->data->index, made.entry, made.node);
    }
    return error;
}

/* A top is marked as a watched directory too, and so is sound by fsck's rules for those. */
int mirror_add_top(struct application *app)
{
    struct tree *tree = app->data->tree;
    char name[8];
    struct new_node top;
    snprintf(name, sizeof name, "%u", app->slot);
    int error = prepare(app, node_find(tree, VFS_WATCHED), name, S_IFDIR | S_IRWXU, &top);
    if (error)
        return error;
    error = xattr_put_text(tree, top.node, XATTR_WATCHED, "");
    if (!error)
        error = xattr_put_text(tree, top.node, XATTR_RUNNING_APP, "");
    error = attach(app, top, error);
    if (error)
        return error;
    app->top = top.node;
    cached_allow(app->data->index, app->top, true);
    return 0;
}

static int put_name(struct tree *tree, struct node *folder, const char *name, const char *text)
{
    return xattr_put(tree, folder,
                     (struct vfs_xattr){name, text, strnlen(text, BFS_CLASS_TAG_MAX)});
}

static int find_folder(struct application *app, const struct live_app *live, const char *executor,
                       struct node **folder)
{
    struct tree *tree = app->data->tree;
    char name[BFS_NAME_MAX + 1];
    live_manager_name(live, executor, name);
    const struct entry *known = entry_find(tree, app->top, name);
    if (known) {
        *folder = known->node;
        return 0;
    }
    struct new_node made;
    int error = prepare(app, app->top, name, S_IFDIR | S_IRWXU, &made);
    if (error)
        return error;
    *folder = made.node;
    error = put_name(tree, made.node, XATTR_APP, live_id(live));
    if (!error)
        error = put_name(tree, made.node, XATTR_APP_NAME, live_name(live));
    if (!error)
        error = put_name(tree, made.node, XATTR_EXECUTOR, executor);
    return attach(app, made, error);
}

static uint64_t size_of(const struct listed *listed)
{
    if (listed->block)
        return listed->block->size;
    return listed->is_index ? (listed->shuffle->reducers + UINT64_C(1)) * sizeof(uint64_t)
                            : listed->map->size;
}

static bool is_size_exact(const struct listed *listed)
{
    return listed->block ? listed->block->is_size_exact
                         : listed->is_index || listed->map->is_size_exact;
}

/* The kernel must not cache an estimate, so such a file counts as one that is still being written.
 */
void mirror_set_size(struct block_index *index, struct node *file, uint64_t size, bool is_exact)
{
    file->is_being_written = !is_exact;
    if (file->size == size)
        return;
    cached_withdraw(index, file);
    index_resize(index, file, size, roundup(size, STORE_PAGE));
    payload_note_outside_write(file);
}

/* See node_tier() for the level of a foreign node. */
static int note_block_info(struct block_index *index, struct node *file,
                           const struct live_block *block)
{
    enum bfs_level place = block->is_in_memory ? BFS_LEVEL_MEMORY_AND_DISK : BFS_LEVEL_DISK_ONLY;
    if (file->level != place)
        index_move(index, file, place, false);
    struct live_level_name level = live_level_name(block->level);
    const char *known = xattr_text(file, XATTR_SPARK_LEVEL);
    if (known && strcmp(known, level.text) == 0)
        return 0;
    node_mark_dirty(index->tree, file, DIRTY_XATTRS);
    return xattr_put_text(index->tree, file, XATTR_SPARK_LEVEL, level.text);
}

static int update(struct application *app, struct node *file, const struct listed *listed)
{
    const struct listed *before = &file->remote->listed;
    if ((!before->survey || size_of(before) != size_of(listed)) && !fetched_bytes_of(file))
        mirror_set_size(app->data->index, file, size_of(listed), is_size_exact(listed));
    file->remote->listed = *listed;
    return listed->block ? note_block_info(app->data->index, file, listed->block) : 0;
}

static int add_file(struct application *app, struct node *folder, const char *name,
                    const struct listed *listed)
{
    struct new_node made;
    int error = prepare(app, folder, name, S_IFREG | S_IRUSR | S_IWUSR, &made);
    if (error)
        return error;
    made.node->remote = calloc(1, sizeof *made.node->remote);
    return attach(app, made, made.node->remote ? update(app, made.node, listed) : -ENOMEM);
}

/*
 * A block that was dropped and made again between two listings has the same name, so only its size
 * can tell. That also changes when objects spill to disk, and then becomes the size of their bytes.
 */
static bool was_replaced(const struct node *file, const struct listed *listed)
{
    const struct listed *before = &file->remote->listed;
    bool has_other_size = size_of(listed) != size_of(before);
    if (listed->map)
        return has_other_size || listed->shuffle->reducers != before->shuffle->reducers;
    if (!has_other_size || !fetched_bytes_of(file))
        return false;
    return listed->block->is_in_memory == before->block->is_in_memory ||
           (is_size_exact(listed) && size_of(listed) != file->size);
}

static const char *executor_of(const struct listed *listed)
{
    assert(listed->block || listed->map);
    return listed->block ? listed->block->executor : listed->map->location.executor;
}

static int show_file(struct application *app, const struct listed *listed)
{
    struct node *folder;
    int error = find_folder(app, listed->survey->client->live, executor_of(listed), &folder);
    if (error)
        return error;
    struct file_name name = name_of(listed, listed->is_index);
    const struct entry *known = entry_find(app->data->tree, folder, name.text);
    if (known && !was_replaced(known->node, listed))
        return update(app, known->node, listed);
    if (known)
        remove_block(app->data->index, known->node);
    return add_file(app, folder, name.text, listed);
}

struct progress {
    size_t steps;
    bool has_commit_failed;
    int error; /* the first; the files that are shown already must still be gone through */
};

static void show(struct application *app, struct listed listed, struct progress *progress)
{
    int error = show_file(app, &listed);
    listed.is_index = true;
    if (!error && listed.map)
        error = show_file(app, &listed);
    progress->error = progress->error ? progress->error : error;
    let_others_in(app->data->tree, &progress->steps);
    if (app->data->tree->dirty_count >= MOST_UNCOMMITTED && !progress->has_commit_failed)
        progress->has_commit_failed = committer_wait(app->data->committer) < 0;
}

static int show_all(struct application *app, struct survey *survey)
{
    const struct live_listing *listing = &survey->listing;
    struct progress progress = {0};
    for (size_t i = 0; i < listing->block_count; i++)
        show(app, (struct listed){survey, .block = &listing->blocks[i]}, &progress);
    for (size_t i = 0; i < listing->shuffle_count; i++) {
        const struct live_shuffle *shuffle = &listing->shuffles[i];
        for (size_t map = 0; map < shuffle->map_count; map++)
            show(app, (struct listed){survey, .shuffle = shuffle, .map = &shuffle->maps[map]},
                 &progress);
    }
    return progress.error;
}

int mirror_show(struct application *app, struct survey *survey)
{
    int error = survey ? show_all(app, survey) : 0;
    sweep(app->data->index, app->top, survey);
    if (!error)
        return 0;
    return error_explain(error, "%s: some blocks are not shown: %s", live_url(survey->client->live),
                         error == -ENOSPC ? "they are more than nr_inodes=" : "out of memory");
}
