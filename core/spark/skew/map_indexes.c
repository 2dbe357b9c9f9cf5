#include "spark/skew/map_indexes.h"

#include "base/builder.h"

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
    return order ? order : found_block_compare_newest(a->file, b->file);
}

static int compare_ids(const void *first, const void *second)
{
    return ORDER((*(struct map_index *const *)first)->map,
                 (*(struct map_index *const *)second)->map);
}

/* `by_id` has room for `count`. Returns whether no id occurs twice. */
static bool number_stretches(struct map_index *all, size_t count, struct map_index **by_id)
{
    bool are_distinct = true;
    for (size_t i = 0; i < count; i++)
        by_id[i] = &all[i];
    qsort(by_id, count, sizeof(struct map_index *), compare_ids);
    for (size_t i = 0, stretch = 0; i < count; i++) {
        uint64_t step = i > 0 ? (uint64_t)by_id[i]->map - (uint64_t)by_id[i - 1]->map : 1;
        are_distinct &= step > 0;
        by_id[i]->stretch = stretch += step > 1;
    }
    return are_distinct;
}

/*
 * Managers of no known application come last. If no map id occurs twice among them, they may be of
 * one application, so an id counts as missing only if none of them has it.
 */
static int find_stretches(struct map_indexes *indexes)
{
    struct map_index **by_id = calloc(indexes->count + 1, sizeof(struct map_index *));
    if (!by_id)
        return -ENOMEM;
    size_t known = 0;
    while (known < indexes->count && indexes->all[known].has_app)
        known++;
    bool is_rest_one_app = number_stretches(indexes->all + known, indexes->count - known, by_id);
    for (size_t first = 0, count; first < (is_rest_one_app ? known : indexes->count);
         first += count) {
        count = map_indexes_in_app(indexes, first);
        number_stretches(indexes->all + first, count, by_id);
    }
    free(by_id);
    return 0;
}

static bool stands_for_index(const struct block_set *set, const struct found_block *file)
{
    return (file->kind == BFS_KIND_SHUFFLE_DATA || file->kind == BFS_KIND_SHUFFLE ||
            file->kind == BFS_KIND_SHUFFLE_BATCH) &&
           !block_set_file(set, BFS_KIND_SHUFFLE_INDEX);
}

int map_indexes_gather(const struct block_scan *scan, unsigned flags, struct map_indexes *indexes)
{
    *indexes = (struct map_indexes){.all = calloc(scan->list.count + 1, sizeof *indexes->all)};
    if (!indexes->all)
        return -ENOMEM;
    bool is_one_app = flags & GATHER_AS_ONE_APP;
    const char *assumed_app = is_one_app ? only_app(&scan->list) : NULL;
    for (const struct block_set *set = scan->sets; set < scan->sets + scan->count; set++) {
        for (const struct found_block *file = set->files; file < set->files + set->count; file++) {
            bool is_index = file->kind == BFS_KIND_SHUFFLE_INDEX;
            if (!is_index && !(flags & GATHER_WITHOUT_INDEX && stands_for_index(set, file)))
                continue;
            struct bfs_block_id id;
            bfs_block_id_of_file(file->name, &id);
            const char *app = file->dir->app ? file->dir->app : assumed_app;
            const char *group = app || is_one_app ? app : file->dir->path;
            indexes->all[indexes->count++] = (struct map_index){
                group,        app != NULL, id.shuffle.id, id.shuffle.map, is_index ? file->size : 0,
                .file = file, .set = set};
        }
    }
    qsort(indexes->all, indexes->count, sizeof *indexes->all, compare_maps);
    return find_stretches(indexes);
}

struct row_block map_index_segment(const struct map_index *index, uint32_t reducer)
{
    return (struct row_block){index->set,
                              {BFS_KIND_SHUFFLE, .shuffle = {index->shuffle, .map = index->map,
                                                             .reducer = (int32_t)reducer}}};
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
