#include "state/interface/place.h"

#include "base/error.h"
#include "base/text.h"
#include "state/interface/engine.h"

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

int place_open(const struct state_place *place, struct snapshot **snapshot)
{
    if (place->kind == PLACE_DATABASES)
        return error_explain(
            -EINVAL, "%s holds RocksDB files but no snapshot, so only list and dump work on it",
            place->path);
    if (place->kind == PLACE_SNAPSHOT)
        return adopt(place, place->engine->open(place->path, snapshot), snapshot);
    int64_t last = place->engine->last_checkpoint(place->path);
    if (last < 0)
        return error_explain(-ENOENT, "%s has only unfinished checkpoints, or none", place->path);
    return place_open_checkpoint(place, last, snapshot);
}

int place_open_at(const struct state_place *place, int64_t number, struct snapshot **snapshot)
{
    if (number == LAST_CHECKPOINT)
        return place_open(place, snapshot);
    if (place->kind != PLACE_JOB)
        return error_explain(-EINVAL, "%s has no numbered checkpoints; name the job's folder",
                             place->path);
    const struct state_engine *engine = place->engine;
    if (engine->next_checkpoint(place->path, number - 1) == number)
        return place_open_checkpoint(place, number, snapshot);
    int64_t first = engine->next_checkpoint(place->path, -1);
    if (first < 0)
        return error_explain(-ENOENT, "%s has only unfinished checkpoints, or none", place->path);
    const char *prefix = engine->checkpoint_prefix;
    return error_explain(-ENOENT, "%s has no %s; its first is %s, and its last is %s", place->path,
                         checkpoint_name_of(prefix, number).text,
                         checkpoint_name_of(prefix, first).text,
                         checkpoint_name_of(prefix, engine->last_checkpoint(place->path)).text);
}

struct checkpoint_name checkpoint_name_of(const char *prefix, int64_t number)
{
    struct checkpoint_name name;
    snprintf(name.text, sizeof name.text, "%s%" PRId64, prefix, number);
    return name;
}

int64_t checkpoint_number(const char *prefix, const char *name)
{
    if (!starts_with(name, prefix))
        return -1;
    const char *digits = name + strlen(prefix);
    size_t length = strspn(digits, "0123456789");
    return length > 0 && length < 19 && digits[length] == '\0' ? strtoll(digits, NULL, 10) : -1;
}

const char *local_path(const char *location)
{
    if (starts_with(location, "file:")) {
        location += strlen("file:");
        return location + (starts_with(location, "//localhost/") ? strlen("//localhost") : 0);
    }
    const char *colon = strstr(location, ":/");
    return colon && !memchr(location, '/', (size_t)(colon - location)) ? NULL : location;
}
