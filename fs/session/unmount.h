/* Ends a mount from outside its daemon. */
#ifndef BLOCKFS_FS_SESSION_UNMOUNT_H
#define BLOCKFS_FS_SESSION_UNMOUNT_H

/*
 * Unmounts the path that the user has `given`, and waits until the daemon has let go of its store.
 * It also fails if the mount is gone but not all is known to be on disk. Raises its errors, and
 * uses SIGALRM.
 */
int unmount_and_wait(const char *given);

#endif
