/*
 *     SAVEPOINT/_metadata
 *     JOB/chk-N/_metadata, beside JOB/shared/ and JOB/taskowned/
 *     LOCALDIR/job_JOBID_op_CLASS_OPERATORID__I_N__uuid_UUID/db
 *
 * The last is the RocksDB database of subtask I of N, counted from 1, while the job runs.
 */
#include "state/flink/folders.h"

#include "base/error.h"
#include "state/flink/handle.h"

#include <bsd/string.h>
#include <bsd/sys/time.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ID_LENGTH = 2 * OPERATOR_ID_SIZE
};

static bool join(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool holds(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return join(path, folder, name) && access(path, F_OK) == 0;
}

/* A checkpoint is finished once it has a _metadata, which Flink renames into place last. */
static int64_t find_checkpoint(const char *job, int64_t after, bool wants_last)
{
    int64_t found = -1;
    DIR *listing = opendir(job);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int64_t number = checkpoint_number(CHECKPOINT_PREFIX, entry->d_name);
        char folder[PATH_MAX];
        if (number > after && (found < 0 || (number > found) == wants_last) &&
            join(folder, job, entry->d_name) && holds(folder, METADATA_NAME))
            found = number;
    }
    if (listing)
        closedir(listing);
    return found;
}

int64_t flink_next_checkpoint(const char *job, int64_t after)
{
    return find_checkpoint(job, after, false);
}

int64_t flink_last_checkpoint(const char *job)
{
    return find_checkpoint(job, -1, true);
}

static bool is_job(const char *folder)
{
    return (holds(folder, "shared") && holds(folder, "taskowned")) ||
           flink_last_checkpoint(folder) >= 0;
}

static bool is_database(const char *folder)
{
    return holds(folder, "CURRENT") || holds(folder, "db/CURRENT");
}

/* People often name the folder above a job or a savepoint. That will do if there is only one. */
static int look_inside(const char *given, struct state_place *place)
{
    DIR *listing = opendir(place->path);
    if (!listing)
        return error_with_errno(-errno, "cannot read %s", given);
    struct state_place found = {.engine = place->engine, .kind = PLACE_DATABASES};
    size_t count = 0;
    bool has_databases = false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char inner[PATH_MAX];
        if (entry->d_name[0] == '.' || !join(inner, place->path, entry->d_name))
            continue;
        has_databases |= is_database(inner);
        if ((holds(inner, METADATA_NAME) || is_job(inner)) && count++ == 0) {
            found.kind = holds(inner, METADATA_NAME) ? PLACE_SNAPSHOT : PLACE_JOB;
            strlcpy(found.path, inner, sizeof found.path);
        }
    }
    closedir(listing);
    if (count > 1)
        return error_explain(-EINVAL, "%s holds %zu jobs or savepoints; name one, such as %s",
                             given, count, found.path);
    place->kind = found.kind;
    if (count == 1)
        *place = found;
    return count == 1 || has_databases;
}

int flink_find_place(const char *given, struct state_place *place)
{
    char *name = strrchr(place->path, '/') + 1;
    struct stat file;
    bool is_folder = stat(place->path, &file) == 0 && S_ISDIR(file.st_mode);
    if (!is_folder && strcmp(name, METADATA_NAME) != 0)
        return 0;
    if (!is_folder)
        name[-1] = '\0';
    place->kind = PLACE_SNAPSHOT;
    if (holds(place->path, METADATA_NAME))
        return 1;
    if (checkpoint_number(CHECKPOINT_PREFIX, name) >= 0 && !is_database(place->path))
        return error_explain(-EINVAL, "%s is an unfinished checkpoint: it has no " METADATA_NAME,
                             given);
    place->kind = is_job(place->path) ? PLACE_JOB : PLACE_DATABASES;
    return place->kind == PLACE_JOB || is_database(place->path) ? 1 : look_inside(given, place);
}

/* A checkpoint is listed while its folder has a _metadata, so those folders' times count too. */
struct timespec flink_job_changed(const char *job)
{
    struct timespec latest = {0};
    DIR *folder = opendir(job);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat stat;
        if ((strcmp(entry->d_name, ".") == 0 ||
             checkpoint_number(CHECKPOINT_PREFIX, entry->d_name) >= 0) &&
            fstatat(dirfd(folder), entry->d_name, &stat, 0) == 0 &&
            timespeccmp(&stat.st_ctim, &latest, >))
            latest = stat.st_ctim;
    }
    if (folder)
        closedir(folder);
    return latest;
}

/* Reads the operator and the subtask from the path, if Flink has named it. */
static void identify(struct database_place *database)
{
    const char *uuid = strstr(database->path, "__uuid_");
    const char *slash = uuid ? memrchr(database->path, '/', (size_t)(uuid - database->path)) : NULL;
    const char *id_end = NULL;
    for (const char *at = slash; at && (at = strstr(at + 1, "__")) < uuid;)
        id_end = at;
    if (!id_end || id_end - slash <= ID_LENGTH ||
        strspn(id_end - ID_LENGTH, "0123456789abcdef") != ID_LENGTH)
        return;
    memcpy(database->operator_id, id_end - ID_LENGTH, ID_LENGTH);
    database->partition = strtol(id_end + 2, NULL, 10) - 1;
}

bool flink_find_database(const char *folder, struct database_place *database)
{
    *database = (struct database_place){.partition = 0};
    if (!is_database(folder))
        return false;
    snprintf(database->path, sizeof database->path, "%s%s", folder,
             holds(folder, "CURRENT") ? "" : "/db");
    identify(database);
    return true;
}
