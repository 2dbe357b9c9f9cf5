/*
 * The hard links by which watched blocks outlast their deletion: DIR/.blockfs-kept/STORE-ID/INO,
 * where INO is the number of the block's node. The caller holds no lock.
 */
#pragma once

#include "store/watch/watched.h"

#include <sys/stat.h>

/*
 * Numbers are padded with zeros. ext4 searches a directory's block name by name, and a block holds
 * so many short names that a link would take half as long again.
 */
enum {
    LINK_NAME_LENGTH = 32
};

struct link_name {
    char text[LINK_NAME_LENGTH + 1];
};
struct link_name link_name_of(vfs_ino ino);

/* The space that a link to the file holds. */
static inline uint64_t link_bytes_of(const struct stat *file)
{
    return (uint64_t)file->st_blocks * S_BLKSIZE;
}

/* Zero unless it is the name of a link. */
vfs_ino link_number_of(const char *name);

/*
 * Opens the store's folder of links, below the watched directory `root`. -EPERM if it, or the one
 * above it, is anything but a directory that is private to the daemon's user.
 */
int links_open_below(const struct watched *watched, int root, bool should_make);

/* The same for one who does not have the watched directory open. */
int links_open(const struct watched *watched);

/* As kept_folder_claim(). A folder that links_open_below() makes is claimed already. */
int links_claim(const struct watched *watched, int root);

/* Visits each link in a folder of links. The visitor may remove it. */
typedef void link_visitor(const char *name, const struct stat *file, void *context);
int links_visit(int links, link_visitor *visit, void *context);

/*
 * For a store that is not open. Removes its oldest links in `directory` to blocks that Spark has
 * deleted, if those are on `device`, until it has freed what is `wanted`. Returns what it has
 * freed.
 */
struct amount links_free_oldest(const char *directory, const char *store_id, dev_t device,
                                struct amount wanted);

/* Brings `abandoned` up to date, which is quick unless a store's folder has come or gone. */
void links_measure_abandoned(const struct watched *watched, int root,
                             struct abandoned_links *abandoned);

/* Gives up the claim, and removes the folders if they are empty. */
void links_prune(const struct watched *watched);

/* Links `name` in `directory` as `ino`. -ENOENT if that is no longer the regular file `disk_ino`.
 */
int links_add(int links, int directory, const char *name, ino_t disk_ino, vfs_ino ino);

/*
 * sort_out.c: comparing a watched directory's folder of links with its nodes: at each mount, when
 * its disk comes back, and when someone else may have taken links. The caller holds no lock.
 */

/*
 * Removes each link that has no node, and each kept block that has no link or may not be whole (see
 * retention.h). The other links are entered in the disk's ledger. The directory `root` and its
 * `links` are each open, or a negative errno. Fails if the links cannot be listed or entered, which
 * drops the kept blocks, and leaves watched->needs_sorting_out set.
 */
int sort_out_links(struct watched *watched, int root, int links);
