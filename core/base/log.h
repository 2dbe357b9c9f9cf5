/* Writing to the log of <blockfs/log.h>. Thread-safe; errno is left alone. */
#ifndef BLOCKFS_BASE_LOG_H
#define BLOCKFS_BASE_LOG_H

#include <blockfs/log.h>
#include <stdbool.h>

void log_line(enum bfs_log_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/*
 * Logs an error that ends in ": " and the text of the negative errno `error`, and returns `error`.
 */
int log_failure(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Logs an error that explains itself, and returns `error`. */
int log_refusal(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/*
 * For a handler: the `error` that the line in hand was logged with. Zero for a line of log_line(),
 * and for one that was held back.
 */
int log_line_error(void);

/*
 * Holds back this thread's lines until log_resume(), since writing one can block, and a lock that
 * others need must not wait for that. The two do not nest.
 */
void log_postpone(void);
void log_resume(void);

/* For a daemon: limits warnings and errors as repeats.h says. Any call logs the pending counts. */
void log_limit_repeats(bool should_limit);

#endif
