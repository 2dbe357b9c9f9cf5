#include "base/cancel.h"

#include "base/monotonic.h"

#include <errno.h>

/* It is read for each row, and a few milliseconds do not matter. */
#define CHEAP_CLOCK CLOCK_MONOTONIC_COARSE

enum {
    ASK_EVERY_MS = 50
};

static _Thread_local struct watch {
    bool (*is_unwanted)(void *context);
    void *context;
    int64_t due_ms;
    bool is_cancelled;
} watch;

void cancel_watch(bool (*is_unwanted)(void *context), void *context)
{
    watch = (struct watch){is_unwanted, context, clock_ms(CHEAP_CLOCK) + ASK_EVERY_MS, false};
}

void cancel_unwatch(void)
{
    watch = (struct watch){.is_unwanted = NULL};
}

int cancel_check(void)
{
    if (watch.is_unwanted && !watch.is_cancelled && clock_ms(CHEAP_CLOCK) >= watch.due_ms) {
        watch.is_cancelled = watch.is_unwanted(watch.context);
        watch.due_ms = clock_ms(CHEAP_CLOCK) + ASK_EVERY_MS;
    }
    return watch.is_cancelled ? -EINTR : 0;
}
