#ifndef BLOCKFS_TOOLS_CLI_MOUNT_H
#define BLOCKFS_TOOLS_CLI_MOUNT_H

#include "fs/session/options.h"
#include "tools/cli/options.h"

/* Adds the `lists` of each -o to `options`. Returns CLI_PROCEED or an exit status. */
int mount_add_options(struct mount_options *options, struct words lists);

/*
 * `blockfs mount` as mount(8) calls it, for the type fuse.blockfs. Returns mount(8)'s exit status.
 */
int mount_as_helper(int argc, char **argv);

#endif
