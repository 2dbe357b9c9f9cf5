/*
 * What a pickle builds, with each call noted and not made. Values point into the pickle's bytes and
 * into the tree's arena. They may be shared, and may hold themselves. One thread uses a tree.
 */
#pragma once

#include "base/arena.h"
#include "base/builder.h"

enum py_kind {
    PY_ABSENT, /* no value at all */
    PY_NONE,
    PY_BOOL,
    PY_INT,
    PY_BIG_INT, /* bytes in two's complement, the lowest first */
    PY_FLOAT,
    PY_TEXT, /* UTF-8 that may hold surrogates, and has not been checked */
    PY_BYTES,
    PY_TUPLE, /* or a frozenset */
    PY_LIST,  /* or a set */
    PY_DICT,  /* a list in which keys and values alternate */
    PY_NAME,
    PY_CALL,
};

struct py_value {
    enum py_kind kind;
    uint32_t size; /* of `bytes` or `items` */
    union {
        int64_t number; /* or a float's bits */
        const uint8_t *bytes;
        const struct py_value *items;
        struct py_list *list;
        struct py_name *name;
        struct py_call *call;
    };
};

struct py_list {
    struct py_value *items;
    uint32_t count;
    uint32_t capacity;
    bool is_open; /* it is being spelled, so to meet it again is a cycle */
};

/* What a call of a name gives. */
enum py_meaning {
    PY_UNKNOWN,

    /* pickle_call() gives plain values or names for these. */
    PY_AS_BYTES,
    PY_GETATTR,
    PY_BUILTIN_TYPE,
    PY_SKELETON_CLASS,
    PY_SKELETON_ENUM,
    PY_CLASS_SETSTATE,
    PY_RECONSTRUCTOR,

    PY_CODE, /* a function, or a part of one */
    PY_SET,
    PY_MAPPING,
    PY_COUNTER,
    PY_DEQUE,
    PY_DECIMAL,
    PY_UUID,

    PY_DATE,
    PY_TIME,
    PY_DATETIME,
    PY_TIMEDELTA,
    PY_TIMEZONE,
    PY_ZONEINFO,
    PY_PYTZ_ZONE,
    PY_PYTZ_UTC,

    PY_ROW,
    PY_ROW_CLASS,
    PY_ROW_CONVERTER,
    PY_SCHEMA,
    PY_GROUP,
    PY_LIST_OF_LISTS,
    PY_LABELED_POINT,
    PY_DENSE_VECTOR,
    PY_SPARSE_VECTOR,

    PY_ARRAY,
    PY_PACKED_ARRAY,
    PY_NUMPY_TYPE,
    PY_NUMPY_SCALAR,
    PY_NUMPY_BUFFER,
    PY_NUMPY_ARRAY,
};

/* Something that Python would import, or a class that cloudpickle describes. */
struct py_name {
    struct bytes module; /* may be empty */
    struct bytes name;
    enum py_meaning meaning;
    struct py_value fields; /* a tuple of names, if it is known to be a namedtuple's class */
};

/* A call, and what the pickle then does to its result. */
struct py_call {
    struct py_value callable;
    struct py_value arguments; /* a tuple */
    struct py_value keywords;
    struct py_value state;
    struct py_list items;
    struct py_list entries;        /* as in a PY_DICT */
    const struct sql_type *schema; /* of a PY_SCHEMA, once it is parsed */
    bool is_instance;              /* the callable is known to be the result's class */
    bool is_open;
};

struct pickle_tree {
    struct py_value root;
    struct arena arena;
    uint8_t *spare; /* the rest of the arena's last chunk */
    size_t spare_size;
    size_t chunk_size;
    uint64_t allowance; /* of bytes that it may yet allocate or search */
    bool is_exhausted;  /* it needed more */
};

/*
 * Raises -EBADMSG, and only returns -ENOMEM, also if it needs more than a `memory_limit` that is
 * not zero. Whatever it returns, free the tree's arena.
 *
 * If the root is a list of new pairs, `pair_ends` gains the offset at which each ends, as a
 * uint32_t. What else it gains means nothing. It may be NULL.
 */
int pickle_load(struct pickle_tree *tree, struct bytes pickle, size_t memory_limit,
                struct builder *pair_ends);

/* These two take from the allowance. Without it, or without memory, they give false and NULL. */
static inline bool pickle_spend(struct pickle_tree *tree, uint64_t size)
{
    tree->is_exhausted |= size > tree->allowance;
    tree->allowance -= tree->is_exhausted ? tree->allowance : size;
    return !tree->is_exhausted;
}

/* Zeroed. `size` is not zero. */
void *pickle_allocate(struct pickle_tree *tree, size_t size);

/* These two give PY_ABSENT if the tree cannot grow. */
struct py_value pickle_name(struct pickle_tree *tree, struct bytes module, struct bytes name);
struct py_value pickle_call(struct pickle_tree *tree, struct py_value callable,
                            struct py_value arguments, bool is_instance);

/* Values in a row. */
struct py_items {
    const struct py_value *at;
    size_t count;
};

static inline struct py_items py_items_in(const struct py_list *list)
{
    return (struct py_items){list->items, list->count};
}

static inline bool py_is_sequence(struct py_value value)
{
    return value.kind == PY_TUPLE || value.kind == PY_LIST;
}

/* None, unless it is a tuple, a list or a dict. */
static inline struct py_items py_items_of(struct py_value value)
{
    if (value.kind == PY_LIST || value.kind == PY_DICT)
        return py_items_in(value.list);
    return value.kind == PY_TUPLE ? (struct py_items){value.items, value.size}
                                  : (struct py_items){NULL, 0};
}

/* PY_ABSENT if there is no such item. */
static inline struct py_value py_item(struct py_value value, size_t index)
{
    struct py_items items = py_items_of(value);
    return index < items.count ? items.at[index] : (struct py_value){.kind = PY_ABSENT};
}

static inline struct bytes py_bytes(struct py_value value)
{
    return (struct bytes){value.bytes, value.size};
}

static inline bool py_is_text(struct py_value value, const char *text)
{
    return value.kind == PY_TEXT && bytes_equal(py_bytes(value), bytes_of(text));
}

/* PY_UNKNOWN unless it is the call of a name. */
static inline enum py_meaning py_meaning_of(struct py_value value)
{
    return value.kind == PY_CALL && value.call->callable.kind == PY_NAME
               ? value.call->callable.name->meaning
               : PY_UNKNOWN;
}

/* Whether it is a tuple of just these kinds. */
#define PY_IS_TUPLE_OF(value, ...) \
    py_is_tuple_of(value, (const enum py_kind[]){__VA_ARGS__, PY_ABSENT})

static inline bool py_is_tuple_of(struct py_value value, const enum py_kind *kinds)
{
    if (value.kind != PY_TUPLE)
        return false;
    for (size_t i = 0; i < value.size; i++, kinds++)
        if (*kinds == PY_ABSENT || value.items[i].kind != *kinds)
            return false;
    return *kinds == PY_ABSENT;
}

/* PY_ABSENT unless it is a dict with that key. It takes linear time. */
struct py_value py_lookup(struct py_value dict, const char *key);
