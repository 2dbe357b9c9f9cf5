/* Lets a long piece of work ask whether anyone still wants its result. The state is per thread. */
#pragma once

#include <stdbool.h>

/* Until cancel_unwatch(), `is_unwanted` is asked every 50 ms or so, from within cancel_check(). */
void cancel_watch(bool (*is_unwanted)(void *context), void *context);
void cancel_unwatch(void);

/* Zero, or -EINTR from the first time that the answer is yes. Cheap enough for an inner loop. */
int cancel_check(void);
