/*
 * A block store, used without a mount.
 *
 * A store is a folder that one process owns at a time. What is put here shows on a later mount as
 * TYPE/NAME or TYPE/MANAGER/NAME, and the other way round. Every call but bfs_store_close() is
 * thread-safe. A store runs threads of its own, so it does not survive fork().
 *
 * Calls that take a key fail with -EINVAL unless the name is a block's (bfs_block_id_of_file) and
 * the manager could be a file's name. A manager that Spark made under local/ can be read, but a put
 * or the removal of a live block gives -EROFS.
 */
#ifndef BLOCKFS_STORE_H
#define BLOCKFS_STORE_H

#include <blockfs/block_info.h>
#include <blockfs/buffer.h>
#include <blockfs/locks.h>

#define BFS_DEFAULT_MEMORY_LIMIT (UINT64_C(512) << 20)
#define BFS_NO_LIMIT UINT64_MAX
#define BFS_DEFAULT_RESERVE UINT64_MAX /* a twentieth of the disk, or of its limit */

struct bfs_store;

/* Give it an initializer, so that the fields that you do not name are zero. */
struct bfs_store_options {
    uint64_t memory_limit;  /* bytes of payload in memory */
    uint64_t disk_limit;    /* bytes of payload on disk, or BFS_NO_LIMIT */
    uint64_t keep_seconds;  /* for which a block stays after Spark deletes it under local/ */
    uint64_t reserve;       /* free bytes below which kept blocks give way */
    double reserve_percent; /* unless zero, the share of the disk that BFS_DEFAULT_RESERVE means */
    uint64_t inode_limit;   /* files and directories, or BFS_NO_LIMIT; zero for the default */
};

/*
 * Opens the store at `path`, after creating it if the folder is missing or empty, and recovers
 * from any crash. NULL options are the default memory limit, no disk limit and no keeping.
 *
 *   -EBUSY            another process has it open
 *   -ENOTEMPTY        the folder holds something that is not a store
 *   -EPROTONOSUPPORT  a newer blockfs wrote it; it is left untouched
 *   -EUCLEAN          the catalog is damaged
 */
int bfs_store_open(const char *path, const struct bfs_store_options *options,
                   struct bfs_store **store);

/* Makes everything but MEMORY_ONLY blocks durable. Frees the store even if that fails. */
int bfs_store_close(struct bfs_store *store);

/* Makes all blocks put so far, and all removals, survive a power cut. */
int bfs_store_sync(struct bfs_store *store);

/* All zeros is the default for each. */
struct bfs_put_options {
    enum bfs_level level;
    const char *class_tag;
    bool hide_from_master; /* clears tell_master */
    bool replace;
};

/*
 * Copies `bytes` into a block, which appears whole or not at all. `options` may be NULL.
 * -EEXIST if the block exists and `replace` is not set; -ENOSPC at a limit.
 */
int bfs_store_put(struct bfs_store *store, struct bfs_block_key key, const struct bfs_buffer *bytes,
                  const struct bfs_put_options *options);

/*
 * Gives a block, or a segment, batch or chunk of a shuffle, as a buffer that the caller frees. It
 * stays valid after the block is replaced or removed, and after the store is closed; a block in
 * memory is copied for that. -ENOENT if there is none; -EIO for a range whose index is damaged.
 */
int bfs_store_get(struct bfs_store *store, struct bfs_block_key key, struct bfs_buffer **bytes);

/* -ENOENT if no such block is stored. */
int bfs_store_info(struct bfs_store *store, struct bfs_block_key key, struct bfs_block_info *info);
int bfs_store_remove(struct bfs_store *store, struct bfs_block_key key);

/* `info` lives until the visitor returns. A result other than zero ends the listing. */
typedef int bfs_block_visitor(const struct bfs_block_info *info, void *context);

/*
 * Visits every stored block, in no fixed order, and returns the visitor's last result. No lock is
 * held during a visit, so the visitor may use the store. A block that exists throughout is seen
 * once.
 */
int bfs_store_list(struct bfs_store *store, bfs_block_visitor *visit, void *context);

/* The locks on this store's blocks. They live as long as the store. */
struct bfs_locks *bfs_store_locks(struct bfs_store *store);

#endif
