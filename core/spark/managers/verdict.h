/*
 * Whether a leftover may be removed. Nobody saw it made, so this must rule out everyone who could
 * need it, and any doubt leaves it. The argument rests on these facts about Spark:
 *
 * 1. Only a JVM makes such a folder, under a new random name, and never adopts one that it finds.
 *    So its owner is a JVM that is older than it, however long that has been idle.
 * 2. A process that uses a folder made by another is told its name: an executor that of its
 *    Worker's, and a Python worker that of its JVM's.
 * 3. A shuffle service serves the shuffle and RDD blocks of executors that have ended. It knows an
 *    executor that registered with it, which comes before any block, or that is in its database.
 * 4. The exceptions are YARN, whose NodeManager serves an application's folders until it removes
 *    them, and Kubernetes, where a new executor can take over the shuffle files on a volume.
 */
#pragma once

#include "spark/managers/claimants.h"
#include "spark/managers/sweep.h"

#include <limits.h>
#include <sys/stat.h>

enum {
    REASON_SIZE = PATH_MAX + 256
};

/* A leftover, and what one walk found in it. Times are in milliseconds since 1970. */
struct survey {
    const char *path; /* absolute, with no link in it */
    int parent;       /* this and the next are descriptors */
    int fd;
    struct statx folder;

    /* Filled by survey_take(), and zero before. */
    struct sweep_totals totals;
    int64_t written_ms;         /* the newest mtime */
    int64_t made_by_ms;         /* of the youngest spark-UUID or blockmgr-UUID, itself included */
    int64_t block_made_by_ms;   /* of the youngest block that a service can serve, or zero */
    bool has_executors;         /* it is a Worker's folder */
    char obstacle[REASON_SIZE]; /* something in it that forbids its removal, or empty */
};

void survey_take(struct survey *survey);

/* What holds for all the leftovers of one run. */
struct node_facts {
    struct claimants claimants;
    struct libmnt_table *mounts; /* of this process, or NULL */
    char database[PATH_MAX];     /* a shuffle service's, in a watched directory; or empty */
    int64_t starting_since_ms;   /* a service that is younger may have yet to open its database */
};

/* Each of these returns true, and gives the reason as a clause, if the leftover must stay. */

/* A shuffle service or a later executor may want its blocks, even if its owner has ended. */
bool verdict_may_be_served(const struct survey *survey, const struct node_facts *node,
                           char reason[REASON_SIZE]);

/* A process may own or use it, or it may not be Spark's at all. */
bool verdict_may_be_owned(const struct survey *survey, const struct node_facts *node,
                          char reason[REASON_SIZE]);
