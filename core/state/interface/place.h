/*
 * What a path that a user gave turned out to be, and the way from there to a snapshot.
 * queries/query.h has the call that fills a place in. Thread-safe. A failure raises an error.
 */
#pragma once

#include "state/interface/folders.h"
#include "state/interface/snapshot.h"

struct state_place {
    const struct state_engine *engine;
    enum {
        PLACE_SNAPSHOT,  /* one snapshot */
        PLACE_JOB,       /* a job's numbered checkpoints, which come and go while it runs */
        PLACE_DATABASES, /* a RocksDB database, or a running job's folder of them */
    } kind;
    char path[PATH_MAX]; /* an absolute path to a folder */
};

/* Opens the snapshot, or a job's last checkpoint. The caller gets one reference. */
int place_open(const struct state_place *place, struct snapshot **snapshot);

#define LAST_CHECKPOINT (-1)

/* The same, unless `number` asks for another checkpoint of a job, which this checks to be there. */
int place_open_at(const struct state_place *place, int64_t number, struct snapshot **snapshot);

/* The same for one finished checkpoint of a PLACE_JOB. */
int place_open_checkpoint(const struct state_place *job, int64_t number,
                          struct snapshot **snapshot);

/* The engine's prefix and a number, such as chk-7. */
struct checkpoint_name {
    char text[32];
};

struct checkpoint_name checkpoint_name_of(const char *prefix, int64_t number);

/* ---- A PLACE_JOB ---- */

/* The folder whose listing says which checkpoints there are. */
struct path job_listed_folder(const struct state_place *job);

/* Whether this checkpoint is finished, or may be. Only a miss costs more among many. */
bool job_has_checkpoint(const struct state_place *job, int64_t number);

/* Replaces `numbers` by an int64_t for each such checkpoint, in ascending order. */
int job_list_checkpoints(const struct state_place *job, struct builder *numbers);

/* Fails if we may not see which checkpoint is the last, so that no older one passes for it. */
int job_check_last_is_known(const struct state_place *job);
