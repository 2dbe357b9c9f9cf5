/*
 * The schemas that users have set for shuffles, as text. They are kept in memory, and charged to
 * whoever set them. Thread-safe.
 */
#pragma once

#include "base/builder.h"
#include "store/ops/vfs.h"

#define SCHEMA_ATTRIBUTE "user.blockfs.schema"

struct schemas;

/* A shuffle of one manager, or of an application. The field for the other is all zeros. */
struct schema_place {
    vfs_ino block_dir; /* of the manager's shuffles; a later manager of that name has another */
    struct vfs_app app;
    int32_t shuffle;
};

/* The store is borrowed. NULL without memory. */
struct schemas *schemas_new(struct bfs_store *store);
void schemas_free(struct schemas *schemas);

/*
 * As setxattr(2), and text that starts at NULL removes the schema. If it is no schema, this logs
 * why and fails with -EINVAL.
 */
int schemas_set(struct schemas *schemas, const struct schema_place *place, struct bytes text,
                uid_t user, int flags);

/* Gives a copy for the caller to free, or NULL if none is set. Fails with -ENOMEM. */
int schemas_get(struct schemas *schemas, const struct schema_place *place, char **text);
