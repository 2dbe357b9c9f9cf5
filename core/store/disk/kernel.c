/* Inode numbers are given in order, so a table indexed by their low bits holds the newest files. */
#include "store/disk/kernel.h"

#include "store/disk/lock.h"

#include <stdlib.h>

/* Each pins about 1.5 KiB of the kernel's memory. */
enum {
    SLOTS = 32768
};

struct idle_id {
    vfs_ino ino;
    int backing_id;
};

static void lock(struct kernel *kernel)
{
    assert_may_block();
    pthread_mutex_lock(&kernel->lock);
}

static void unlock(struct kernel *kernel)
{
    pthread_mutex_unlock(&kernel->lock);
}

/* Without memory for the table, ids are simply not kept. */
void kernel_set(struct kernel *kernel, const struct vfs_kernel *calls)
{
    lock(kernel);
    kernel->calls = calls;
    free(kernel->idle_ids);
    kernel->idle_ids = calls ? calloc(SLOTS, sizeof *kernel->idle_ids) : NULL;
    unlock(kernel);
}

bool kernel_is_present(const struct kernel *kernel)
{
    return kernel->calls != NULL;
}

int kernel_new_id(const struct kernel *kernel, int fd)
{
    return kernel->calls->attach(kernel->calls->context, fd);
}

void kernel_drop_pages(const struct kernel *kernel, vfs_ino ino)
{
    assert_may_block();
    kernel->calls->drop_pages(kernel->calls->context, ino);
}

void kernel_count_writer(const struct kernel *kernel, int change)
{
    assert_may_block();
    if (kernel->calls && kernel->calls->count_writer)
        kernel->calls->count_writer(kernel->calls->context, change);
}

void kernel_drop_attributes(struct kernel *kernel, vfs_ino ino)
{
    lock(kernel);
    if (kernel->calls)
        kernel->calls->attributes_changed(kernel->calls->context, ino);
    unlock(kernel);
}

/* These three need the lock. */
static struct idle_id *slot_of(const struct kernel *kernel, vfs_ino ino)
{
    return kernel->idle_ids ? &kernel->idle_ids[ino % SLOTS] : NULL;
}

static void detach(const struct kernel *kernel, int backing_id)
{
    if (backing_id && kernel->calls)
        kernel->calls->detach(kernel->calls->context, backing_id);
}

static int take(struct kernel *kernel, vfs_ino ino)
{
    struct idle_id *slot = slot_of(kernel, ino);
    if (!slot || slot->ino != ino)
        return 0;
    int backing_id = slot->backing_id;
    *slot = (struct idle_id){0, 0};
    return backing_id;
}

int kernel_take_id(struct kernel *kernel, vfs_ino ino)
{
    lock(kernel);
    int backing_id = take(kernel, ino);
    unlock(kernel);
    return backing_id;
}

void kernel_free_id(struct kernel *kernel, int backing_id)
{
    lock(kernel);
    detach(kernel, backing_id);
    unlock(kernel);
}

void kernel_keep_id(struct kernel *kernel, vfs_ino ino, int backing_id)
{
    lock(kernel);
    struct idle_id *slot = slot_of(kernel, ino);
    detach(kernel, slot ? slot->backing_id : backing_id);
    if (slot)
        *slot = (struct idle_id){ino, backing_id};
    unlock(kernel);
}

void kernel_drop_id(struct kernel *kernel, vfs_ino ino)
{
    lock(kernel);
    detach(kernel, take(kernel, ino));
    unlock(kernel);
}

/* One at a time, so that no open waits for them all. */
void kernel_drop_all_ids(struct kernel *kernel)
{
    for (size_t i = 0; i < SLOTS; i++) {
        lock(kernel);
        if (kernel->idle_ids && kernel->idle_ids[i].backing_id)
            detach(kernel, take(kernel, kernel->idle_ids[i].ino));
        unlock(kernel);
    }
}
