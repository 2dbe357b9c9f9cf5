/* The root of a mount that follows a job, with a directory for each finished checkpoint. */
#include "base/monotonic.h"
#include "fs/session/charge.h"
#include "fs/state/access.h"
#include "fs/state/key_table.h"
#include "fs/state/url_mount.h"
#include "state/interface/engine.h"

#include <bsd/sys/time.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define LATEST "latest"

enum {
    LATEST_CURSOR = 1,
    FIRST_CHECKPOINT_CURSOR
};

enum {
    CHECKPOINTS_PER_REQUEST = 8,
    MAX_CHORE_DELAY_MS = 1000
};

/*
 * Work that looks at every checkpoint. If each request did it, `ls -l` would take the square of
 * their number. So in a job with many it is done by a share of the requests, and after any pause.
 */
struct chore {
    size_t requests; /* since it was last done */
    int64_t due_ms;
};

struct open_checkpoint {
    int64_t number;
    struct snapshot *snapshot;
    UT_hash_handle hh;
};

struct job_node {
    struct view_node node;
    struct state_place place;
    _Atomic size_t checkpoint_count; /* at the last listing */

    pthread_mutex_t lock; /* for these two */
    struct open_checkpoint *opened;
    struct chore sweep;

    pthread_mutex_t time_lock; /* for these two */
    struct timespec changed;
    struct chore timing;
};

/* An open directory. The kernel sends it one request at a time. */
struct job_listing {
    struct builder numbers;
    size_t next; /* the index after that of the last entry given */
    struct charge charge;
};

struct latest_link {
    struct view_node node;
    struct checkpoint_name target;
};

static struct checkpoint_name name_of(const struct job_node *job, int64_t number)
{
    return checkpoint_name_of(job->place.engine->checkpoint_prefix, number);
}

static bool is_due(struct chore *chore, size_t checkpoints)
{
    if (++chore->requests * CHECKPOINTS_PER_REQUEST < checkpoints && monotonic_ms() < chore->due_ms)
        return false;
    *chore = (struct chore){.due_ms = monotonic_ms() + MAX_CHORE_DELAY_MS};
    return true;
}

/* ---- Lookups ---- */

static const char *target_of(struct view_node *node)
{
    return ((struct latest_link *)node)->target.text;
}

static int make_latest(const struct job_node *job, struct view_node **found)
{
    static const struct view link_view = {.target = target_of, .free = view_free};
    int64_t last = job->place.engine->last_checkpoint(job->place.path);
    struct latest_link *link = last < 0 ? NULL : malloc(sizeof *link);
    if (!link)
        return last < 0 ? -ENOENT : -ENOMEM;
    link->target = name_of(job, last);
    link->node = (struct view_node){.view = &link_view,
                                    .version = {{(uint64_t)last}},
                                    .stat = view_stat(S_IFLNK | 0777, strlen(link->target.text))};
    *found = &link->node;
    return 0;
}

/* NOLINTBEGIN(readability-function-cognitive-complexity,clang-analyzer-unix.Malloc): uthash */

static void close_locked(struct job_node *job, struct open_checkpoint *checkpoint)
{
    HASH_DEL(job->opened, checkpoint);
    key_cache_forget(checkpoint->snapshot);
    snapshot_release(checkpoint->snapshot);
    free(checkpoint);
}

static int open_locked(struct job_node *job, int64_t number, struct open_checkpoint **found)
{
    HASH_FIND(hh, job->opened, &number, sizeof number, *found);
    if (*found && snapshot_exists((*found)->snapshot))
        return 0;
    if (url_mount_failure())
        return -EIO;
    if (*found)
        close_locked(job, *found);
    if (!job_has_checkpoint(&job->place, number))
        return -ENOENT;
    struct open_checkpoint *opened = malloc(sizeof *opened);
    int error = opened ? place_open_checkpoint(&job->place, number, &opened->snapshot) : -ENOMEM;
    if (error) {
        free(opened);
        return error;
    }
    opened->number = number;
    HASH_ADD(hh, job->opened, number, sizeof number, opened);
    if (!opened->hh.tbl) {
        snapshot_release(opened->snapshot);
        free(opened);
        return -ENOMEM;
    }
    *found = opened;
    return 0;
}

void job_take_removed(struct view_node *node, struct builder *names)
{
    struct job_node *job = (struct job_node *)node;
    struct open_checkpoint *checkpoint;
    struct open_checkpoint *later;
    pthread_mutex_lock(&job->lock);
    if (is_due(&job->sweep, HASH_COUNT(job->opened))) {
        HASH_ITER(hh, job->opened, checkpoint, later) {
            if (snapshot_exists(checkpoint->snapshot) || url_mount_failure())
                continue;
            struct checkpoint_name name = name_of(job, checkpoint->number);
            put_bytes(names, &name, sizeof name);
            close_locked(job, checkpoint);
        }
    }
    pthread_mutex_unlock(&job->lock);
}

static void free_job(struct view_node *node)
{
    struct job_node *job = (struct job_node *)node;
    while (job->opened)
        close_locked(job, job->opened);
    free(job);
}

/* NOLINTEND(readability-function-cognitive-complexity,clang-analyzer-unix.Malloc) */

static int make_checkpoint(struct job_node *job, const char *name, struct view_node **found)
{
    int64_t number = checkpoint_number(job->place.engine->checkpoint_prefix, name);
    if (number < 0 || strcmp(name_of(job, number).text, name) != 0)
        return -ENOENT;
    struct open_checkpoint *checkpoint;
    pthread_mutex_lock(&job->lock);
    int error = open_locked(job, number, &checkpoint);
    if (!error)
        error = tree_make(checkpoint->snapshot, found);
    pthread_mutex_unlock(&job->lock);
    return error;
}

static int look_up(struct view_node *directory, const char *name, struct caller caller,
                   struct view_node **found)
{
    struct job_node *job = (struct job_node *)directory;
    bool is_latest = strcmp(name, LATEST) == 0;
    int error = access_to_job(&job->place, is_latest ? R_OK | X_OK : X_OK, caller);
    if (error)
        return error;
    url_mount_hold();
    error = is_latest ? make_latest(job, found) : make_checkpoint(job, name, found);
    if (error && url_mount_failure())
        error = -EIO;
    url_mount_release();
    return error;
}

/* ---- Listings ---- */

static int open_listing(struct view_node *directory, struct caller caller, void **handle)
{
    int error = access_to_job(&((struct job_node *)directory)->place, R_OK | X_OK, caller);
    struct job_listing *listing = error ? NULL : calloc(1, sizeof *listing);
    if (!listing)
        return error ? error : -ENOMEM;
    listing->charge.user = caller.uid;
    *handle = listing;
    return 0;
}

static void close_listing(struct view_node *directory, void *handle)
{
    (void)directory;
    struct job_listing *listing = handle;
    builder_free(&listing->numbers);
    charge_set(&listing->charge, 0);
    free(listing);
}

static int load_listing(struct job_node *job, struct job_listing *listing)
{
    listing->next = 0;
    url_mount_hold();
    int error = job_list_checkpoints(&job->place, &listing->numbers);
    url_mount_release();
    if (error)
        return -EIO;
    job->checkpoint_count = listing->numbers.size / sizeof(int64_t);
    return charge_set(&listing->charge, listing->numbers.capacity);
}

/* Returns -1 if there is none. It searches from the last one given, which is mostly next to it. */
static int64_t number_after(struct job_listing *listing, int64_t after)
{
    const int64_t *numbers = (int64_t *)(void *)listing->numbers.start;
    size_t count = listing->numbers.size / sizeof *numbers;
    while (listing->next > 0 && numbers[listing->next - 1] > after)
        listing->next--;
    while (listing->next < count && numbers[listing->next] <= after)
        listing->next++;
    return listing->next < count ? numbers[listing->next++] : -1;
}

static int next(struct view_node *directory, void *handle, uint64_t cursor, struct caller caller,
                struct view_entry *entry)
{
    (void)caller;
    struct job_node *job = (struct job_node *)directory;
    struct job_listing *listing = handle;
    int error = cursor == 0 || listing->numbers.size == 0 ? load_listing(job, listing) : 0;
    if (error)
        return error;
    int64_t after =
        cursor < FIRST_CHECKPOINT_CURSOR ? -1 : (int64_t)(cursor - FIRST_CHECKPOINT_CURSOR);
    int64_t number = number_after(listing, after);
    if (number < 0)
        return -ENOENT;
    if (cursor < LATEST_CURSOR)
        return view_entry_set(entry, LATEST, S_IFLNK, LATEST_CURSOR);
    return view_entry_set(entry, name_of(job, number).text, S_IFDIR,
                          (uint64_t)number + FIRST_CHECKPOINT_CURSOR);
}

/*
 * The kernel asks for this at each lookup, and Flink's answer takes a look at every checkpoint. The
 * time of the listed folder is cheap, and shows at once that one has come or gone.
 */
static struct timespec changed(struct view_node *directory)
{
    struct job_node *job = (struct job_node *)directory;
    struct io_status folder;
    bool has_folder = io_stat(job_listed_folder(&job->place).text, &folder) == 0;
    pthread_mutex_lock(&job->time_lock);
    if (!has_folder || timespeccmp(&folder.changed, &job->changed, >) ||
        is_due(&job->timing, job->checkpoint_count))
        job->changed = job->place.engine->job_changed(job->place.path);
    struct timespec time = job->changed;
    pthread_mutex_unlock(&job->time_lock);
    return time;
}

int job_make(const struct state_place *place, struct view_node **node)
{
    static const struct view job_view = {.look_up = look_up,
                                         .next = next,
                                         .open = open_listing,
                                         .close = close_listing,
                                         .changed = changed,
                                         .free = free_job};
    struct job_node *job = malloc(sizeof *job);
    if (!job)
        return -ENOMEM;
    *job = (struct job_node){
        .node = {.view = &job_view, .stat = view_stat(S_IFDIR | 0555, 0)},
        .place = *place,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .time_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    *node = &job->node;
    return 0;
}
