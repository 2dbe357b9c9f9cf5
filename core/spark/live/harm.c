#include "spark/live/harm.h"

#include "base/error.h"
#include "base/monotonic.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    /* Spark sets 300 MiB of each heap aside, so a copy of this size always fits. */
    HARMLESS_BYTES = 16 << 20,
    SURVEY_LASTS_MS = 1000 /* the UI itself lags by as much */
};

/* ---- Room ---- */

/* A block of such a level is put back in memory when it is read from disk. */
static bool is_cached_again(struct live_level level)
{
    return (level.flags & (LIVE_MEMORY | LIVE_DISK | LIVE_DESERIALIZED)) ==
           (LIVE_MEMORY | LIVE_DISK);
}

struct room {
    int64_t free;       /* of the memory for blocks */
    int64_t in_tasks;   /* the most of that which running tasks are known to take */
    int64_t returnable; /* on disk, of blocks that are cached again when they are read */
};

struct survey {
    json_t *by_id;      /* the executors, as the UI gives them */
    json_t *by_address; /* the same objects */
    bool has_any_on_disk;
};

static int64_t field_bytes(const json_t *object, const char *name)
{
    return MAX(field_number(object, name), 0);
}

static struct room room_of(const json_t *executor, bool is_off_heap)
{
    const json_t *memory = json_object_get(executor, "memoryMetrics");
    int64_t total =
        field_bytes(memory, is_off_heap ? "totalOffHeapStorageMemory" : "totalOnHeapStorageMemory");
    int64_t used =
        field_bytes(memory, is_off_heap ? "usedOffHeapStorageMemory" : "usedOnHeapStorageMemory");
    int64_t peak = field_bytes(json_object_get(executor, "peakMemoryMetrics"),
                               is_off_heap ? "OffHeapExecutionMemory" : "OnHeapExecutionMemory");
    int64_t left = memory
                       ? total - used
                       : field_bytes(executor, "maxMemory") - field_bytes(executor, "memoryUsed");
    return (struct room){MAX(left, 0), field_number(executor, "activeTasks") > 0 ? peak : 0,
                         field_bytes(executor, "diskUsed")};
}

static int add_executor(const json_t *executor, void *context)
{
    struct survey *survey = context;
    json_t *copy = json_deep_copy(executor);
    json_object_set(survey->by_address, field_text(executor, "hostPort"), copy);
    survey->has_any_on_disk |= field_number(executor, "diskUsed") > 0;
    return json_object_set_new(survey->by_id, field_text(executor, "id"), copy) == 0
               ? 0
               : error_explain(-ENOMEM, "out of memory");
}

static int deduct_what_stays_on_disk(const json_t *rdd, void *context)
{
    const struct survey *survey = context;
    size_t i;
    const json_t *share;
    if (is_cached_again(level_of_words(field_text(rdd, "storageLevel"))))
        return 0;
    json_array_foreach(json_object_get(rdd, "dataDistribution"), i, share) {
        json_t *executor = json_object_get(survey->by_address, field_text(share, "address"));
        json_integer_set(json_object_get(executor, "diskUsed"),
                         field_bytes(executor, "diskUsed") - field_bytes(share, "diskUsed"));
    }
    return 0;
}

/* The caller holds app->surveying. */
static int survey_executors(struct live_app *app)
{
    json_auto_t *by_address = json_object();
    struct survey survey = {app->executors, by_address, false};
    json_object_clear(app->executors);
    int error = rest_visit(&app->rest, "executors", NULL, add_executor, &survey);
    if (!error && survey.has_any_on_disk)
        error = rest_visit(&app->rest, "storage/rdd", NULL, deduct_what_stays_on_disk, &survey);
    app->survey_ends_ms = error ? 0 : monotonic_ms() + SURVEY_LASTS_MS;
    return error;
}

static int find_room(struct live_app *app, const struct live_block *block, struct room *room)
{
    pthread_mutex_lock(&app->surveying);
    int error = monotonic_ms() < app->survey_ends_ms ? 0 : survey_executors(app);
    *room = room_of(json_object_get(app->executors, block->executor),
                    block->level.flags & LIVE_OFF_HEAP);
    pthread_mutex_unlock(&app->surveying);
    return error;
}

static int check_fit(const struct live_block *block, int64_t room, uint64_t needed,
                     const char *for_what)
{
    char name[BFS_NAME_MAX + 1];
    if ((uint64_t)MAX(room, 0) >= needed)
        return 0;
    live_block_name(block, name);
    return error_explain(-ENOBUFS,
                         "%s is not fetched: executor %s would %s, and has only %" PRId64
                         " of the %" PRIu64 " bytes that this needs",
                         name, block->executor, for_what, MAX(room, 0), needed);
}

/*
 * Nobody is told when a block is cached again, so the UI counts as free what earlier reads, ours or
 * the job's, have filled. A read evicts nothing for sure only if all such blocks fit at once.
 */
static int check_eviction(struct live_app *app, const struct live_block *block, uint64_t on_disk)
{
    struct room room;
    int error = find_room(app, block, &room);
    return error ? error
                 : check_fit(block, room.free - room.in_tasks,
                             MAX((uint64_t)room.returnable, on_disk),
                             "evict other blocks to cache it again");
}

/* ---- Objects ---- */

struct failure_key {
    char text[BFS_NAME_MAX + 48];
};

static struct failure_key key_of_failure(const struct live_block *block, bool is_of_whole_rdd)
{
    struct failure_key key;
    snprintf(key.text, sizeof key.text, "%s/%" PRId64 "/%d", block->executor, block->id,
             is_of_whole_rdd ? -1 : block->part);
    return key;
}

/*
 * The RDD's other partitions would fail alike, and each stay locked. An Error of the JVM's, as for
 * a full heap or stack, only closes the connection. Silence says nothing of the other partitions.
 */
void harm_note_failure(struct live_app *app, const struct live_block *block, int error)
{
    if (error != -EIO && block->is_known_to_serialize && block->size <= HARMLESS_BYTES)
        return; /* Nothing in such a block can have caused it. */
    pthread_mutex_lock(&app->lock);
    json_object_set_new(app->failed_objects, key_of_failure(block, error != -ETIMEDOUT).text,
                        json_true());
    pthread_mutex_unlock(&app->lock);
}

int harm_check_failures(struct live_app *app, const struct live_block *block)
{
    char name[BFS_NAME_MAX + 1];
    pthread_mutex_lock(&app->lock);
    bool has_failed = json_object_get(app->failed_objects, key_of_failure(block, true).text) ||
                      json_object_get(app->failed_objects, key_of_failure(block, false).text);
    pthread_mutex_unlock(&app->lock);
    live_block_name(block, name);
    return has_failed ? error_explain(-EPERM,
                                      "%s is not fetched again, since its executor has failed to "
                                      "serialize it or another partition of its RDD",
                                      name)
                      : 0;
}

/* The copy is made in chunks, which are then joined, so it takes room twice. */
static int check_objects(struct live_app *app, const struct live_block *block, uint64_t size)
{
    char name[BFS_NAME_MAX + 1];
    struct room room;
    live_block_name(block, name);
    if (!block->is_known_to_serialize && !app->fetches_objects)
        return error_explain(
            -EPERM,
            "%s is held as the JVM's objects, and stays locked for good if they cannot be "
            "serialized; if they can, give --fetch-objects or the mount's fetch_objects",
            name);
    if (size <= HARMLESS_BYTES)
        return 0;
    int error = find_room(app, block, &room);
    return error ? error : check_fit(block, room.free, 2 * size, "copy it on its heap");
}

/* ---- Both ---- */

/*
 * An executor sends objects from its disk if they are there. The driver tells how the first copy is
 * held, so any other may be held in either way. Its word counts above the listing's, since an RDD
 * can be cached anew at another level.
 */
int harm_check(struct live_app *app, const struct live_block *block,
               const struct block_status *status, const struct live_location *location,
               bool *is_of_objects)
{
    bool is_known = location == status->locations;
    uint8_t held = status->level.flags;
    bool may_be_objects =
        block->kind == BFS_KIND_RDD &&
        ((held & LIVE_MEMORY && held & LIVE_DESERIALIZED) ||
         (block->level.flags & LIVE_MEMORY && block->level.flags & LIVE_DESERIALIZED));
    *is_of_objects = may_be_objects && !(is_known && held & LIVE_DISK);
    if (*is_of_objects)
        return check_objects(app, block, MAX(block->size, status->memory_bytes));
    if (may_be_objects || !is_cached_again(block->level) || (is_known && held & LIVE_MEMORY))
        return 0;
    return check_eviction(app, block, is_known ? MAX(block->size, status->disk_bytes) : 0);
}
