#include "fs/session/view.h"

#include <bsd/string.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct stat view_stat(mode_t mode, uint64_t size)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (struct stat){
        .st_mode = mode,
        .st_nlink = 1, /* for a directory: its subdirectories are not counted */
        .st_uid = geteuid(),
        .st_gid = getegid(),
        .st_size = (off_t)size,
        .st_blocks = (blkcnt_t)((size + S_BLKSIZE - 1) / S_BLKSIZE),
        .st_atim = now,
        .st_mtim = now,
        .st_ctim = now,
    };
}

int view_entry_set(struct view_entry *entry, const char *name, mode_t type, uint64_t cursor)
{
    strlcpy(entry->name, name, sizeof entry->name);
    entry->type = type;
    entry->cursor = cursor;
    return 0;
}

void view_free(struct view_node *node)
{
    free(node);
}

size_t view_clip(uint64_t file_size, size_t size, uint64_t offset)
{
    uint64_t left = offset < file_size ? file_size - offset : 0;
    return size < left ? size : (size_t)left;
}
