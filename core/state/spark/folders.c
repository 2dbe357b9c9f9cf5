/*
 *     CHECKPOINT/metadata, offsets/BATCH, commits/BATCH, sources/
 *     CHECKPOINT/state/OPERATOR/PARTITION/[STORE/]VERSION.delta
 */
#include "state/spark/folders.h"

#include "base/error.h"
#include "base/log.h"
#include "state/spark/files.h"

#include <bsd/string.h>
#include <bsd/sys/time.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

static bool holds(const char *folder, const char *name)
{
    struct stat file;
    return stat(path_of("%s/%s", folder, name).text, &file) == 0;
}

/* Any two of its parts will do, so that a checkpoint that has lost one is told which. */
static bool is_checkpoint(const char *folder)
{
    return (holds(folder, "offsets") || holds(folder, "commits")) &&
           holds(folder, "offsets") + holds(folder, "commits") + holds(folder, "state") +
                   holds(folder, "metadata") >=
               2;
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

static bool is_part_of_state(const char *folder, const char *name)
{
    return fnmatch("+([0-9])?(_*).@(delta|snapshot|changelog)", name, FNM_EXTMATCH) == 0 ||
           (strcmp(name, "SSTs") == 0 && !holds(folder, "CURRENT")) ||
           (strcmp(name, "0") == 0 &&
            (holds(folder, "0/_metadata/schema") || holds(folder, "0/0/_metadata/schema") ||
             holds(folder, "_stateSchema") || holds(folder, "0/_stateSchema")));
}

/* People often name the folder above a checkpoint. That will do if there is only one. */
static int look_inside(const char *given, struct state_place *place)
{
    DIR *listing = opendir(place->path);
    struct path found;
    size_t count = 0;
    bool is_lone_state = false;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct path inner = path_of("%s/%s", place->path, entry->d_name);
        is_lone_state |= is_part_of_state(place->path, entry->d_name);
        if (entry->d_name[0] != '.' && is_checkpoint(inner.text) && count++ == 0)
            found = inner;
    }
    if (listing)
        closedir(listing);
    if (count > 1)
        return error_explain(-EINVAL, "%s holds %zu checkpoints of Spark; name one, such as %s",
                             given, count, found.text);
    if (count == 0 && is_lone_state)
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

static struct timespec change_time(const char *folder, const char *log)
{
    struct stat file;
    return stat(path_of("%s/%s", folder, log).text, &file) == 0 ? file.st_ctim
                                                                : (struct timespec){0};
}

struct timespec spark_batches_changed(const char *folder)
{
    struct timespec commits = change_time(folder, "commits");
    struct timespec offsets = change_time(folder, "offsets");
    return timespeccmp(&commits, &offsets, >) ? commits : offsets;
}
