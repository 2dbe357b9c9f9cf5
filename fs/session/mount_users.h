/* What keeps a mount busy. */
#ifndef BLOCKFS_FS_SESSION_MOUNT_USERS_H
#define BLOCKFS_FS_SESSION_MOUNT_USERS_H

/*
 * Tells the user which mounts lie inside the mount on `path`, and which processes use it. It asks
 * nothing of any daemon, so a mount that hangs cannot stop it.
 */
void mount_users_report(const char *path);

#endif
