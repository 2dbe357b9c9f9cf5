/*
 * A leftover is a folder spark-UUID or blockmgr-UUID in a watched directory that lies in no other
 * such folder. Spark removes these when it exits, but not when it is killed. The word says nothing
 * of whether its job still runs.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* The length of such a name if the text begins with one, and otherwise zero. */
size_t leftover_name_length(const char *text);

bool is_leftover_name(const char *name);

/*
 * The latest time at which the folder can have been made, in milliseconds since 1970. That is its
 * birth time or, on a disk that records none, its ctime, which nobody can set back.
 */
int64_t leftover_made_by_ms(const struct statx *folder);
