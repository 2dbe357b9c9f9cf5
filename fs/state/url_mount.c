#include "fs/state/url_mount.h"

#include "base/error.h"
#include "base/monotonic.h"
#include "io/scratch.h"
#include "state/interface/engine.h"
#include "state/queries/plans.h"

#include <pthread.h>
#include <sys/param.h>

#define MAX_COPY_BYTES (UINT64_C(4) << 30)

enum {
    MIN_PAUSE_MS = 2000,
    PAUSE_PER_LISTING = 10 /* so that a job with many files is listed for a tenth of the time */
};

static const char *folder; /* NULL if it is local */
static uint64_t copy_limit;
static pthread_mutex_t listing_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t listed_ms; /* when the last listing ended */
static _Atomic int64_t pause_ms = MIN_PAUSE_MS;

void url_mount_start(const struct state_place *place)
{
    if (!io_is_remote(place->path))
        return;
    folder = place->path;
    copy_limit = MIN(MAX_COPY_BYTES, scratch_free_space() / 4);
    listed_ms = monotonic_ms();
}

int url_mount_failure(void)
{
    return folder && io_failure(NULL) < 0 ? -EIO : 0;
}

static bool is_due(void)
{
    return monotonic_ms() - listed_ms >= (url_mount_failure() ? MIN_PAUSE_MS : pause_ms);
}

static void list_again(void)
{
    int64_t started = monotonic_ms();
    io_forget(folder);
    int error = io_survey(folder);
    if (error)
        error_with_errno(error, "cannot list %s", folder);
    listed_ms = monotonic_ms();
    if (!error)
        pause_ms = MAX(MIN_PAUSE_MS, PAUSE_PER_LISTING * (listed_ms - started));
}

void url_mount_refresh(void)
{
    if (!folder || !is_due())
        return;
    url_mount_hold();
    if (is_due())
        list_again();
    url_mount_release();
}

void url_mount_hold(void)
{
    if (folder)
        pthread_mutex_lock(&listing_lock);
}

void url_mount_release(void)
{
    if (folder)
        pthread_mutex_unlock(&listing_lock);
}

int url_mount_fetch_operators(const struct state_node *node)
{
    struct query query = {.operator_name = node->op ? node->op->id : NULL};
    if (!folder)
        return 0;
    pthread_mutex_lock(&node->snapshot->load_lock);
    bool is_loaded = node->op && node->op->is_loaded;
    pthread_mutex_unlock(&node->snapshot->load_lock);
    int error = is_loaded ? 0 : query_fetch_operators(&query, node->snapshot);
    return error ? state_read_error(error) : 0;
}

static void want_entries(struct fetch *fetch, const void *context)
{
    const struct state_node *node = context;
    const struct state *state = node->state;
    for (size_t i = 0; engine_of(state)->want_partition && i < state->partition_count; i++) {
        struct selection part = selection_within(node->selection, groups_of(&state->partitions[i]));
        if (part.first_group < part.end_group)
            engine_of(state)->want_partition(state, &state->partitions[i], fetch);
    }
}

int url_mount_fetch_entries(const struct state_node *node)
{
    int error = folder ? fetch_in_rounds(folder, want_entries, node) : 0;
    return error ? state_read_error(error) : 0;
}

void url_mount_trim(void)
{
    if (folder)
        io_trim(copy_limit);
}
