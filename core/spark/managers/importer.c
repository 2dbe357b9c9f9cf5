#include "spark/managers/importer.h"

#include "base/builder.h"
#include "base/cores.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/quantity.h"
#include "block/ino.h"
#include "spark/managers/rules.h"

#include <blockfs/block_info.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/*
 * The order in which blocks are imported.
 *
 * A shuffle's data, checksum and index files make sense only together: an index beside the data
 * of another run would serve wrong bytes under a good name. Such files form a set, which is
 * accepted or refused as one. Any other block is a set by itself.
 *
 * The index is the last of its set, so a range never shows before its bytes. Files that have
 * the name of a range follow all sets, so they are compared with the range that they would
 * hide.
 */

static bool is_range(const struct found_block *block)
{
    return block->kind == BFS_KIND_SHUFFLE || block->kind == BFS_KIND_SHUFFLE_BATCH ||
           block->kind == BFS_KIND_SHUFFLE_CHUNK;
}

static bool is_index(const struct found_block *block)
{
    return block->kind == BFS_KIND_SHUFFLE_INDEX || block->kind == BFS_KIND_MERGED_INDEX;
}

/* Each piece of a broadcast is a set by itself. */
static size_t stem_length(const struct found_block *block)
{
    return block->kind == BFS_KIND_BROADCAST ? strlen(block->name) : block->stem_length;
}

static int compare_sets(const struct found_block *a, const struct found_block *b)
{
    int order = is_range(a) - is_range(b);
    order = order ? order : strcmp(a->manager, b->manager);
    order = order ? order : ORDER(stem_length(a), stem_length(b));
    return order ? order : memcmp(a->name, b->name, stem_length(a));
}

/* Makes neighbours of the blocks of a set, and of those with the same manager and name. */
static int compare_blocks(const void *left, const void *right)
{
    const struct found_block *a = left;
    const struct found_block *b = right;
    int order = compare_sets(a, b);
    order = order ? order : is_index(a) - is_index(b);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(a->path, b->path);
}

/* ---- Judging and copying ---- */

enum import_verdict {
    VERDICT_NEW,       /* the mount has no block of this manager and name */
    VERDICT_PRESENT,   /* the mount has the same bytes */
    VERDICT_DUPLICATE, /* the block before it has the same manager, name and bytes */
    VERDICT_REFUSED,   /* the user has been told why */
};

struct importer {
    const char *root;
    const struct found_block *blocks;
    enum import_verdict *verdicts; /* one for each block */
    size_t count;
    bool joins_managers;
    _Atomic size_t finished;
    uint64_t bytes_total;
    _Atomic uint64_t bytes_done;
    struct file_meter meter;
    _Atomic bool mount_unusable;
    struct import_tally *tally;

    pthread_mutex_t lock; /* for showing progress, and for this: */
    size_t next;          /* the first block that no thread has taken */
};

/* Where a block goes. */
struct target {
    char folder[PATH_MAX + 2 * NAME_MAX];
    char path[PATH_MAX + 4 * NAME_MAX];
};

static void locate(const struct importer *importer, const struct found_block *block,
                   struct target *target)
{
    bool is_default = strcmp(block->manager, BFS_DEFAULT_MANAGER) == 0;
    snprintf(target->folder, sizeof target->folder, "%s/%s%s%s", importer->root,
             bfs_block_type_name(block->type), is_default ? "" : "/",
             is_default ? "" : block->manager);
    snprintf(target->path, sizeof target->path, "%s/%s", target->folder, block->name);
}

static void advance(void *context, size_t bytes)
{
    struct importer *importer = context;
    importer->bytes_done += bytes;
    pthread_mutex_lock(&importer->lock);
    progress_show("Importing: %zu of %zu blocks, %s of %s", importer->finished, importer->count,
                  size_text(importer->bytes_done).text, size_text(importer->bytes_total).text);
    pthread_mutex_unlock(&importer->lock);
}

/* Some errors would only repeat for every block that is left. */
static enum import_verdict fail(struct importer *importer, const char *original, const char *target,
                                int error)
{
    if (error != -EINTR)
        error_explain(error, "cannot import %s as %s: %s", original, target,
                      whole_file_error(error));
    if (error == -ENOSPC || error == -EDQUOT || error == -ENOTCONN)
        importer->mount_unusable = true;
    return VERDICT_REFUSED;
}

static enum import_verdict judge_duplicate(struct importer *importer,
                                           const struct found_block *block,
                                           const struct found_block *duplicate)
{
    int equal = whole_file_equal(block, duplicate, &importer->meter);
    if (equal == 0)
        error_explain(-EEXIST,
                      "%s and %s differ, but both would be %s of manager %s; import each under a "
                      "--manager of its own",
                      duplicate->path, block->path, block->name, block->manager);
    else if (equal < 0 && equal != -EINTR)
        error_explain(equal, "cannot compare %s with %s: %s", duplicate->path, block->path,
                      whole_file_error(equal));
    return equal > 0 ? VERDICT_DUPLICATE : VERDICT_REFUSED;
}

/* A range of a shuffle file counts as existing too, since a file of its name would hide it. */
static enum import_verdict judge_against_mount(struct importer *importer,
                                               const struct found_block *block)
{
    struct target target;
    struct stat existing;
    locate(importer, block, &target);
    if (lstat(target.path, &existing) != 0)
        return errno == ENOENT ? VERDICT_NEW : fail(importer, block->path, target.path, -errno);
    if (block_transfers(block) && existing.st_ino & VFS_ALIAS_BIT) {
        error_explain(-EEXIST,
                      "%s is only shown by the mount, and goes with its application; to store it, "
                      "choose another --manager, or mount with keep=",
                      target.path);
        return VERDICT_REFUSED;
    }

    struct manager_dir folder = {.source = source_of(target.folder)};
    struct found_block present = {.path = target.path, .dir = &folder};
    int equal = whole_file_equal(block, &present, &importer->meter);
    if (equal < 0)
        return fail(importer, block->path, target.path, equal);
    if (equal == 0)
        error_explain(
            -EEXIST,
            "%s would replace %s, which has different bytes; remove that, or choose another "
            "--manager",
            block->path, target.path);
    return equal ? VERDICT_PRESENT : VERDICT_REFUSED;
}

/* The buffer keeps the block at hand, so that judging and copying it take one transfer. */
static bool fetch(const struct found_block *block, struct bfs_buffer **held)
{
    int error = block_transfers(block) ? block_open(block, held) : 0;
    if (!error)
        return true;
    const char *cause = block_failure(block, &error);
    error_explain(error, "cannot import %s: %s", block->path, cause ? cause : strerror(-error));
    return false;
}

/* Judges the blocks from `first` up to `end`, and returns one that is refused, or NULL. */
static const struct found_block *judge_set(struct importer *importer, size_t first, size_t end)
{
    const struct found_block *refused = NULL;
    for (size_t i = first; i < end; i++) {
        const struct found_block *block = &importer->blocks[i];
        bool has_twin = i > first && strcmp(block->name, block[-1].name) == 0;
        importer->verdicts[i] = has_twin ? judge_duplicate(importer, block, block - 1)
                                         : judge_against_mount(importer, block);
        if (importer->verdicts[i] == VERDICT_REFUSED)
            refused = block;
    }
    return refused;
}

static void label_folder(const struct importer *importer, const struct manager_dir *dir,
                         const char *folder)
{
    const char *const labels[][2] = {
        {APP_ATTRIBUTE, dir->app},
        {APP_ATTRIBUTE "_name", dir->app_name},
        {"user.blockfs.executor", importer->joins_managers ? NULL : dir->executor}};
    for (size_t i = 0; dir->executor && i < sizeof labels / sizeof *labels; i++) {
        const char *value = labels[i][1];
        if (value && value[0] && setxattr(folder, labels[i][0], value, strlen(value), 0) < 0)
            log_line(BFS_LOG_WARNING, "cannot set %s of %s: %s", labels[i][0], folder,
                     strerror(errno));
    }
}

/* Makes the manager's folder when it is first needed, and keeps it only if the block arrives. */
static int copy_into_folder(struct importer *importer, const struct found_block *original,
                            const struct target *target)
{
    bool made_folder = mkdir(target->folder, ACCESSPERMS) == 0;
    if (!made_folder && errno != EEXIST)
        return -errno;
    if (made_folder)
        label_folder(importer, original->dir, target->folder);
    int error = whole_file_copy(original, target->path, &importer->meter);
    if (error < 0 && made_folder)
        rmdir(target->folder);
    return error;
}

/* Returns VERDICT_NEW if the block was copied. */
static enum import_verdict copy_block(struct importer *importer, const struct found_block *block)
{
    struct target target;
    locate(importer, block, &target);
    int error = copy_into_folder(importer, block, &target);
    if (error == -EEXIST) { /* another writer came first */
        enum import_verdict verdict = judge_against_mount(importer, block);
        if (verdict != VERDICT_NEW)
            return verdict;
    }
    if (error < 0)
        return fail(importer, block->path, target.path, error);
    importer->tally->copied++;
    importer->tally->bytes_copied += block_size(block);
    return VERDICT_NEW;
}

static bool must_stop(const struct importer *importer)
{
    return importer->mount_unusable || interrupt_pending();
}

static void hold_back(const struct importer *importer, const struct found_block *block,
                      const struct found_block *refused)
{
    if (!must_stop(importer) && strcmp(block->name, refused->name) != 0)
        log_line(BFS_LOG_INFO, "%s is left out, because it belongs with %s", block->path,
                 refused->name);
}

static void import_set(struct importer *importer, size_t first, size_t end)
{
    const struct found_block *refused = judge_set(importer, first, end);
    bool is_on_mount = false; /* a duplicate is there if the block before it is */
    for (size_t i = first; i < end; i++, importer->finished++) {
        const struct found_block *block = &importer->blocks[i];
        enum import_verdict verdict = importer->verdicts[i];
        if (verdict == VERDICT_NEW && refused) {
            hold_back(importer, block, refused);
            verdict = VERDICT_REFUSED;
        } else if (verdict == VERDICT_NEW) {
            verdict = copy_block(importer, block);
            refused = verdict == VERDICT_REFUSED ? block : NULL;
        }
        if (verdict != VERDICT_DUPLICATE)
            is_on_mount = verdict != VERDICT_REFUSED;
        if (is_on_mount && verdict != VERDICT_NEW)
            importer->tally->already_there++;
    }
}

/* Gives this thread the next set, as the blocks from `*first` up to `*end`. */
static bool take_set(struct importer *importer, size_t *first, size_t *end)
{
    const struct found_block *blocks = importer->blocks;
    pthread_mutex_lock(&importer->lock);
    *first = *end = importer->next;
    while (*end < importer->count && compare_sets(&blocks[*first], &blocks[*end]) == 0)
        ++*end;
    importer->next = *end;
    pthread_mutex_unlock(&importer->lock);
    return *first < *end;
}

static void import_sets(void *context, size_t thread)
{
    (void)thread;
    struct importer *importer = context;
    for (size_t first, end; !must_stop(importer) && take_set(importer, &first, &end);) {
        struct bfs_buffer *held = NULL;
        if (fetch(&importer->blocks[first], &held))
            import_set(importer, first, end);
        bfs_buffer_free(held);
        for (size_t i = first; i < end; i++)
            block_forget(&importer->blocks[i]);
    }
}

static int assign_manager(struct block_list *list, const char *manager)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->blocks[i].manager);
        list->blocks[i].manager = strdup(manager);
        if (!list->blocks[i].manager)
            return -ENOMEM;
    }
    return 0;
}

int import_blocks(struct block_list *list, const char *manager, const char *root,
                  struct import_tally *tally)
{
    if (manager && assign_manager(list, manager) < 0)
        return error_explain(-ENOMEM, "out of memory");
    if (list->count > 0)
        qsort(list->blocks, list->count, sizeof *list->blocks, compare_blocks);
    struct importer importer = {
        .root = root,
        .blocks = list->blocks,
        .verdicts = calloc(list->count + 1, sizeof *importer.verdicts),
        .count = list->count,
        .joins_managers = manager != NULL,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .meter = {.advance = advance, .context = &importer},
        .tally = tally,
    };
    if (!importer.verdicts)
        return error_explain(-ENOMEM, "out of memory");
    for (size_t i = 0; i < list->count; i++)
        importer.bytes_total += list->blocks[i].size;
    run_on_threads(block_list_transfers(list), import_sets, &importer);
    progress_clear();
    free(importer.verdicts);
    return 0;
}
