/*
 * Reads a Java stream of any length into a graph, an object at a time. No code of the classes is
 * needed or run. One thread uses a reader at a time, and nothing here raises an error.
 */
#pragma once

#include "java/graph.h"
#include "java/walk.h"

#define JAVA_MAX_DEPTH 2000
#define JAVA_MAX_GRAPH ((size_t)2 << 30)

enum class_verdict {
    CLASS_IS_ORDINARY,
    CLASS_OMITS_FIELDS, /* its writeObject() leaves them out, which no stream says */
    CLASS_IS_REFUSED
};

/* Set the fields above the gap and zero the rest, and then call graph_reader_clear(). */
struct graph_reader {
    struct value_walk in;
    enum class_verdict (*judge)(void *context, struct bytes class_name); /* may be NULL */
    void *context;

    struct builder graph;
    struct builder handles;
    struct builder slots, data; /* stacks, of the arrays and extras that are being read */
    uint32_t class_count;
    unsigned depth;
    uint64_t block_left; /* for graph_reader_block_data() */
    bool lacks_memory;
    const char *flaw; /* why `in` has stopped, unless the bytes ended or memory did */
};

/* Empties the graph. None of the reader's buffers will grow beyond `limit`, unless that is zero. */
void graph_reader_clear(struct graph_reader *reader, size_t limit);
void graph_reader_free(struct graph_reader *reader);

void graph_reader_refuse(struct graph_reader *reader, const char *flaw);

/*
 * Between objects: takes a reset or a stream's header, if one comes next. After either, no object
 * refers to the graph so far. At the end of the bytes, this stops `in`.
 */
bool graph_reader_take_reset(struct graph_reader *reader);

/* The result is valid unless `in` has stopped. Earlier objects stay valid even then. */
java_ref graph_reader_object(struct graph_reader *reader);

/* ---- For objects that are too large to keep. A later reference to one is refused. ---- */

/*
 * Takes the start of a new TC_OBJECT or TC_ARRAY, and leaves its contents to the caller. Returns
 * its class, or stops `in` and returns JAVA_NULL if that has another name. NULL is any name.
 */
java_ref graph_reader_open(struct graph_reader *reader, enum type_code code, const char *name);

/* Gives the next bytes of block data, until the next call. Empty if something else comes next. */
struct bytes graph_reader_block_data(struct graph_reader *reader);

/* Takes the end of an open object's extra. */
void graph_reader_close(struct graph_reader *reader);

/* Takes the last object out of the graph again, if it holds no others. */
void graph_reader_drop(struct graph_reader *reader, java_ref object);
