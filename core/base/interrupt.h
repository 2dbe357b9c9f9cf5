/*
 * Lets a command remove its temporary files before Ctrl-C, a hang-up, a kill or a closed pipe ends
 * it. Call one of the first two functions, and interrupt_deliver() once the work is done.
 */
#pragma once

#include <stdbool.h>

/* From here on those signals are only noted, and the work has to ask interrupt_pending(). */
void interrupt_defer(void);

/*
 * For work that may be cut off anywhere. From here on such a signal silences the command, and
 * another thread calls `tidy` and ends the process, wherever the work is. So does a pipe on
 * standard output that has lost its reader. Returns zero or a negative errno.
 */
int interrupt_at_once(void (*tidy)(void));

bool interrupt_pending(void);

/*
 * Dies of the signal that was noted, if any, so that a calling shell stops its loop too. A later
 * one ends the process as usual.
 */
void interrupt_deliver(void);
