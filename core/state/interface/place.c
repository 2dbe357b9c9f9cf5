#include "state/interface/place.h"

#include "base/error.h"
#include "state/interface/engine.h"

#include <bsd/string.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Finishes a snapshot that the engine has opened, unless that gave an error. */
static int adopt(const struct state_place *place, int error, struct snapshot **snapshot)
{
    if (error)
        return error;
    (*snapshot)->engine = place->engine;
    strlcpy((*snapshot)->place, place->path, sizeof place->path);
    (*snapshot)->references = 1;
    pthread_mutex_init(&(*snapshot)->load_lock, NULL);
    error = snapshot_label_operators(*snapshot);
    if (error) {
        snapshot_release(*snapshot);
        *snapshot = NULL;
    }
    return error;
}

int place_open_checkpoint(const struct state_place *job, int64_t number, struct snapshot **snapshot)
{
    return adopt(job, job->engine->open_checkpoint(job->path, number, snapshot), snapshot);
}

static int refuse_unfinished(const struct state_place *job)
{
    return error_explain(-ENOENT, "%s has only unfinished checkpoints, or none", job->path);
}

/* Either is -1 if there is no checkpoint. */
static int find_ends(const struct state_place *job, int64_t *first, int64_t *last)
{
    struct builder list = {.start = NULL};
    int error = job_list_checkpoints(job, &list);
    const int64_t *numbers = (const void *)list.start;
    size_t count = error ? 0 : list.size / sizeof *numbers;
    *first = count > 0 ? numbers[0] : -1;
    *last = count > 0 ? numbers[count - 1] : -1;
    builder_free(&list);
    return error;
}

static int refuse_number(const struct state_place *job, int64_t number)
{
    const char *prefix = job->engine->checkpoint_prefix;
    int64_t first;
    int64_t last;
    int error = find_ends(job, &first, &last);
    if (first < 0)
        return error ? error : refuse_unfinished(job);
    return error_explain(-ENOENT, "%s has no %s; its first is %s, and its last is %s", job->path,
                         checkpoint_name_of(prefix, number).text,
                         checkpoint_name_of(prefix, first).text,
                         checkpoint_name_of(prefix, last).text);
}

int place_open(const struct state_place *place, struct snapshot **snapshot)
{
    if (place->kind == PLACE_DATABASES)
        return error_explain(
            -EINVAL, "%s holds RocksDB files but no snapshot, so only list and dump work on it",
            place->path);
    if (place->kind == PLACE_SNAPSHOT)
        return adopt(place, place->engine->open(place->path, snapshot), snapshot);
    int64_t last = place->engine->last_checkpoint(place->path);
    return last < 0 ? refuse_unfinished(place) : place_open_checkpoint(place, last, snapshot);
}

int place_open_at(const struct state_place *place, int64_t number, struct snapshot **snapshot)
{
    if (number == LAST_CHECKPOINT)
        return place_open(place, snapshot);
    if (place->kind != PLACE_JOB)
        return error_explain(-EINVAL, "%s has no numbered checkpoints; name the job's folder",
                             place->path);
    return job_has_checkpoint(place, number) ? place_open_checkpoint(place, number, snapshot)
                                             : refuse_number(place, number);
}

struct checkpoint_name checkpoint_name_of(const char *prefix, int64_t number)
{
    struct checkpoint_name name;
    snprintf(name.text, sizeof name.text, "%s%" PRId64, prefix, number);
    return name;
}

/* ---- A job's checkpoints ---- */

struct path job_listed_folder(const struct state_place *job)
{
    const struct job_layout *layout = &job->engine->layout;
    struct path path = path_of("%s%s", job->path, layout->folder);
    if (layout->other_folder && io_stat(path.text, NULL) == -ENOENT)
        return path_of("%s%s", job->path, layout->other_folder);
    return path;
}

static struct path marker_of(const struct state_place *job, int64_t number)
{
    const struct job_layout *layout = &job->engine->layout;
    return path_of("%s%s/%s%" PRId64 "%s", job->path, layout->folder, layout->prefix, number,
                   layout->marker);
}

/* The last checkpoint if it may have no marker, and otherwise -1. */
static int64_t unmarked_last(const struct state_place *job)
{
    return job->engine->layout.other_folder ? job->engine->last_checkpoint(job->path) : -1;
}

bool job_has_checkpoint(const struct state_place *job, int64_t number)
{
    return io_exists(marker_of(job, number).text) || number == unmarked_last(job);
}

int job_list_checkpoints(const struct state_place *job, struct builder *numbers)
{
    struct path folder = job_listed_folder(job);
    struct numbers named;
    int64_t last = unmarked_last(job);
    int64_t listed = -1;
    int error = folder_numbers(folder.text, job->engine->layout.prefix, &named);
    numbers->size = 0;
    for (size_t i = 0; i < named.count; i++) {
        if (named.values[i] > listed && io_exists(marker_of(job, named.values[i]).text)) {
            listed = named.values[i];
            put_bytes(numbers, &listed, sizeof listed);
        }
    }
    free(named.values);
    if (last > listed)
        put_bytes(numbers, &last, sizeof last);
    error = numbers->has_failed ? -ENOMEM : error;
    return error ? error_with_errno(error, "cannot read %s", folder.text) : 0;
}

int job_check_last_is_known(const struct state_place *job)
{
    int64_t first;
    int64_t last;
    int error = find_ends(job, &first, &last);
    if (last < 0)
        return error;
    error = io_stat(marker_of(job, last).text, NULL);
    if (!error || error == -ENOENT) /* The job may have removed it since. */
        return 0;
    return error_with_errno(error, "cannot read %s of %s",
                            checkpoint_name_of(job->engine->checkpoint_prefix, last).text,
                            job->path);
}
