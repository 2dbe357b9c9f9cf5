#include "store/data/payload.h"

#include "store/disk/backing.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int create_backing(struct data *data, vfs_ino ino, int access)
{
    int fd;
    int retries = 0;
    while ((fd = backing_open(data->disk, ino, access | O_CREAT | O_EXCL)) == -ENOSPC &&
           space_reclaim(data->space, STORE_PAGE, &retries))
        continue;
    return fd;
}

/*
 * Callers may open more files than the daemon has descriptors. Those beyond its slots open their
 * backing file for each request, so that there are always descriptors left for a save or a sync.
 */
static bool take_slot(struct data *data)
{
    if (--data->descriptor_slots >= 0)
        return true;
    data->descriptor_slots++;
    return false;
}

int payload_open_backing(struct payload *payload, int access)
{
    struct node *node = payload->node;
    int fd = node->has_backing ? backing_open(payload->data->disk, node->ino, access)
                               : create_backing(payload->data, node->ino, access);
    if (fd < 0) {
        payload_failure(payload, fd, "open its backing file");
        return fd == -ENOENT ? -EIO : fd;
    }
    if (!node->has_backing) {
        tree_lock(payload->tree);
        node->has_backing = true;
        tree_unlock(payload->tree);
    }
    return fd;
}

static int open_once(struct payload *payload, int *fd, int access)
{
    assert(lock_is_held(PAYLOAD_LOCK) &&
           (access == O_RDONLY || payload_origin(payload)->holds_its_files));
    if (*fd >= 0)
        return *fd;
    int opened = payload_origin(payload)->open(payload, access);
    if (opened < 0)
        return opened;
    if (!payload->keeps_descriptors)
        payload->keeps_descriptors = take_slot(payload->data);
    return *fd = opened;
}

int payload_reader(struct payload *payload)
{
    return open_once(payload, &payload->read_fd, O_RDONLY);
}

int payload_writer(struct payload *payload)
{
    return open_once(payload, &payload->write_fd, O_WRONLY);
}

struct vfs_descriptor payload_lend_reader(struct payload *payload)
{
    int fd = payload_reader(payload);
    bool is_own = fd >= 0 && !payload->keeps_descriptors;
    if (is_own)
        payload->read_fd = -1;
    return (struct vfs_descriptor){fd, is_own};
}

void vfs_return_descriptor(struct vfs_descriptor descriptor)
{
    if (descriptor.is_own)
        close(descriptor.fd);
}

int payload_write(struct payload *payload, struct span span, const void *bytes)
{
    int fd = payload_writer(payload);
    if (fd < 0)
        return fd;
    int error;
    int retries = 0;
    while ((error = backing_write(fd, span, bytes)) == -ENOSPC &&
           space_reclaim(payload->data->space, span.end - span.start, &retries))
        continue;
    return error;
}
