#include "store/index/app_files.h"

#include "base/builder.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static int compare_files(const struct app_file *a, const struct app_file *b)
{
    int order = ORDER(a->group, b->group);
    order = order ? order : ORDER(a->hash, b->hash);
    return order ? order : ORDER((uintptr_t)a->block, (uintptr_t)b->block);
}

RB_PROTOTYPE(app_file_tree, app_file, by_name, compare_files)
RB_GENERATE(app_file_tree, app_file, by_name, compare_files)

/* False for a name of any other kind. */
static bool make_key(const struct block_index *index, const char *name, struct app_file *key)
{
    struct bfs_block_id id;
    if (!bfs_block_id_of_file(name, &id))
        return false;
    bool is_data = id.kind == BFS_KIND_SHUFFLE_DATA || id.kind == BFS_KIND_MERGED_DATA;
    if (!is_data && (id.kind != BFS_KIND_SHUFFLE_INDEX || id.shuffle.reducer != 0))
        return false;
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), index->tree->hash_seed);
    *key = (struct app_file){.group = is_data ? APP_DATA_FILES : (uint32_t)id.shuffle.id,
                             .hash = hash >> (64 - VFS_CURSOR_BITS) | 1};
    return true;
}

/* ---- Searching ---- */

struct app_file *app_files_after(struct app *app, uint32_t group, uint64_t cursor)
{
    struct app_file key = {.group = group, .hash = cursor + 1};
    return RB_NFIND(app_file_tree, &app->files, &key);
}

struct app_file *app_files_next(struct app_file *file)
{
    return RB_NEXT(app_file_tree, NULL, file);
}

struct app_file *app_files_named(const struct block_index *index, struct app *app, const char *name,
                                 struct app_file *file)
{
    struct app_file key;
    if (!make_key(index, name, &key))
        return NULL;
    file = file ? app_files_next(file) : RB_NFIND(app_file_tree, &app->files, &key);
    for (; file && file->hash == key.hash; file = app_files_next(file))
        if (strcmp(entry_name(file->block), name) == 0)
            return file;
    return NULL;
}

/* ---- Changing ---- */

static bool is_gathered(const struct dir_info *block_dir)
{
    return block_dir && block_dir->type == BFS_TYPE_SHUFFLE && block_dir->app &&
           block_dir->app->has_files;
}

static bool make_key_of_block(const struct block_index *index, const struct dir_info *block_dir,
                              struct entry *block, struct app_file *key)
{
    if (!is_gathered(block_dir) || !make_key(index, entry_name(block), key))
        return false;
    key->block = block->parent == block_dir->node ? block : block->alias;
    return true;
}

/*
 * An incomplete set could pair the wrong files, so if memory is short the whole set is discarded.
 */
void app_files_add(struct block_index *index, const struct dir_info *block_dir, struct entry *block)
{
    struct app_file key;
    if (!make_key_of_block(index, block_dir, block, &key))
        return;
    struct app_file *file = malloc(sizeof *file);
    if (!file) {
        app_files_free(block_dir->app);
        return;
    }
    *file = key;
    if (RB_INSERT(app_file_tree, &block_dir->app->files, file))
        free(file);
}

void app_files_remove(struct block_index *index, const struct dir_info *block_dir,
                      struct entry *block)
{
    struct app_file key;
    if (!make_key_of_block(index, block_dir, block, &key))
        return;
    struct app_file *file = RB_FIND(app_file_tree, &block_dir->app->files, &key);
    if (file)
        free(RB_REMOVE(app_file_tree, &block_dir->app->files, file));
}

void app_files_add_dir(struct block_index *index, const struct dir_info *block_dir)
{
    for (struct entry *entry = NULL;
         is_gathered(block_dir) && (entry = entry_next(block_dir->node, entry));)
        if (entry->is_block)
            app_files_add(index, block_dir, entry);
}

void app_files_remove_dir(struct block_index *index, const struct dir_info *block_dir)
{
    for (struct entry *entry = NULL;
         is_gathered(block_dir) && (entry = entry_next(block_dir->node, entry));)
        app_files_remove(index, block_dir, entry);
}

void app_files_free(struct app *app)
{
    for (struct app_file *file; (file = RB_MIN(app_file_tree, &app->files));)
        free(RB_REMOVE(app_file_tree, &app->files, file));
    app->has_files = false;
}
