#include "store/apps/copies.h"

#include "store/apps/application.h"
#include "store/data/tiers.h"
#include "store/tree/life.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum {
    EXPECTED_MS = 1000,
    WRITE_BYTES = 128 * 1024
};

static int compare_copies(const struct copy *a, const struct copy *b)
{
    return a->reducers.start != b->reducers.start ? ORDER(a->reducers.start, b->reducers.start)
                                                  : ORDER(a->reducers.end, b->reducers.end);
}

RB_PROTOTYPE(copy_set, copy, in_set, compare_copies)
RB_GENERATE(copy_set, copy, in_set, compare_copies)

/* ---- Giving way ---- */

static void drop(struct copies *copies, struct copy *copy)
{
    RB_REMOVE(copy_set, &copy->block->remote->copies, copy);
    TAILQ_REMOVE(&copies->by_use, copy, by_use);
    copies->data->index->spare.bytes -= copy->file->allocated;
    linger_forbid(copy->file);
    node_release(copies->data->tree, copy->file, 1);
    free(copy);
}

/* A range is opened as the copy's own file, and a whole block as itself. */
static bool is_in_use(const struct copy *copy, int64_t now_ms)
{
    return copy->file->payload || (copy->reducers.end == 0 && copy->block->payload) ||
           (now_ms < copy->expected_until_ms && copy->file->reopens == 0);
}

static bool give_way(void *context)
{
    struct copies *copies = context;
    int64_t now_ms = monotonic_ms();
    struct copy *copy = TAILQ_FIRST(&copies->by_use);
    while (copy && is_in_use(copy, now_ms))
        copy = TAILQ_NEXT(copy, by_use);
    if (!copy)
        return false;
    drop(copies, copy);
    return true;
}

void copies_drop_of(struct copies *copies, struct node *block)
{
    struct copy *copy;
    struct copy *next;
    RB_FOREACH_SAFE(copy, copy_set, &block->remote->copies, next)
        drop(copies, copy);
}

void copies_drop_all(struct copies *copies)
{
    struct copy *copy;
    struct copy *next;
    TAILQ_FOREACH_SAFE(copy, &copies->by_use, by_use, next)
        drop(copies, copy);
}

/* ---- Finding and adding ---- */

void copies_init(struct copies *copies, struct data *data)
{
    copies->data = data;
    TAILQ_INIT(&copies->by_use);
    data->index->spare = (struct spare_files){.give_way = give_way, .context = copies};
}

struct copy *copy_find(const struct node *block, struct span reducers)
{
    return RB_FIND(copy_set, &block->remote->copies, &(struct copy){.reducers = reducers});
}

void copy_touch(struct copies *copies, struct copy *copy)
{
    TAILQ_REMOVE(&copies->by_use, copy, by_use);
    TAILQ_INSERT_TAIL(&copies->by_use, copy, by_use);
}

void copy_expect_open(struct copies *copies, struct copy *copy)
{
    copy_touch(copies, copy);
    copy->expected_until_ms = monotonic_ms() + EXPECTED_MS;
}

struct copy *copy_add(struct copies *copies, struct node *block, struct span reducers,
                      struct node *file)
{
    struct copy *copy = copy_find(block, reducers);
    if (copy || !(copy = malloc(sizeof *copy)))
        return copy;
    *copy = (struct copy){.file = file, .block = block, .reducers = reducers};
    node_pin(file);
    node_set_times(file, &block->mtime, &block->mtime);
    RB_INSERT(copy_set, &block->remote->copies, copy);
    TAILQ_INSERT_TAIL(&copies->by_use, copy, by_use);
    if (copies->data->index->spare.bytes == 0)
        keeper_note_kept(copies->data->keeper);
    copies->data->index->spare.bytes += file->allocated;
    return copy;
}

/* ---- Drafts ---- */

static int create_file(struct data *data, const struct node *block, struct node **file)
{
    struct tree *tree = data->tree;
    int error = space_admit_inode(data->space, node_path(block).text);
    if (error)
        return error;
    *file = node_create(tree, tree_take_ino(tree), block->mode, NULL);
    if (!*file)
        return error_explain(-ENOMEM, "out of memory");
    node_pin(*file);
    node_set_access(*file, block->mode, block->uid, block->gid);
    node_touch(tree, *file);
    return payload_start(data, *file, BFS_LEVEL_DISK_ONLY);
}

int copy_draft_start(struct data *data, const struct node *block, struct copy_draft *draft)
{
    tree_lock(data->tree);
    int error = create_file(data, block, &draft->file);
    struct payload *payload = draft->file ? draft->file->payload : NULL;
    tree_unlock(data->tree);
    if (!payload)
        return error;
    if (!error)
        error = files_open(data, draft->file->ino, O_WRONLY, VFS_FOR_DAEMON, &draft->writer);
    payload_lock(payload, TO_CHANGE);
    payload_leave(payload);
    return error;
}

static int write_out(struct copy_draft *draft, struct bytes bytes)
{
    int error = bytes.size ? vfs_write(draft->writer, bytes.start, bytes.size, draft->written) : 0;
    draft->written += bytes.size;
    return error;
}

static int write_pending(struct copy_draft *draft)
{
    int error = draft->pending.has_failed ? error_explain(-ENOMEM, "out of memory")
                                          : write_out(draft, built(&draft->pending));
    draft->pending.size = 0;
    return error;
}

int copy_draft_append(struct copy_draft *draft, struct bytes bytes)
{
    if (draft->pending.size == 0 && bytes.size >= WRITE_BYTES / 2)
        return write_out(draft, bytes);
    put_bytes(&draft->pending, bytes.start, bytes.size);
    return draft->pending.size >= WRITE_BYTES ? write_pending(draft) : 0;
}

int copy_draft_finish(struct copy_draft *draft)
{
    int error = write_pending(draft);
    vfs_close(draft->writer);
    draft->writer = NULL;
    return error;
}

void copy_draft_free(struct data *data, struct copy_draft *draft)
{
    if (draft->writer)
        vfs_close(draft->writer);
    builder_free(&draft->pending);
    tree_lock(data->tree);
    node_release(data->tree, draft->file, 1);
    tree_unlock(data->tree);
}
