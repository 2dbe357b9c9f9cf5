/*
 * Reads what one subtask, or an operator's coordinator, has of a state without keys. A scan is for
 * one thread at a time. Failures raise errors.
 */
#pragma once

#include "state/flink/group_reader.h"
#include "state/flink/snapshot.h"
#include "state/flink_types/value.h"

struct unkeyed_schema {
    struct type item;  /* the key of a broadcast state */
    struct type value; /* of that, or one element of a list */
};

struct unkeyed_header {
    bool is_compressed;
    struct unkeyed_schema *states; /* in the order of the handle's */
};

/* As header_parse(), for the states that `handle` lists. */
const char *unkeyed_header_parse(struct bytes bytes, const struct unkeyed_handle *handle,
                                 const struct type_context *context, struct unkeyed_header *header);

/* All that it points to must outlive a scan. */
struct unkeyed_part {
    const char *folder; /* of the snapshot */
    struct name name;
    const char *kind; /* static, such as "BROADCAST" */
    uint32_t task;    /* NO_TASK for the coordinator */
    uint64_t size;
    const struct stream_handle *stream; /* NULL if only the size is known */

    /* For operator and broadcast state, and otherwise NULL and zeros. */
    const struct unkeyed_offsets *offsets;
    const struct unkeyed_schema *schema;
    bool is_compressed;
    uint64_t end; /* of its last element in the stream */
};

/* To start one, set `part`, open its stream, and zero the rest. All zeros can be ended too. */
struct unkeyed_scan {
    const struct unkeyed_part *part;
    struct bfs_buffer *stream;
    struct group_reader reader;
    size_t ranges_read;
    struct cursor map;
    size_t left_in_map;

    /* Of the last entry. */
    bool has_row;
    struct builder identity;
    struct builder item;
    struct builder value;
    struct builder row_kinds;
    struct bytes hex;
    enum value_outcome outcome;
    bool is_rest_of_map;
};

void unkeyed_scan_end(struct unkeyed_scan *scan);

/*
 * Returns 1 with an element or a map entry that lives until the next call, or 0. Its key names a
 * source's split, or else the task and the place there.
 */
int unkeyed_scan_next(struct unkeyed_scan *scan, struct raw_entry *entry);

/* Gives the row of the last entry, once. */
bool unkeyed_scan_row(struct unkeyed_scan *scan, struct row *row);

/* Lists the operator's unkeyed states, once its keyed subtasks are loaded. */
int flink_load_unkeyed(struct state_operator *op);

/* The `engine_data` of an unkeyed state is an array with a part for each of its partitions. */
static inline const struct unkeyed_part *part_of(const struct state *state,
                                                 const struct partition *partition)
{
    return (const struct unkeyed_part *)state->engine_data + (partition - state->partitions);
}
