/* BlockInfo: what a store knows of a block besides its bytes. Plain values that own nothing. */
#ifndef BLOCKFS_BLOCK_INFO_H
#define BLOCKFS_BLOCK_INFO_H

#include <blockfs/block_id.h>

/* The manager of the blocks that lie directly in a type directory. */
#define BFS_DEFAULT_MANAGER "default"

#define BFS_CLASS_TAG_MAX 1023

/* Where a payload may be kept. The values are stored in catalogs. */
enum bfs_level {
    BFS_LEVEL_INHERIT,         /* none of its own: in a request, that of the directory */
    BFS_LEVEL_DISK_ONLY,       /* a backing file */
    BFS_LEVEL_MEMORY_AND_DISK, /* memory with a copy on disk; only disk once memory is needed */
    BFS_LEVEL_MEMORY_ONLY,     /* memory; gone when the store closes */
};

/* Where a payload is now. */
enum bfs_tier {
    BFS_TIER_DISK,
    BFS_TIER_MEMORY,
};
#define BFS_TIER_COUNT 2

struct bfs_block_info {
    char manager[BFS_NAME_MAX + 1];
    char name[BFS_NAME_MAX + 1];
    enum bfs_block_type type;
    uint64_t size;
    enum bfs_level level; /* BFS_LEVEL_INHERIT for a watched block, whose level no file records */
    enum bfs_tier tier;
    char class_tag[BFS_CLASS_TAG_MAX + 1]; /* empty unless the writer set it */
    bool tell_master;                      /* true unless the writer cleared it */
    unsigned readers;                      /* read locks and files open for reading */
    bool has_writer;                       /* a write lock or a file open for writing */
    uint32_t kept_until; /* in seconds since 1970; zero unless Spark has deleted it */
};

/*
 * Parses the name of any of Spark's storage levels but NONE, in either case, with white space
 * around it. _SER and replica counts change nothing here; OFF_HEAP is MEMORY_AND_DISK, as in Spark.
 * `text` needs no terminator. Fails with -EINVAL.
 */
int bfs_level_parse(const char *text, size_t length, enum bfs_level *level);

/* Static strings: "DISK_ONLY" and so on; "disk" or "memory". */
const char *bfs_level_name(enum bfs_level level);
const char *bfs_tier_name(enum bfs_tier tier);

#endif
