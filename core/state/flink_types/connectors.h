/*
 * The state of Kafka's and the file source, as JSON. Nothing here keeps state or logs.
 *
 * A snapshot holds it as plain bytes, and does not say which connector wrote them. So bytes are
 * taken for a connector's only if they fit its layout from the first to the last. Otherwise each
 * call returns false, and leaves `out` as it was.
 *
 * `split_id` gets bytes that stay the same while the split is being read, whoever reads it.
 */
#pragma once

#include "base/builder.h"

/* The operator state in which a source's readers keep their splits. */
#define SPLITS_STATE "SourceReaderState"

/* `element` is one serialized element of the operator state called `state`. */
bool connector_decode_element(struct bytes state, struct bytes element, struct builder *out,
                              struct builder *split_id);

/* The state of a source's coordinator, which is that of its split enumerator. */
bool connector_decode_coordinator(struct bytes stored, struct builder *out);

/* What some bytes show of the connector that wrote them. */
struct connector_mark {
    const char *name; /* static, such as "a FileSource"; NULL if they fit no layout */
    int32_t version;  /* of its serializer */
};

struct connector_mark connector_of_split(struct bytes element);
struct connector_mark connector_of_coordinator(struct bytes stored);
