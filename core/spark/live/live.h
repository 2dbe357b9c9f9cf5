/*
 * A running Spark application, read from outside. Its REST API and its driver say which blocks
 * there are, and its block transfer protocol gives their bytes. Nothing is installed on the
 * cluster.
 *
 * A careless client harms the job, so these rules hold:
 *
 * 1. A request names one block. A miss after a hit would leave the hit locked for good.
 * 2. Only what the driver has just confirmed is asked for, since an executor logs each miss.
 * 3. A transfer is drained at full speed and to its end, whatever becomes of the reader. Until then
 *    the block is locked in the executor.
 * 4. To send objects, an executor serializes a whole copy, and a failure locks the block for good.
 *    So objects are asked for one at a time, if they are known to serialize and there is room, and
 *    never again after a failure. Bytes on disk that a read would bring back into memory are asked
 *    for only if that evicts nothing.
 * 5. Nothing is fetched ahead, and listing fetches no block of the job's.
 *
 * Every reply is untrusted, and every wait is bounded. Thread-safe; failures raise errors.
 */
#pragma once

#include "base/arena.h"
#include "base/builder.h"

#include <blockfs/block_id.h>
#include <jansson.h>
#include <limits.h>

struct live_app;

/* All zeros is the default. The strings are borrowed for the call. */
struct live_settings {
    const char *secret_file; /* for spark.authenticate */
    const char *ca_file;     /* the certificates to trust, instead of the system's */
    bool fetches_objects;    /* even those that are not known to serialize */
};

/* Whether an operand is meant as an application's address. */
bool live_is_url(const char *text);

/* `url` may be that of any page of the UI. This talks only to the UI. */
int live_open(const char *url, const struct live_settings *settings, struct live_app **opened);

/* No other call may be under way. Accepts NULL. */
void live_close(struct live_app *app);

/* These live as long as the application. The URL is the UI's root, without any password. */
const char *live_url(const struct live_app *app);
const char *live_id(const struct live_app *app);
const char *live_name(const struct live_app *app);

/* What the blocks of an executor, or of "driver", are shown under: APP-executor-ID, or APP-driver.
 */
void live_manager_name(const struct live_app *app, const char *executor,
                       char name[BFS_NAME_MAX + 1]);

/* Whether a name could be one of those, even with a suffix. */
bool live_may_name_manager(const char *name);

/* Returns nonzero to end the visits, with that as their result. `element` is borrowed. */
typedef int live_visitor(const json_t *element, void *context);

/*
 * Visits the elements of an array that the REST API gives at `path`, which lies below the
 * application's own, one at a time. With `key` the array is that field of an object. -ENOENT, which
 * raises nothing, if Spark no longer has it.
 */
int live_visit(struct live_app *app, const char *path, const char *key, live_visitor *visit,
               void *context);

/* The same for a small reply, which is read whole. The caller frees it. */
int live_get(struct live_app *app, const char *path, json_t **reply);

/* A field of the REST API, or zero or "" if it is anything else. */
int64_t field_number(const json_t *object, const char *name);
const char *field_text(const json_t *object, const char *name);

/* A setting in one list of the reply to "environment", such as "sparkProperties"; or NULL. */
const char *environment_property(const json_t *environment, const char *list, const char *name);

/* ---- Listing ---- */

/* Where an executor, the driver or a shuffle service serves blocks. */
struct live_location {
    const char *executor; /* its id, or "driver"; it can be a file's name */
    const char *host;
    uint16_t port;
};

/* A set of these, as Spark's StorageLevel numbers them, and how many copies. */
enum {
    LIVE_DESERIALIZED = 1,
    LIVE_OFF_HEAP = 2,
    LIVE_MEMORY = 4,
    LIVE_DISK = 8
};

struct live_level {
    uint8_t flags;
    uint8_t replicas;
};

/* As the JVM's constants are called, such as "MEMORY_AND_DISK_SER_2". */
struct live_level_name {
    char text[32];
};
struct live_level_name live_level_name(struct live_level level);

/* One executor's copy of a cached partition, or of a broadcast's piece. */
struct live_block {
    enum bfs_block_kind kind; /* BFS_KIND_RDD or BFS_KIND_BROADCAST */
    int32_t part;             /* the partition, or the piece */
    int64_t id;               /* of the RDD, or the broadcast */
    const char *executor;
    uint64_t size;
    bool is_size_exact;
    bool is_in_memory;
    bool is_known_to_serialize; /* as a cached DataFrame's batches are */
    struct live_level level;    /* that the job asked for */
};

void live_block_name(const struct live_block *block, char name[BFS_NAME_MAX + 1]);

struct live_map {
    int64_t id;
    struct live_location location;
    uint64_t size; /* of its data file */
    bool is_size_exact;

    /* The driver's estimates, for live_map_estimates(): a byte for each reducer, or else the rest.
     */
    struct bytes sizes;
    struct bytes empty_reducers; /* a Roaring bitmap */
    struct bytes huge_reducers;
    uint64_t average;
};

struct live_shuffle {
    int32_t id;
    uint32_t reducers;
    int64_t stage;         /* that wrote it, or -1 if the UI does not tell */
    struct live_map *maps; /* those that have finished, in the order of their partitions */
    size_t map_count;
    size_t unfinished_maps;
    bool has_only_averages; /* as above 2,000 reducers, so that the estimates hide most skew */
};

/* Fills in a size for each reducer. Zero is exact; any other is an estimate, up to 10% high. */
void live_map_estimates(const struct live_map *map, uint32_t reducers, uint64_t *sizes);

#define LIVE_ALL (-1)

/* Which blocks to list. Naming a shuffle also finds one that a search for its id would not. */
struct live_wish {
    unsigned types; /* a set of 1 << enum bfs_block_type */
    int64_t id;     /* of one shuffle, RDD or broadcast; or LIVE_ALL */
};

/* All zeros is empty. Everything in it lasts until live_listing_free(). */
struct live_listing {
    struct live_block *blocks;
    size_t block_count;
    struct live_shuffle *shuffles; /* in the order of their ids */
    size_t shuffle_count;
    size_t left_out_shuffles; /* whose number of reducers is not known; each was logged */
    struct arena arena;
};

/* Free the listing whatever the result. -ECONNREFUSED or -ETIMEDOUT if the application is gone. */
int live_list(struct live_app *app, struct live_wish wish, struct live_listing *listing);
void live_listing_free(struct live_listing *listing);

/* The stage and the reducers of a shuffle as it was last listed; or -1 and zero. It asks nobody. */
int64_t live_shuffle_stage(struct live_app *app, int32_t shuffle, uint32_t *reducers);

/* ---- Fetching ---- */

/* Takes the bytes as they come, and must be quick. After an error of its own it gets no more. */
struct live_sink {
    int (*begin)(void *context, uint64_t size); /* of a block, or of each segment in turn */
    int (*write)(void *context, struct bytes bytes);
    void *context;
};

/*
 * Both fail with -ENOENT if the block has gone, which is raised only if the driver still lists it;
 * with -EPERM or -ENOBUFS where fetching could harm the job; with -ETIMEDOUT, -EIO and the like; or
 * as the sink does.
 */
int live_fetch_block(struct live_app *app, const struct live_block *block, struct live_sink sink);

struct live_segments {
    int32_t shuffle;
    uint32_t reducers; /* that the shuffle has */
    const struct live_map *map;
    uint32_t first, end;
    bool is_one_batch; /* which is faster, but does not tell where each segment starts */
};

int live_fetch_segments(struct live_app *app, const struct live_segments *segments,
                        struct live_sink sink);
