#include "state/queries/engines.h"

#include "base/error.h"
#include "state/flink/engine.h"
#include "state/queries/files.h"
#include "state/spark/engine.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* They are asked in this order, and the first that recognizes a path gets it. */
static const struct state_engine *const engines[] = {
    &spark_engine,
    &flink_engine,
    NULL,
};

/* An engine looks into the folders within the given one, and finds nothing in those that are shut.
 */
static int check_can_look_inside(const char *given, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return error_with_errno(-errno, "cannot read %s", given);
    int error = 0;
    for (const struct dirent *entry; !error && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.')
            continue;
        int inner = openat(dirfd(listing), entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (inner >= 0)
            close(inner);
        else if (errno != ENOTDIR && errno != ENOENT && errno != ELOOP)
            error = error_with_errno(-errno, "cannot look for a checkpoint in %s/%s", given,
                                     entry->d_name);
    }
    closedir(listing);
    return error;
}

int place_find(const char *given, struct state_place *place)
{
    const char *local = local_path(given);
    struct stat file;
    if (!local)
        return error_explain(-EINVAL, "%s is not on this machine; copy the job's folder here first",
                             given);
    if (!realpath(local, place->path) || stat(place->path, &file) < 0)
        return error_with_errno(-errno, "cannot read %s", given);
    for (size_t i = 0; engines[i]; i++) {
        place->engine = engines[i];
        int result = engines[i]->find_place(given, place);
        if (result > 0 && place->kind == PLACE_JOB)
            return job_check_last_is_known(place);
        if (result != 0)
            return result < 0 ? result : 0;
    }
    if (!S_ISDIR(file.st_mode))
        return error_explain(-EINVAL, "%s is neither a folder nor a _metadata file", given);
    int error = check_can_look_inside(given, place->path);
    return error ? error
                 : error_explain(
                       -EINVAL,
                       "%s has no _metadata, and no finished checkpoint of Flink's or Spark's",
                       given);
}
