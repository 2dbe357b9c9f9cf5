/* What the kinds share whose blocks are Java streams: a graph_reader that reads a row_reader. */
#pragma once

#include "java/graph_reader.h"
#include "spark/rows/relation.h"
#include "spark/rows/row_kind.h"

enum {
    JAVA_KEPT_SIZE =
        1 << 20 /* of rows or pickles that are kept, since one may be referred to again */
};

#define JAVA_BLOCKS                                                                          \
    (BLOCKS_OF(RDD) | BLOCKS_OF(BROADCAST) | BLOCKS_OF(SHUFFLE) | BLOCKS_OF(SHUFFLE_BATCH) | \
     BLOCKS_OF(SHUFFLE_DATA) | BLOCKS_OF(SHUFFLE_PUSH) | BLOCKS_OF(SHUFFLE_CHUNK) |          \
     BLOCKS_OF(MERGED) | BLOCKS_OF(MERGED_DATA) | BLOCKS_OF(TEMP_SHUFFLE))

#define PYTHON_BROADCAST "org.apache.spark.api.python.PythonBroadcast"

/* The reader's state. */
struct java_block {
    struct graph_reader java;
    struct row_reader *reader;
    int error;      /* of `fetch`, or of the guard; or the one that is to follow the last records */
    bool is_paired; /* keys and values alternate */
    bool is_single; /* it is a broadcast's one object */
    bool has_begun; /* that object */

    struct builder objects; /* those of the graph that are in no record yet */
    struct builder sizes;   /* in the stream, of each pair among them */
    uint32_t elements_left; /* of a broadcast array */
    struct relation relation;
    struct row_reader body; /* of the relation; `fetch` is set while it is being read */
    unsigned open_objects;  /* around the body */
};

/* Gives records as row_kind_read() does. It may return those that are whole once `in` has stopped.
 */
typedef int java_record_reader(struct java_block *block, struct bytes *records, int most);

/* Does row_kind_read() by way of `read`. A failure follows the records before it. */
int java_block_read(struct row_reader *reader, java_record_reader *read, struct bytes *records,
                    int most);

/*
 * Moves to the next object or pair. Returns false at the end, or if `in` has stopped. It empties
 * the graph at a reset, so take what is needed from there first.
 */
bool java_block_next(struct java_block *block);

/* Whether no later object can refer to the graph. */
bool java_block_is_at_reset(struct java_block *block);

/* Reads the object that follows a key. */
java_ref java_block_value(struct java_block *block);

/* Takes an object out of a large graph, if it was new when the graph had `size_before` bytes. */
void java_block_let_go(struct java_block *block, java_ref object, size_t size_before);

/*
 * For `recognise`: if the block is a Java stream, asks `fits` about a reader that stands before its
 * first object, and has only the first bytes. Returns 1, 0, or a peek's error.
 */
int java_block_starts(struct row_reader *reader,
                      bool (*fits)(struct graph_reader *head, const struct row_reader *reader));

bool java_block_is_paired(const struct row_reader *reader);
