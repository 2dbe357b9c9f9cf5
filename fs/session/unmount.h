/* Ends a mount from outside its daemon. */
#pragma once

/*
 * Unmounts the path that the user has `given`, and waits until the daemon has let go of its store.
 * It also fails if the mount is gone but not all is known to be on disk. Raises its errors, and
 * uses SIGALRM.
 */
int unmount_and_wait(const char *given);

/*
 * auto_unmount.c: -o auto_unmount. libfuse has its own, but that needs a fusermount3 of the
 * library's version, and does nothing with an older one.
 */

/*
 * Starts a process that waits for this one to end, and then removes the mount of `source` from
 * `mount_point`, if it is there and dead. Call it before any thread starts. Failures are logged.
 */
int auto_unmount_start(const char *source, const char *mount_point);
