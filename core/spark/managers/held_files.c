#include "spark/managers/held_files.h"

#define HASH_NONFATAL_OOM 1

#include <blockfs/buffer.h>
#include <stdlib.h>
#include <uthash.h>

/* The files come round in a circle, so replacing old ones would make every visit a miss. */
enum {
    LARGEST_FILE = 1 << 20,
    MOST_BYTES = 64 << 20
};

struct held_file {
    UT_hash_handle hh;
    const struct found_block *block;
    size_t size;
    char bytes[];
};

/* A file that cannot be held is just read again, which also reports any error in its place. */
static void hold(struct held_files *files, const struct found_block *block,
                 const struct bfs_buffer *buffer)
{
    uint64_t size = bfs_buffer_size(buffer);
    bool fits = size <= LARGEST_FILE && files->bytes + size <= MOST_BYTES;
    struct held_file *file = fits ? malloc(sizeof *file + size) : NULL;
    if (!file)
        return;
    *file = (struct held_file){.block = block, .size = size};
    if (bfs_buffer_read(buffer, file->bytes, size, 0) == (ssize_t)size)
        HASH_ADD_PTR(files->by_block, block, file);
    if (file->hh.tbl)
        files->bytes += sizeof *file + size;
    else
        free(file);
}

int held_files_open(struct held_files *files, const struct found_block *block,
                    struct bfs_buffer **buffer)
{
    const struct held_file *file;
    HASH_FIND_PTR(files->by_block, &block, file);
    if (file)
        return bfs_buffer_borrow(file->bytes, file->size, buffer);
    int error = block_open(block, buffer);
    if (!error)
        hold(files, block, *buffer);
    return error;
}

void held_files_free(struct held_files *files)
{
    struct held_file *file = files->by_block;
    HASH_CLEAR(hh, files->by_block);
    for (struct held_file *next; file; file = next) {
        next = file->hh.next;
        free(file);
    }
}
