/* Which of the mount's event logs to read for a user, and whether they have changed. */
#pragma once

#include "base/caller.h"
#include "io/io.h"

struct log_choice {
    struct path path;
    uint64_t version; /* of its files, or of the failure; never zero */
};

/*
 * Chooses the one log at `location` that has `app` in its name, or else all of them. `app` may be
 * NULL. Raises -EACCES unless the caller could read all that is chosen, or as event_logs_find().
 */
int log_choose(const char *location, const char *app, const struct caller *caller,
               struct log_choice *choice);
