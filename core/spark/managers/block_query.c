#include "spark/managers/block_query.h"

#include "base/error.h"
#include "base/text.h"
#include "spark/formats/pieces.h"
#include "spark/formats/range.h"
#include "spark/managers/source_files.h"

#include <bsd/string.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The start that all names in the block's set share, so that the walk can pass over the rest. */
static void name_prefix(const struct block_query *query, char prefix[BFS_NAME_MAX + 1])
{
    const struct bfs_block_id *id = &query->id;
    if (id->kind == BFS_KIND_SHUFFLE_CHUNK)
        snprintf(prefix, BFS_NAME_MAX + 1, "shuffle");
    else if (id->kind == BFS_KIND_BROADCAST)
        snprintf(prefix, BFS_NAME_MAX + 1, "broadcast_%" PRId64, id->number);
    else if (range_is_named_by(id))
        snprintf(prefix, BFS_NAME_MAX + 1, "shuffle_%d_%" PRId64 "_", id->shuffle.id,
                 id->shuffle.map);
    else
        snprintf(prefix, BFS_NAME_MAX + 1, "%.*s", (int)strcspn(query->name, "."), query->name);
}

/*
 * How a file provides the block that is wanted. A file of that very name is preferred to one from
 * which the block is derived: the index of a range, or a piece of a broadcast.
 */
enum match {
    MATCH_NONE,
    MATCH_DERIVED,
    MATCH_STORED
};

static enum match match_of(const struct found_block *file, const struct block_query *query)
{
    const struct bfs_block_id *wanted = &query->id;
    struct bfs_block_id id;
    struct range_address address;
    if (strcmp(file->name, query->name) == 0)
        return MATCH_STORED;
    bfs_block_id_of_file(file->name, &id);
    if (range_is_named_by(wanted))
        return range_address_of(wanted, id.text, &address) == 0 &&
                       strcmp(address.index_name, file->name) == 0
                   ? MATCH_DERIVED
                   : MATCH_NONE;
    bool joins = wanted->kind == BFS_KIND_BROADCAST && !wanted->text[0] && piece_number(&id) >= 0;
    return joins && id.number == wanted->number ? MATCH_DERIVED : MATCH_NONE;
}

static bool is_directory(const struct manager_dir *dir, const char *path)
{
    struct stat directory;
    return stat(path, &directory) == 0 && directory.st_dev == dir->device &&
           directory.st_ino == dir->inode;
}

static bool is_given_directory(const struct manager_dir *dir, const struct block_query *query)
{
    for (size_t i = 0; i < query->directory_count; i++)
        if (is_directory(dir, query->directories[i]))
            return true;
    return false;
}

struct set_candidate {
    const struct block_set *set;
    const struct manager_dir *dir;
    enum match match;
    bool is_given; /* the user named this very directory, and not one above it */
};

static struct set_candidate candidate_in(const struct block_set *set,
                                         const struct block_query *query)
{
    struct set_candidate candidate = {.set = set};
    for (size_t i = 0; i < set->count; i++) {
        if (query->manager_path[0] && !is_directory(set->files[i].dir, query->manager_path))
            continue;
        enum match match = match_of(&set->files[i], query);
        if (match > candidate.match) {
            candidate.match = match;
            candidate.dir = set->files[i].dir;
        }
    }
    candidate.is_given = candidate.dir && is_given_directory(candidate.dir, query);
    return candidate;
}

static bool is_preferred(const struct set_candidate *a, const struct set_candidate *b)
{
    if (strcmp(a->dir->path, b->dir->path) == 0 || (a->is_given && b->is_given))
        return a->match > b->match;
    return a->is_given && path_contains(a->dir->path, b->dir->path);
}

static bool is_outranked(const struct set_candidate *one, const struct set_candidate *all,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_preferred(&all[i], one))
            return true;
    return false;
}

/* Fails unless exactly one candidate is outranked by no other. */
static int choose_among(const struct set_candidate *all, size_t count,
                        const struct block_query *query, struct block_set *set)
{
    const struct set_candidate *chosen = NULL;
    for (size_t i = 0; i < count; i++) {
        if (is_outranked(&all[i], all, count))
            continue;
        if (chosen)
            return error_explain(
                -ENOTUNIQ,
                "several managers have a block %s; give the folder of one, such as %s or %s",
                query->name, chosen->dir->path, all[i].dir->path);
        chosen = &all[i];
    }
    if (!chosen && query->folder[0])
        return error_explain(-ENOENT, "there is no block %s in %s", query->name, query->folder);
    if (!chosen)
        return error_explain(-ENOENT, "there is no block %s below %s%s", query->name,
                             operand_label(query->directories[0]).text,
                             query->directory_count > 1 ? " or the other directories" : "");
    *set = *chosen->set;
    return 0;
}

static int choose(const struct block_scan *scan, const struct block_query *query,
                  struct block_set *set)
{
    struct set_candidate *all = calloc(scan->count + 1, sizeof *all);
    if (!all)
        return error_explain(-ENOMEM, "out of memory");
    size_t count = 0;
    for (size_t i = 0; i < scan->count; i++) {
        all[count] = candidate_in(&scan->sets[i], query);
        count += all[count].dir != NULL;
    }
    int error = choose_among(all, count, query, set);
    free(all);
    return error;
}

static bool is_in_folder(const struct found_block *file, const char *folder)
{
    char its_folder[PATH_MAX];
    parent_path_of(file->path, its_folder);
    return strcmp(its_folder, folder) == 0;
}

/*
 * If the set has several files of one name, keeps only the files in `folder`, where the user's path
 * points. This reorders the set's files.
 */
static struct block_set narrow(struct block_set set, const char *folder)
{
    if (!folder[0] || !block_set_duplicate(&set))
        return set;
    size_t kept = 0;
    for (size_t i = 0; i < set.count; i++) {
        struct found_block file = set.files[i];
        if (is_in_folder(&file, folder)) {
            set.files[i] = set.files[kept];
            set.files[kept++] = file;
        }
    }
    return kept > 0 ? (struct block_set){set.files, kept} : set;
}

static int set_path(struct block_query *query, const char *path)
{
    char given[PATH_MAX];
    if (source_of(path)->transfers)
        return error_explain(
            -ENOTSUP, "give the application's URL, and then %s as a word of its own", query->name);
    parent_path_of(path, given);
    if (!realpath(given, query->folder))
        return error_with_errno(-errno, "cannot read %s", given);
    parent_path_of(query->folder, query->manager_path);
    if (!is_spark_subdir(query->folder))
        strlcpy(query->manager_path, query->folder, sizeof query->manager_path);
    query->directories[query->directory_count++] = query->manager_path;
    return 0;
}

static struct live_wish wish_for(const struct bfs_block_id *id)
{
    enum bfs_block_type type = bfs_block_id_type(id);
    int64_t number = type == BFS_TYPE_SHUFFLE ? id->shuffle.id : id->number;
    return (struct live_wish){1U << type, type == BFS_TYPE_RDD ? id->rdd.id : number};
}

int block_query_run(const struct block_query *query, struct block_scan *scan, struct block_set *set)
{
    char prefix[BFS_NAME_MAX + 1];
    name_prefix(query, prefix);
    *scan = (struct block_scan){
        .list.scope = {.prefix = prefix,
                       .is_one_manager = query->manager_path[0] && query->directory_count == 1,
                       .wish = wish_for(&query->id),
                       .wants_one_copy = true,
                       .settings = query->settings}};
    int error = block_scan_run(scan, query->directories, query->directory_count);
    scan->list.scope.prefix = NULL;
    if (error == 0)
        error = choose(scan, query, set);
    if (error < 0)
        return error;
    *set = narrow(*set, query->folder);
    const struct found_block *pair = block_set_duplicate(set);
    if (pair)
        return error_explain(-ENOTUNIQ, "both %s and %s could be meant", pair[0].path,
                             pair[1].path);
    return 0;
}

int block_query_take_words(struct block_query *query, char **words, size_t count)
{
    const char *last = words[count - 1];
    const char *name = basename(last);
    if ((!bfs_block_id_of_file(name, &query->id) && bfs_block_id_parse(name, &query->id) < 0) ||
        bfs_block_id_print(&query->id, query->name, sizeof query->name) < 0)
        return -EINVAL;
    query->directories = words;
    query->directory_count = count - 1;
    return name != last || count == 1 ? set_path(query, last) : 0;
}
