/*
 * Applications: the block directories whose managers have one id and one user. A manager with an
 * owner but no id is in the application of that process. Any user can give a folder any id, so the
 * same id of another user is another application.
 */
#pragma once

#include "base/caller.h"
#include "store/index/index.h"

/* The low bits of an application's hash are zero. A listing counts the users of one name in them.
 */
#define APP_RANK_MASK UINT64_C(0xfff)

RB_HEAD(app_dir_tree, dir_info);
RB_HEAD(app_file_tree, app_file);

/* It exists while it has a block directory. */
struct app {
    RB_ENTRY(app) by_name;
    uint64_t hash; /* of the name */
    uid_t uid;
    int64_t changed_ns; /* see block_dirs_touch() */
    struct app_dir_tree dirs;
    struct app_file_tree files; /* this and the next are for app_files.c */
    bool has_files;
    char name[BFS_NAME_MAX + 1];
};

/*
 * The name of the application that a manager's attributes put it in, or false if there is none. It
 * is a file name without '@', and with room for that and a user's number after it.
 */
bool apps_name_of(const struct node *attributes, char name[BFS_NAME_MAX + 1]);

/* Whether the caller may list any of its directories. This and the next need access_lock(). */
bool apps_is_visible(struct app *app, const struct caller *caller);

/* NAME if it is the caller's own, or they can see no other of its name. Otherwise NAME@UID. */
void apps_name_folder(struct block_index *index, const char *name, uid_t uid,
                      const struct caller *caller, char folder[BFS_NAME_MAX + 1]);

/*
 * Follows a change in whether a directory is a block directory, or in the owner or the attributes
 * of its manager. If memory is short it logs that, and the manager is in no application.
 */
void apps_review(struct block_index *index, struct node *directory);

/* For the end of a load, during which the tree tells of no change. */
void apps_review_all(struct block_index *index);

/* The application of that name with the lowest user from `uid` on, or NULL. */
struct app *apps_find_from(struct block_index *index, const char *name, uid_t uid);
struct app *apps_next_namesake(struct app *app);

/* The first whose hash is at least `hash`, and the one after `app`. NULL at the end. */
struct app *apps_from_hash(struct block_index *index, uint64_t hash);
struct app *apps_next(struct app *app);

/* Its first directory of that type whose manager's hash is above `cursor`, or NULL. */
struct dir_info *apps_dir_after(struct app *app, enum bfs_block_type type, uint64_t cursor);

/* Its directories by type, and then by that hash. NULL gives the first. */
struct dir_info *apps_next_dir(struct app *app, struct dir_info *block_dir);

/* Call it before any search of app_files.h. -ENOMEM. */
int apps_gather_files(struct block_index *index, struct app *app);

/* No other thread is left. */
void apps_free(struct block_index *index);
