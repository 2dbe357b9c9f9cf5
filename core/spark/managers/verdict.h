/*
 * Whether a leftover or a dead owner's manager may be removed. This must rule out everyone who
 * could need the folder, whenever it was made, and any doubt leaves it. The argument rests on these
 * facts about Spark:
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
#include "spark/managers/survey.h"

#include <limits.h>

/* What holds for all the folders of one run. */
struct node_facts {
    struct claimants claimants;
    struct libmnt_table *mounts; /* of this process, or NULL */
    char database[PATH_MAX];     /* a shuffle service's, where gc has looked; or empty */
    int64_t starting_since_ms;   /* a service that is younger may have yet to open its database */
};

/* Each of these returns true, and gives the reason as a clause, if the folder must stay. */

/*
 * For every folder, even if its owner has ended: a shuffle service or a later executor may want its
 * blocks, a process is using it, or another folder may have been put in its place.
 */
bool verdict_may_be_needed(const struct survey *survey, const struct node_facts *node,
                           char reason[REASON_SIZE]);

/* For one whose owner the daemon does not know: that may still run, or it may not be Spark's. */
bool verdict_may_be_owned(const struct survey *survey, const struct node_facts *node,
                          char reason[REASON_SIZE]);
