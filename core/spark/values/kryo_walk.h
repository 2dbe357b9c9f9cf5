/*
 * Objects in Spark's Kryo, skipped or spelled as JSON. An object is the tag of its class, a mark
 * and a body, as java/kryo.c describes. But Spark writes numbers at their full width,
 * little-endian. Nothing here raises an error, and one thread uses a walk at a time.
 */
#pragma once

#include "base/cursor.h"
#include "spark/values/kryo_types.h"

enum {
    KRYO_MOST_BYTES = 1 << 30, /* of one object at the top level */
    KRYO_MOST_LEVELS = 1000,
    KRYO_MOST_NAMES = 128, /* of classes, in one such object */
    KRYO_FLAW_SIZE = 400
};

/* What a stream does not say about itself. All but `line` are zero at Spark's defaults. */
struct kryo_dialect {
    enum spark_line line;
    bool has_varints;    /* spark.kryo.unsafe=false; such a walk can only skip */
    bool lacks_marks;    /* spark.kryo.referenceTracking=false */
    unsigned registered; /* classes of the job's */
};

/* From KRYO_FOREIGN_CLASS on, the bytes themselves made sense. */
enum kryo_stop {
    KRYO_GOING,
    KRYO_CUT, /* the bytes ended */
    KRYO_NONSENSE,
    KRYO_FOREIGN_CLASS, /* whose name the stream gives */
    KRYO_BEYOND_LIMIT,
    KRYO_NO_MEMORY
};

struct kryo_object {
    struct kryo_class_ref class;
    uint32_t start, end; /* of its body, in the walk's bytes; `end` is zero until it is read */
};

struct kryo_name {
    struct bytes stored;
    struct kryo_class_ref class;
};

/* Of the map's entry that is being spelled. */
struct kryo_key {
    size_t start; /* in `out` */
    bool is_text;
};

struct kryo_walk {
    struct cursor in;
    struct builder *out; /* NULL to skip */
    struct kryo_dialect dialect;

    enum kryo_stop stop;
    size_t stopped_at;
    char flaw[KRYO_FLAW_SIZE]; /* empty for KRYO_CUT */
    bool depends_on_line;      /* the other line of Spark would read these bytes differently */
    bool depends_on_registered;
    bool has_nulls;
    uint64_t signature;      /* a hash of the classes in the last top-level object */
    bool has_configuration;  /* Hadoop's, which can hold credentials */
    struct kryo_object last; /* that was read; no type for null */

    /* Bits of evidence that the numbers are varints or big-endian, and proof that they are not. */
    int64_t doubt;
    bool has_full_widths;

    /* The rest is private. */
    const uint8_t *start;
    const struct kryo_class_ref *by_id;
    struct builder objects;
    struct kryo_name names[KRYO_MOST_NAMES];
    size_t name_count, names_cached;
    unsigned depth;
    unsigned pair_depth; /* how many of those levels, from the top on, are Tuple2s */
    bool is_repeating;
    bool is_in_schema;
    bool is_in_internal_row;
    uint64_t bytes_to_repeat;
    uint64_t weighed; /* the last number, whose repeats are no new evidence */
    struct kryo_key key;
};

/* `bytes` are at most KRYO_MOST_BYTES. End the walk with kryo_walk_free(). */
void kryo_walk_start(struct kryo_walk *walk, struct bytes bytes, struct kryo_dialect dialect,
                     struct builder *out);
void kryo_walk_free(struct kryo_walk *walk);

static inline size_t kryo_walk_offset(const struct kryo_walk *walk)
{
    return (size_t)(walk->in.rest.start - walk->start);
}

/* Each of these returns false once the walk has stopped. `out` is then undefined. */

/* An object at the top level, where the numbers of names and objects start again. */
bool kryo_walk_top(struct kryo_walk *walk);

/* For a caller that takes an object apart itself: one within it. */
bool kryo_walk_inner(struct kryo_walk *walk);

/* The same for only the class and mark of a new one. */
bool kryo_walk_enter(struct kryo_walk *walk, struct kryo_class_ref *class);

/* Counts the names and objects that such a caller has passed before the walk's bytes. */
void kryo_walk_assume(struct kryo_walk *walk, size_t name_count, size_t object_count);

/* The first cause is kept. Returns false. */
bool kryo_walk_stop(struct kryo_walk *walk, enum kryo_stop stop, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A string as it is stored. */
struct bytes kryo_take_string(struct cursor *in);
