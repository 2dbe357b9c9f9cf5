/* Finds the series of an RDD's cached partitions. */
#include "spark/rows/series.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>

struct partition {
    struct row_block block;
    const struct found_block *file;
};

static int compare_partitions(const void *first, const void *second)
{
    const struct partition *a = first;
    const struct partition *b = second;
    int order = ORDER(a->block.id.rdd.split, b->block.id.rdd.split);
    return order ? order : found_block_compare_newest(a->file, b->file);
}

static size_t gather(const struct block_scan *scan, int32_t rdd, struct partition *found)
{
    size_t count = 0;
    for (const struct block_set *set = scan->sets; set < scan->sets + scan->count; set++) {
        for (const struct found_block *file = set->files; file < set->files + set->count; file++) {
            struct partition partition = {.block.set = set, .file = file};
            if (file->kind == BFS_KIND_RDD && !file->is_pending &&
                bfs_block_id_of_file(file->name, &partition.block.id) &&
                partition.block.id.rdd.id == rdd)
                found[count++] = partition;
        }
    }
    return count;
}

static int refuse_two_apps(const struct partition *found, size_t count)
{
    const char *app = NULL;
    for (const struct partition *each = found; each < found + count; each++) {
        const char *its_app = each->file->dir->app;
        if (app && its_app && strcmp(app, its_app) != 0)
            return error_explain(-ENOTUNIQ,
                                 "both %s and %s have an RDD %d; give the directories of one", app,
                                 its_app, each->block.id.rdd.id);
        app = app ? app : its_app;
    }
    return 0;
}

/* A partition lies on two executors if it is replicated, or was computed again. */
static int take_one_of_each(struct series *series, const struct partition *found, size_t count)
{
    const struct partition *taken = NULL;
    for (const struct partition *each = found; each < found + count; each++) {
        if (!taken || taken->block.id.rdd.split != each->block.id.rdd.split) {
            taken = each;
            series->others[series->other_count++] = each->block;
        } else if (!(taken->file->dir->app && each->file->dir->app) &&
                   taken->file->size != each->file->size) {
            return error_explain(-ENOTUNIQ,
                                 "%s and %s differ; give the directories of one application",
                                 taken->file->path, each->file->path);
        }
    }
    return 0;
}

int series_find_rdd(struct series *series, const struct block_scan *scan, int32_t rdd)
{
    struct partition *found = calloc(scan->list.count + 1, sizeof *found);
    series->others = calloc(scan->list.count + 1, sizeof *series->others);
    if (!found || !series->others) {
        free(found);
        return error_explain(-ENOMEM, "out of memory");
    }
    size_t count = gather(scan, rdd, found);
    qsort(found, count, sizeof *found, compare_partitions);
    int error = block_scan_refuse_decoded(scan);
    if (!error && count == 0)
        error =
            error_explain(-ENOENT, "found no partition of RDD %d%s", rdd,
                          scan->list.apps ? "" : "; one that Spark holds in memory has no file");
    if (!error)
        error = refuse_two_apps(found, count);
    if (!error)
        error = take_one_of_each(series, found, count);
    free(found);
    return error;
}
