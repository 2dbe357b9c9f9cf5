/* What the kinds in Kryo share. No object there tells its size, so they look ahead for its end. */
#pragma once

#include "spark/rows/row_reader.h"
#include "spark/values/kryo_walk.h"

enum {
    KRYO_HEAD_SIZE = 128 /* it holds the class, mark and sizes of a carrier of rows */
};

/* The bytes from the reader's offset on. */
struct kryo_window {
    struct bytes bytes;
    bool is_last;  /* the block ends with them */
    bool is_stuck; /* no more can be had, and kryo_refuse_cut() says why */
};

/* At least `size` bytes, unless it is stuck. They last until the next peek. */
struct kryo_window kryo_look(struct row_reader *reader, size_t size);

/* For a stuck window that ends inside `what`. Returns an error of row_kind_read(). */
int kryo_refuse_cut(struct row_reader *reader, const char *what);

/* The same for a walk that has stopped in a window. */
int kryo_refuse_walk(struct row_reader *reader, const struct kryo_walk *walk);

/* Returns zero at the block's end, and otherwise an error. */
int kryo_expect_end(struct row_reader *reader);

/* Each takes the tag of that class and the mark of a new object, or else leaves the cursor. */
bool kryo_take_new(struct cursor *in, enum kryo_id id);
bool kryo_take_new_named(struct cursor *in, const char *name);
