/* Moves a command that serves a mount into the background, once it serves. */
#ifndef BLOCKFS_TOOLS_CLI_BACKGROUND_H
#define BLOCKFS_TOOLS_CLI_BACKGROUND_H

#include <stdbool.h>

/*
 * Forks unless `in_foreground`, so call it before any thread starts. Returns CLI_PROCEED in the
 * child, which keeps stderr for now. The parent gets an exit status when the child calls
 * background_ready(), or ends.
 */
int background_start(bool in_foreground);

/* Lets the parent go, and sends the log to syslog. In the foreground, tells systemd instead. */
void background_ready(void);

#endif
