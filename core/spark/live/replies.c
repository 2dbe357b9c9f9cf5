#include "spark/live/replies.h"

#include "java/graph_reader.h"
#include "java/kryo.h"
#include "java/stream.h"
#include "spark/formats/decoder.h"
#include "spark/formats/index.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <xxhash.h>

#define LOCATION_CLASS "org.apache.spark.storage.BlockManagerId"
#define SCHEDULER "org.apache.spark.scheduler."

enum {
    MOST_STATUS_BYTES = 512 << 20,
    RECENT_NAMES = 1024,
    MOST_LOCATIONS = 100 * 1000,
    DIRECT = 0,
    AS_BROADCAST = 1,
    HUGE_ENTRY_BYTES = 5
};

/* ---- A reply's one object ---- */

struct reply {
    struct graph_reader reader;
    const uint8_t *graph;
    java_ref root;
};

/* Call conclude() whatever the result. */
static bool parse(struct bytes stream, struct reply *reply)
{
    *reply = (struct reply){.reader.in = {.next = stream.start, .left = stream.size}};
    graph_reader_clear(&reply->reader, 0);
    if (!java_stream_starts(stream.start, stream.size) || !graph_reader_take_reset(&reply->reader))
        return false;
    reply->root = graph_reader_object(&reply->reader);
    reply->graph = reply->reader.graph.start;
    return !reply->reader.in.has_stopped;
}

/* Frees the reply, and turns the outcome into an error. `arena` may be NULL. */
static int conclude(bool is_read, struct reply *reply, const struct arena *arena)
{
    bool lacks_memory = reply->reader.lacks_memory || (arena && arena->has_failed);
    graph_reader_free(&reply->reader);
    return lacks_memory ? -ENOMEM : is_read ? 0 : -EBADMSG;
}

/* Spark's classes here write all of themselves by their own code. */
static struct bytes data_of(const uint8_t *graph, java_ref object)
{
    return java_extra_data(graph, object, java_class_of(graph, object));
}

static int64_t integer_of(const uint8_t *graph, java_ref object, const char *field)
{
    int64_t number;
    return java_get_integer(graph, object, field, &number) ? number : 0;
}

/* Which class holds a sequence depends on the versions of Spark and Scala. */
static struct java_slots elements_of(const uint8_t *graph, java_ref sequence)
{
    static const char *const arrays[] = {"array", "unsafeArray", "prefix1"};
    struct java_slots elements = java_elements(graph, sequence);
    for (size_t i = 0; !elements.at && i < sizeof arrays / sizeof *arrays; i++)
        elements = java_elements(graph, java_get_ref(graph, sequence, arrays[i]));
    return elements.at ? elements
                       : java_extra_objects(graph, sequence, java_class_of(graph, sequence));
}

/* ---- Locations ---- */

bool is_plain_name(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum(name.start[i]) && (name.start[i] == '\0' || !strchr("._-:[]%", name.start[i])))
            return false;
    return name.size > 0 && name.size < NAME_MAX && name.start[0] != '.';
}

/* Thousands of maps lie on each executor, and share the copies of its names. */
struct name_copies {
    struct arena *arena;
    const char *recent[RECENT_NAMES]; /* by their hashes */
};

static const char *take_plain_name(struct cursor *in, struct name_copies *copies)
{
    struct bytes name = take_utf(in);
    const char **copy = &copies->recent[XXH3_64bits(name.start, name.size) % RECENT_NAMES];
    if (!*copy || !bytes_equal(bytes_of(*copy), name))
        *copy = is_plain_name(name) ? arena_copy(copies->arena, name.start, name.size) : NULL;
    if (!*copy)
        cursor_fail(in);
    return *copy;
}

static struct live_location take_location(struct cursor *in, struct name_copies *copies)
{
    struct live_location location;
    location.executor = take_plain_name(in, copies);
    location.host = take_plain_name(in, copies);
    int32_t port = take_i32(in);
    if (!is_port(port))
        cursor_fail(in);
    location.port = (uint16_t)port;
    if (take_bool(in))
        take_utf(in); /* its rack */
    return location;
}

/* Beside its elements, a sequence may hold nulls and a mark for its end. */
static bool read_locations(const uint8_t *graph, java_ref sequence, struct arena *arena,
                           struct block_status *status)
{
    struct java_slots all = elements_of(graph, sequence);
    struct name_copies copies = {.arena = arena};
    if (all.count > MOST_LOCATIONS ||
        !(status->locations = arena_array(arena, all.count, sizeof *status->locations)))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        if (!java_is_a(graph, all.at[i].ref, LOCATION_CLASS))
            continue;
        struct cursor in = cursor_over(data_of(graph, all.at[i].ref));
        status->locations[status->location_count++] = take_location(&in, &copies);
        if (in.has_failed)
            return false;
    }
    return status->location_count > 0;
}

static bool read_block_status(const uint8_t *graph, java_ref both, struct arena *arena,
                              struct block_status *status)
{
    java_ref facts = java_get_ref(graph, both, "status");
    struct bytes level = data_of(graph, java_get_ref(graph, facts, "storageLevel"));
    int64_t memory_bytes = integer_of(graph, facts, "memSize");
    int64_t disk_bytes = integer_of(graph, facts, "diskSize");
    if (level.size != 2 || memory_bytes < 0 || disk_bytes < 0)
        return false;
    status->level = (struct live_level){level.start[0], level.start[1]};
    status->memory_bytes = (uint64_t)memory_bytes;
    status->disk_bytes = (uint64_t)disk_bytes;
    return read_locations(graph, java_get_ref(graph, both, "locations"), arena, status);
}

int reply_read_block_status(struct bytes stream, struct arena *arena, struct block_status *status)
{
    struct reply reply;
    *status = (struct block_status){.location_count = 0};
    bool is_read = parse(stream, &reply);
    if (is_read && java_is_a(reply.graph, reply.root, "scala.Some"))
        is_read = read_block_status(reply.graph, java_get_ref(reply.graph, reply.root, "value"),
                                    arena, status);
    return conclude(is_read, &reply, arena);
}

int reply_read_presence(struct bytes stream, size_t count, bool *is_present)
{
    struct reply reply;
    struct java_slots all =
        parse(stream, &reply) ? elements_of(reply.graph, reply.root) : (struct java_slots){NULL, 0};
    for (size_t i = 0; i < count && i < all.count; i++) {
        struct java_slots locations = elements_of(reply.graph, all.at[i].ref);
        is_present[i] =
            locations.count > 0 && java_is_a(reply.graph, locations.at->ref, LOCATION_CLASS);
    }
    return conclude(all.count >= count, &reply, NULL);
}

/* ---- Map statuses ---- */

static int decompress(struct bytes stored, struct builder *plain)
{
    struct bfs_buffer *buffer = NULL;
    struct decoder *decoder = decoder_new();
    enum codec codec;
    struct piece piece;
    struct damage damage;
    int result = decoder ? bfs_buffer_borrow(stored.start, stored.size, &buffer) : -ENOMEM;
    if (result == 0 && (result = codec_detect(buffer, &codec)) == 0)
        decoder_start(decoder, buffer, codec, 0);
    *plain = (struct builder){.limit = MOST_STATUS_BYTES};
    while (result >= 0 && !plain->has_failed &&
           (result = decoder_next(decoder, 0, &piece, &damage)) > 0)
        put_bytes(plain, piece.bytes, piece.size);
    decoder_free(decoder);
    bfs_buffer_free(buffer);
    if (plain->has_failed)
        return -ENOMEM;
    return result < 0 && result != -ENOMEM ? -EBADMSG : result;
}

static struct bytes copy_of(struct bytes bytes, struct arena *arena)
{
    const char *copy = arena_copy(arena, bytes.start, bytes.size);
    return (struct bytes){(const uint8_t *)copy, copy ? bytes.size : 0};
}

static bool read_map(const uint8_t *graph, java_ref status, struct name_copies *copies,
                     struct live_map *map)
{
    struct cursor in = cursor_over(data_of(graph, status));
    struct arena *arena = copies->arena;
    map->location = take_location(&in, copies);
    if (java_is_a(graph, status, SCHEDULER "CompressedMapStatus")) {
        map->sizes = copy_of(take_blob(&in), arena);
    } else if (java_is_a(graph, status, SCHEDULER "HighlyCompressedMapStatus")) {
        map->empty_reducers = copy_of(take_bitmap(&in), arena);
        map->average = (uint64_t)take_i64(&in);
        size_t count = take_count(&in, HUGE_ENTRY_BYTES);
        map->huge_reducers = copy_of(take_bytes(&in, count * HUGE_ENTRY_BYTES), arena);
    } else {
        return false;
    }
    map->id = take_i64(&in);
    return !in.has_failed && map->id >= 0 && map->average <= UINT64_MAX / INDEX_MAX_PARTS &&
           map->sizes.size <= INDEX_MAX_PARTS;
}

/* A status that two maps share would be copied for each, so the data must fit into the stream. */
static bool read_maps(const uint8_t *graph, struct java_slots statuses, size_t stream_size,
                      struct arena *arena, struct live_shuffle *shuffle)
{
    struct name_copies copies = {.arena = arena};
    size_t data_size = 0;
    for (size_t i = 0; i < statuses.count; i++) {
        data_size += data_of(graph, statuses.at[i].ref).size;
        shuffle->unfinished_maps += statuses.at[i].ref == JAVA_NULL;
    }
    if (!statuses.at || data_size > stream_size ||
        !(shuffle->maps =
              arena_array(arena, statuses.count - shuffle->unfinished_maps, sizeof *shuffle->maps)))
        return false;
    for (size_t i = 0; i < statuses.count; i++) {
        if (statuses.at[i].ref == JAVA_NULL)
            continue;
        struct live_map *map = &shuffle->maps[shuffle->map_count++];
        if (!read_map(graph, statuses.at[i].ref, &copies, map) ||
            map->sizes.size != shuffle->maps->sizes.size)
            return false;
        shuffle->has_only_averages = map->empty_reducers.size > 0;
        shuffle->reducers = (uint32_t)map->sizes.size;
    }
    return true;
}

static bool read_broadcast(const uint8_t *graph, java_ref object,
                           struct status_broadcast *broadcast)
{
    broadcast->id = integer_of(graph, java_get_ref(graph, object, "broadcastId"), "broadcastId");
    broadcast->pieces = (int32_t)integer_of(graph, object, "numBlocks");
    return broadcast->pieces > 0;
}

/* The bytes are a tag, and a compressed Java stream. `broadcast` is NULL if they may not name one.
 */
static int read_tagged(struct bytes tagged, struct arena *arena, struct live_shuffle *shuffle,
                       struct status_broadcast *broadcast)
{
    struct cursor in = cursor_over(tagged);
    struct builder plain = {.start = NULL};
    struct reply reply;
    uint8_t tag = take_u8(&in);
    int error = in.has_failed ? -EBADMSG : decompress(in.rest, &plain);
    bool is_read = parse(built(&plain), &reply) && !error;
    size_t size = plain.size;
    builder_free(&plain);
    if (is_read && tag == DIRECT)
        is_read =
            read_maps(reply.graph, java_elements(reply.graph, reply.root), size, arena, shuffle);
    else if (is_read)
        is_read =
            tag == AS_BROADCAST && broadcast && read_broadcast(reply.graph, reply.root, broadcast);
    int outcome = conclude(is_read, &reply, arena);
    return error ? error : outcome;
}

int reply_read_statuses(struct bytes stream, struct arena *arena, struct live_shuffle *shuffle,
                        struct status_broadcast *broadcast)
{
    struct reply reply;
    *broadcast = (struct status_broadcast){.pieces = 0};
    bool is_read = parse(stream, &reply);
    int error =
        is_read ? read_tagged(java_bytes(reply.graph, reply.root), arena, shuffle, broadcast) : 0;
    int outcome = conclude(is_read, &reply, NULL);
    return error ? error : outcome;
}

static bool join_java_arrays(struct bytes stream, struct builder *joined)
{
    struct reply reply;
    bool is_read = parse(stream, &reply);
    struct java_slots arrays =
        is_read ? java_elements(reply.graph, reply.root) : (struct java_slots){NULL, 0};
    for (size_t i = 0; i < arrays.count && !joined->has_failed; i++) {
        struct bytes array = java_bytes(reply.graph, arrays.at[i].ref);
        put_bytes(joined, array.start, array.size);
    }
    return conclude(is_read, &reply, NULL) == 0;
}

/* Each array has a mark, and its length plus one. */
static bool join_kryo_arrays(struct bytes stream, struct builder *joined)
{
    struct cursor in = cursor_over(stream);
    if (take_var(&in) == KRYO_BY_NAME) {
        take_var(&in);
        kryo_read_string(&in, joined);
        joined->size = 0;
    }
    take_var(&in);
    for (uint32_t left = take_var(&in); left > 1 && !in.has_failed; left--) {
        take_var(&in);
        struct bytes array = take_bytes(&in, (uint64_t)take_var(&in) - 1);
        put_bytes(joined, array.start, array.size);
    }
    return cursor_is_done(&in);
}

/* The value is an array of byte arrays, in the application's serializer. */
int reply_read_broadcast_statuses(struct bytes pieces, struct arena *arena,
                                  struct live_shuffle *shuffle)
{
    struct builder plain;
    struct builder joined = {.limit = MOST_STATUS_BYTES};
    int error = decompress(pieces, &plain);
    bool is_java = java_stream_starts(plain.start, plain.size);
    if (!error && !(is_java ? join_java_arrays : join_kryo_arrays)(built(&plain), &joined))
        error = -EBADMSG;
    builder_free(&plain);
    if (!error)
        error = joined.has_failed ? -ENOMEM : read_tagged(built(&joined), arena, shuffle, NULL);
    builder_free(&joined);
    return error;
}
