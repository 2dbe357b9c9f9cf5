/*
 * A keyspace is one subtask's keyed state, opened for reading: a RocksDB database, or the stream of
 * a canonical savepoint, of the heap backend, or of timers kept on the heap. A keyspace is
 * thread-safe, and a scan is for one thread at a time. An error names the file at fault.
 */
#pragma once

#include "state/flink/metadata.h"
#include "state/flink/row_decoder.h"
#include "state/interface/fetch.h"

#include <blockfs/buffer.h>
#include <pthread.h>

/*
 * The keyspaces that one snapshot has open. Only a few stay open while nobody uses them, which
 * bounds descriptors and memory. It starts as all zeros, but for the lock.
 */
struct keyspace_pool {
    pthread_mutex_t lock;
    struct keyspace *first; /* the one that was used last */
    bool has_all_tables;    /* of a remote snapshot: they have been fetched, so none need wait */
};

/* What a keyspace is opened from. All that it points to must outlive the keyspace. */
struct subtask {
    const char *folder; /* of the snapshot */
    struct keyspace_pool *pool;
    const struct subtask_metadata *metadata;
    const struct keyed_handle *keyed; /* the metadata's managed or raw one */
    const struct keyspace_format *format;
    const struct state_header *header; /* for raw timers, the base of a timer_header */
    uint32_t group_count;              /* of the operator */
    size_t group_width;                /* bytes of the key group at the start of each key */
};

/*
 * Asks for those entries of one state that lie in the groups from `first_group` up to `end_group`,
 * and whose keys start with `prefix`.
 */
struct scan_request {
    size_t state;                      /* its place in the header */
    const struct state_schema *schema; /* the header's, or one that knows more subclasses */
    uint32_t first_group;
    uint32_t end_group;
    struct bytes prefix; /* of what follows the group; borrowed for the life of the scan */
    bool fails_early;    /* as in a selection */
};

/* Each format's own structs start with these. */
struct keyspace {
    struct subtask subtask;
    struct bfs_buffer *stream; /* NULL for RocksDB */
    pthread_mutex_t lock;      /* of what the format learns about key groups */
    struct keyspace *next;     /* in the pool, whose lock guards these two */
    size_t users;
};

struct keyspace_scan {
    struct keyspace *keyspace;
    struct scan_request request;
    uint32_t group;        /* that it has got to; starts as the request's first */
    size_t held_bytes;     /* as in a state_scan */
    bool has_unsplit_rest; /* of the last entry, as in a row_decoder */
};

/* A format's structs are allocated for it, with zeros after their first member. */
struct keyspace_format {
    size_t size;
    size_t group_size; /* of each element of the array, by key group, that ends the keyspace */
    size_t scan_size;

    int (*open)(struct keyspace *keyspace);   /* NULL if it needs only its stream opened */
    void (*close)(struct keyspace *keyspace); /* also after a failure to open */
    int (*measure)(struct keyspace *keyspace, size_t state, struct state_size *size);
    int (*start)(struct keyspace_scan *scan); /* optional */
    void (*end)(struct keyspace_scan *scan);  /* also after a failure to start */

    /* Optional, if it has files beside its stream. The first is true once all that it wants is
     * here. */
    bool (*want_for_open)(const struct subtask *subtask, struct fetch *fetch);
    void (*want_for_scan)(struct keyspace *keyspace, size_t state, struct fetch *fetch);

    /* Returns 1 with an entry that lives until the next call, or 0. Groups come in order. */
    int (*next)(struct keyspace_scan *scan, struct raw_entry *entry);
};

extern const struct keyspace_format rocks_format;
extern const struct keyspace_format canonical_format;
extern const struct keyspace_format heap_format;

/* Each opens the subtask's keyspace unless the pool has it. The first does only that. */
int keyspace_check(const struct subtask *subtask);
int keyspace_measure(const struct subtask *subtask, size_t state, struct state_size *size);
int keyspace_start_scan(const struct subtask *subtask, struct scan_request request,
                        struct keyspace_scan **scan);
void keyspace_end_scan(struct keyspace_scan *scan);

/* For a plan: wants the files that opening it takes, and unless `state` is -1, those of a scan. */
void keyspace_want(const struct subtask *subtask, ssize_t state, struct fetch *fetch);

/* As handle_report(), for its stream. */
int keyspace_report(const struct keyspace *keyspace, int error, const char *damage);

/* No keyspace may be in use. */
void keyspace_pool_close(struct keyspace_pool *pool);

/* Splits the key group off a stored key. */
static inline struct raw_entry raw_entry_of(const struct subtask *subtask, struct bytes key,
                                            struct bytes value)
{
    struct cursor in = cursor_over(key);
    uint32_t group = (uint32_t)take_unsigned(&in, subtask->group_width);
    return (struct raw_entry){group, in.rest, value};
}

/*
 * How many bytes at the start of a canonical or heap backend's stream to read for its state header:
 * all that come before the first entry, or the whole stream if it has none.
 */
uint64_t stream_header_size(const struct keyed_handle *keyed);
