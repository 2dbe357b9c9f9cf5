/*
 *     CHECKPOINT/metadata, offsets/BATCH, commits/BATCH, sources/
 *     CHECKPOINT/state/OPERATOR/PARTITION/[STORE/]VERSION.delta
 */
#include "base/error.h"
#include "base/log.h"
#include "state/spark/engine.h"

#include <bsd/string.h>
#include <bsd/sys/time.h>
#include <errno.h>
#include <fnmatch.h>

/* Any two of its parts will do, so that a checkpoint that has lost one is told which. */
static bool is_checkpoint(const char *folder)
{
    int logs = io_holds(folder, "offsets") + io_holds(folder, "commits");
    return logs == 2 || (logs == 1 && (io_holds(folder, "state") || io_holds(folder, "metadata")));
}

/* A store cannot be read alone: its provider, and which versions count, are recorded above it. */
static bool climb_to_checkpoint(const char *given, char path[PATH_MAX])
{
    struct path above = path_of("%s", path);
    for (char *slash; (slash = strrchr(above.text, '/')) && slash > above.text;) {
        *slash = '\0';
        if (fnmatch("@(state|commits|offsets|sources|metadata)", slash + 1, FNM_EXTMATCH) != 0 ||
            !is_checkpoint(above.text))
            continue;
        log_line(BFS_LOG_WARNING, "%s is a part of the checkpoint %s, so all of that is read",
                 given, above.text);
        strlcpy(path, above.text, PATH_MAX);
        return true;
    }
    return false;
}

static bool is_part_of_state(const char *path)
{
    const char *name = basename(path);
    struct path parent = path_of("%.*s", (int)(name - path - 1), path);
    return fnmatch("+([0-9])?(_*).@(delta|snapshot|changelog)", name, FNM_EXTMATCH) == 0 ||
           (strcmp(name, "SSTs") == 0 && !io_holds(parent.text, "CURRENT")) ||
           (strcmp(name, "0") == 0 &&
            (io_holds(path, "_metadata/schema") || io_holds(path, "0/_metadata/schema") ||
             io_holds(parent.text, "_stateSchema") || io_holds(path, "_stateSchema")));
}

/* People often name the folder above a checkpoint. That will do if there is only one. */
static int look_inside(const char *given, struct state_place *place)
{
    struct path found;
    ssize_t count = folder_search(place->path, is_checkpoint, &found);
    if (count > 1)
        return error_explain(-EINVAL, "%s holds %zd checkpoints of Spark; name one, such as %s",
                             given, count, found.text);
    if (count == 0 && folder_search(place->path, is_part_of_state, NULL) > 0)
        return error_explain(-EINVAL,
                             "%s is only a part of a Spark checkpoint; give the folder that has "
                             "offsets/, commits/ and state/",
                             given);
    if (count == 1)
        strlcpy(place->path, found.text, sizeof place->path);
    return count == 1;
}

int spark_find_place(const char *given, struct state_place *place)
{
    place->kind = PLACE_JOB;
    if (is_checkpoint(place->path) || climb_to_checkpoint(given, place->path))
        return 1;
    return look_inside(given, place);
}

struct timespec spark_batches_changed(const char *folder)
{
    struct io_status commits;
    struct io_status offsets;
    io_stat(path_of("%s/commits", folder).text, &commits);
    io_stat(path_of("%s/offsets", folder).text, &offsets);
    return timespeccmp(&commits.changed, &offsets.changed, >) ? commits.changed : offsets.changed;
}
