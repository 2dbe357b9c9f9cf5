/*
 *     SAVEPOINT/_metadata
 *     JOB/chk-N/_metadata, beside JOB/shared/ and JOB/taskowned/
 *     LOCALDIR/job_JOBID_op_CLASS_OPERATORID__I_N__uuid_UUID/db
 *
 * The last is the RocksDB database of subtask I of N, counted from 1, while the job runs.
 */
#include "base/error.h"
#include "state/flink/engine.h"
#include "state/flink/handle.h"

#include <bsd/string.h>
#include <bsd/sys/time.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ID_LENGTH = 2 * OPERATOR_ID_SIZE
};

static struct path checkpoint_folder(const char *job, int64_t number)
{
    return path_of("%s/%s", job, checkpoint_name_of(CHECKPOINT_PREFIX, number).text);
}

/* A checkpoint is finished once it has a _metadata, which Flink renames into place last. */
int64_t flink_last_checkpoint(const char *job)
{
    struct numbers numbers;
    int64_t last = -1;
    folder_numbers(job, CHECKPOINT_PREFIX, &numbers);
    for (size_t i = numbers.count; i > 0 && last < 0; i--)
        if (io_holds(checkpoint_folder(job, numbers.values[i - 1]).text, METADATA_NAME))
            last = numbers.values[i - 1];
    free(numbers.values);
    return last;
}

static bool is_job(const char *folder)
{
    return (io_holds(folder, "shared") && io_holds(folder, "taskowned")) ||
           flink_last_checkpoint(folder) >= 0;
}

static bool is_database(const char *folder)
{
    return io_holds(folder, "CURRENT") || io_holds(folder, "db/CURRENT");
}

static bool is_snapshot_or_job(const char *folder)
{
    return io_holds(folder, METADATA_NAME) || is_job(folder);
}

/* People often name the folder above a job or a savepoint. That will do if there is only one. */
static int look_inside(const char *given, struct state_place *place)
{
    struct path found;
    ssize_t count = folder_search(place->path, is_snapshot_or_job, &found);
    if (count < 0)
        return error_with_errno((int)count, "cannot read %s", given);
    if (count > 1)
        return error_explain(-EINVAL, "%s holds %zd jobs or savepoints; name one, such as %s",
                             given, count, found.text);
    if (count == 0)
        return folder_search(place->path, is_database, NULL) > 0;
    place->kind = io_holds(found.text, METADATA_NAME) ? PLACE_SNAPSHOT : PLACE_JOB;
    strlcpy(place->path, found.text, sizeof place->path);
    return 1;
}

int flink_find_place(const char *given, struct state_place *place)
{
    char *name = strrchr(place->path, '/') + 1;
    struct io_status file;
    io_stat(place->path, &file);
    if (!file.is_folder && strcmp(name, METADATA_NAME) != 0)
        return 0;
    if (!file.is_folder)
        name[-1] = '\0';
    place->kind = PLACE_SNAPSHOT;
    if (io_holds(place->path, METADATA_NAME))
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
    struct io_status latest;
    struct numbers numbers;
    io_stat(job, &latest);
    folder_numbers(job, CHECKPOINT_PREFIX, &numbers);
    for (size_t i = 0; i < numbers.count; i++) {
        struct io_status folder;
        io_stat(checkpoint_folder(job, numbers.values[i]).text, &folder);
        if (timespeccmp(&folder.changed, &latest.changed, >))
            latest = folder;
    }
    free(numbers.values);
    return latest.changed;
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
             io_holds(folder, "CURRENT") ? "" : "/db");
    identify(database);
    return true;
}
