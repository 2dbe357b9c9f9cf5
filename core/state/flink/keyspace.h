/*
 * A keyspace is one subtask's keyed state, opened for reading: a RocksDB database, or the stream of
 * a canonical savepoint, of the heap backend, or of timers kept on the heap. A keyspace is
 * thread-safe, and a scan is for one thread at a time. Failures are logged with the file at fault.
 */
#ifndef BLOCKFS_STATE_FLINK_KEYSPACE_H
#define BLOCKFS_STATE_FLINK_KEYSPACE_H

#include "state/flink/metadata.h"
#include "state/flink/row_decoder.h"

/* What a keyspace is opened from. All that it points to must outlive the keyspace. */
struct subtask {
    const char *folder; /* of the snapshot */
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
};

struct keyspace_scan {
    struct keyspace *keyspace;
    struct scan_request request;
    size_t held_bytes;     /* as in a state_scan */
    bool has_unsplit_rest; /* of the last entry, as in a row_decoder */
};

struct keyspace_format {
    int (*open)(struct subtask subtask, struct keyspace **keyspace);
    void (*close)(struct keyspace *keyspace);

    /* Adds to `size`. */
    int (*measure)(struct keyspace *keyspace, size_t state, struct state_size *size);

    int (*start)(struct keyspace *keyspace, struct scan_request request,
                 struct keyspace_scan **scan);
    /*
     * Returns 1 with an entry that lives until the next call, and 0 at the end. Groups come in
     * order.
     */
    int (*next)(struct keyspace_scan *scan, struct raw_entry *entry);
    void (*end)(struct keyspace_scan *scan);
};

extern const struct keyspace_format rocks_format;
extern const struct keyspace_format canonical_format;
extern const struct keyspace_format heap_format;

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

#endif
