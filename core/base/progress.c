#include "base/progress.h"

#include "base/monotonic.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define REDRAW_SECONDS 0.1
#define USUAL_COLUMNS 80
#define ERASE_LINE "\r\033[K"

static double next_draw;
static _Atomic bool on_screen;

/* A line that wrapped could not be erased, so it stops short of the last column. */
static void draw(const char *line)
{
    struct winsize window;
    bool knows_width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    fprintf(stderr, ERASE_LINE "%.*s", (knows_width ? window.ws_col : USUAL_COLUMNS) - 1, line);
    fflush(stderr);
    on_screen = true;
}

void progress_show(const char *format, ...)
{
    double now = monotonic_seconds();
    if (now < next_draw)
        return;
    next_draw = now + REDRAW_SECONDS;
    if (!isatty(STDERR_FILENO))
        return;

    char line[2 * USUAL_COLUMNS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    draw(line);
}

void progress_clear(void)
{
    if (!on_screen)
        return;
    fputs(ERASE_LINE, stderr);
    fflush(stderr);
    on_screen = false;
}
