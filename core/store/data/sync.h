/* fsync(2). The caller holds no lock, and failures are logged. */
#ifndef BLOCKFS_STORE_DATA_SYNC_H
#define BLOCKFS_STORE_DATA_SYNC_H

#include "store/data/files.h"
#include "store/data/payload.h"

/* Makes the file's bytes, and all names and attributes in the store, survive a power cut. */
int vfs_sync(struct vfs_file *file);

/* That, for one of the store's own files. */
int payload_sync(struct payload *payload);

/* The same for names and attributes alone. */
int sync_names(struct data *data);

#endif
