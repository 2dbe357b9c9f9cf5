/*
 * Runs rclone, the one client of all remote stores. It is told only to list, and to copy to this
 * machine. Thread-safe. A call returns once its process has ended, and the process dies with ours.
 *
 * Calls fail with IO_STORE_FAILED, and then fill in `why`. They raise nothing.
 */
#pragma once

#include "io/url.h"

#include <stdio.h>

enum list_mode {
    LIST_FOLDER,
    LIST_TREE,
    LIST_ITSELF, /* the one entry of a file, or anything else if it is none */
    LIST_FILES,  /* only by rclone_list_files() */
};

/*
 * Gives the output of `rclone lsjson`, which the caller closes. What does not exist gives an empty
 * listing or -ENOENT.
 */
int rclone_list(const struct url *url, enum list_mode mode, FILE **listing, struct error *why);

/* The same for those of `keys`, one on a line, that are files. Paths are from the root of `url`. */
int rclone_list_files(const struct url *url, struct bytes keys, FILE **listing, struct error *why);

/*
 * Copies each of `keys`, one on a line, from the root of `url` to FOLDER/KEY. One that does not
 * exist is left out. Returns -EAGAIN, with `why`, if that happened to a file that vanished or
 * changed on the way. A hasty copy saves a request for each file, so the caller must check sizes.
 */
int rclone_copy(const struct url *url, struct bytes keys, const char *folder, bool is_hasty,
                struct error *why);

/* For a process that is about to die: ends every rclone. Other threads' calls never return. */
void rclone_abandon(void);

/* ---- For rclone.c ---- */

/* Appends rclone's whole environment, each NAME=VALUE with its NUL. */
int rclone_environment(const struct url *url, struct builder *variables, struct error *why);

/* Whether a line of rclone's log tells only of a file that vanished or changed. */
bool rclone_tells_of_change(const char *line);

/* Words the failure that rclone's log tells of. */
int rclone_explain(const char *log, struct error *why);

/* Fills in `why`, and returns IO_STORE_FAILED. */
int store_failure(struct error *why, const char *format, ...) __attribute__((format(printf, 2, 3)));
