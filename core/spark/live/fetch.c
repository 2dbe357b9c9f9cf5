/* Spark's block transfer protocol, under the rules in live.h. */
#include "spark/live/harm.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/monotonic.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    OPEN_BLOCKS = 0,
    STREAM_HANDLE = 3,
    FETCH_SHUFFLE_BLOCKS = 9,
    MOST_PENDING_CHUNKS = 64,
    SERIALIZED_BYTES_PER_MS = 1000, /* at the least */
    MOST_SERIALIZING_MS = 50 * 1000,
    CONFIRMED_FOR_MS = 2000,
    CONFIRMING_MS = 3000,
    MOST_BROADCAST_BYTES = 512 << 20
};

/* ---- Transfers ---- */

struct transfer {
    const struct live_location *location;
    const char *name; /* for messages */
    struct builder request;
    uint32_t chunks;
    const struct live_block *objects; /* if the executor may have to serialize it */
    struct live_sink sink;

    int sink_error;
    struct response response;
    bool was_opened;
};

static void begin_request(struct transfer *transfer, const struct live_app *app, uint8_t type)
{
    put_byte(&transfer->request, type);
    put_sized_text(&transfer->request, app->id);
    put_sized_text(&transfer->request, transfer->location->executor);
}

/*
 * The first chunk is always asked for, since that frees the block's lock. It goes alone, since a
 * shuffle service that lacks the file logs an error for each. After any error no more are asked
 * for.
 */
static int receive_chunks(struct connection *connection, struct transfer *transfer, uint64_t stream)
{
    uint32_t asked = 0;
    int error = 0;
    for (uint32_t done = 0;
         done < asked || (!error && !transfer->sink_error && done < transfer->chunks); done++) {
        uint32_t most_pending = done == 0 ? 1 : MOST_PENDING_CHUNKS;
        if (!error && !transfer->sink_error && asked - done <= most_pending / 2)
            for (; asked < transfer->chunks && asked - done < most_pending; asked++)
                connection_put_get_chunk(connection, stream, asked);
        int result = connection_receive_chunk(connection, done, transfer->sink,
                                              &transfer->sink_error, &transfer->response.body);
        if (result && result != -EREMOTEIO)
            return result;
        error = error ? error : result;
        transfer->sink_error = transfer->sink_error ? transfer->sink_error : error;
    }
    return error;
}

static int converse(struct connection *connection, struct transfer *transfer)
{
    uint64_t serializing_ms =
        transfer->objects ? transfer->objects->size / SERIALIZED_BYTES_PER_MS : 0;
    int error = connection_ask(connection, built(&transfer->request),
                               PATIENCE_MS + (int)MIN(serializing_ms, MOST_SERIALIZING_MS),
                               &transfer->response);
    if (error)
        return error;
    transfer->was_opened = true;
    struct cursor in = cursor_over(built(&transfer->response.body));
    bool is_handle = take_u8(&in) == STREAM_HANDLE;
    uint64_t stream = (uint64_t)take_i64(&in);
    if (!is_handle || (uint32_t)take_i32(&in) != transfer->chunks || in.has_failed)
        return error_explain(-EPROTO, "%s does not open %s as Spark does",
                             connection_peer(connection), transfer->name);
    return receive_chunks(connection, transfer, stream);
}

static int explain_refusal(const struct connection *connection, struct transfer *transfer)
{
    static const char *const misses[] = {"BlockNotFoundException", "NoSuchFileException",
                                         "FileNotFoundException", "Executor is not registered"};
    const char *trace = builder_string(&transfer->response.body);
    for (size_t i = 0; i < sizeof misses / sizeof *misses; i++)
        if (strstr(trace, misses[i]))
            return -ENOENT;
    return error_explain(-EIO, "%s cannot send %s: %s", connection_peer(connection), transfer->name,
                         remote_cause_of(built(&transfer->response.body)).text);
}

static int run_leased(struct live_app *app, struct connection *connection,
                      struct transfer *transfer)
{
    int error = transfer->objects ? harm_check_failures(app, transfer->objects) : 0;
    if (error)
        return error;
    error = converse(connection, transfer);
    error = error == -EREMOTEIO ? explain_refusal(connection, transfer) : error;
    if (transfer->objects && !transfer->was_opened && error != -ENOENT)
        harm_note_failure(app, transfer->objects, error);
    return error;
}

/* A stream that was not read to its end lasts in the executor until its connection is closed. */
static int run(struct live_app *app, struct transfer *transfer)
{
    struct lease lease = {app->id, .is_exclusive = transfer->objects != NULL};
    int error = transfer->request.has_failed ? error_explain(-ENOMEM, "out of memory")
                                             : peers_take(&app->peers, transfer->location, &lease);
    if (!error) {
        error = run_leased(app, lease.connection, transfer);
        peers_give_back(&app->peers, &lease, error ? error : transfer->sink_error ? -ECANCELED : 0);
    }
    builder_free(&transfer->request);
    builder_free(&transfer->response.body);
    return error ? error : transfer->sink_error;
}

/* ---- Cached partitions and pieces ---- */

struct whereabouts {
    const struct live_app *app;
    struct arena arena;
    struct block_status status;
};

static int take_status(size_t index, struct bytes reply, void *context)
{
    (void)index;
    struct whereabouts *found = context;
    int error = reply_read_block_status(reply, &found->arena, &found->status);
    return error ? error_explain(error == -ENOMEM ? error : -EPROTO,
                                 "%s: cannot read where the driver says that a block lies",
                                 live_url(found->app))
                 : 0;
}

static int fetch_located(struct live_app *app, const struct live_block *block,
                         const struct block_status *status, struct live_sink sink)
{
    char name[BFS_NAME_MAX + 1];
    struct transfer transfer = {.name = name, .chunks = 1, .sink = sink};
    for (size_t i = status->location_count; i-- > 0;)
        if (strcmp(status->locations[i].executor, block->executor) == 0)
            transfer.location = &status->locations[i];
    live_block_name(block, name);
    bool is_of_objects;
    int error = transfer.location
                    ? harm_check(app, block, status, transfer.location, &is_of_objects)
                    : -ENOENT;
    if (error)
        return error;
    transfer.objects = is_of_objects ? block : NULL;
    begin_request(&transfer, app, OPEN_BLOCKS);
    put_big_endian(&transfer.request, 1, sizeof(uint32_t));
    put_sized_text(&transfer.request, name);
    return run(app, &transfer);
}

/* The driver learns of a removal within moments, so a block that it goes on listing was lost. */
static int explain_loss(const char *executor, const char *name)
{
    return error_explain(-ENOENT, "executor %s no longer has it, though the driver lists %s there",
                         executor, name);
}

static bool lies_on(const struct block_status *status, const char *executor)
{
    for (size_t i = 0; i < status->location_count; i++)
        if (strcmp(status->locations[i].executor, executor) == 0)
            return true;
    return false;
}

int live_fetch_block(struct live_app *app, const struct live_block *block, struct live_sink sink)
{
    char name[BFS_NAME_MAX + 1];
    struct whereabouts found = {.app = app};
    int error = driver_locate(&app->driver, block, 1, take_status, &found);
    if (!error)
        error = fetch_located(app, block, &found.status, sink);
    live_block_name(block, name);
    if (error == -ENOENT && lies_on(&found.status, block->executor) &&
        driver_locate(&app->driver, block, 1, take_status, &found) == 0 &&
        lies_on(&found.status, block->executor))
        explain_loss(block->executor, name);
    arena_free(&found.arena);
    return error;
}

static int begin_piece(void *joined, uint64_t size)
{
    return builder_grow(joined, size)
               ? 0
               : error_explain(-ENOMEM,
                               "the driver's statuses exceed the memory, or the limit of 512 MiB");
}

static int append_piece(void *joined, struct bytes bytes)
{
    put_bytes(joined, bytes.start, bytes.size);
    return 0;
}

int fetch_broadcast(struct live_app *app, int64_t broadcast, int32_t pieces, struct builder *joined)
{
    struct live_block piece = {BFS_KIND_BROADCAST, 0, broadcast, .executor = "driver"};
    int error = 0;
    joined->limit = MOST_BROADCAST_BYTES;
    for (; !error && piece.part < pieces; piece.part++)
        error =
            live_fetch_block(app, &piece, (struct live_sink){begin_piece, append_piece, joined});
    return error;
}

/* ---- Shuffles ---- */

void confirm_shuffle(struct live_app *app, int32_t shuffle)
{
    pthread_mutex_lock(&app->lock);
    json_object_set_new(app->confirmed_ms, key_of(shuffle).text, json_integer(monotonic_ms()));
    pthread_mutex_unlock(&app->lock);
}

static int note_answer(size_t index, struct bytes reply, void *is_there)
{
    (void)index;
    (void)reply;
    *(bool *)is_there = true;
    return 0;
}

/* A shuffle that the driver has cleaned up is marked with false, and asked for no more. */
static int check_shuffle(struct live_app *app, int32_t shuffle, int trusted_ms)
{
    struct number_key key = key_of(shuffle);
    pthread_mutex_lock(&app->lock);
    const json_t *confirmed = json_object_get(app->confirmed_ms, key.text);
    bool is_gone = json_is_false(confirmed);
    bool is_there = monotonic_ms() - json_integer_value(confirmed) < trusted_ms;
    pthread_mutex_unlock(&app->lock);
    if (is_gone || is_there)
        return is_gone ? -ENOENT : 0;
    int error =
        driver_ask_statuses(&app->driver, &shuffle, 1, CONFIRMING_MS, note_answer, &is_there);
    if (error)
        return error;
    pthread_mutex_lock(&app->lock);
    json_object_set_new(app->confirmed_ms, key.text,
                        is_there ? json_integer(monotonic_ms()) : json_false());
    pthread_mutex_unlock(&app->lock);
    return is_there ? 0 : -ENOENT;
}

/* Empty segments are not asked for, but the sink learns of each in its turn. */
struct gap_filler {
    struct live_sink sink;
    const uint64_t *estimates;
    uint32_t next, end;
};

static int skip_empty(struct gap_filler *filler)
{
    int error = 0;
    for (; !error && filler->next < filler->end && filler->estimates[filler->next] == 0;
         filler->next++)
        error = filler->sink.begin(filler->sink.context, 0);
    return error;
}

static int begin_segment(void *context, uint64_t size)
{
    struct gap_filler *filler = context;
    int error = skip_empty(filler);
    filler->next++;
    return error ? error : filler->sink.begin(filler->sink.context, size);
}

static int write_segment(void *context, struct bytes bytes)
{
    const struct gap_filler *filler = context;
    return filler->sink.write(filler->sink.context, bytes);
}

static void put_reducers(struct builder *request, const struct live_segments *segments,
                         const uint64_t *estimates, uint32_t count)
{
    put_big_endian(request, 1, sizeof(uint32_t));
    put_big_endian(request, segments->is_one_batch ? 2 : count, sizeof(uint32_t));
    for (uint32_t reducer = segments->first; reducer <= segments->end; reducer++) {
        bool is_bound = reducer == segments->first || reducer == segments->end;
        if (segments->is_one_batch ? is_bound : reducer < segments->end && estimates[reducer] > 0)
            put_big_endian(request, reducer, sizeof reducer);
    }
    put_byte(request, segments->is_one_batch);
}

static int fetch_estimated(struct live_app *app, const struct live_segments *segments,
                           const uint64_t *estimates, struct live_sink sink)
{
    char name[BFS_NAME_MAX + 1];
    struct gap_filler filler = {sink, estimates, segments->first, segments->end};
    uint32_t count = 0;
    for (uint32_t reducer = segments->first; reducer < segments->end; reducer++)
        count += estimates[reducer] > 0;
    if (count == 0)
        return segments->is_one_batch ? sink.begin(sink.context, 0) : skip_empty(&filler);
    int error = check_shuffle(app, segments->shuffle, CONFIRMED_FOR_MS);
    if (error)
        return error;
    snprintf(name, sizeof name, "map %lld of shuffle %d", (long long)segments->map->id,
             segments->shuffle);
    struct transfer transfer = {
        &segments->map->location, name, .chunks = segments->is_one_batch ? 1 : count,
        .sink = segments->is_one_batch ? sink
                                       : (struct live_sink){begin_segment, write_segment, &filler}};
    begin_request(&transfer, app, FETCH_SHUFFLE_BLOCKS);
    put_big_endian(&transfer.request, (uint32_t)segments->shuffle, sizeof(uint32_t));
    put_big_endian(&transfer.request, 1, sizeof(uint32_t));
    put_big_endian(&transfer.request, (uint64_t)segments->map->id, sizeof(uint64_t));
    put_reducers(&transfer.request, segments, estimates, count);
    error = run(app, &transfer);
    if (error == -ENOENT && check_shuffle(app, segments->shuffle, 0) == 0)
        return explain_loss(segments->map->location.executor, name);
    return error || segments->is_one_batch ? error : skip_empty(&filler);
}

int live_fetch_segments(struct live_app *app, const struct live_segments *segments,
                        struct live_sink sink)
{
    if (segments->first >= segments->end || segments->end > segments->reducers)
        return -ENOENT;
    uint64_t *estimates = calloc(segments->reducers, sizeof *estimates);
    if (!estimates)
        return error_explain(-ENOMEM, "out of memory");
    live_map_estimates(segments->map, segments->reducers, estimates);
    int error = fetch_estimated(app, segments, estimates, sink);
    free(estimates);
    return error;
}
