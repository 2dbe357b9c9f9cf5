#pragma once

#include <blockfs/block_id.h>

/* These problems mean that a block is beyond a limit of blockfs. It may be sound all the same. */
#define BLOCK_IS_TOO_LARGE "a block is larger than the limit of 64 MiB"
#define WINDOW_IS_TOO_LARGE "a frame's window is larger than the limit of 128 MiB"
#define INDEX_IS_TOO_LARGE "the file has more than the 16,777,216 parts that are the limit"
bool problem_is_a_limit(const char *problem);

/* Why a call gave -EIO. If `problem` is still NULL, the bytes could not be read at all. */
struct damage {
    const char *problem;         /* a static phrase, such as "the stream is cut short" */
    uint64_t offset;             /* in the stored bytes of the block that was asked for */
    char part[BFS_NAME_MAX + 1]; /* the segment, piece or index at fault, or empty */
};

/* For a message: what is wrong, and where. `problem` is not NULL. */
struct damage_text {
    char text[2 * (BFS_NAME_MAX + 1)];
};
struct damage_text damage_text(const struct damage *damage);
