/*
 * The start of a subtask's stream of operator and broadcast state, which has their serializers.
 * Flink calls it OperatorBackendSerializationProxy.
 */
#ifndef BLOCKFS_STATE_FLINK_UNKEYED_HEADER_H
#define BLOCKFS_STATE_FLINK_UNKEYED_HEADER_H

#include "state/flink/metadata.h"
#include "state/flink_types/type.h"

struct unkeyed_schema {
    struct type item;  /* the key of a broadcast state */
    struct type value; /* of that, or one element of a list */
};

struct unkeyed_header {
    bool is_compressed;
    struct unkeyed_schema *states; /* in the order of the handle's */
};

/* As header_parse(), for the states that `handle` lists. */
const char *unkeyed_header_parse(struct bytes bytes, const struct unkeyed_handle *handle,
                                 const struct type_context *context, struct unkeyed_header *header);

#endif
