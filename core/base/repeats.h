/*
 * Limits repeated lines in the log, since a client can repeat a mistake a million times. In ten
 * seconds the very same line is logged five times at most, and lines of the same format a hundred
 * times. The rest are only counted. Thread-safe.
 */
#pragma once

#include <blockfs/log.h>
#include <stdbool.h>

/* Whether to log `line`, which `format` made. `handler` gets the counts that have come due. */
bool repeats_admit(const char *format, const char *line, bfs_log_handler *handler);

/* Gives `handler` all counts, and starts afresh. */
void repeats_flush(bfs_log_handler *handler);
