/* A read-only mount of a streaming job's state. */
#pragma once

#include "fs/session/options.h"

/*
 * Mounts, calls `on_ready`, and serves until the mount ends. Call it before any thread starts.
 * Failures raise an error.
 */
int serve_state(const char *snapshot, const char *mount_point, const struct mount_options *options,
                void (*on_ready)(void));
