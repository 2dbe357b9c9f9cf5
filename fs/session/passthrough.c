/*
 * We make the ioctls ourselves, because libfuse's wrappers need a request, and the store registers
 * files outside of any.
 *
 * A mapping of a passthrough file can outlive its descriptor, and the daemon is not told when it
 * ends. The store finds out by asking for a lease (F_SETLEASE) on the backing file. So passthrough
 * is off where that does not work: on a filesystem without leases, and on a stacked one such as
 * overlayfs, which hands mappings on to the file below.
 */
#include "fs/session/passthrough.h"

#include "base/file_io.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* As in <linux/fuse.h> since Linux 6.9. */
struct backing_map {
    int32_t fd;
    uint32_t flags;
    uint64_t padding;
};
#define BACKING_OPEN _IOW(229, 1, struct backing_map)
#define BACKING_CLOSE _IOW(229, 2, uint32_t)

__attribute__((format(printf, 2, 3))) static void turn_off(struct passthrough *passthrough,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(passthrough->reason, sizeof passthrough->reason, format, arguments);
    va_end(arguments);
    passthrough->is_on = false;
}

void passthrough_init(struct passthrough *passthrough, bool is_wanted)
{
    *passthrough = (struct passthrough){
        .is_on = true,
        .reason = "the kernel reads and writes disk blocks itself",
        .device = -1,
    };
    if (!is_wanted)
        turn_off(passthrough, "mounted with -o nopassthrough");
}

#ifdef FUSE_CAP_PASSTHROUGH

void passthrough_negotiate(struct passthrough *passthrough, struct fuse_conn_info *connection)
{
    if (!passthrough->is_on)
        return;
    if (!(connection->capable & FUSE_CAP_PASSTHROUGH)) {
        turn_off(passthrough, "passthrough needs Linux 6.9 with CONFIG_FUSE_PASSTHROUGH");
        return;
    }
    connection->want |= FUSE_CAP_PASSTHROUGH;
    connection->max_backing_stack_depth = FUSE_BACKING_STACKED_UNDER;
}

void passthrough_use(struct fuse_file_info *fi, int backing_id)
{
    fi->backing_id = backing_id;
}

#else

void passthrough_negotiate(struct passthrough *passthrough, struct fuse_conn_info *connection)
{
    (void)connection;
    if (passthrough->is_on)
        turn_off(passthrough, "passthrough needs libfuse 3.17, and this was built with %d.%d",
                 FUSE_MAJOR_VERSION, FUSE_MINOR_VERSION);
}

void passthrough_use(struct fuse_file_info *fi, int backing_id)
{
    (void)fi;
    assert(backing_id == 0);
}

#endif

static int open_backing(const struct passthrough *passthrough, int fd)
{
    int id = ioctl(passthrough->device, BACKING_OPEN, &(struct backing_map){.fd = fd});
    return id < 0 ? -errno : id;
}

static int try_backing(const struct passthrough *passthrough, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int id = open_backing(passthrough, fd);
    close(fd);
    if (id < 0)
        return id;
    passthrough_detach(passthrough, id);
    return 0;
}

static bool has_leases(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_granted = lease_finds_writer(fd) == 0;
    close(fd);
    return is_granted;
}

void passthrough_probe(struct passthrough *passthrough, int device, const char *sample_path)
{
    passthrough->device = device;
    int error = passthrough->is_on ? try_backing(passthrough, sample_path) : 0;
    if (error == -EPERM)
        turn_off(passthrough, "passthrough needs root (CAP_SYS_ADMIN)");
    else if (error == -ELOOP)
        turn_off(passthrough, "the store is on overlayfs or another stacked filesystem, "
                              "which hides mappings; put it on a volume");
    else if (error < 0)
        turn_off(passthrough, "a trial of passthrough failed: %s", strerror(-error));
    else if (passthrough->is_on && !has_leases(sample_path))
        turn_off(passthrough,
                 "passthrough needs file leases, and the store's filesystem gives none");
}

int passthrough_attach(const struct passthrough *passthrough, int fd)
{
    int id = passthrough->is_on ? open_backing(passthrough, fd) : 0;
    return id < 0 ? 0 : id;
}

/* It fails only once the connection has ended, which closes every id. */
void passthrough_detach(const struct passthrough *passthrough, int backing_id)
{
    ioctl(passthrough->device, BACKING_CLOSE, &(uint32_t){(uint32_t)backing_id});
}
