#include "tools/cli/state_lines.h"

#include "tools/cli/cli.h"

#include <errno.h>
#include <stdio.h>

/* The cause is given here, since errno is the writing thread's own. head(1) needs no message. */
static bool write_lines(const struct builder *lines)
{
    static bool has_failed;
    if (has_failed || lines->size == 0 || fwrite(lines->start, lines->size, 1, stdout) == 1)
        return !has_failed;
    if (errno != EPIPE)
        cli_note("cannot write to standard output: %s", strerror(errno));
    clearerr(stdout);
    has_failed = true;
    return false;
}

bool flush_lines(struct builder *lines)
{
    if (lines->has_failed) {
        cli_note("out of memory");
        return false;
    }
    bool is_written = write_lines(lines);
    lines->size = 0;
    return is_written;
}
