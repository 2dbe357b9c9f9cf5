/*
 * What Flink does when a job restores state that was written with another serializer. The call
 * appends to `why` a phrase that names the worst difference, unless the result is COMPATIBLE_AS_IS.
 */
#pragma once

#include "state/flink_types/type.h"

/* From the best to the worst. */
enum compatibility {
    COMPATIBLE_AS_IS, /* also if Flink only reconfigures the new serializer */
    COMPATIBLE_AFTER_MIGRATION,
    COMPATIBILITY_UNKNOWN, /* it depends on the job's code */
    INCOMPATIBLE,
};

/* How the state is restored, which depends on the backend and on the part of an entry. */
struct restore_rules {
    const char *no_migration; /* NULL, or a phrase such as "Flink does not migrate keys" */
    bool keeps_objects;       /* the old serializer reads it all, and the job gets its objects */
};

/* For a key, a namespace, and in RocksDB the keys of a map state. */
#define KEY_RULES ((struct restore_rules){.no_migration = "Flink does not migrate keys"})

enum compatibility compatibility_under(struct restore_rules rules, const struct type *old,
                                       const struct type *new, struct builder *why);
