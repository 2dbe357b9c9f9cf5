/*
 * What Flink does when a job restores state that was written with another serializer. Each call
 * appends to `why` a phrase that names the worst difference, unless the result is COMPATIBLE_AS_IS.
 */
#ifndef BLOCKFS_FLINK_COMPATIBILITY_H
#define BLOCKFS_FLINK_COMPATIBILITY_H

#include "flink/serializers/type.h"

/* From the best to the worst. */
enum compatibility {
    COMPATIBLE_AS_IS, /* also if Flink only reconfigures the new serializer */
    COMPATIBLE_AFTER_MIGRATION,
    COMPATIBILITY_UNKNOWN, /* it depends on the job's code */
    INCOMPATIBLE,
};

enum compatibility type_compatibility(const struct type *old, const struct type *new,
                                      struct builder *why);

/* For what Flink never migrates: a key, a namespace, and in RocksDB the keys of a map state. */
enum compatibility key_compatibility(const struct type *old, const struct type *new,
                                     struct builder *why);

/* `is_flink_2` is about the new job. */
enum compatibility ttl_compatibility(bool had_ttl, bool has_ttl, bool is_flink_2,
                                     struct builder *why);

#endif
