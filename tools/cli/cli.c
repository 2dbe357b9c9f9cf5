#include "tools/cli/cli.h"

#include "base/progress.h"
#include "base/utf8.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void cli_put_text(const char *text, FILE *stream)
{
    for (char escaped[UTF8_ESCAPED_SIZE]; *text;) {
        utf8_escape_next(&text, escaped);
        fputs(escaped, stream);
    }
}

void cli_say(const char *format, va_list arguments)
{
    char *message;
    if (vasprintf(&message, format, arguments) < 0)
        message = NULL;
    progress_clear();
    fputs("blockfs: ", stderr);
    cli_put_text(message ? message : "out of memory", stderr);
    fputc('\n', stderr);
    free(message);
}

void cli_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cli_say(format, arguments);
    va_end(arguments);
}

int cli_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    cli_say(format, arguments);
    va_end(arguments);
    return STATUS_FAILED;
}

int cli_find_mount(const char *path, struct mount_root *root)
{
    int error = mount_root_find(path, root);
    switch (error) {
    case 0:
        return STATUS_DONE;
    case -ENOSYS: /* which has said that /proc is missing */
        return STATUS_FAILED;
    case -EMEDIUMTYPE:
        return cli_fail("%s is not on a blockfs mount", path);
    case -ENOTCONN:
        return cli_fail("%s: the mount's daemon is gone; run 'blockfs mount' again to recover",
                        path);
    case -EACCES:
        return cli_fail("%s: %s (another user's mount needs -o allow_other)", path,
                        strerror(EACCES));
    default:
        return cli_fail("%s: %s", path, strerror(-error));
    }
}
