/* One line of progress on stderr, redrawn in place. Nothing shows unless stderr is a terminal. */
#pragma once

/* Cheap enough for an inner loop: it draws ten times a second at most. The text is ASCII. For a
 * command's main thread. */
void progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Erases the line. Call it before printing to stdout; the log does so itself. */
void progress_clear(void);
