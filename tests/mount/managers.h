#pragma once

#include "tests/support/mount.h"

/* A command that prints, on one line, what the type directories of "mnt" hold. */
#define SHOWN "cd mnt; find rdd shuffle broadcast temp -mindepth 1 -type f -o -empty | sort | xargs"

/* One field of a manager in the status of "mnt", as jq prints it. */
static inline const char *manager_field(const char *manager, const char *field)
{
    return sh("blockfs status --json mnt | jq -r '.managers[] | select(.name == \"%s\").%s'",
              manager, field);
}
