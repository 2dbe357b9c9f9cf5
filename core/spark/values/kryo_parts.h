/* What the files behind kryo_walk.h share. Each bool is false once the walk has stopped. */
#pragma once

#include "base/map_names.h"
#include "spark/values/kryo_walk.h"

/* How to spell an array that is the inside of another value. */
struct inside {
    unsigned levels;      /* of arrays that get no brackets */
    uint64_t most;        /* elements; the rest is spare room */
    struct cursor *names; /* of a Row's fields, as JSON strings with a comma after each */
    struct map_names *repeats;
};

/* ---- kryo_walk.c. `inside` is NULL for a value of its own. ---- */

bool kryo_read_object(struct kryo_walk *walk, const struct inside *inside);
bool kryo_read_slot(struct kryo_walk *walk, struct kryo_class_ref class,
                    const struct inside *inside);

/* The object is then in `last`. */
bool kryo_skip_object(struct kryo_walk *walk);

bool kryo_skip_class(struct kryo_walk *walk);
bool kryo_skip_class_object(struct kryo_walk *walk);

/* Spells an object that has been read before. */
bool kryo_repeat(struct kryo_walk *walk, struct kryo_object object, const struct inside *inside);

/* For JSON that takes no new bytes of the stream. */
bool kryo_charge_repeat(struct kryo_walk *walk, uint64_t size);

/* ---- kryo_bodies.c ---- */

bool kryo_read_body(struct kryo_walk *walk, struct kryo_class_ref class,
                    const struct inside *inside);

/* ---- kryo_leaves.c ---- */

int32_t kryo_walk_int(struct kryo_walk *walk);
int64_t kryo_walk_long(struct kryo_walk *walk);

/* Reads a part that holds no object, by its letter in a layout. */
bool kryo_read_leaf(struct kryo_walk *walk, char letter);

static inline bool kryo_is_damaged(struct kryo_walk *walk, const char *what)
{
    return kryo_walk_stop(walk, KRYO_NONSENSE, "%s is damaged", what);
}

static inline bool kryo_is_going(struct kryo_walk *walk)
{
    return !walk->in.has_failed || kryo_walk_stop(walk, KRYO_CUT, "cut");
}

static inline uint32_t kryo_take_number(struct kryo_walk *walk)
{
    struct cursor *in = &walk->in;
    if (in->rest.size > 0 && in->rest.start[0] < 0x80)
        return take_u8(in);
    struct cursor ahead = *in;
    uint32_t number = take_var(&ahead);
    if (ahead.has_failed && in->rest.size >= 5)
        return kryo_is_damaged(walk, "a varint");
    *in = ahead;
    return number;
}

static inline bool kryo_read_boxed(struct kryo_walk *walk, struct kryo_class_ref class)
{
    walk->last.class.type = class.type;
    walk->last.class.dimensions = 0;
    return kryo_read_leaf(walk, class.type->layout[0]) && kryo_is_going(walk);
}
