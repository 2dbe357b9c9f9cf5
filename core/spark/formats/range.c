#include "spark/formats/range.h"

#include <errno.h>
#include <string.h>

bool range_is_named_by(const struct bfs_block_id *id)
{
    return id->kind == BFS_KIND_SHUFFLE || id->kind == BFS_KIND_SHUFFLE_BATCH ||
           id->kind == BFS_KIND_SHUFFLE_CHUNK;
}

static int name_files(struct bfs_block_id *file, enum bfs_block_kind index_kind,
                      enum bfs_block_kind data_kind, struct range_address *address)
{
    file->kind = index_kind;
    if (bfs_block_id_print(file, address->index_name, sizeof address->index_name) < 0)
        return -ENAMETOOLONG;
    file->kind = data_kind;
    if (bfs_block_id_print(file, address->data_name, sizeof address->data_name) < 0)
        return -ENAMETOOLONG;
    return 0;
}

static int address_of_chunk(const struct bfs_shuffle_id *chunk, const char *app,
                            struct range_address *address)
{
    struct bfs_block_id file = {.shuffle = *chunk};

    if (!memccpy(file.text, app, '\0', sizeof file.text))
        return -ENAMETOOLONG;
    address->first = (uint32_t)chunk->chunk;
    address->end = address->first + 1;
    return name_files(&file, BFS_KIND_MERGED_INDEX, BFS_KIND_MERGED_DATA, address);
}

int range_address_of(const struct bfs_block_id *id, const char *app, struct range_address *address)
{
    if (!range_is_named_by(id))
        return -EINVAL;
    if (id->kind == BFS_KIND_SHUFFLE_CHUNK)
        return app ? address_of_chunk(&id->shuffle, app, address) : -EINVAL;

    address->first = (uint32_t)id->shuffle.reducer;
    address->end =
        id->kind == BFS_KIND_SHUFFLE ? address->first + 1 : (uint32_t)id->shuffle.end_reducer;
    if (address->first >= address->end)
        return -ENOENT;

    /* A map's files serve all reducers, and are named after reducer 0. */
    struct bfs_block_id file = {.shuffle = {.id = id->shuffle.id, .map = id->shuffle.map}};
    return name_files(&file, BFS_KIND_SHUFFLE_INDEX, BFS_KIND_SHUFFLE_DATA, address);
}

/*
 * A chunk's name does not say which application it belongs to, so only one may have such a chunk.
 */
static int find_address_of_chunk(const struct bfs_block_id *chunk,
                                 const struct range_lookup *lookup, struct range_address *address)
{
    struct range_address pattern;
    if (range_address_of(chunk, "", &pattern) < 0)
        return -ENOENT;
    bool is_found = false;
    for (const char *name;
         (name = lookup->next_merged_index(lookup->context, pattern.index_name));) {
        struct bfs_block_id index;
        if (!bfs_block_id_of_file(name, &index))
            continue;
        if (is_found)
            return -ENOTUNIQ;
        if (range_address_of(chunk, index.text, address) < 0)
            return -ENOENT;
        is_found = true;
    }
    return is_found ? 0 : -ENOENT;
}

int range_find_files(const struct bfs_block_id *id, const struct range_lookup *lookup,
                     struct range_files *files)
{
    int error = 0;
    if (id->kind == BFS_KIND_SHUFFLE_CHUNK)
        error = find_address_of_chunk(id, lookup, &files->address);
    else if (range_address_of(id, NULL, &files->address) < 0)
        error = -ENOENT;
    if (!error)
        error = lookup->find(lookup->context, files->address.index_name, &files->index);
    if (!error)
        error = lookup->find(lookup->context, files->address.data_name, &files->data);
    return error || files->index ? error : -ENOENT;
}
