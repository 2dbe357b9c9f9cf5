#include "engines/engines.h"

#include "base/log.h"
#include "flink/engine/engine.h"
#include "spark/state/engine/engine.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

/* They are asked in this order, and the first that recognizes a path gets it. */
static const struct state_engine *const engines[] = {
    &spark_engine,
    &flink_engine,
    NULL,
};

int place_find(const char *given, struct state_place *place)
{
    const char *local = local_path(given);
    struct stat file;
    if (!local)
        return log_refusal(-EINVAL, "%s is not on this machine; copy the job's folder here first",
                           given);
    if (!realpath(local, place->path) || stat(place->path, &file) < 0)
        return log_failure(-errno, "cannot read %s", given);
    for (size_t i = 0; engines[i]; i++) {
        place->engine = engines[i];
        int result = engines[i]->find_place(given, place);
        if (result != 0)
            return result < 0 ? result : 0;
    }
    if (!S_ISDIR(file.st_mode))
        return log_refusal(-EINVAL, "%s is neither a folder nor a _metadata file", given);
    return log_refusal(
        -EINVAL, "%s has no _metadata, and no finished checkpoint of Flink's or Spark's", given);
}
