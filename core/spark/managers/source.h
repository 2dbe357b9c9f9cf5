/*
 * Sources: where the commands get blocks from. A source recognises an operand, lists its managers
 * and their blocks, and opens them. Code above this interface never asks which source it has.
 * A new source is one file, and one line in the table in source.c.
 */
#pragma once

#include "spark/formats/index.h"
#include "spark/live/live.h"

#include <blockfs/block_id.h>
#include <jansson.h>
#include <limits.h>
#include <sys/stat.h>

/* Where one block manager keeps its blocks, such as the directory blockmgr-UUID. */
struct manager_dir {
    struct manager_dir *next;
    const struct source *source;
    char *path;
    char *app; /* as app_of_manager() gives it, or NULL */
    uid_t user;
    dev_t device; /* this and `inode` identify the manager */
    ino_t inode;
    bool has_inventory; /* its blocks were listed from that; see bypass.h */

    /* NULL unless a running application has told them. They last as long as the list. */
    const char *app_name;
    const char *executor;
    struct live_app *live;
};

struct found_block {
    char *path;         /* for messages; starts with the operand as it was given */
    const char *name;   /* the end of `path` */
    char *manager;      /* the nearest blockmgr-* or merge_manager* around it, or "default" */
    size_t stem_length; /* how much of the name it shares with the files that belong with it */
    enum bfs_block_kind kind;
    enum bfs_block_type type;
    bool is_pending;       /* Spark is still writing it, as NAME.UUID; `kind` is that of NAME */
    bool is_size_estimate; /* block_size() is then exact once the block has been opened */
    uint64_t size;
    ino_t inode;
    struct timespec modified;
    const struct manager_dir *dir;
    struct disk_file *on_disk;   /* NULL unless a mount's inventory has listed it; see bypass.h */
    struct remote_block *remote; /* NULL unless an application has listed it; see depot.h */

    /* Only block_scan.c sets these, where several managers have files of one name. */
    const struct manager_dir *group; /* the directory whose set the file joins */
    bool has_rivals; /* several data files fit one index, and this is it or one of them */
};

/* Which blocks a source lists. All zeros means every block that has its final name. */
struct list_scope {
    const char *prefix;
    bool wants_pending;
    bool skips_checksums;
    bool is_one_manager;   /* the operand is a manager, and no other is sought below it */
    bool may_bypass_mount; /* the caller needs neither `other_files` nor a file's mode */

    /* These spare a running application work. Any other source may ignore them. */
    struct live_wish wish;               /* of no types for all blocks */
    bool wants_one_copy;                 /* of a block that several executors hold */
    uint32_t first_reducer, end_reducer; /* whose segments the caller is sure to read */

    struct live_settings settings;
};

/* Set `scope`, and zero the rest. The list owns its blocks and directories. */
struct block_list {
    struct list_scope scope;
    struct manager_dir *dirs;
    struct listed_app *apps;
    struct found_block *blocks;
    size_t count;
    size_t capacity;
    size_t other_files; /* entries that are neither blocks nor directories */
    size_t unreadable;  /* entries that could not be examined; each was logged */
};

enum activity {
    ACTIVITY_NONE,
    ACTIVITY_UNKNOWN, /* this user, or this filesystem, cannot tell whether there is a writer */
    ACTIVITY_WRITING  /* a file is open for writing, or has changed or gone since the scan */
};

/* How well the sizes of a map's segments are known, from best to worst. Zero is always exact. */
enum precision {
    SIZES_EXACT,
    SIZES_ESTIMATED, /* up to 10% high */
    SIZES_AVERAGED   /* all but huge ones have the map's average */
};

/* Where a block can be set aside. The caller closes each descriptor that is not negative. */
struct aside {
    int from; /* the directory that holds the block's file */
    int top;  /* the one that holds lost+found, or is to */
    char top_path[PATH_MAX];
};

/* Threads may call all but `list` at once. Only `list` raises errors. */
struct source {
    bool (*recognises)(const char *operand);

    /*
     * Adds the operand's managers and blocks, in no fixed order. They may be another source's, as
     * when a directory holds a mount. An entry that cannot be read is logged and counted.
     */
    int (*list)(const char *operand, struct block_list *list);

    /* Gives the bytes as a buffer for the caller to free. -ENOENT if the block has gone. */
    int (*open)(const struct found_block *block, struct bfs_buffer **buffer);

    /* Optional: serves a range by its name, where set_finder() cannot cut it from listed files. */
    int (*open_range)(const char *folder, const char *name, struct bfs_buffer **buffer);

    /* Optional: whether the manager shows blocks decompressed, so that no index applies to them. */
    bool (*is_decoded)(const struct manager_dir *dir);

    /* If a block is listed twice, the inode number of its read-only alias has this bit too. */
    ino_t alias_bit;

    /* Whether it lists only the maps that count, and none that Spark has computed again. */
    bool has_distinct_maps;

    /*
     * Nonzero if opening a block transfers the whole of it, and an index the whole of its map. Then
     * open no more than is needed, and this many at once. Such a source has the next four.
     */
    size_t transfers;

    /* Gives a map's segments [first, end) without the rest of it. */
    int (*open_segments)(const struct found_block *index, uint32_t first, uint32_t end,
                         struct bfs_buffer **buffer);

    /* Fills in as many offsets as the index has, as far as they are known without a transfer. */
    enum precision (*estimate_offsets)(const struct found_block *index, uint64_t *offsets);

    /*
     * Why a transfer failed with `*error`, or NULL if none did. Zero stands for any error, and is
     * replaced by it. The text lasts as long as the list.
     */
    const char *(*failure)(const struct found_block *block, int *error);

    /* Frees the room of a block that will not be opened again. */
    void (*forget)(const struct found_block *block);

    /* The rest is for verify's second look, and tells how things stand now. */
    int (*stat)(const struct found_block *block, struct stat *now);
    enum activity (*activity)(const struct found_block *block);

    /* Adds the manager's names as keys. A pending file, NAME.UUID, counts as NAME. It is NULL
     * if every map is listed with both of its files. */
    void (*list_names)(const struct manager_dir *dir, json_t *names);

    /* Whether Spark has deleted the block, and only keep= has saved it. */
    bool (*is_kept)(const struct found_block *block);

    /*
     * -ENOENT if the block's folder has gone, and -ESTALE if what is shown is no longer Spark's
     * file. -EROFS for a read-only view; `top_path` is then the operand to give instead. It is
     * NULL if no block can be moved.
     */
    int (*find_aside)(const struct found_block *block, struct aside *aside);
};

const struct source *source_of(const char *operand);

/* Calls `list` of the operand's source. */
int source_list(const char *operand, struct block_list *list);

/* An operand as messages may show it: a URL loses its user and password. */
struct operand_label {
    char text[PATH_MAX];
};
struct operand_label operand_label(const char *operand);

/*
 * For a source's `list`. The first fills in what the name tells of a block in scope. The second
 * takes over block.on_disk, even if it fails.
 */
bool list_scope_admits(const struct list_scope *scope, const char *name, struct found_block *block);
int block_list_add(struct block_list *list, struct found_block block, const char *path,
                   const char *manager);

/* Frees the blocks beyond the first `count`. */
void block_list_truncate(struct block_list *list, size_t count);

void block_list_free(struct block_list *list);
void found_block_free(struct found_block *block);
void listed_apps_free(struct listed_app *apps);

/* The most transfers that any source of the list wants at once. */
size_t block_list_transfers(const struct block_list *list);

/* The shuffle of a map's file, as its running application lists it; or NULL. */
const struct live_shuffle *block_live_shuffle(const struct found_block *block);

static inline int block_open(const struct found_block *block, struct bfs_buffer **buffer)
{
    return block->dir->source->open(block, buffer);
}

static inline bool block_is_kept(const struct found_block *block)
{
    return block->dir->source->is_kept(block);
}

static inline size_t block_transfers(const struct found_block *block)
{
    return block->dir->source->transfers;
}

static inline const char *block_failure(const struct found_block *block, int *error)
{
    return block_transfers(block) ? block->dir->source->failure(block, error) : NULL;
}

static inline void block_forget(const struct found_block *block)
{
    if (block_transfers(block))
        block->dir->source->forget(block);
}

/* The size with which it was found, or that which a transfer has shown since. */
uint64_t block_size(const struct found_block *block);

/* Opens an index or a checksum file, and calls index_read_all(). */
int block_read_offsets(const struct found_block *block, struct index_offsets *offsets,
                       const char **damage);

/* The same for an index, with no transfer. Returns an enum precision, or a negative errno. */
int block_estimate_offsets(const struct found_block *index, struct index_offsets *offsets,
                           const char **damage);

/* The size that an index states for its data file, or UINT64_MAX if it is unreadable or cut. */
uint64_t block_stated_size(const struct found_block *index);

/* Whether the file still has the size and the time with which it was found. */
bool found_block_is_unchanged(const struct found_block *block, const struct stat *now);

/* Orders files with the newest first, and then by path. */
int found_block_compare_newest(const struct found_block *a, const struct found_block *b);

/* Whether both are in one manager's directory. False if either is NULL. */
bool is_in_same_dir(const struct found_block *a, const struct found_block *b);
