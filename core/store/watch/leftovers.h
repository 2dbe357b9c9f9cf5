/*
 * Counts those of a watched directory's leftovers that are older than the mount, for the status.
 * spark/managers/leftover.h defines the word.
 *
 * The watcher's scan finds them. Their sizes take a look at every file, so a thread of their own
 * measures them, for which neither the mount nor a request waits. It measures each once, and again
 * only if it has changed and somebody asks for the status.
 */
#pragma once

#include "store/watch/watched.h"

/* ---- The caller does not hold the tree's lock ---- */

/* Before the watcher starts, and after it has stopped. The second accepts one that never began. */
int leftovers_start(struct watched *watched);
void leftovers_stop(struct watched *watched);

/* For the watcher: a scan has come to this directory, which is open as `fd`. */
void leftovers_note_directory(struct watched *watched, struct node *directory, const char *name,
                              int fd);

/* For the watcher: something in this directory has changed. */
void leftovers_note_change(struct watched *watched, vfs_ino directory);

/* ---- The caller holds it ---- */

/* Gives the sizes as they were last measured, and has those that changed measured again. */
struct vfs_leftovers leftovers_count(struct watched *watched);
