/* Lists cached partitions, from the REST API, and broadcasts' pieces, from the driver. */
#include "spark/live/app.h"

#include "base/error.h"
#include "base/text.h"
#include "spark/formats/pieces.h"
#include "spark/live/replies.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_BLOCKS = 4 << 20,
    CUT_NAME_LENGTH = 1024, /* to which Spark cuts a cached plan */
    IDS_AT_ONCE = 2000,
    /* A stage takes a broadcast for its tasks, and mostly few more for joins and files. */
    BROADCASTS_PER_STAGE = 4,
    MOST_IDS = 10 * 1000 * 1000
};

struct live_level_name live_level_name(struct live_level level)
{
    struct live_level_name name;
    bool has_memory = level.flags & LIVE_MEMORY;
    const char *place = !has_memory               ? "DISK_ONLY"
                        : level.flags & LIVE_DISK ? "MEMORY_AND_DISK"
                                                  : "MEMORY_ONLY";
    bool is_serialized = has_memory && !(level.flags & (LIVE_DESERIALIZED | LIVE_OFF_HEAP));
    int length =
        snprintf(name.text, sizeof name.text, "%s%s",
                 level.flags & LIVE_OFF_HEAP ? "OFF_HEAP" : place, is_serialized ? "_SER" : "");
    if (level.replicas > 1)
        snprintf(name.text + length, sizeof name.text - (size_t)length, "_%u", level.replicas);
    return name;
}

void live_block_name(const struct live_block *block, char name[BFS_NAME_MAX + 1])
{
    snprintf(name, BFS_NAME_MAX + 1,
             block->kind == BFS_KIND_RDD ? "rdd_%" PRId64 "_%d" : "broadcast_%" PRId64 "_piece%d",
             block->id, block->part);
}

/* ---- Cached partitions ---- */

struct partition_search {
    struct live_app *app;
    int64_t wanted;
    struct arena *arena;
    struct builder *blocks;
    json_t *executors;        /* id -> the address of its copy in the arena */
    struct live_block common; /* to the partitions of the RDD in hand */
};

struct live_level level_of_words(const char *words)
{
    unsigned flags = (strstr(words, "Disk") ? LIVE_DISK : 0) |
                     (strstr(words, "Memory") ? LIVE_MEMORY : 0) |
                     (strstr(words, "off heap") ? LIVE_OFF_HEAP : 0) |
                     (strstr(words, "Deserialized") ? LIVE_DESERIALIZED : 0);
    return (struct live_level){(uint8_t)flags,
                               (uint8_t)strtoul(words + strcspn(words, "0123456789"), NULL, 10)};
}

/* Spark names the RDD of a cached DataFrame after its table, or its plan, whose lines end in
 * newlines. */
static bool is_dataframe(const char *name)
{
    size_t length = strlen(name);
    return starts_with(name, "In-memory table ") || (length > 0 && name[length - 1] == '\n') ||
           (length >= CUT_NAME_LENGTH && strcmp(name + length - 3, "...") == 0);
}

static const char *intern(struct partition_search *search, const char *executor)
{
    json_int_t known = json_integer_value(json_object_get(search->executors, executor));
    if (known)
        return (const char *)(uintptr_t)known; /* NOLINT(performance-no-int-to-ptr): stored below */
    const char *copy = arena_copy(search->arena, executor, strlen(executor));
    json_object_set_new(search->executors, executor, json_integer((json_int_t)(uintptr_t)copy));
    return copy;
}

/* The sizes are sums over the copies. */
static int add_partition(const json_t *partition, void *context)
{
    struct partition_search *search = context;
    struct live_block block = search->common;
    struct bfs_block_id id;
    const json_t *executors = json_object_get(partition, "executors");
    uint64_t copies = json_array_size(executors);
    uint64_t in_memory = (uint64_t)MAX(field_number(partition, "memoryUsed"), 0);
    uint64_t on_disk = (uint64_t)MAX(field_number(partition, "diskUsed"), 0);
    if (!bfs_block_id_of_file(field_text(partition, "blockName"), &id) || id.kind != BFS_KIND_RDD ||
        id.rdd.id != block.id)
        return -EBADMSG;
    block.part = id.rdd.split;
    block.is_in_memory = in_memory > 0;
    block.size = copies ? MAX(in_memory, on_disk) / copies : 0;
    block.is_size_exact =
        copies == 1 && (in_memory == 0 || !(block.level.flags & LIVE_DESERIALIZED));
    for (size_t i = 0; i < copies; i++) {
        const char *executor = json_string_value(json_array_get(executors, i));
        if (!executor || !is_plain_name(bytes_of(executor)))
            return -EBADMSG;
        block.executor = intern(search, executor);
        put_bytes(search->blocks, &block, sizeof block);
    }
    return 0;
}

static int add_rdd(const json_t *rdd, void *context)
{
    struct partition_search *search = context;
    search->common = (struct live_block){
        .kind = BFS_KIND_RDD,
        .id = field_number(rdd, "id"),
        .level = level_of_words(field_text(rdd, "storageLevel")),
        .is_known_to_serialize =
            search->app->has_usual_cache && is_dataframe(field_text(rdd, "name")),
    };
    if (search->wanted != LIVE_ALL && search->wanted != search->common.id)
        return 0;
    char path[64];
    snprintf(path, sizeof path, "storage/rdd/%" PRId64, search->common.id);
    int error = rest_visit(&search->app->rest, path, "partitions", add_partition, search);
    return error == -ENOENT ? 0 : error;
}

int list_partitions(struct live_app *app, int64_t rdd, struct arena *arena, struct builder *blocks)
{
    json_auto_t *executors = json_object();
    struct partition_search search = {app, rdd, arena, blocks, .executors = executors};
    return rest_visit(&app->rest, "storage/rdd", NULL, add_rdd, &search);
}

/* ---- Broadcasts. Nothing lists them, so their ids are tried, which logs nothing. ---- */

struct piece_search {
    struct live_app *app;
    struct arena *arena;
    struct builder *blocks;
    int64_t first_id;     /* of those that are being tried */
    int64_t last_id;      /* up to which ids are likely */
    struct builder asked; /* of struct live_block: the pieces in question */
    struct builder next;  /* and those that would follow them */
};

static int explain_reply(const struct live_app *app, int error)
{
    return error
               ? error_explain(error == -ENOMEM ? error : -EPROTO,
                               "%s: cannot read the driver's reply about broadcasts", live_url(app))
               : 0;
}

static void expect_piece(struct piece_search *search, int64_t broadcast, int32_t piece)
{
    struct live_block block = {BFS_KIND_BROADCAST, piece, broadcast,
                               .level = {LIVE_MEMORY | LIVE_DISK, 1}};
    put_bytes(&search->next, &block, sizeof block);
}

static int take_presence(size_t index, struct bytes reply, void *context)
{
    (void)index;
    struct piece_search *search = context;
    bool is_present[IDS_AT_ONCE];
    int error = reply_read_presence(reply, IDS_AT_ONCE, is_present);
    for (int i = 0; !error && i < IDS_AT_ONCE; i++) {
        if (is_present[i]) {
            expect_piece(search, search->first_id + i, 0);
            search->last_id = MAX(search->last_id, search->first_id + i);
        }
    }
    return explain_reply(search->app, error);
}

static int note_job(const json_t *job, void *context)
{
    struct piece_search *search = context;
    size_t i;
    const json_t *stage;
    json_array_foreach(json_object_get(job, "stageIds"), i, stage)
        search->last_id =
            MAX(search->last_id, MIN(json_integer_value(stage), MOST_IDS) * BROADCASTS_PER_STAGE);
    return 1; /* The newest job comes first. */
}

static int find_broadcasts(struct piece_search *search)
{
    int error = rest_visit(&search->app->rest, "jobs", NULL, note_job, search);
    for (; error >= 0 && search->first_id <= MIN(search->last_id + (IDS_AT_ONCE / 2), MOST_IDS);
         search->first_id += IDS_AT_ONCE)
        error = driver_locate_broadcasts(&search->app->driver, search->first_id, IDS_AT_ONCE,
                                         take_presence, search);
    return error;
}

static int take_piece(size_t index, struct bytes reply, void *context)
{
    struct piece_search *search = context;
    struct live_block block = ((const struct live_block *)search->asked.start)[index];
    struct block_status status;
    int error = reply_read_block_status(reply, search->arena, &status);
    if (error || status.location_count == 0)
        return explain_reply(search->app, error);
    block.size = MAX(status.memory_bytes, status.disk_bytes);
    block.is_size_exact = true;
    block.is_in_memory = status.memory_bytes > 0;
    for (size_t i = 0; i < status.location_count; i++) {
        block.executor = status.locations[i].executor;
        put_bytes(search->blocks, &block, sizeof block);
    }
    if (block.part + 1 < MAX_PIECES && !search->blocks->has_failed)
        expect_piece(search, block.id, block.part + 1);
    return 0;
}

int list_pieces(struct live_app *app, int64_t broadcast, struct arena *arena,
                struct builder *blocks)
{
    struct piece_search search = {app, arena, blocks, .first_id = 0};
    int error = broadcast == LIVE_ALL ? find_broadcasts(&search) : 0;
    if (broadcast != LIVE_ALL)
        expect_piece(&search, broadcast, 0);
    while (!error && search.next.size > 0 && !search.next.has_failed) {
        builder_free(&search.asked);
        search.asked = search.next;
        search.next = (struct builder){.start = NULL};
        error = driver_locate(&app->driver, (struct live_block *)search.asked.start,
                              search.asked.size / sizeof(struct live_block), take_piece, &search);
    }
    arena->has_failed |= search.next.has_failed;
    builder_free(&search.asked);
    builder_free(&search.next);
    return error;
}

/* ---- All ---- */

int live_list(struct live_app *app, struct live_wish wish, struct live_listing *listing)
{
    struct builder blocks = {.limit = MOST_BLOCKS * sizeof(struct live_block)};
    int error = wish.types & 1U << BFS_TYPE_RDD
                    ? list_partitions(app, wish.id, &listing->arena, &blocks)
                    : 0;
    if (!error && wish.types & 1U << BFS_TYPE_BROADCAST)
        error = list_pieces(app, wish.id, &listing->arena, &blocks);
    listing->blocks = (struct live_block *)blocks.start;
    listing->block_count = blocks.size / sizeof *listing->blocks;
    if (!error && wish.types & 1U << BFS_TYPE_SHUFFLE)
        error = list_shuffles(app, wish.id, listing);
    if (error == -ENOENT)
        return error_explain(-ECONNREFUSED, "%s no longer shows the application %s", live_url(app),
                             app->id);
    if (!error && (blocks.has_failed || listing->arena.has_failed))
        return error_explain(
            -ENOMEM, "%s has more blocks than the memory, or the limit of 4 million, allows",
            live_url(app));
    return error;
}

void live_listing_free(struct live_listing *listing)
{
    free(listing->blocks);
    free(listing->shuffles);
    arena_free(&listing->arena);
    *listing = (struct live_listing){.blocks = NULL};
}
