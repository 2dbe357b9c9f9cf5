/*
 * What the two sources whose blocks are files share. Spark spreads a manager's blocks over
 * sub-directories that are named with hex digits (00 to 3f). In a copy, or on a mount, they may
 * also lie in the manager's directory itself.
 */
#pragma once

#include "spark/managers/source.h"

/* Whether `folder` is one of Spark's sub-directories, so that its parent is the manager's. */
bool is_spark_subdir(const char *folder);

/* As dirname(3), but into a buffer of its own. A path without a slash gives ".". */
void parent_path_of(const char *path, char parent[PATH_MAX]);

/* A plain directory's operations, on which a mount's are built. */
int directory_list(const char *directory, struct block_list *list);
int directory_open(const struct found_block *block, struct bfs_buffer **buffer);
int directory_stat(const struct found_block *block, struct stat *now);
bool directory_is_kept(const struct found_block *block);
void directory_list_names(const char *manager, json_t *names);
enum activity directory_ask_by_lease(int folder, const char *path);
enum activity directory_ask_open_file(int fd); /* and closes it */
int directory_aside_in(const char *top, const struct found_block *block, struct aside *aside);

/*
 * A walk from any directory may enter a mount, so it asks these of the folders on its way: whether
 * one is a type directory, such as shuffle/, whether it repeats the shuffles beside it, and whether
 * it may have an inventory that the daemon has written.
 */
bool mount_is_type_directory(const char *folder);
bool mount_repeats_shuffles(const char *folder);
bool mount_may_have_inventory(const char *folder, ino_t inode);
