/* Writing to the log of <blockfs/log.h>. Thread-safe; errno is left alone. */
#pragma once

#include <blockfs/log.h>
#include <stdbool.h>

/* For warnings and notes. A failure raises an error instead; see error.h. */
void log_line(enum bfs_log_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same for a text of less than ERROR_TEXT_SIZE bytes. Lines count as repeats of each other if
 * they share `format`. */
void log_text(enum bfs_log_level level, const char *format, const char *text);

/*
 * Holds back this thread's lines until log_resume(), since writing one can block, and a lock that
 * others need must not wait for that. The two do not nest.
 */
void log_postpone(void);
void log_resume(void);
void log_drop_postponed(void); /* between the two: the lines so far are never written */

/* For a daemon: limits warnings and errors as repeats.h says. Any call logs the pending counts. */
void log_limit_repeats(bool should_limit);
