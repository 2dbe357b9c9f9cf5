/*
 * Reads what one subtask, or an operator's coordinator, has of a state without keys. A scan is for
 * one thread at a time. Failures raise errors.
 */
#ifndef BLOCKFS_STATE_FLINK_UNKEYED_H
#define BLOCKFS_STATE_FLINK_UNKEYED_H

#include "state/flink/unkeyed_header.h"
#include "state/interface/row.h"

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

struct unkeyed_scan;

/* End the scan even after a failure, unless that has left it NULL. */
int unkeyed_scan_start(const struct unkeyed_part *part, struct unkeyed_scan **scan);
void unkeyed_scan_end(struct unkeyed_scan *scan);

/*
 * Returns 1 with an element or a map entry that lives until the next call, or 0. Its key names a
 * source's split, or else the task and the place there.
 */
int unkeyed_scan_next(struct unkeyed_scan *scan, struct raw_entry *entry);

/* The memory that it holds for the largest element or map so far. */
size_t unkeyed_scan_held_bytes(const struct unkeyed_scan *scan);

/* Gives the row of the last entry, once. */
bool unkeyed_scan_row(struct unkeyed_scan *scan, struct row *row);

#endif
