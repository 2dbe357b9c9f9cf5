/* A payload's descriptors of its backing file. Failures are logged. */
#ifndef BLOCKFS_STORE_DATA_DESCRIPTORS_H
#define BLOCKFS_STORE_DATA_DESCRIPTORS_H

#include "store/data/io.h"
#include "store/data/payload.h"

/* The payload owns them, and they last until its lock is dropped. Both make the file if need be. */
int payload_reader(struct payload *payload);
int payload_writer(struct payload *payload);

/* For the store's own files: a new descriptor of the backing file, which is made if need be. */
int payload_open_backing(struct payload *payload, int access);

/* As payload_reader(), for use without the lock, while the caller has the file open. */
struct vfs_descriptor payload_lend_reader(struct payload *payload);
void payload_return_reader(struct vfs_descriptor descriptor);

/* Writes to the backing file. On a full disk it frees what can be freed, and tries again. */
int payload_write(struct payload *payload, struct span span, const void *bytes);

#endif
