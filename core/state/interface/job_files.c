#include "state/interface/job_files.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MAX_DEPTH = 16,
    SECONDS_IN_A_DAY = 24 * 60 * 60
};

/* ---- Listing ---- */

static void add_file(struct job_files *inventory, const char *path, const struct io_status *status,
                     struct builder *files)
{
    const char *kept = arena_copy(&inventory->arena, path, strlen(path));
    if (!kept)
        return;
    struct job_file file = {kept, kept + strlen(inventory->job) + 1, status->size,
                            .modified = status->modified.tv_sec};
    put_bytes(files, &file, sizeof file);
}

/* A running job removes files and folders while they are listed. */
static int unless_gone(int error, const char *path)
{
    return error && error != -ENOENT ? error_with_errno(error, "cannot read %s", path) : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static int add_folder(struct job_files *inventory, const char *folder, int depth,
                      struct builder *files)
{
    struct io_listing listing;
    if (depth > MAX_DEPTH)
        return error_explain(-ELOOP, "%s lies deeper than the limit of %d folders", folder,
                             MAX_DEPTH);
    int error = unless_gone(io_list_all(folder, &listing), folder);
    for (size_t i = 0; i < listing.count && !error; i++) {
        struct path path = path_of("%s/%s", folder, listing.names[i]);
        struct io_status status;
        error = unless_gone(io_stat(path.text, &status), path.text);
        if (status.is_folder)
            error = add_folder(inventory, path.text, depth + 1, files);
        else if (status.is_file)
            add_file(inventory, path.text, &status, files);
    }
    io_listing_free(&listing);
    return error;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct job_file *)a)->path, ((const struct job_file *)b)->path);
}

int job_files_list(const char *job, struct job_files *inventory)
{
    struct builder files = {.start = NULL};
    *inventory = (struct job_files){.job = job};
    int error = unless_gone(io_survey(job), job);
    if (!error)
        error = add_folder(inventory, job, 0, &files);
    inventory->files = (struct job_file *)(void *)files.start;
    inventory->count = files.size / sizeof *inventory->files;
    if (inventory->count > 0)
        qsort(inventory->files, inventory->count, sizeof *inventory->files, compare_paths);
    if (!error && (files.has_failed || inventory->arena.has_failed))
        return error_with_errno(-ENOMEM, "cannot read %s", job);
    return error;
}

void job_files_free(struct job_files *inventory)
{
    free(inventory->files);
    arena_free(&inventory->arena);
}

/* ---- Finding ---- */

static size_t first_not_before(const struct job_files *inventory, const char *path)
{
    size_t low = 0;
    for (size_t high = inventory->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(inventory->files[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct job_file *job_files_find(const struct job_files *inventory, const char *path)
{
    size_t index = first_not_before(inventory, path);
    bool is_found = index < inventory->count && strcmp(inventory->files[index].path, path) == 0;
    return is_found ? &inventory->files[index] : NULL;
}

bool job_files_next_in(const struct job_files *inventory, const char *folder,
                       struct job_file **file)
{
    size_t index = *file ? (size_t)(*file - inventory->files) + 1
                         : first_not_before(inventory, path_of("%s/", folder).text);
    if (index == inventory->count)
        return false;
    *file = &inventory->files[index];
    return path_contains(folder, (*file)->path);
}

/* ---- Judging ---- */

void file_set_unneeded(struct job_file *file, const char *reason)
{
    if (file->verdict == FILE_NEEDED)
        return;
    file->verdict = FILE_UNNEEDED;
    file->reason = reason;
}

/* A store or an archive that does not know a file's time gives zero. */
bool file_long_predates(const struct job_file *file, time_t moment)
{
    return file->modified > 0 && file->modified < MIN(moment, time(NULL)) - SECONDS_IN_A_DAY;
}
