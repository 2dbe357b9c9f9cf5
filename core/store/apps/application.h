/*
 * A running application in the tree. Each app= has a slot, with these foreign nodes:
 *
 *     (VFS_WATCHED)/SLOT/                     its top, which only the daemon's user may enter
 *     (VFS_WATCHED)/SLOT/APP-executor-1/      a manager's folder, while that has a block
 *     (VFS_WATCHED)/SLOT/APP-executor-1/NAME  a block, as the last listing had it
 *
 * They last no longer than the mount: it removes them as it ends, and a load removes what a crash
 * has left. A block has no bytes until it is opened. Then they are fetched into a copy (copies.h).
 *
 * No lock is held while Spark is asked. All fields are under the tree's lock, unless that is said.
 */
#pragma once

#include "base/error.h"
#include "spark/live/live.h"
#include "store/apps/copies.h"

/* Neither this nor a survey ever changes, but for its count, which needs no lock. */
struct client {
    _Atomic unsigned users;
    struct live_app *live;
};

/* One listing. A fetch may go on using it when the tree already shows the next. */
struct survey {
    _Atomic unsigned users;
    struct client *client;
    struct live_listing listing;
};

/* What a listing says of a file. It is a block, or else one of a map's two files. */
struct listed {
    struct survey *survey; /* which holds the rest; NULL once Spark no longer has the file */
    const struct live_block *block;
    const struct live_shuffle *shuffle;
    const struct live_map *map;
    bool is_index;
};

/* Each of an application's files has one, until it dies. */
struct remote {
    struct listed listed;
    struct copy_set copies; /* of all of it, and for a data file of its ranges */
};

struct application {
    struct data *data;
    struct copies *copies;
    uint8_t slot;
    struct node *top;

    /* Fixed. The URL is as it was given, and so may have a password. */
    char *url;
    const struct live_settings *settings;

    /* Written by lister.c, whose thread may read them without the lock. */
    struct client *client;
    struct survey *survey; /* that the tree shows, or NULL */
    struct worker lister;
    pthread_cond_t has_listed;
    _Atomic bool is_stopping;
    bool is_listing;
    bool is_awaited; /* since the listing that is shown is too old to answer from */
    bool is_silent;  /* it let the last listing wait in vain */
    bool has_ended;
    int64_t asked_ms;
    int64_t listed_ms;
    int64_t took_ms;
    int64_t pause_ms;
    uint64_t listings;
    char problem[ERROR_TEXT_SIZE];

    /* Written by fetching.c. */
    LIST_HEAD(, flight) flights;
    pthread_cond_t has_landed;
    unsigned fetchers; /* threads that fetch, or wait for one that does */
    _Atomic int64_t progress_ms;
    uint64_t fetches;
    uint64_t fetched_bytes;
};

/* Drops the lock until `event` is signalled, or at the latest until a time by monotonic_ms(). */
static inline void application_wait(struct application *app, pthread_cond_t *event,
                                    int64_t until_ms)
{
    struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    pthread_cond_clockwait(event, &app->data->tree->lock, CLOCK_MONOTONIC, &until);
}

/* ---- lister.c: asking what there is. The caller holds no lock, unless that is said. ---- */

/* Lists the application for the first time, and starts its thread. Failures raise errors. */
int lister_start(struct application *app);

/* Call it whatever became of the start. It may be called again. */
void lister_stop(struct application *app);

/*
 * Both need the lock. The first has the application listed again, if that is due. The second waits
 * for such a listing until that is `patience_ms` old, and drops the lock meanwhile.
 */
void lister_ask(struct application *app);
void lister_await(struct application *app, int64_t patience_ms);

/* Needs the lock too. A sentence, or empty. */
const char *lister_problem(const struct application *app);

/* Accepts NULL. */
void survey_release(struct survey *survey);

/* ---- mirror.c: making the tree equal to a listing. The caller holds the lock. ---- */

int mirror_add_top(struct application *app);

/* Removes a top with all below it. What has been fetched is kept, if keep= says so. */
void mirror_remove_top(struct data *data, struct node *top);

/*
 * NULL is an empty listing. It drops the lock now and then. Even if it raises an error, no file
 * refers to an earlier survey afterwards.
 */
int mirror_show(struct application *app, struct survey *survey);

void mirror_set_size(struct block_index *index, struct node *file, uint64_t size, bool is_exact);

/* The other of a map's two files, or NULL. */
struct node *mirror_partner(const struct tree *tree, const struct node *file);

/* ---- fetching.c: these are the calls of the same names in origin.h ---- */

int fetching_fetch(struct application *app, struct node *file, struct span reducers);
int fetching_find_range(struct application *app, struct node *index, struct span reducers,
                        struct vfs_range *range);
