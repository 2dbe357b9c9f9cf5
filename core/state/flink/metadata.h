/* A snapshot's _metadata file. All of it points into the file's bytes and an arena. */
#pragma once

#include "state/interface/snapshot.h"

#define OPERATOR_ID_SIZE 16

/*
 * Flink's StreamStateHandle: bytes that are in a file of their own, in a part of a file, or inline
 * in _metadata.
 */
struct stream_handle {
    enum {
        HANDLE_NONE,
        HANDLE_INLINE,
        HANDLE_RELATIVE,
        HANDLE_ABSOLUTE
    } kind;
    struct name location;  /* a path or a URI */
    const char *url;       /* where a remote snapshot's file was found, or else NULL */
    const uint8_t *bytes;  /* if inline */
    bool may_be_elsewhere; /* it was not found, but is said to be in a bucket that we may not ask */
    bool is_part;          /* of a file that several handles share */
    uint64_t offset;
    uint64_t size;
};

/* A file of a RocksDB database. */
struct database_file {
    struct name name; /* not yet checked to be safe as a file name */
    struct stream_handle handle;
};

enum keyed_format {
    KEYED_NONE,
    KEYED_ROCKSDB,
    KEYED_CANONICAL,
    KEYED_GROUPS, /* only the stream tells whether it is canonical, the heap backend's, or raw */
    KEYED_CHANGELOG
};

struct keyed_handle {
    enum keyed_format format;
    uint32_t first_group;
    uint32_t group_count;
    struct stream_handle stream; /* the state header, and unless it is RocksDB's, all the rest */
    struct bytes offsets;        /* unless it is RocksDB's: an i64 for each group */
    size_t file_count;           /* RocksDB */
    struct database_file *files;
    uint64_t size; /* of all that it refers to, as Flink counts it */
};

/* How a restore hands an unkeyed state to the new subtasks. */
enum unkeyed_mode {
    MODE_SPLIT,
    MODE_UNION,
    MODE_BROADCAST
};

struct unkeyed_offsets {
    struct name name;
    struct bytes stored_name; /* as writeUTF() wrote it, length and all */
    enum unkeyed_mode mode;
    struct bytes offsets; /* an i64 for each element, or one for a whole broadcast state */
};

/* Flink's OperatorStateHandle. */
struct unkeyed_handle {
    struct stream_handle stream;
    size_t count;
    struct unkeyed_offsets *states;
};

/* A stream of which we read nothing, but which a restore needs. */
struct opaque_stream {
    struct opaque_stream *next;
    struct stream_handle handle;
};

struct subtask_metadata {
    uint32_t index;
    struct keyed_handle keyed;
    struct keyed_handle raw_keyed; /* mostly timers that were kept on the heap */
    struct unkeyed_handle unkeyed;
    struct unkeyed_handle raw_unkeyed;
    uint64_t input_size; /* of the records in flight at an unaligned checkpoint */
    uint64_t output_size;
    struct opaque_stream *opaque; /* of those records, and of the changelog backend */
};

struct operator_metadata {
    uint8_t id[OPERATOR_ID_SIZE];
    struct name name; /* both are empty if the snapshot has none */
    struct name uid;
    uint32_t parallelism;
    uint32_t max_parallelism;
    struct stream_handle coordinator;
    size_t subtask_count;
    struct subtask_metadata *subtasks;
};

struct metadata {
    int32_t version;
    size_t operator_count;
    struct operator_metadata *operators;
    bool lacks_trailer; /* all of the state can be read without it, but Flink refuses the file */
    bool is_foreign;    /* it was refused for its version, and may be sound */
};

/*
 * Returns NULL, or a static phrase that says why the file cannot be read. Running out of memory
 * only shows in the arena's has_failed.
 */
const char *metadata_parse(struct bytes bytes, struct arena *arena, struct metadata *metadata);

struct stream_range {
    uint64_t start;
    uint64_t end;
};

/*
 * Where one of the handle's groups lies, in a stream that has every group. False if the offsets
 * are out of order, or beyond the stream.
 */
bool keyed_group_range(const struct keyed_handle *keyed, uint32_t group,
                       struct stream_range *range);

/* "SPLIT" and so on. The string is static. */
const char *unkeyed_mode_name(enum unkeyed_mode mode);

/* All bytes of the operator's state, as Flink counts them. */
uint64_t operator_size(const struct operator_metadata *op);
