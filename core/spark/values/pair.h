/* The keys and values in an RDD's shuffle, for those who count them and show only the keys. */
#pragma once

#include "base/builder.h"

enum {
    PAIR_NO_TAG = -1
};

struct pair {
    struct bytes key; /* as JSON */
    size_t size;      /* of the key and the value, as they are serialized */
    size_t listed;    /* the value's number of items, if it is a list of Python's */
    int tag;          /* if each of those is (n, anything), with one n from 0 to 127 for all */
};

/* One thread uses it at a time. Whoever sets `visit` frees `keys`. */
struct pair_visitor {
    void (*visit)(void *context, const struct pair *pair); /* The pair lasts for the call. */
    void *context;
    struct builder keys; /* room in which they are spelled */
};
