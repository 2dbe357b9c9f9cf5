/* What the commands that mount share. */
#pragma once

#include "fs/session/options.h"
#include "tools/cli/options.h"

/* Adds the `lists` of each -o to `options`. Returns CLI_PROCEED or an exit status. */
int mount_add_options(struct mount_options *options, struct words lists);

/*
 * `blockfs mount` as mount(8) calls it, for the type fuse.blockfs. Returns mount(8)'s exit status.
 */
int mount_as_helper(int argc, char **argv);

/* background.c: moves a command that serves a mount into the background, once it serves. */

/*
 * Forks unless `in_foreground`, so call it before any thread starts. Returns CLI_PROCEED in the
 * child, which keeps stderr for now. The parent gets an exit status when the child calls
 * background_ready(), or ends.
 */
int background_start(bool in_foreground);

/* Lets the parent go, and sends the log to syslog. In the foreground, tells systemd instead. */
void background_ready(void);
