/*
 * Which files of a job's folder can go. Flink names each by a random UUID, so a file is needed if
 * any handle ends in its name, wherever the job ran. The handles are those of every _metadata in
 * the folder, and in the folders beside it: a job that was restored from this one goes on using its
 * files, and by default writes its own checkpoints there.
 *
 * That no handle names a file does not yet make it an orphan:
 *
 *   - A pending checkpoint uploads to shared/, and may have begun before the last one completed. In
 *     a bucket it has no folder until it writes to that. So no chk-N may be under way, and the file
 *     must also be much older than every retained checkpoint.
 *   - The changelog backend uploads its tables apart from any checkpoint, and names them later.
 *   - The folders inside shared/ hold ForSt's live databases, and merged files that are still open.
 *   - Only an operator's own state names what it has put in taskowned/.
 */
#include "base/error.h"
#include "state/flink/engine.h"
#include "state/flink/snapshot.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/param.h>

#define JOB_ID_PATTERN HEX_4 HEX_4 HEX_4 HEX_4 HEX_4 HEX_4 HEX_4 HEX_4
#define MAY_SHARE "a later job may use this one's files"

struct references {
    struct job_files *inventory;
    json_t *names; /* a set, of the files that a handle names */
    int64_t last;  /* the highest number of a finished checkpoint of the job, or -1 */
    time_t oldest; /* the time of the earliest of those */
    bool has_changelog;
};

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_PATHNAME) == 0;
}

static struct path folder_of(const char *path)
{
    return path_of("%.*s", (int)(strrchr(path, '/') - path), path);
}

/* The N of a file in the job's chk-N, or -1. */
static int64_t checkpoint_of(const struct job_file *file)
{
    return strchr(file->inner, '/')
               ? checkpoint_number(CHECKPOINT_PREFIX, folder_of(file->inner).text)
               : -1;
}

/* ---- What the snapshots name ---- */

struct handle_walk {
    json_t *names;
    const char *folder; /* of the snapshot, if its files must be there; otherwise NULL */
    int error;
};

static void add_handle(struct stream_handle *handle, void *context)
{
    struct handle_walk *walk = context;
    if (walk->error || handle->kind <= HANDLE_INLINE)
        return;
    const char *name = basename((const char *)handle->location.text.start);
    if (json_object_set_new_nocheck(walk->names, name, json_true()) < 0)
        walk->error = error_explain(-ENOMEM, "out of memory");
    else if (walk->folder)
        walk->error = handle_check(walk->folder, handle);
}

static bool uses_changelog(const struct operator_metadata *op)
{
    for (size_t i = 0; i < op->subtask_count; i++)
        if (op->subtasks[i].keyed.format == KEYED_CHANGELOG)
            return true;
    return false;
}

static int add_snapshot(struct references *references, const char *folder, bool is_own)
{
    struct snapshot *snapshot;
    struct handle_walk walk = {references->names, is_own ? folder : NULL,
                               flink_open(folder, &snapshot)};
    if (walk.error)
        return walk.error;
    const struct metadata *metadata = &((struct flink_snapshot *)snapshot)->metadata;
    if (metadata->lacks_trailer)
        walk.error = error_explain(
            -EIO, "%s/" METADATA_NAME " is damaged or cut short after its last operator", folder);
    for (size_t i = 0; i < metadata->operator_count; i++) {
        handles_visit(&metadata->operators[i], add_handle, &walk);
        references->has_changelog |= is_own && uses_changelog(&metadata->operators[i]);
    }
    flink_close(snapshot);
    return walk.error;
}

static void want_metadata(struct fetch *fetch, const void *context)
{
    const struct job_files *inventory = context;
    for (size_t i = 0; i < inventory->count; i++)
        if (strcmp(basename(inventory->files[i].path), METADATA_NAME) == 0)
            fetch_want(fetch, inventory->files[i].path);
}

static int add_own_snapshots(struct references *references)
{
    const struct job_files *inventory = references->inventory;
    int error = fetch_in_rounds(inventory->job, want_metadata, inventory);
    for (size_t i = 0; i < inventory->count && !error; i++) {
        struct job_file *file = &inventory->files[i];
        if (strcmp(basename(file->path), METADATA_NAME) != 0)
            continue;
        file->verdict = FILE_NEEDED;
        error = add_snapshot(references, folder_of(file->path).text, true);
        references->last = MAX(references->last, checkpoint_of(file));
        references->oldest = MIN(references->oldest, file->modified);
    }
    return error;
}

/* For a job of which no checkpoint was read. It may have replaced those that were listed. */
static int check_has_none(const char *job)
{
    if (io_failure(NULL))
        return error_with_errno(IO_STORE_FAILED, "cannot read %s", job);
    io_forget(job);
    if (flink_last_checkpoint(job) < 0)
        return 0;
    return error_explain(-ESTALE, "the checkpoints of %s changed while they were read", job);
}

static int add_other_snapshot(struct references *references, const char *folder, bool may_be_broken)
{
    struct error_catch catcher = {.visit = NULL};
    error_catch(&catcher);
    int error = add_snapshot(references, folder, false);
    error_release(&catcher);
    if (!error || (error == -EIO && may_be_broken))
        return 0;
    return error_explain(error, MAY_SHARE ": %s", catcher.first.cause);
}

/*
 * A folder that Flink has not named may be lost+found, or a broken copy. It may also be a job's, so
 * each of its checkpoints that is not broken counts.
 */
static int add_neighbour(struct references *references, const char *job)
{
    struct numbers numbers;
    bool is_named_by_flink = matches(JOB_ID_PATTERN, basename(job));
    bool has_read = false;
    int error = folder_numbers(job, CHECKPOINT_PREFIX, &numbers);
    if (error == -ENOTDIR || (error == -EACCES && !is_named_by_flink))
        return 0;
    if (error)
        return error_with_errno(error, MAY_SHARE ": cannot read %s", job);
    for (size_t i = 0; i < numbers.count && !error; i++) {
        struct path folder =
            path_of("%s/%s", job, checkpoint_name_of(CHECKPOINT_PREFIX, numbers.values[i]).text);
        if (!io_exists(path_of("%s/" METADATA_NAME, folder.text).text))
            continue;
        error = add_other_snapshot(references, folder.text, !is_named_by_flink);
        has_read = true;
    }
    free(numbers.values);
    return numbers.count > 0 && !has_read ? check_has_none(job) : error;
}

static int add_neighbours(struct references *references)
{
    const char *job = references->inventory->job;
    struct path above = folder_of(job);
    struct io_listing listing;
    if (matches("*:/", above.text)) /* the job has a whole bucket */
        return 0;
    int error = io_list(above.text[0] ? above.text : "/", &listing);
    if (error)
        return error_with_errno(error, "cannot look for later jobs in %s", above.text);
    for (size_t i = 0; i < listing.count && !error; i++)
        if (strcmp(listing.names[i], basename(job)) != 0)
            error = add_neighbour(references, path_of("%s/%s", above.text, listing.names[i]).text);
    io_listing_free(&listing);
    return error;
}

/* ---- Verdicts ---- */

static int find_doubt(const struct references *references)
{
    struct job_files *inventory = references->inventory;
    struct numbers begun;
    int error = folder_numbers(inventory->job, CHECKPOINT_PREFIX, &begun);
    if (error)
        return error_with_errno(error, "cannot read %s", inventory->job);
    if (references->has_changelog)
        inventory->doubt = "the changelog backend uploads to shared/ ahead of its checkpoints";
    else if (begun.count > 0 && begun.values[begun.count - 1] > references->last)
        inventory->doubt =
            "the newest chk-N has no " METADATA_NAME " yet, and may need any file in shared/";
    free(begun.values);
    return 0;
}

/* Flink aborts a pending checkpoint once a later one has completed. */
static bool is_of_abandoned_checkpoint(const struct references *references,
                                       const struct job_file *file)
{
    int64_t number = checkpoint_of(file);
    struct path metadata = path_of("%s/" METADATA_NAME, folder_of(file->path).text);
    return number >= 0 && number < references->last &&
           !job_files_find(references->inventory, metadata.text);
}

/* Returns whether any file is unneeded. */
static bool judge_files(const struct references *references)
{
    const struct job_files *inventory = references->inventory;
    bool has_unneeded = false;
    for (size_t i = 0; i < inventory->count; i++) {
        struct job_file *file = &inventory->files[i];
        const char *name = basename(file->path);
        if (json_object_get(references->names, name))
            file->verdict = FILE_NEEDED;
        if (!matches(UUID_PATTERN, name) || !file_long_predates(file, references->oldest))
            continue;
        if (matches("shared/*", file->inner) && !inventory->doubt)
            file_set_unneeded(file, "orphan");
        else if (is_of_abandoned_checkpoint(references, file))
            file_set_unneeded(file, "abandoned");
        has_unneeded |= file->verdict == FILE_UNNEEDED;
    }
    return has_unneeded;
}

int flink_judge_files(struct job_files *inventory)
{
    struct references references = {inventory, json_object(), .last = -1, .oldest = time(NULL)};
    int error = add_own_snapshots(&references);
    if (!error && references.last < 0)
        error = error_explain(-ENOENT,
                              "%s has no finished checkpoint, and a job that was restored from it "
                              "may still use its files",
                              inventory->job);
    if (!error)
        error = find_doubt(&references);
    if (!error && judge_files(&references)) {
        error = add_neighbours(&references);
        judge_files(&references);
    }
    json_decref(references.names);
    return error;
}
