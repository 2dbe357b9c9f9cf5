#include "state/queries/files.h"

#include "base/error.h"
#include "base/order.h"
#include "state/flink/engine.h"
#include "state/queries/layout.h"

#include <bsd/string.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct layout *layout_of(const struct state_engine *engine)
{
    return engine == &flink_engine ? &flink_layout : &spark_layout;
}

void job_listed_folder(const struct state_place *job, char path[PATH_MAX])
{
    const struct layout *layout = layout_of(job->engine);
    strlcpy(path, job->path, PATH_MAX);
    strlcat(path, layout->folder, PATH_MAX);
    if (layout->other_folder && access(path, F_OK) < 0 && errno == ENOENT) {
        strlcpy(path, job->path, PATH_MAX);
        strlcat(path, layout->other_folder, PATH_MAX);
    }
}

/* Returns zero or a negative errno. */
static int find_marker(const struct state_place *job, int64_t number)
{
    const struct layout *layout = layout_of(job->engine);
    char marker[PATH_MAX];
    int length = snprintf(marker, sizeof marker, "%s%s/%s%" PRId64 "%s", job->path, layout->folder,
                          layout->prefix, number, layout->marker);
    if (length >= PATH_MAX)
        return -ENAMETOOLONG;
    return access(marker, F_OK) == 0 ? 0 : -errno;
}

/* The last checkpoint if it may have no marker, and otherwise -1. */
static int64_t unmarked_last(const struct state_place *job)
{
    return layout_of(job->engine)->other_folder ? job->engine->last_checkpoint(job->path) : -1;
}

static bool may_have_marker(const struct state_place *job, int64_t number)
{
    int error = find_marker(job, number);
    return error != -ENOENT && error != -ENOTDIR;
}

bool job_has_checkpoint(const struct state_place *job, int64_t number)
{
    return may_have_marker(job, number) || number == unmarked_last(job);
}

static int compare_checkpoints(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

int job_list_checkpoints(const struct state_place *job, struct builder *numbers)
{
    const char *prefix = layout_of(job->engine)->prefix;
    char folder[PATH_MAX];
    job_listed_folder(job, folder);
    numbers->size = 0;
    int64_t last = unmarked_last(job);
    if (last >= 0 && !may_have_marker(job, last))
        put_bytes(numbers, &last, sizeof last);
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == ENOENT ? 0 : error_with_errno(-errno, "cannot read %s", folder);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int64_t number = checkpoint_number(prefix, entry->d_name);
        if (number >= 0 && strcmp(checkpoint_name_of(prefix, number).text, entry->d_name) == 0 &&
            may_have_marker(job, number))
            put_bytes(numbers, &number, sizeof number);
    }
    closedir(listing);
    if (numbers->size > 0)
        qsort(numbers->start, numbers->size / sizeof(int64_t), sizeof(int64_t),
              compare_checkpoints);
    return numbers->has_failed ? error_with_errno(-ENOMEM, "cannot read %s", folder) : 0;
}

int job_check_last_is_known(const struct state_place *job)
{
    struct builder numbers = {.start = NULL};
    int64_t last = -1;
    int error = job_list_checkpoints(job, &numbers);
    if (!error && numbers.size > 0)
        memcpy(&last, numbers.start + numbers.size - sizeof last, sizeof last);
    builder_free(&numbers);
    /* The job may have removed it since. */
    if (last >= 0 && (error = find_marker(job, last)) < 0 && error != -ENOENT)
        return error_with_errno(error, "cannot read %s of %s",
                                checkpoint_name_of(job->engine->checkpoint_prefix, last).text,
                                job->path);
    return last >= 0 ? 0 : error;
}

int snapshot_visit_files(const struct snapshot *snapshot, struct file_visitor visitor)
{
    return layout_of(snapshot->engine)->visit_snapshot(snapshot, visitor);
}

int operator_visit_files(const struct state_operator *op, struct file_visitor visitor)
{
    const struct layout *layout = layout_of(op->snapshot->engine);
    return layout->visit_operator ? layout->visit_operator(op, visitor) : 0;
}

int partition_visit_files(const struct state_operator *op, size_t index,
                          struct file_visitor visitor)
{
    return layout_of(op->snapshot->engine)->visit_partition(op, index, visitor);
}
