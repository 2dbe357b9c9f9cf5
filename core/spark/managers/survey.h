/* What a folder holds that decides whether gc may remove it, and its removal. These can block. */
#pragma once

#include "spark/managers/sweep.h"

#include <limits.h>
#include <sys/stat.h>

enum {
    REASON_SIZE = PATH_MAX + 256
};

/* A folder, and what one walk found in it. Times are in milliseconds since 1970. */
struct survey {
    const char *path; /* absolute, with no link in it */
    int parent;       /* this and the next are descriptors */
    int fd;
    struct statx folder;
    bool is_identified; /* the daemon has confirmed its inode number, and not only its path */

    /* Filled by survey_take(), and zero before. */
    struct sweep_totals totals;
    int64_t written_ms;         /* the newest mtime */
    int64_t made_by_ms;         /* of the youngest spark-UUID or blockmgr-UUID, itself included */
    int64_t block_made_by_ms;   /* of the youngest block that a service can serve, or zero */
    bool has_executors;         /* it is a Worker's folder */
    char obstacle[REASON_SIZE]; /* something in it that forbids its removal, or empty */
};

void survey_take(struct survey *survey);

/*
 * Removes the very folder that was surveyed, and adds what went to `removed`. It stops with -EBUSY
 * at anything that is newer than the survey saw. Errors are raised.
 */
int survey_remove(const struct survey *survey, struct sweep_totals *removed);
