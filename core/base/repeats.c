#include "base/repeats.h"

#include "base/monotonic.h"

#include <bsd/string.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

enum {
    WINDOW_SECONDS = 10,
    SAME_LINES = 5,
    SAME_MESSAGES = 100,
    WINDOWS = 32,
    REMEMBERED_SIZE = 512
};

struct window {
    uint64_t key;
    time_t since;
    unsigned long admitted; /* zero while it is free */
    unsigned long left_out;
    char last[REMEMBERED_SIZE]; /* that was left out */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct window by_line[WINDOWS];
static struct window by_message[WINDOWS];

static void close_window(struct window *window, bfs_log_handler *handler)
{
    char line[REMEMBERED_SIZE + 64];
    if (window->left_out > 0) {
        snprintf(line, sizeof line, "left out %lu lines like this: %s", window->left_out,
                 window->last);
        handler(BFS_LOG_WARNING, line);
    }
    window->admitted = window->left_out = 0;
}

/* NULL if all are taken by others. */
static struct window *window_for(struct window windows[WINDOWS], uint64_t key,
                                 bfs_log_handler *handler)
{
    time_t now = monotonic_ms() / 1000;
    struct window *found = NULL;
    for (struct window *window = windows; window < windows + WINDOWS; window++) {
        if (now - window->since > WINDOW_SECONDS)
            close_window(window, handler);
        if (window->admitted > 0 ? window->key == key : !found)
            found = window;
    }
    if (found && found->admitted == 0)
        *found = (struct window){.key = key, .since = now};
    return found;
}

static bool admit(struct window *window, unsigned long most, const char *line)
{
    if (window && window->admitted == most) {
        window->left_out++;
        strlcpy(window->last, line, sizeof window->last);
        return false;
    }
    if (window)
        window->admitted++;
    return true;
}

bool repeats_admit(const char *format, const char *line, bfs_log_handler *handler)
{
    pthread_mutex_lock(&lock);
    bool is_admitted =
        admit(window_for(by_line, XXH3_64bits(line, strlen(line)), handler), SAME_LINES, line) &&
        admit(window_for(by_message, (uintptr_t)format, handler), SAME_MESSAGES, line);
    pthread_mutex_unlock(&lock);
    return is_admitted;
}

void repeats_flush(bfs_log_handler *handler)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < WINDOWS; i++) {
        close_window(&by_line[i], handler);
        close_window(&by_message[i], handler);
    }
    pthread_mutex_unlock(&lock);
}
