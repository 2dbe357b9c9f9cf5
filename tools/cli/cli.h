/* What all commands of the blockfs program share: exit statuses and messages. */
#pragma once

#include "spark/managers/mount_root.h"

#include <stdarg.h>
#include <stdio.h>

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1, /* a failure, or a problem found */
    STATUS_USAGE = 2,
};

/*
 * These print one line to stderr, after "blockfs: ". Control characters in it are escaped, so a
 * file name is safe to pass. Those that return a value return the exit status that fits.
 */
void cli_say(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
void cli_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
int cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* What a step of reading the options returns when the command is to go on. */
#define CLI_PROCEED (-1)

/* Calls mount_root_find(), tells the user why if that fails, and returns an exit status. */
int cli_find_mount(const char *path, struct mount_root *root);

/* Writes `text` with control characters and stray bytes as \xNN, as the log does. */
void cli_put_text(const char *text, FILE *stream);
