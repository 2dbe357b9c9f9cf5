/*
 * Working out who has made a manager's folder, when nobody saw it done. A wrong answer would mix
 * two applications, or let gc take a live executor's files, so any doubt gives none. This reads the
 * folder's disk, and the caller holds no lock.
 */
#pragma once

#include "spark/managers/census.h"

struct manager_folder {
    const char *path; /* absolute, with no link in it */
    struct stat status;
    int64_t birth_ms; /* since 1970; zero if the disk does not record it */

    /* The rest is not needed by maker_by_open_files(). */
    int parent; /* a descriptor of the folder that holds it */
    /* Gives the owner of another manager in that folder, if that is known. */
    bool (*find_owner)(const char *name, struct process_id *owner, void *context);
    void *context;
};

/* When the file `name` was made, as in `birth_ms`. An empty name means `at` itself. */
int64_t maker_birth_ms(int at, const char *name);

/* Each of these gives a part of the census, or NULL. */

/* The process that is writing a file in the folder. */
const struct spark_jvm *maker_by_open_files(const struct census *census,
                                            const struct manager_folder *folder);

/* The only process that can have made the folder, if that can have made no other in its place. */
const struct spark_jvm *maker_by_local_dirs(const struct census *census,
                                            const struct manager_folder *folder);

/* The id of the application for which the folder's parent was made. */
const char *maker_app(const struct census *census, const struct manager_folder *folder);
