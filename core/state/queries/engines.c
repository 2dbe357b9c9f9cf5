/* The engines whose state blockfs can read. Only this folder knows them by name. */
#include "base/error.h"
#include "state/flink/engine.h"
#include "state/queries/query.h"
#include "state/spark/engine.h"

#include <errno.h>

/* They are asked in this order, and the first that recognizes a path gets it. */
static const struct state_engine *const engines[] = {
    &spark_engine,
    &flink_engine,
    NULL,
};

static int listing_error(const char *folder)
{
    struct io_listing listing;
    int error = io_list(folder, &listing);
    io_listing_free(&listing);
    return error;
}

static bool is_shut(const char *path)
{
    int error = listing_error(path);
    return error && error != -ENOTDIR && error != -ENOENT && error != -ELOOP;
}

/* No engine knows the folder. The cause may be that they could not look into one within it. */
static int refuse_folder(const char *given, const char *folder)
{
    struct path shut;
    ssize_t count = folder_search(folder, is_shut, &shut);
    if (count < 0)
        return error_with_errno((int)count, "cannot read %s", given);
    int error = count > 0 ? listing_error(shut.text) : 0;
    if (error)
        return error_with_errno(error, "cannot look for a checkpoint in %s/%s", given,
                                basename(shut.text));
    return error_explain(
        -EINVAL, "%s has no _metadata, and no finished checkpoint of Flink's or Spark's", given);
}

/* A job's folder may lie above the one that was named, and so not be listed yet. */
static int settle_place(const struct state_place *place)
{
    if (place->kind != PLACE_JOB)
        return 0;
    int error = io_survey(place->path);
    return error ? error_with_errno(error, "cannot read %s", place->path)
                 : job_check_last_is_known(place);
}

int place_find(const char *given, struct state_place *place)
{
    struct path path;
    struct io_status file;
    int error = io_accept(given, &path);
    if (error)
        return error;
    if ((error = io_survey(path.text)) || (error = io_resolve(path.text, place->path)) ||
        (error = io_stat(place->path, &file)))
        return error_with_errno(error, "cannot read %s", given);
    for (size_t i = 0; engines[i]; i++) {
        place->engine = engines[i];
        int result = engines[i]->find_place(given, place);
        if (result != 0)
            return result < 0 ? result : settle_place(place);
    }
    if (io_is_remote(place->path) && (error = io_failure(NULL)))
        return error_with_errno(error, "cannot read %s", given);
    if (!file.is_folder)
        return error_explain(-EINVAL, "%s is neither a folder nor a _metadata file", given);
    return refuse_folder(given, place->path);
}
