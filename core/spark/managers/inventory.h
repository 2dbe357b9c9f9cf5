/*
 * An inventory lists a watched manager's blocks of one type, and tells where their files lie. A
 * mount serves it as an unlisted file beside the blocks, so that a command needs no request for
 * each of them. It holds what a listing would show the caller.
 *
 *     struct inventory_head
 *     struct inventory_item, its name, its place       for each block, until the end of the file
 *
 * It never leaves the machine, so numbers are in native order. A new layout needs a new file name.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

#define INVENTORY_FILE ".blockfs-inventory-1"

/* A path is absolute, as the daemon sees it. It is empty if it is gone, or not for this caller. */
struct inventory_head {
    uint64_t device;      /* of both folders */
    char live[PATH_MAX];  /* the manager's folder */
    char links[PATH_MAX]; /* the folder with the links to kept blocks */
};

/*
 * The place of a live block is its sub-directory, or ".". That of a kept one is its link's name.
 * Neither the name nor the place ends with a NUL.
 */
struct inventory_item {
    uint64_t inode; /* on the mount */
    uint64_t disk_inode;
    uint64_t size;
    int64_t modified_seconds;
    uint32_t modified_nanoseconds;
    uint8_t name_length;
    uint8_t place_length;
    uint16_t is_kept;
};
