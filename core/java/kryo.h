/* Values in Kryo 2 and Kryo 5, as JSON. */
#pragma once

#include "java/kryo_classes.h"
#include "java/utf.h"

/* In one value. */
#define KRYO_MAX_CLASS_NAMES 64
#define KRYO_MAX_DEPTH 64

enum {
    KRYO_NULL = 0,
    KRYO_BY_NAME = 1,    /* as a class's tag */
    KRYO_NEW_OBJECT = 1, /* as an object's mark */
    KRYO_FIRST_ID = 2    /* as either: what is added to an id */
};

struct kryo_reader {
    struct cursor *in;
    struct builder *out;
    const struct kryo_registry *registry;
    unsigned key_depth; /* the number of maps in whose key the value lies */
    bool is_skipping;   /* `out` will be thrown away */

    /* The rest is for kryo_read() to set. */
    bool is_version_5;
    unsigned depth;
    struct builder objects; /* where each one's JSON is, for those that are referred to again */
    size_t bytes_to_repeat; /* a limit, since each repeat could double the JSON */
    size_t name_count;
    struct kryo_class *named; /* KRYO_MAX_CLASS_NAMES */
};

/*
 * Appends one value. After a failure, the cursor and `out` are undefined. Kryo can be set up in
 * ways that its bytes do not show, so no failure proves them wrong.
 */
bool kryo_read(struct kryo_reader reader);

/* The first byte has a flag, a bit that says whether more follows, and the lowest 6 bits. */
uint64_t kryo_take_flagged(struct cursor *in, bool *flag);

int32_t kryo_take_int(struct cursor *in);

/* Appends the text of a string, escaped but without quotes. */
bool kryo_read_string(struct cursor *in, struct builder *out);

/* ---- What kryo.c, which follows the objects, shares with kryo_scalar.c, which spells them ---- */

/* Appends a value that is no container, from after its mark. A string gets no quotes. */
bool kryo_read_scalar(struct kryo_reader *reader, enum kryo_form form);

/* Appends the same for a field of an object, from its mark on. Null fails. */
bool kryo_read_field(struct kryo_reader *reader, enum kryo_form form);

/* Keeps the objects whose JSON starts at or after `offset` from being referred to. */
void kryo_forget_from(struct kryo_reader *reader, size_t offset);

/* Reads a tag. False for null. */
bool kryo_take_class(struct kryo_reader *reader, struct kryo_class *class);
