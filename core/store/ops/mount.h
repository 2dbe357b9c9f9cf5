/* Opening files, and what else only a mount's driver asks of the store. */
#pragma once

#include "store/data/files.h"
#include "store/disk/kernel.h"
#include "store/disk/origin_settings.h"
#include "store/ops/types.h"

#include <sys/statvfs.h>

/* Call it while no file is open, or with NULL once the kernel has gone. `kernel` is borrowed. */
void vfs_set_kernel(struct bfs_store *store, const struct vfs_kernel *kernel);

/* Lets the kernel cache aliases, or with NULL ends that. `cache` is borrowed. */
void vfs_set_cache(struct bfs_store *store, const struct vfs_cache *cache);

/*
 * Starts to follow these applications and directories, and forgets the live blocks of any others.
 * Call it once, before any other. It returns once their blocks are shown and linked, or their disks
 * have stopped answering. Failures are logged.
 */
int vfs_start_origins(struct bfs_store *store, const struct vfs_origin_settings *settings);

/*
 * Call it at the start of a request that could meet a foreign block. It returns once the store
 * shows every change that had finished in a watched directory, unless that one's disk does not
 * answer; and an application as it lately was, unless that is slow to tell. `about` is the alias or
 * the directory in question, or VFS_ROOT for any.
 */
void vfs_catch_up(struct bfs_store *store, vfs_ino about);

/* Whether the caller is root or the daemon's user, who may know all that the mount was given. */
bool vfs_is_operator(const struct caller *caller);

/*
 * Visits the watched directories that the caller could find and enter, or for an operator all. The
 * store is locked during a visit.
 */
void vfs_visit_watched(struct bfs_store *store, const struct caller *caller,
                       vfs_watched_visitor *visit, void *context);

/* The same for running applications, which only an operator gets. */
void vfs_visit_running_apps(struct bfs_store *store, const struct caller *caller,
                            vfs_running_app_visitor *visit, void *context);

/*
 * `flags` are those of open(2). A block of a running application is fetched first. If that corrects
 * its size, the kernel gets -ESTALE, at which it looks the name up again and repeats the open.
 */
int vfs_open(struct bfs_store *store, vfs_ino ino, int flags, enum vfs_opener opener,
             struct vfs_file **file);

/* Whether the alias of this file is open without passthrough. */
bool vfs_alias_may_have_pages(struct bfs_store *store, vfs_ino ino);

/* Makes all names and attributes in the store survive a power cut. */
int vfs_sync_names(struct bfs_store *store);

/* ---- usage.c: how much the store holds, and has room for ---- */

struct vfs_usage {
    uint64_t memory_used;
    uint64_t memory_limit;
    uint64_t disk_used;
    uint64_t disk_limit;
    uint64_t spills;
    uint64_t kept_blocks;
    uint64_t kept_bytes;
    uint64_t evictions; /* of kept blocks, before their time */
    uint64_t failed_commits;
    uint64_t catalog_log_bytes;
    uint64_t lost_files; /* in lost+found/ and below */
    uint64_t lost_bytes;
};

void vfs_usage(struct bfs_store *store, struct vfs_usage *usage);

/* The room for files at or below `ino`: memory where the level is MEMORY_ONLY, otherwise disk. */
int vfs_statfs(struct bfs_store *store, vfs_ino ino, struct statvfs *room);

/*
 * Counts memory, or scratch space on the store's disk, that the caller is about to take, until
 * vfs_unclaim(). The first 64 MiB of memory are free; more counts against memory=, and payloads
 * spill to make room, or else the result is -ENOMEM. Disk counts against disk= and must leave the
 * reserve free, or else -ENOSPC. Neither refusal is logged.
 */
int vfs_claim(struct bfs_store *store, enum bfs_tier tier, uint64_t bytes);
void vfs_unclaim(struct bfs_store *store, enum bfs_tier tier, uint64_t bytes);
