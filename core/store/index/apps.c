#include "store/index/apps.h"

#include "base/builder.h"
#include "base/error.h"
#include "base/utf8.h"
#include "spark/managers/rules.h"
#include "store/index/access.h"
#include "store/index/app_files.h"
#include "store/index/block_dirs.h"
#include "store/index/owner.h"
#include "store/tree/xattr.h"

#include <bsd/string.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* A longer name is cut here, and ends in a hash of the whole id. */
#define LONGEST_PLAIN_NAME 200

static int compare_apps(const struct app *a, const struct app *b)
{
    int order = ORDER(a->hash, b->hash);
    return order ? order : app_compare(a->name, a->uid, b->name, b->uid);
}

static int compare_dirs(const struct dir_info *a, const struct dir_info *b)
{
    int order = ORDER(a->type, b->type);
    order = order ? order : ORDER(a->manager_hash, b->manager_hash);
    return order ? order : ORDER(a->node->ino, b->node->ino);
}

RB_PROTOTYPE(app_tree, app, by_name, compare_apps)
RB_GENERATE(app_tree, app, by_name, compare_apps)
RB_PROTOTYPE(app_dir_tree, dir_info, in_app, compare_dirs)
RB_GENERATE(app_dir_tree, dir_info, in_app, compare_dirs)

/* ---- Names ---- */

/* Bytes are escaped as in a URL. That includes a leading dot, so no name is ".." or hidden. */
static void name_after_id(const char *id, char name[BFS_NAME_MAX + 1])
{
    char *end = name;
    const char *at = id;
    while (*at && end < name + LONGEST_PLAIN_NAME) {
        const char *start = at;
        uint32_t character = utf8_next(&at);
        bool is_plain = character != UTF8_REPLACEMENT && !utf8_needs_escape(character) &&
                        !strchr(start == id ? "/%@." : "/%@", *start);
        for (; start < at; start++)
            end += snprintf(end, sizeof "%00", is_plain ? "%c" : "%%%02X", (unsigned char)*start);
    }
    *end = '\0';
    if (*at)
        snprintf(end, sizeof "%~" + 16, "%%~%016" PRIx64, XXH3_64bits(id, strlen(id)));
}

/* Pids are used again, so the name also has a hash of the process's whole identity. */
static void name_after_process(const struct process_id *process, char name[BFS_NAME_MAX + 1])
{
    char text[PROCESS_ID_TEXT_SIZE];
    process_id_print(process, text);
    snprintf(name, BFS_NAME_MAX + 1, "pid-%d-%08" PRIx32, (int)process->pid,
             (uint32_t)XXH3_64bits(text, strlen(text)));
}

bool apps_name_of(const struct node *attributes, char name[BFS_NAME_MAX + 1])
{
    const char *id = app_of_manager(xattr_text(attributes, XATTR_APP), NULL, name);
    struct process_id owner;
    name[0] = '\0';
    if (id)
        name_after_id(id, name);
    else if (owner_of(attributes, &owner))
        name_after_process(&owner, name);
    return name[0] != '\0';
}

/* ---- Finding ---- */

static struct app key_of(const struct block_index *index, const char *name, uid_t uid)
{
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), index->tree->hash_seed);
    struct app key = {.hash = hash >> (64 - VFS_CURSOR_BITS) & ~APP_RANK_MASK, .uid = uid};
    strlcpy(key.name, name, sizeof key.name);
    return key;
}

struct app *apps_find_from(struct block_index *index, const char *name, uid_t uid)
{
    struct app key = key_of(index, name, uid);
    struct app *app = RB_NFIND(app_tree, &index->apps, &key);
    return app && strcmp(app->name, name) == 0 ? app : NULL;
}

struct app *apps_from_hash(struct block_index *index, uint64_t hash)
{
    struct app key = {.hash = hash};
    return RB_NFIND(app_tree, &index->apps, &key);
}

struct app *apps_next(struct app *app)
{
    return RB_NEXT(app_tree, NULL, app);
}

struct app *apps_next_namesake(struct app *app)
{
    struct app *next = apps_next(app);
    return next && strcmp(next->name, app->name) == 0 ? next : NULL;
}

bool apps_is_visible(struct app *app, const struct caller *caller)
{
    for (struct dir_info *each = NULL; (each = apps_next_dir(app, each));)
        if (may_list_block_dir(each, caller))
            return true;
    return false;
}

/* An application that is hidden from the caller does not count, or the suffix would reveal it. */
static bool is_contested(struct block_index *index, const char *name, uid_t uid,
                         const struct caller *caller)
{
    for (struct app *app = apps_find_from(index, name, 0); app; app = apps_next_namesake(app))
        if (app->uid != uid &&
            ((caller && caller->uid == app->uid) || apps_is_visible(app, caller)))
            return true;
    return false;
}

void apps_name_folder(struct block_index *index, const char *name, uid_t uid,
                      const struct caller *caller, char folder[BFS_NAME_MAX + 1])
{
    if (!(caller && caller->uid == uid) && is_contested(index, name, uid, caller))
        snprintf(folder, BFS_NAME_MAX + 1, "%.240s@%u", name, uid);
    else
        strlcpy(folder, name, BFS_NAME_MAX + 1);
}

struct dir_info *apps_dir_after(struct app *app, enum bfs_block_type type, uint64_t cursor)
{
    struct dir_info key = {
        .type = type, .manager_hash = cursor, .node = &(struct node){.ino = UINT64_MAX}};
    struct dir_info *next = RB_NFIND(app_dir_tree, &app->dirs, &key);
    return next && next->type == type ? next : NULL;
}

struct dir_info *apps_next_dir(struct app *app, struct dir_info *block_dir)
{
    return block_dir ? RB_NEXT(app_dir_tree, NULL, block_dir) : RB_MIN(app_dir_tree, &app->dirs);
}

/* ---- Joining and leaving ---- */

static void note_change(struct block_index *index, struct dir_info *block_dir)
{
    block_dirs_touch(index, block_dir);
    index->apps_changed_ns = block_dir->changed_ns;
}

static void leave(struct block_index *index, struct dir_info *block_dir)
{
    struct app *app = block_dir->app;
    note_change(index, block_dir);
    app_files_remove_dir(index, block_dir);
    RB_REMOVE(app_dir_tree, &app->dirs, block_dir);
    block_dir->app = NULL;
    if (!RB_EMPTY(&app->dirs))
        return;
    RB_REMOVE(app_tree, &index->apps, app);
    free(app);
}

static void join(struct block_index *index, struct dir_info *block_dir, const char *name, uid_t uid)
{
    struct app *app = apps_find_from(index, name, uid);
    if (!app || app->uid != uid) {
        app = malloc(sizeof *app);
        if (!app) {
            error_with_errno(-ENOMEM, "cannot show the application %s", name);
            return;
        }
        *app = key_of(index, name, uid);
        RB_INSERT(app_tree, &index->apps, app);
    }
    block_dir->app = app;
    RB_INSERT(app_dir_tree, &app->dirs, block_dir);
    app_files_add_dir(index, block_dir);
    note_change(index, block_dir);
}

void apps_review(struct block_index *index, struct node *directory)
{
    struct dir_info *info = dir_info(directory);
    const struct node *attributes =
        is_alias_dir(directory) ? index_manager_attributes(info->manager) : directory;
    char name[BFS_NAME_MAX + 1];
    bool has_app = info->is_block_dir && apps_name_of(attributes, name);
    if (info->app &&
        (!has_app || app_compare(info->app->name, info->app->uid, name, attributes->uid) != 0))
        leave(index, info);
    if (has_app && !info->app)
        join(index, info, name, attributes->uid);
}

void apps_review_all(struct block_index *index)
{
    for (struct dir_info *each = NULL; (each = block_dirs_next(index, each));)
        apps_review(index, each->node);
}

int apps_gather_files(struct block_index *index, struct app *app)
{
    if (app->has_files)
        return 0;
    app->has_files = true;
    for (struct dir_info *each = NULL; (each = apps_next_dir(app, each));)
        app_files_add_dir(index, each);
    return app->has_files ? 0 : -ENOMEM;
}

void apps_free(struct block_index *index)
{
    for (struct app *app; (app = RB_MIN(app_tree, &index->apps));) {
        RB_REMOVE(app_tree, &index->apps, app);
        app_files_free(app);
        free(app);
    }
}
