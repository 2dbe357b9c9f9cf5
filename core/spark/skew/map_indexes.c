#include "spark/skew/map_indexes.h"

#include "base/order.h"

#include <bsd/sys/time.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* NULL unless the managers that have an application agree on it. */
static const char *only_app(const struct block_list *list)
{
    const char *app = NULL;
    for (const struct manager_dir *dir = list->dirs; dir; dir = dir->next) {
        if (app && dir->app && strcmp(app, dir->app) != 0)
            return NULL;
        app = dir->app ? dir->app : app;
    }
    return app;
}

static int compare_apps(const struct map_index *a, const struct map_index *b)
{
    int order = b->has_app - a->has_app;
    return order == 0 && a->group != b->group ? strcmp(a->group, b->group) : order;
}

static int compare_shuffles(const struct map_index *a, const struct map_index *b)
{
    int order = compare_apps(a, b);
    return order ? order : ORDER(a->shuffle, b->shuffle);
}

static int compare_maps(const void *first, const void *second)
{
    const struct map_index *a = first;
    const struct map_index *b = second;
    int order = compare_shuffles(a, b);
    order = order ? order : ORDER(a->map, b->map);
    order = order ? order
                  : timespeccmp(&a->modified, &b->modified, <) -
                        timespeccmp(&a->modified, &b->modified, >);
    return order ? order : strcmp(a->path, b->path);
}

int map_indexes_gather(const struct block_scan *scan, long shuffle, bool is_one_app,
                       struct map_indexes *indexes)
{
    *indexes = (struct map_indexes){.all = calloc(scan->list.count + 1, sizeof *indexes->all)};
    if (!indexes->all)
        return -ENOMEM;
    const char *assumed_app = is_one_app ? only_app(&scan->list) : NULL;
    for (const struct block_set *set = scan->sets; set < scan->sets + scan->count; set++) {
        for (const struct found_block *file = set->files; file < set->files + set->count; file++) {
            struct bfs_block_id id;
            bfs_block_id_of_file(file->name, &id);
            const char *app = file->dir->app ? file->dir->app : assumed_app;
            const char *group = app || is_one_app ? app : file->dir->path;
            if (id.kind == BFS_KIND_SHUFFLE_INDEX &&
                (shuffle == ANY_SHUFFLE || shuffle == id.shuffle.id))
                indexes->all[indexes->count++] =
                    (struct map_index){file->path,     group,      app != NULL,    id.shuffle.id,
                                       id.shuffle.map, file->size, file->modified, .set = set};
        }
    }
    qsort(indexes->all, indexes->count, sizeof *indexes->all, compare_maps);
    return 0;
}

static size_t count_alike(const struct map_indexes *indexes, size_t first,
                          int (*compare)(const struct map_index *, const struct map_index *))
{
    size_t end = first;
    while (end < indexes->count && compare(&indexes->all[first], &indexes->all[end]) == 0)
        end++;
    return end - first;
}

size_t map_indexes_in_shuffle(const struct map_indexes *indexes, size_t first)
{
    return count_alike(indexes, first, compare_shuffles);
}

size_t map_indexes_in_app(const struct map_indexes *indexes, size_t first)
{
    return count_alike(indexes, first, compare_apps);
}
