/* Lines are built on the stack, so that a lack of memory can be logged too. */
#include "base/log.h"

#include "base/error.h"
#include "base/progress.h"
#include "base/repeats.h"
#include "base/utf8.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_to_stderr(enum bfs_log_level level, const char *line)
{
    progress_clear();
    (void)fprintf(stderr, "blockfs: %s%s\n", level == BFS_LOG_WARNING ? "warning: " : "", line);
}

static bfs_log_handler *_Atomic current_handler = print_to_stderr;
static atomic_bool is_limiting;

void bfs_log_set_handler(bfs_log_handler *handler)
{
    atomic_store(&current_handler, handler ? handler : print_to_stderr);
}

void log_limit_repeats(bool should_limit)
{
    is_limiting = should_limit;
    repeats_flush(current_handler);
}

static void deliver(enum bfs_log_level level, const char *format, const char *line)
{
    if (!is_limiting || level == BFS_LOG_INFO || repeats_admit(format, line, current_handler))
        atomic_load (&current_handler)(level, line);
}

struct postponed {
    struct postponed *next;
    enum bfs_log_level level;
    const char *format;
    char line[];
};

static _Thread_local struct postponed *first_postponed;
static _Thread_local struct postponed **end_of_postponed; /* NULL unless lines are postponed */

static bool postpone(enum bfs_log_level level, const char *format, const char *line)
{
    size_t size = strlen(line) + 1;
    struct postponed *kept = end_of_postponed ? malloc(sizeof *kept + size) : NULL;
    if (!kept)
        return false;
    *kept = (struct postponed){NULL, level, format};
    memcpy(kept->line, line, size);
    *end_of_postponed = kept;
    end_of_postponed = &kept->next;
    return true;
}

void log_postpone(void)
{
    end_of_postponed = &first_postponed;
}

void log_drop_postponed(void)
{
    for (struct postponed *next; first_postponed; first_postponed = next) {
        next = first_postponed->next;
        free(first_postponed);
    }
    end_of_postponed = &first_postponed;
}

void log_resume(void)
{
    int saved_errno = errno;
    end_of_postponed = NULL;
    while (first_postponed) {
        struct postponed *kept = first_postponed;
        first_postponed = kept->next;
        deliver(kept->level, kept->format, kept->line);
        free(kept);
    }
    errno = saved_errno;
}

void log_text(enum bfs_log_level level, const char *format, const char *text)
{
    int saved_errno = errno;
    char line[ERROR_TEXT_SIZE * UTF8_ESCAPE_LENGTH];
    *line = '\0';
    for (char *end = line; *text;)
        end = utf8_escape_next(&text, end);
    if (!postpone(level, format, line))
        deliver(level, format, line);
    errno = saved_errno;
}

void log_line(enum bfs_log_level level, const char *format, ...)
{
    static const char cut[] = "...";
    char text[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(text, sizeof text, format, arguments) >= (int)sizeof text)
        memcpy(text + sizeof text - sizeof cut, cut, sizeof cut);
    va_end(arguments);
    log_text(level, format, text);
}
