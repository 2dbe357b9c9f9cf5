#include "spark/managers/block_scan.h"

#include "base/builder.h"
#include "base/error.h"
#include "base/log.h"
#include "spark/managers/rules.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * The kernel dates files by a clock that lags by up to one tick. The scan waits that long after it
 * notes `began`, so that any file which changes during the walk has a later time than that.
 */
#define LONGEST_TICK_MICROSECONDS 10000

static int compare_stems(const struct found_block *a, const struct found_block *b)
{
    int order = ORDER(a->stem_length, b->stem_length);
    if (order == 0)
        order = memcmp(a->name, b->name, a->stem_length);
    return order ? order : app_compare(a->dir->app, a->dir->user, b->dir->app, b->dir->user);
}

static bool is_alias(const struct found_block *file)
{
    return file->inode & file->dir->source->alias_bit;
}

static ino_t own_inode(const struct found_block *file)
{
    return file->inode & ~file->dir->source->alias_bit;
}

/*
 * A mount shows a block under its own path, and again as a read-only alias. This order puts the
 * entries for one file side by side, with the writable one first.
 */
static int compare_by_inode(const void *first, const void *second)
{
    const struct found_block *a = first;
    const struct found_block *b = second;
    int order = ORDER(a->dir->device, b->dir->device);
    order = order ? order : ORDER(own_inode(a), own_inode(b));
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : ORDER(is_alias(a), is_alias(b));
    return order ? order : ORDER(a->dir->inode, b->dir->inode);
}

static bool is_seen_again(const struct found_block *kept, const struct found_block *file)
{
    return kept->dir->device == file->dir->device && own_inode(kept) == own_inode(file) &&
           strcmp(kept->name, file->name) == 0 &&
           (kept->dir->inode == file->dir->inode || (is_alias(file) && !is_alias(kept)));
}

static void drop_repeats(struct block_list *list)
{
    size_t kept = 0;
    qsort(list->blocks, list->count, sizeof *list->blocks, compare_by_inode);
    for (size_t i = 0; i < list->count; i++) {
        if (kept > 0 && is_seen_again(&list->blocks[kept - 1], &list->blocks[i]))
            found_block_free(&list->blocks[i]);
        else
            list->blocks[kept++] = list->blocks[i];
    }
    list->count = kept;
}

static int compare_by_name(const void *first, const void *second)
{
    const struct found_block *a = first;
    const struct found_block *b = second;
    int order = compare_stems(a, b);
    return order ? order : strverscmp(a->name, b->name);
}

static int compare_by_group(const void *first, const void *second)
{
    const struct found_block *a = first;
    const struct found_block *b = second;
    int order = strcmp(a->group->path, b->group->path);
    return order ? order : strverscmp(a->name, b->name);
}

const struct found_block *block_set_file(const struct block_set *set, enum bfs_block_kind kind)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->files[i].kind == kind && !set->files[i].is_pending)
            return &set->files[i];
    return NULL;
}

const struct found_block *block_set_duplicate(const struct block_set *set)
{
    for (size_t i = 1; i < set->count; i++)
        if (strcmp(set->files[i - 1].name, set->files[i].name) == 0)
            return &set->files[i - 1];
    return NULL;
}

const char *block_set_failure(const struct block_set *set, int *error)
{
    const char *cause = NULL;
    for (size_t i = 0; !cause && i < set->count; i++)
        cause = block_failure(&set->files[i], error);
    return cause;
}

static struct block_set first_group(struct found_block *files, size_t count)
{
    struct block_set group = {files, 1};
    while (group.count < count && strcmp(files[group.count].group->path, files->group->path) == 0)
        group.count++;
    return group;
}

static bool has_in_dir(struct block_set same_stem, const struct manager_dir *dir,
                       enum bfs_block_kind kind)
{
    for (size_t i = 0; i < same_stem.count; i++)
        if (same_stem.files[i].kind == kind &&
            strcmp(same_stem.files[i].dir->path, dir->path) == 0 && !same_stem.files[i].is_pending)
            return true;
    return false;
}

static void move_group(struct block_set same_stem, const struct manager_dir *from,
                       const struct manager_dir *to)
{
    for (size_t i = 0; i < same_stem.count; i++)
        if (strcmp(same_stem.files[i].dir->path, from->path) == 0)
            same_stem.files[i].group = to;
}

static void mark_rivals(struct block_set same_stem, const struct found_block *index, uint64_t size)
{
    for (struct found_block *file = same_stem.files; file < same_stem.files + same_stem.count;
         file++)
        file->has_rivals |=
            file == index || (file->kind == BFS_KIND_SHUFFLE_DATA && file->size == size);
}

/*
 * Several managers have files of this name, and `index` has no data file beside it. If no finished
 * data file fits, it joins a pending one, which shows that the map is still being committed.
 */
static void find_partner(struct block_set same_stem, const struct found_block *index)
{
    uint64_t size = block_stated_size(index);
    struct pairing pairing = {0};
    const struct found_block *pending = NULL;
    for (size_t i = 0; size > 0 && i < same_stem.count; i++) {
        const struct found_block *data = &same_stem.files[i];
        if (data->kind != BFS_KIND_SHUFFLE_DATA)
            continue;
        bool has_index = has_in_dir(same_stem, data->dir, BFS_KIND_SHUFFLE_INDEX);
        if (!data->is_pending)
            pairing_consider(&pairing, data, data->size == size, has_index);
        else if (!has_index && data->group == data->dir)
            pending = data;
    }
    if (pairing.fitting > 1)
        mark_rivals(same_stem, index, size);
    const struct found_block *partner = pairing_problem(&pairing) ? pending : pairing.data;
    if (partner && partner->group == partner->dir)
        move_group(same_stem, partner->dir, index->dir);
}

static void split_by_dir(struct block_scan *scan, struct block_set same_stem)
{
    for (size_t i = 0; i < same_stem.count; i++)
        same_stem.files[i].group = same_stem.files[i].dir;
    for (size_t i = 0; i < same_stem.count; i++) {
        const struct found_block *file = &same_stem.files[i];
        if (file->kind == BFS_KIND_SHUFFLE_INDEX && !file->is_pending &&
            !has_in_dir(same_stem, file->dir, BFS_KIND_SHUFFLE_DATA))
            find_partner(same_stem, file);
    }
    qsort(same_stem.files, same_stem.count, sizeof *same_stem.files, compare_by_group);
    for (size_t done = 0; done < same_stem.count; done += scan->sets[scan->count++].count)
        scan->sets[scan->count] = first_group(same_stem.files + done, same_stem.count - done);
}

static void form_sets(struct block_scan *scan)
{
    struct block_list *list = &scan->list;
    qsort(list->blocks, list->count, sizeof *list->blocks, compare_by_name);
    for (size_t done = 0; done < list->count;) {
        struct block_set same_stem = {list->blocks + done, 1};
        while (done + same_stem.count < list->count &&
               compare_stems(same_stem.files, same_stem.files + same_stem.count) == 0)
            same_stem.count++;
        done += same_stem.count;
        if (block_set_duplicate(&same_stem))
            split_by_dir(scan, same_stem);
        else
            scan->sets[scan->count++] = same_stem;
    }
}

int block_scan_run(struct block_scan *scan, char *const directories[], size_t count)
{
    scan->list.scope.may_bypass_mount = true;
    clock_gettime(CLOCK_REALTIME, &scan->began);
    if (scan->list.scope.wants_pending)
        usleep(LONGEST_TICK_MICROSECONDS);
    for (size_t i = 0; i < count; i++) {
        size_t before = scan->list.count;
        int error = source_list(directories[i], &scan->list);
        if (error < 0)
            return error;
        if (scan->list.count == before && scan->sought)
            log_line(BFS_LOG_INFO, "found no %s below %s", scan->sought,
                     operand_label(directories[i]).text);
    }
    if (scan->list.count == 0)
        return 0;
    scan->sets = calloc(scan->list.count, sizeof *scan->sets);
    if (!scan->sets)
        return error_explain(-ENOMEM, "out of memory");
    drop_repeats(&scan->list);
    form_sets(scan);
    return 0;
}

int block_scan_refuse_decoded(const struct block_scan *scan)
{
    for (const struct manager_dir *dir = scan->list.dirs; dir; dir = dir->next)
        if (dir->source->is_decoded && dir->source->is_decoded(dir))
            return error_explain(-EMEDIUMTYPE,
                                 "%s shows blocks decompressed; give them as they are stored, by "
                                 "a path without views/decoded, views/json or views/rows",
                                 dir->path);
    return 0;
}

void block_scan_free(struct block_scan *scan)
{
    block_list_free(&scan->list);
    free(scan->sets);
}
