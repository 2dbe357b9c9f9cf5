/* Inode numbers. The catalog stores them and they name the backing files, so none may change. */
#pragma once

#include <blockfs/block_id.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A number is never used again, so one that no longer exists can never mean another file. */
typedef uint64_t vfs_ino;

enum {
    VFS_ROOT = 1,
    VFS_FIRST_TYPE = 2, /* rdd/, shuffle/ and the rest: add an enum bfs_block_type */
    VFS_LOCAL = VFS_FIRST_TYPE + BFS_TYPE_COUNT,
    VFS_LOST_AND_FOUND,
    VFS_MANAGERS, /* no path leads to it; see index/index.h */
    VFS_WATCHED,  /* nor to this; see watch/watched.h */
    VFS_FIRST_FREE = 16,
};

/* Each node has a slot, which says where it comes from; see store/data/origin.h. */
#define OWN_SLOT 0 /* of the store's own files */
#define ORIGIN_SLOTS 256

/* The position of a listing takes this many bits, which leaves the higher ones to its caller. */
#define VFS_CURSOR_BITS 59

/* Stored numbers lie below this, which leaves the higher bits for aliases. */
#define VFS_MAX_INO (UINT64_C(1) << 56)

/*
 * A block under local/ also shows as TYPE/MANAGER/NAME. That name is a read-only alias, and it and
 * its directory have numbers of their own, so that the kernel keeps them apart from the original.
 */
#define VFS_ALIAS_DIR_BIT (UINT64_C(1) << 60)
#define VFS_ALIAS_BIT (UINT64_C(1) << 61)

static inline bool vfs_is_derived(vfs_ino ino)
{
    return (ino & (VFS_ALIAS_DIR_BIT | VFS_ALIAS_BIT)) != 0;
}

static inline bool ino_is_type_dir(vfs_ino ino)
{
    return ino >= VFS_FIRST_TYPE && ino < VFS_LOCAL;
}

/* One of the directories from VFS_ROOT to VFS_WATCHED, as a new store has it. */
struct fixed_directory {
    const char *name; /* in the root; NULL for the three that have no name */
    mode_t mode;
};
struct fixed_directory fixed_directory_of(vfs_ino ino);
