#include "spark/rows/series.h"

#include "base/builder.h"
#include "base/error.h"
#include "base/log.h"
#include "spark/formats/index.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

/* A file that stands for some reducers' rows. No two of one owner may overlap. */
struct candidate {
    const struct block_set *set;
    const struct found_block *file;
    struct bfs_block_id id;
    int64_t owner; /* the map, or a merged file's reducer */
    uint32_t first, end;
};

struct finding {
    struct series *series;
    const int64_t *left_out;
    size_t left_out_count;
    struct candidate *candidates;
    size_t count;
    struct builder maps, others;
};

uint64_t series_count(const struct series *series)
{
    return (uint64_t)(series->end - series->first) * series->map_count + series->other_count;
}

bool series_revisits_files(const struct series *series)
{
    return series->map_count > 0 && series->end - series->first >= series->reducers / 8 + 2;
}

struct row_block series_at(const struct series *series, uint64_t index)
{
    uint64_t segments = series_count(series) - series->other_count;
    if (index >= segments)
        return series->others[index - segments];
    const struct map_output *map = &series->maps[index % series->map_count];
    int32_t reducer = (int32_t)(series->first + index / series->map_count);
    return (struct row_block){
        map->set,
        {BFS_KIND_SHUFFLE, .shuffle = {series->shuffle, .map = map->map, .reducer = reducer}}};
}

size_t series_transfers(const struct series *series)
{
    return series_count(series) > 0 ? block_transfers(series_at(series, 0).set->files) : 0;
}

static bool is_merged(const struct candidate *candidate)
{
    return candidate->id.kind == BFS_KIND_MERGED_INDEX ||
           candidate->id.kind == BFS_KIND_SHUFFLE_CHUNK;
}

/* Returns false if the file is of no use. */
static bool place(struct candidate *candidate)
{
    const struct bfs_shuffle_id *id = &candidate->id.shuffle;
    candidate->owner = is_merged(candidate) ? id->reducer : id->map;
    candidate->first = (uint32_t)id->reducer;
    candidate->end = candidate->first + 1;
    switch (candidate->id.kind) {
    case BFS_KIND_SHUFFLE_INDEX:
    case BFS_KIND_MERGED_INDEX:
        candidate->first = 0;
        candidate->end = (uint32_t)MIN(index_part_count(candidate->file->size), INDEX_MAX_PARTS);
        return true;
    case BFS_KIND_SHUFFLE_CHUNK:
        candidate->first = (uint32_t)id->chunk;
        candidate->end = candidate->first + 1;
        return true;
    case BFS_KIND_SHUFFLE_BATCH:
        candidate->end = (uint32_t)id->end_reducer;
        return true;
    default:
        return candidate->id.kind == BFS_KIND_SHUFFLE;
    }
}

static bool lacks_index(const struct candidate *candidate)
{
    enum bfs_block_kind kind = candidate->id.kind;
    return (kind == BFS_KIND_SHUFFLE_DATA || kind == BFS_KIND_MERGED_DATA) &&
           !block_set_file(candidate->set, kind == BFS_KIND_SHUFFLE_DATA ? BFS_KIND_SHUFFLE_INDEX
                                                                         : BFS_KIND_MERGED_INDEX);
}

static int compare_ids(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static bool is_wanted(const struct finding *finding, const struct candidate *candidate)
{
    const struct bfs_shuffle_id *id = &candidate->id.shuffle;
    bool has_map = !is_merged(candidate) && candidate->id.kind != BFS_KIND_MERGED_DATA;
    return id->id == finding->series->shuffle &&
           !(has_map && finding->left_out_count > 0 &&
             bsearch(&id->map, finding->left_out, finding->left_out_count, sizeof id->map,
                     compare_ids));
}

static int gather(struct finding *finding, const struct block_scan *scan)
{
    const char *app = NULL;
    for (const struct block_set *set = scan->sets; set < scan->sets + scan->count; set++) {
        for (const struct found_block *file = set->files; file < set->files + set->count; file++) {
            struct candidate candidate = {.set = set, .file = file};
            if (!bfs_block_id_of_file(file->name, &candidate.id) || !is_wanted(finding, &candidate))
                continue;
            if (app && file->dir->app && strcmp(app, file->dir->app) != 0)
                return error_explain(
                    -ENOTUNIQ, "both %s and %s have a shuffle %d; give the directories of one", app,
                    file->dir->app, candidate.id.shuffle.id);
            app = app ? app : file->dir->app;
            if (lacks_index(&candidate))
                return error_explain(
                    -ENOENT, "%s has no index; give all of its executor's directories", file->path);
            if (place(&candidate))
                finding->candidates[finding->count++] = candidate;
        }
    }
    return 0;
}

/* Of those that overlap, the one to keep comes first: the last merge, the widest, the newest. */
static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;
    int order = ORDER(is_merged(a), is_merged(b));
    order = order ? order : ORDER(a->owner, b->owner);
    order = order ? order : ORDER(b->id.shuffle.merge, a->id.shuffle.merge);
    order = order ? order : ORDER(a->first, b->first);
    order = order ? order : ORDER(b->end, a->end);
    return order ? order : found_block_compare_newest(a->file, b->file);
}

static bool have_equal_offsets(const struct found_block *a, const struct found_block *b)
{
    struct index_offsets first = {.values = NULL};
    struct index_offsets second = {.values = NULL};
    const char *damage;
    bool are_equal = block_read_offsets(a, &first, &damage) == 0 &&
                     block_read_offsets(b, &second, &damage) == 0 && first.count > 0 &&
                     first.count == second.count &&
                     memcmp(first.values, second.values, first.count * sizeof *first.values) == 0;
    free(first.values);
    free(second.values);
    return are_equal;
}

/* Every application uses the same names, so a second file of a name need not be a copy. */
static bool is_copy(const struct candidate *kept, const struct candidate *other)
{
    if (other->end > kept->end)
        return false;
    if (strcmp(kept->file->name, other->file->name) != 0 ||
        (kept->file->dir->app && other->file->dir->app))
        return true;
    bool is_index = !range_is_named_by(&kept->id);
    return is_index ? have_equal_offsets(kept->file, other->file)
                    : kept->file->size == other->file->size;
}

static int take_map(struct finding *finding, const struct candidate *index,
                    const struct candidate **first_index)
{
    *first_index = *first_index ? *first_index : index;
    if (index->end == 0 || index->file->size % sizeof(uint64_t) != 0)
        return error_explain(-EIO, "%s is cut short", index->file->path);
    if (index->file->size != (*first_index)->file->size)
        return error_explain(-EIO,
                             "%s and %s differ in their number of reducers: one is cut short, or "
                             "they are of two applications",
                             (*first_index)->file->path, index->file->path);
    put_bytes(&finding->maps, &(struct map_output){index->set, index->owner},
              sizeof(struct map_output));
    return 0;
}

static int take_other(struct finding *finding, const struct candidate *candidate)
{
    const struct series *series = finding->series;
    struct row_block block = {candidate->set, candidate->id};
    uint32_t first = (uint32_t)block.id.shuffle.reducer;
    uint32_t end = is_merged(candidate) ? first + 1 : candidate->end;
    if (end <= series->first || first >= series->end)
        return 0;
    if (first < series->first || end > series->end)
        return error_explain(-EINVAL,
                             "%s holds other reducers too, and no index says where they start",
                             candidate->file->path);
    if (block.id.kind != BFS_KIND_MERGED_INDEX) {
        put_bytes(&finding->others, &block, sizeof block);
        return 0;
    }
    block.id.kind = BFS_KIND_SHUFFLE_CHUNK;
    for (; (uint32_t)block.id.shuffle.chunk < candidate->end; block.id.shuffle.chunk++)
        put_bytes(&finding->others, &block, sizeof block);
    return 0;
}

static int limit_reducers(struct finding *finding, const struct candidate *index)
{
    struct series *series = finding->series;
    series->reducers = index->end;
    if (series->end == UINT32_MAX)
        series->end = index->end;
    if (series->end <= index->end)
        return 0;
    return error_explain(-ENOENT, "shuffle %d has only the reducers 0 to %u", series->shuffle,
                         index->end - 1);
}

static int choose(struct finding *finding)
{
    const struct candidate *kept = NULL;
    const struct candidate *first_index = NULL;
    const struct candidate *all = finding->candidates;
    for (const struct candidate *next = all; next < all + finding->count; next++) {
        if (is_merged(next) != is_merged(all)) {
            log_line(BFS_LOG_INFO, "push-merged files repeat the maps' rows, and are "
                                   "left out; to read them, give only their directory");
            break;
        }
        bool has_same_owner = kept && kept->owner == next->owner;
        if (has_same_owner && (kept->id.shuffle.merge != next->id.shuffle.merge ||
                               (next->first < kept->end && is_copy(kept, next))))
            continue;
        if (has_same_owner && next->first < kept->end)
            return error_explain(-ENOTUNIQ,
                                 "%s and %s overlap but differ; give the directories of one "
                                 "application",
                                 kept->file->path, next->file->path);
        kept = next;
        int error = next->id.kind == BFS_KIND_SHUFFLE_INDEX ? take_map(finding, next, &first_index)
                                                            : take_other(finding, next);
        if (error)
            return error;
    }
    return first_index ? limit_reducers(finding, first_index) : 0;
}

int series_find(struct series *series, const struct block_scan *scan, const int64_t *left_out,
                size_t left_out_count)
{
    struct finding finding = {series, left_out, left_out_count,
                              .candidates = calloc(scan->list.count + 1, sizeof(struct candidate))};
    if (!finding.candidates)
        return error_explain(-ENOMEM, "out of memory");
    int error = block_scan_refuse_decoded(scan);
    if (!error)
        error = gather(&finding, scan);
    qsort(finding.candidates, finding.count, sizeof *finding.candidates, compare_candidates);
    if (!error && finding.count == 0)
        error = error_explain(-ENOENT, "found no file of shuffle %d", series->shuffle);
    if (!error)
        error = choose(&finding);
    if (!error && (finding.maps.has_failed || finding.others.has_failed))
        error = error_explain(-ENOMEM, "out of memory");
    series->maps = (struct map_output *)finding.maps.start;
    series->map_count = finding.maps.size / sizeof *series->maps;
    series->others = (struct row_block *)finding.others.start;
    series->other_count = finding.others.size / sizeof *series->others;
    free(finding.candidates);
    return error;
}

static bool has_data(const struct block_set *set)
{
    return block_set_file(set, BFS_KIND_SHUFFLE_DATA) || block_set_file(set, BFS_KIND_SHUFFLE) ||
           block_set_file(set, BFS_KIND_SHUFFLE_BATCH);
}

/* A damaged index stays, so that reading it names the damage. */
void series_drop_bare_indexes(struct series *series)
{
    struct index_offsets offsets = {.values = NULL};
    size_t count = 0;
    for (size_t i = 0; i < series->map_count; i++) {
        const struct block_set *set = series->maps[i].set;
        const struct found_block *index = block_set_file(set, BFS_KIND_SHUFFLE_INDEX);
        const char *damage;
        if (has_data(set) || block_read_offsets(index, &offsets, &damage) < 0 ||
            offsets.count <= series->end || index_fault(&offsets)) {
            series->maps[count++] = series->maps[i];
        } else if (offsets.values[series->end] > offsets.values[series->first]) {
            series->without_data++;
            series->has_kept_indexes |= block_is_kept(index);
        }
    }
    series->map_count = count;
    free(offsets.values);
}

void series_free(struct series *series)
{
    free(series->maps);
    free(series->others);
}
