/* Fetching a block, a map or a range into copies, once for all who want it meanwhile. */
#include "store/apps/application.h"

#include "store/tree/life.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/*
 * Each fetch holds a thread, which the rest of the mount needs. So only this many may wait for
 * Spark itself. Any others wait for their turn, and give up once nothing has come for a while.
 */
enum {
    MOST_FETCHERS = 64,
    STALLED_MS = 2000
};

/* A fetch that is under way. It lies on the stack of its thread, which outwaits the passengers. */
struct flight {
    LIST_ENTRY(flight) among_all;
    struct application *app;
    struct node *file;  /* a block or a data file; pinned */
    struct node *index; /* pinned, if a whole map is fetched */
    struct path_text path;
    struct span reducers;
    struct listed listed; /* of whose survey it is a user */

    struct copy_draft bytes;
    struct copy_draft offsets;
    uint64_t size; /* of all that has begun */

    unsigned passengers;
    bool has_landed;
    int error;
};

/* ---- The transfer, during which no lock is held ---- */

static int append_offset(struct flight *flight)
{
    uint64_t offset = htobe64(flight->size);
    return copy_draft_append(&flight->offsets, (struct bytes){(uint8_t *)&offset, sizeof offset});
}

/* Or else everything would give way to it in vain, kept blocks too. The limit never changes. */
static int check_size(const struct flight *flight, uint64_t size)
{
    uint64_t limit = flight->app->data->tree->budget.disk_limit;
    if (size <= limit)
        return 0;
    return error_explain(-ENOSPC, "%s: no space: its bytes are more than the limit disk=%" PRIu64,
                         flight->path.text, limit);
}

static int begin_part(void *context, uint64_t size)
{
    struct flight *flight = context;
    int error = check_size(flight, flight->size + size);
    if (!error && flight->index)
        error = append_offset(flight);
    flight->size += size;
    return error;
}

static int take_bytes(void *context, struct bytes bytes)
{
    struct flight *flight = context;
    flight->app->progress_ms = monotonic_ms();
    return copy_draft_append(&flight->bytes, bytes);
}

static int ask_spark(struct flight *flight)
{
    const struct listed *listed = &flight->listed;
    struct live_app *live = listed->survey->client->live;
    struct live_sink sink = {begin_part, take_bytes, flight};
    if (listed->block)
        return live_fetch_block(live, listed->block, sink);
    struct live_segments segments = {
        .shuffle = listed->shuffle->id,
        .reducers = listed->shuffle->reducers,
        .map = listed->map,
        .first = (uint32_t)flight->reducers.start,
        .end = flight->index ? listed->shuffle->reducers : (uint32_t)flight->reducers.end,
    };
    return live_fetch_segments(live, &segments, sink);
}

static int transfer(struct flight *flight)
{
    struct data *data = flight->app->data;
    const struct live_block *block = flight->listed.block;
    int error = check_size(flight, block && block->is_size_exact ? block->size : 0);
    if (!error)
        error = copy_draft_start(data, flight->file, &flight->bytes);
    if (!error && flight->index)
        error = copy_draft_start(data, flight->index, &flight->offsets);
    if (!error)
        error = ask_spark(flight);
    if (!error)
        error = copy_draft_finish(&flight->bytes);
    if (!error && flight->index)
        error = append_offset(flight);
    return error || !flight->index ? error : copy_draft_finish(&flight->offsets);
}

/* ---- Flights, under the tree's lock ---- */

static int hold(struct application *app, struct node *file, struct span reducers,
                const struct copy_draft *draft)
{
    struct copy *copy = copy_add(app->copies, file, reducers, draft->file);
    if (!copy)
        return error_explain(-ENOMEM, "out of memory");
    if (reducers.end == 0)
        mirror_set_size(app->data->index, file, copy->file->size, true);
    return 0;
}

static int land(struct flight *flight)
{
    struct application *app = flight->app;
    app->fetches++;
    app->fetched_bytes += flight->size;
    int error = hold(app, flight->file, flight->reducers, &flight->bytes);
    return error || !flight->index ? error : hold(app, flight->index, WHOLE_FILE, &flight->offsets);
}

static void finish(struct flight *flight)
{
    struct application *app = flight->app;
    struct tree *tree = app->data->tree;
    LIST_REMOVE(flight, among_all);
    flight->has_landed = true;
    pthread_cond_broadcast(&app->has_landed);
    while (flight->passengers > 0)
        pthread_cond_wait(&app->has_landed, &tree->lock);
    tree_unlock(tree);
    copy_draft_free(app->data, &flight->bytes);
    copy_draft_free(app->data, &flight->offsets);
    survey_release(flight->listed.survey);
    tree_lock(tree);
    node_release(tree, flight->file, 1);
    node_release(tree, flight->index, 1);
}

/* `wanted` is whichever of the flight's files the caller is about to open. */
static int fly(struct flight *flight, struct node *wanted)
{
    struct application *app = flight->app;
    flight->listed = flight->file->remote->listed;
    flight->listed.survey->users++;
    flight->path = node_path(flight->file);
    node_pin(flight->file);
    if (flight->index)
        node_pin(flight->index);
    LIST_INSERT_HEAD(&app->flights, flight, among_all);
    tree_unlock(app->data->tree);
    int error = transfer(flight);
    if (error == -ENOSPC) /* the store has named only the copy, by its number */
        error_with_errno(error, "%s: cannot hold it", flight->path.text);
    tree_lock(app->data->tree);
    flight->error = error ? error : land(flight);
    if (!flight->error)
        copy_expect_open(app->copies, copy_find(wanted, flight->reducers));
    finish(flight);
    return flight->error;
}

static int ride(struct flight *flight)
{
    struct application *app = flight->app;
    flight->passengers++;
    while (!flight->has_landed)
        pthread_cond_wait(&app->has_landed, &app->data->tree->lock);
    flight->passengers--;
    pthread_cond_broadcast(&app->has_landed);
    return flight->error;
}

static struct flight *find_alike(const struct flight *wanted)
{
    struct flight *flight;
    LIST_FOREACH(flight, &wanted->app->flights, among_all)
        if (flight->file == wanted->file && flight->reducers.start == wanted->reducers.start &&
            flight->reducers.end == wanted->reducers.end)
            break;
    return flight;
}

static int fetch_missing(struct application *app, struct node *file, struct span reducers)
{
    const struct listed *listed = &file->remote->listed;
    struct flight flight = {.app = app, .file = file, .reducers = reducers};
    if (!listed->survey)
        return -ENOENT;
    if (listed->map && reducers.end == 0) {
        struct node *partner = mirror_partner(app->data->tree, file);
        if (!partner)
            return -ENOENT;
        flight.file = listed->is_index ? partner : file;
        flight.index = listed->is_index ? file : partner;
    }
    struct flight *alike = find_alike(&flight);
    return alike ? ride(alike) : fly(&flight, file);
}

static int await_turn(struct application *app, const struct node *file)
{
    if (app->fetchers == 0)
        app->progress_ms = monotonic_ms();
    while (app->fetchers >= MOST_FETCHERS) {
        if (monotonic_ms() >= app->progress_ms + STALLED_MS)
            return error_explain(-ETIMEDOUT, "%s is not fetched: %u others wait for Spark already",
                                 node_path(file).text, app->fetchers);
        application_wait(app, &app->has_landed, app->progress_ms + STALLED_MS);
    }
    return 0;
}

static int fetch_in_turn(struct application *app, struct node *file, struct span reducers)
{
    int error = await_turn(app, file);
    if (error || copy_find(file, reducers))
        return error;
    app->fetchers++;
    error = fetch_missing(app, file, reducers);
    app->fetchers--;
    app->progress_ms = monotonic_ms();
    pthread_cond_broadcast(&app->has_landed);
    return error;
}

/* A network's errors, such as ECONNRESET, would make no sense from an open. The log has the cause.
 */
static int errno_for_users(int error)
{
    return error == -ENOENT || error == -EPERM || error == -ENOBUFS || error == -ETIMEDOUT ||
                   error == -ENOSPC || error == -ENOMEM || error == 0
               ? error
               : -EIO;
}

int fetching_fetch(struct application *app, struct node *file, struct span reducers)
{
    tree_lock(app->data->tree);
    struct copy *copy = copy_find(file, reducers);
    if (copy)
        copy_touch(app->copies, copy);
    int error = copy ? 0 : fetch_in_turn(app, file, reducers);
    tree_unlock(app->data->tree);
    return errno_for_users(error);
}

/* ---- Ranges ---- */

static int estimate(const struct listed *listed, struct span reducers, uint64_t *size)
{
    uint64_t *sizes = calloc(listed->shuffle->reducers, sizeof *sizes);
    if (!sizes)
        return -ENOMEM;
    live_map_estimates(listed->map, listed->shuffle->reducers, sizes);
    for (uint64_t reducer = reducers.start; reducer < reducers.end; reducer++)
        *size += sizes[reducer];
    free(sizes);
    return 0;
}

int fetching_find_range(struct application *app, struct node *index, struct span reducers,
                        struct vfs_range *range)
{
    struct node *data = mirror_partner(app->data->tree, index);
    if (!data || reducers.start >= reducers.end ||
        reducers.end > data->remote->listed.shuffle->reducers)
        return -ENOENT;
    if (copy_find(index, WHOLE_FILE) && copy_find(data, WHOLE_FILE))
        return 0;
    struct copy *copy = copy_find(data, reducers);
    if (copy) {
        copy_touch(app->copies, copy);
        range->data = copy->file->ino;
        range->data_version = copy->file->version;
        range->size = copy->file->size;
        return 1;
    }
    int error = estimate(&data->remote->listed, reducers, &range->size);
    range->reducers = reducers;
    range->is_unfetched = range->size > 0;
    if (!range->is_unfetched)
        range->data = range->data_version = 0;
    return error ? error : 1;
}
