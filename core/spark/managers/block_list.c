/* How a source adds to a list of blocks. */
#include "spark/managers/source.h"

#include "base/progress.h"
#include "base/text.h"
#include "spark/formats/pieces.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FIRST_CAPACITY = 256
};

static size_t stem_length(const char *name, const struct bfs_block_id *id, bool is_pending)
{
    if (bfs_block_id_type(id) == BFS_TYPE_SHUFFLE)
        return strcspn(name, ".");
    return !is_pending && piece_number(id) >= 0 ? (size_t)(strrchr(name, '_') - name) + 1
                                                : strlen(name);
}

bool list_scope_admits(const struct list_scope *scope, const char *name, struct found_block *block)
{
    struct bfs_block_id id;
    if (scope->prefix && !starts_with(name, scope->prefix))
        return false;
    block->is_pending = !bfs_block_id_of_file(name, &id);
    if (block->is_pending && !(scope->wants_pending && bfs_block_id_of_pending_file(name, &id)))
        return false;
    block->kind = id.kind;
    block->stem_length = stem_length(name, &id, block->is_pending);
    block->type = bfs_block_id_type(&id);
    return !scope->skips_checksums || id.kind != BFS_KIND_SHUFFLE_CHECKSUM;
}

static int make_room(struct block_list *list)
{
    if (list->count < list->capacity)
        return 0;
    size_t capacity = list->capacity ? 2 * list->capacity : FIRST_CAPACITY;
    struct found_block *blocks = reallocarray(list->blocks, capacity, sizeof *blocks);
    if (!blocks)
        return -ENOMEM;
    list->blocks = blocks;
    list->capacity = capacity;
    return 0;
}

int block_list_add(struct block_list *list, struct found_block block, const char *path,
                   const char *manager)
{
    if (!block.dir || make_room(list) < 0) {
        free(block.on_disk);
        return -ENOMEM;
    }
    block.path = strdup(path);
    block.manager = strdup(manager);
    block.name = block.path ? basename(block.path) : NULL;
    list->blocks[list->count++] = block;
    progress_show("Looking for blocks: %zu found", list->count);
    return block.path && block.manager ? 0 : -ENOMEM;
}

void found_block_free(struct found_block *block)
{
    free(block->path);
    free(block->manager);
    free(block->on_disk);
}

void block_list_truncate(struct block_list *list, size_t count)
{
    while (list->count > count)
        found_block_free(&list->blocks[--list->count]);
}
