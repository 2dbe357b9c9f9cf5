/*
 * The state header, in which a subtask lists its keyed states and their serializers. Flink calls it
 * KeyedBackendSerializationProxy.
 */
#pragma once

#include "state/flink_types/type.h"

enum state_kind {
    STATE_VALUE,
    STATE_LIST,
    STATE_MAP,
    STATE_REDUCING,
    STATE_AGGREGATING,
    STATE_TIMER
};

/* The types of a state's parts. None is NULL: one that is missing is TYPE_UNKNOWN. */
struct state_schema {
    struct name name;
    const struct type *key;
    const struct type *namespace;
    const struct type *item;  /* a map's key */
    const struct type *value; /* one element, or one value of a map, without its TTL */
    enum state_kind kind;
    bool has_ttl;
    bool is_async; /* ForSt's own kind of state, for the asynchronous API */
};

struct state_header {
    bool is_compressed;
    size_t count;
    struct state_schema *states;
};

/* The bytes of a string literal, which may hold zeros, to be sought in a header. */
#define MARK(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

/* The one refusal of a header, keyed or not, that does not blame it. */
extern const char newer_header[];

/*
 * Returns NULL, or a static phrase that says what is wrong. Running out of memory only shows in the
 * arena's has_failed. The header lives in the arena, and does not point into `bytes`.
 */
const char *header_parse(struct bytes bytes, const struct type_context *context,
                         struct state_header *header);

/* "VALUE" and so on. The string is static. */
const char *state_kind_name(enum state_kind kind);
