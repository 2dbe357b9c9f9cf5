/*
 * A stream of changes to a store, or of its entries, whatever they are read from. A stream is for
 * one thread at a time. Failures raise errors.
 */
#ifndef BLOCKFS_STATE_SPARK_RECORDS_H
#define BLOCKFS_STATE_SPARK_RECORDS_H

#include "base/builder.h"

struct record {
    enum record_kind {
        RECORD_PUT,
        RECORD_DELETE,
        RECORD_MERGE /* appends MERGE_DELIMITER and the value, or is a put if the key has none */
    } kind;
    struct bytes key;
    struct bytes value;
};

#define MERGE_DELIMITER ','

/* Each kind of stream has a struct that starts with this. */
struct records {
    int (*next)(struct records *records, struct record *record);
    void (*close)(struct records *records);
    size_t held_bytes; /* about the most that it keeps in memory, beside buffers of a fixed size */
};

/* Returns 1 with a record that lives until the next call, or 0 at the end. NULL has no records. */
static inline int records_next(struct records *records, struct record *record)
{
    return records ? records->next(records, record) : 0;
}

/* Accepts NULL. */
static inline void records_close(struct records *records)
{
    if (records)
        records->close(records);
}

#endif
