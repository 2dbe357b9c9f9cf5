/*
 * An application's map indexes and data files by name, so that finding one does not take a search
 * of every manager. They cost memory, so they are gathered only by apps_gather_files().
 */
#pragma once

#include "store/index/apps.h"

/* The group of all data files. That of a map's index is its shuffle's id, which is lower. */
#define APP_DATA_FILES UINT32_MAX

struct app_file {
    RB_ENTRY(app_file) by_name;
    uint32_t group;
    uint64_t hash;       /* of the name; above zero, and fit to be a cursor */
    struct entry *block; /* in its block directory */
};

/* The first that lies beyond `cursor` in that group, or else in a higher group. May be NULL. */
struct app_file *app_files_after(struct app *app, uint32_t group, uint64_t cursor);
struct app_file *app_files_next(struct app_file *file);

/* The files of one name, in turn; NULL gives the first. */
struct app_file *app_files_named(const struct block_index *index, struct app *app, const char *name,
                                 struct app_file *file);

/* For a block, while it is in a block directory. */
void app_files_add(struct block_index *index, const struct dir_info *block_dir,
                   struct entry *block);
void app_files_remove(struct block_index *index, const struct dir_info *block_dir,
                      struct entry *block);

/* The same for all blocks of a directory, while that is in an application. */
void app_files_add_dir(struct block_index *index, const struct dir_info *block_dir);
void app_files_remove_dir(struct block_index *index, const struct dir_info *block_dir);

void app_files_free(struct app *app);
