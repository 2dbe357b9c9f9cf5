/*
 * Keeps a mount's connection alive after an unmount, until the last writer's RELEASE has arrived.
 *
 * The kernel drops its queued requests as the connection ends, and an unmount ends it just as an
 * abort does. So a writer without a RELEASE may have closed its file, or been cut off, and the
 * store must assume the worse. The pin is a hidden second mount of the filesystem. It does not make
 * the first one busy, and it does not delay an abort.
 */
#ifndef BLOCKFS_FS_SESSION_PIN_H
#define BLOCKFS_FS_SESSION_PIN_H

#include <stdbool.h>

struct pin;

/*
 * Pins what has just been mounted on `mount_point`. A thread of the pin's own calls `has_writers`.
 * Returns NULL if it cannot, as for a daemon without CAP_SYS_ADMIN.
 */
struct pin *pin_new(const char *mount_point, bool (*has_writers)(void *context), void *context);

/* Call it once the connection has ended. Takes NULL too. */
void pin_free(struct pin *pin);

#endif
