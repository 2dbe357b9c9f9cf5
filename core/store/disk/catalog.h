/*
 * The SQLite catalog. One thread uses it at a time. Every failure is logged with its cause, and is
 * -ENOSPC, -ENOMEM, -EUCLEAN for damage, or else -EIO.
 */
#pragma once

#include "store/disk/rows.h"

struct catalog;

/* Creates the catalog of a new store. A newer format is -EPROTONOSUPPORT, and is left untouched. */
int catalog_open(const struct disk *disk, struct catalog **catalog);

/* Accepts NULL. */
void catalog_close(struct catalog *catalog);

/*
 * One durable transaction. catalog_end() takes the first error of the other two, if any, and then
 * rolls back and returns that.
 */
int catalog_begin(struct catalog *catalog, const struct store_row *row);
int catalog_put(struct catalog *catalog, const struct inode_rows *rows);
int catalog_end(struct catalog *catalog, int error);

/* Gives the disk back its space if most of the file is unused. A failure is logged, and harmless.
 */
void catalog_shrink(struct catalog *catalog);

struct loaded_name {
    vfs_ino ino;
    vfs_ino parent;
    const char *name;
    uint32_t kept_until;
    bool is_block;
};

/*
 * Receives the store's row, all nodes, then all names, then all attributes. Strings live for the
 * call.
 */
struct catalog_reader {
    int (*store)(void *context, const struct store_row *row, uint64_t node_count);
    int (*node)(void *context, const struct node_row *row);
    int (*name)(void *context, const struct loaded_name *name);
    int (*xattr)(void *context, vfs_ino ino, struct vfs_xattr xattr);
    void *context;
};

/* Stops at the reader's first error, and returns it. */
int catalog_read(struct catalog *catalog, const struct catalog_reader *reader);
