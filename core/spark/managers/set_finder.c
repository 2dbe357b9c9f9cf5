#include "spark/managers/block_scan.h"

#include "block/buffer_kinds.h"
#include "spark/managers/rules.h"

#include <errno.h>
#include <string.h>

/* Pieces are asked for in their order, so the search goes on from the last one found. */
static struct found_block *find_file(struct set_search *search, const char *name)
{
    const struct block_set *set = search->set;
    for (size_t tried = 0; tried < set->count; tried++) {
        struct found_block *file = &set->files[search->next++ % set->count];
        if (strcmp(file->name, name) == 0)
            return file;
    }
    return NULL;
}

static int open_file(const struct set_search *search, const struct found_block *file,
                     struct bfs_buffer **buffer)
{
    if (!file)
        return -ENOENT;
    return search->held ? held_files_open(search->held, file, buffer) : block_open(file, buffer);
}

/* The context of a struct range_lookup. */
struct set_lookup {
    struct set_search *search;
    const struct found_block *merged_index; /* a set has one at most; NULL once it has been given */
};

static int look_up_file(void *context, const char *name, void **file)
{
    const struct set_lookup *lookup = context;
    *file = find_file(lookup->search, name);
    return 0;
}

/* The pattern needs no check: if this index is not like it, the range's files are not found. */
static const char *next_merged_index(void *context, const char *pattern)
{
    (void)pattern;
    struct set_lookup *lookup = context;
    const struct found_block *index = lookup->merged_index;
    lookup->merged_index = NULL;
    return index ? index->name : NULL;
}

/* A map's only data file in another manager may still be that of another run. */
static int check_pair(struct set_search *search, const struct found_block *index,
                      const struct found_block *data)
{
    struct pairing pairing = {0};
    if (index->kind != BFS_KIND_SHUFFLE_INDEX || is_in_same_dir(index, data))
        return 0;
    pairing_consider(&pairing, data, data->size == block_stated_size(index), false);
    search->index_damage = pairing_problem(&pairing);
    return search->index_damage ? -EIO : 0;
}

static int cut_range(struct set_search *search, const struct range_files *files,
                     struct bfs_buffer *index, struct bfs_buffer **buffer)
{
    struct bfs_buffer *data = NULL;
    int error = open_file(search, files->data, &data);
    if (error < 0 && error != -ENOENT)
        return error;
    struct index_file file = index_in_buffer(index, data);
    struct byte_range range;
    error = index_find_range(&file, files->address.first, files->address.end, &range,
                             &search->index_damage);
    if (error == 0 && data)
        error = check_pair(search, files->index, files->data);
    if (error == 0 && data)
        return buffer_take_part(data, range.offset, range.size, buffer);
    bfs_buffer_free(data);
    return error < 0 ? error : bfs_buffer_borrow("", 0, buffer);
}

static int open_range(struct set_search *search, const struct bfs_block_id *id,
                      struct bfs_buffer **buffer)
{
    struct set_lookup lookup = {search, block_set_file(search->set, BFS_KIND_MERGED_INDEX)};
    struct range_files files;
    struct bfs_buffer *index = NULL;
    int error = range_find_files(
        id, &(struct range_lookup){look_up_file, next_merged_index, &lookup}, &files);
    if (error < 0)
        return error;
    const struct found_block *file = files.index;
    if (block_transfers(file))
        return file->dir->source->open_segments(file, files.address.first, files.address.end,
                                                buffer);
    if ((error = open_file(search, file, &index)) < 0)
        return error;
    error = cut_range(search, &files, index, buffer);
    bfs_buffer_free(index);
    return error;
}

static int open_name(void *context, const char *name, struct bfs_buffer **buffer)
{
    struct set_search *search = context;
    struct bfs_block_id id;
    int error = open_file(search, find_file(search, name), buffer);
    if (error != -ENOENT || !bfs_block_id_of_file(name, &id) || !range_is_named_by(&id))
        return error;
    error = open_range(search, &id, buffer);
    const struct source *source =
        error == -ENOENT && search->folder ? source_of(search->folder) : NULL;
    return source && source->open_range ? source->open_range(search->folder, name, buffer) : error;
}

struct finder set_finder(struct set_search *search)
{
    return (struct finder){open_name, search};
}
