/*
 * The computed names in a store's mount: views/, .blockfs/ and the ranges of shuffle files. This is
 * all that the driver knows of the views. To add one, give it a row in a table in computed.c.
 */
#pragma once

#include "fs/session/meter.h"
#include "fs/session/passthrough.h"
#include "fs/session/view.h"
#include "store/ops/vfs.h"

#include <blockfs/store.h>
#include <time.h>

/*
 * What the views may know of the mount that they are in. The driver fills it in before the mount
 * serves, and owns all that it points to.
 */
struct mount_info {
    struct bfs_store *store;
    const char *store_path;
    const char *mount_point;
    const char *options;   /* the -o list that is in force */
    const char *event_log; /* an absolute path, or NULL */
    bool has_apps;         /* app= was given */
    const struct passthrough *passthrough;
    const struct meter *meter;
    struct timespec started;
};

/* The root lists this name. No other computed name is listed in a stored directory. */
#define CONTROL_FOLDER ".blockfs"

/* What the files of views/rows and views/json share. It must outlive them. */
struct rows_context {
    struct decoding *decoding;
    struct schemas *schemas;
    struct column_names *names; /* NULL without event_log= and app= */
};

/* What the views of one mount share. */
struct computed {
    const struct mount_info *mount;
    struct rows_context rows;
};

/*
 * Call it before the mount serves. From then on the views' memory counts against the store's limit.
 * `mount` is borrowed. It can fail with -ENOMEM. Either way call computed_stop(), once all of the
 * nodes have been freed.
 */
int computed_start(struct computed *computed, const struct mount_info *mount);
void computed_stop(struct computed *computed);

/*
 * Looks up a name that the store does not hold, in a stored directory. The caller owns the node.
 * Fails with -ENOENT if it is not a computed name either, or with the view's own error.
 */
int computed_look_up(struct computed *computed, struct vfs_name at, struct view_node **found);
bool computed_exists(struct computed *computed, struct vfs_name at);

/* What `caller` would read in .blockfs/metrics, as a string to free. NULL without memory. */
char *metrics_text(const struct mount_info *mount, const struct caller *caller);
