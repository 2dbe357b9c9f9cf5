/*
 * Python's pickles as JSON. They are read as data: nothing is imported or run. Each call needs the
 * whole pickle and no more. It appends to `out`, or else nothing, and raises -EBADMSG with the
 * cause and its offset within the pickle. A lack of memory is left in `out->has_failed`. What a
 * call holds meanwhile is bounded by `out->limit` too. Thread-safe.
 */
#pragma once

#include "spark/values/pair.h"

/* Whether bytes of that size, which begin with `head`, are a pickle and not some other array. */
bool pickle_starts(struct bytes head, uint64_t size);

/* A batch of an RDD or a shuffle: one line for each item of its list, tuple or array. */
int pickle_put_items(struct builder *out, struct bytes pickle);

/* A batch of a shuffle by key. It appends nothing, and returns a lack of memory as -ENOMEM. */
int pickle_visit_pairs(struct bytes pickle, struct pair_visitor *visitor);

/* A broadcast variable: one line for the whole value. */
int pickle_put_value(struct builder *out, struct bytes pickle);

/* The same within a line. Instead of raising an error, it returns false. */
bool pickle_put_nested(struct builder *out, struct bytes pickle);

/* Whether it holds a task's closure, and so perhaps credentials. The pickle may be damaged. */
bool pickle_holds_function(struct bytes pickle);
