#include "fs/session/pin.h"

#include "fs/session/mount_point.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mount.h>
#include <unistd.h>

enum {
    WRITER_POLL_MS = 20,
    FOREVER = -1
};

struct pin {
    int clone; /* the hidden mount */
    int table; /* polls as POLLPRI after each change to the mount table */
    int stop;  /* an eventfd */
    dev_t device;
    bool (*has_writers)(void *context);
    void *context;
    pthread_t thread;
};

/* Returns false if the thread is to stop. */
static bool await_change(const struct pin *pin, int milliseconds)
{
    struct pollfd events[] = {{.fd = pin->stop, .events = POLLIN},
                              {.fd = pin->table, .events = POLLPRI}};
    poll(events, sizeof events / sizeof *events, milliseconds);
    return events[0].revents == 0;
}

static void *hold(void *argument)
{
    const struct pin *pin = argument;
    char path[PATH_MAX];
    while (mount_point_of_device(pin->device, path) == 0 && await_change(pin, FOREVER))
        continue;
    while (pin->has_writers(pin->context) && await_change(pin, WRITER_POLL_MS))
        continue;
    close(pin->clone);
    return NULL;
}

static void discard(struct pin *pin)
{
    const int opened[] = {pin->clone, pin->table, pin->stop};
    for (size_t i = 0; i < sizeof opened / sizeof *opened; i++)
        if (opened[i] >= 0)
            close(opened[i]);
    free(pin);
}

struct pin *pin_new(const char *mount_point, bool (*has_writers)(void *context), void *context)
{
    struct mounted mounted;
    struct pin *pin = mount_point_find(mount_point, &mounted) == 0 ? malloc(sizeof *pin) : NULL;
    if (!pin)
        return NULL;
    *pin = (struct pin){
        .clone = open_tree(AT_FDCWD, mount_point, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC),
        .table = open(MOUNT_TABLE, O_RDONLY | O_CLOEXEC),
        .stop = eventfd(0, EFD_CLOEXEC),
        .device = mounted.device,
        .has_writers = has_writers,
        .context = context,
    };
    if (pin->clone >= 0 && pin->table >= 0 && pin->stop >= 0 &&
        pthread_create(&pin->thread, NULL, hold, pin) == 0)
        return pin;
    discard(pin);
    return NULL;
}

void pin_free(struct pin *pin)
{
    if (!pin)
        return;
    eventfd_write(pin->stop, 1);
    pthread_join(pin->thread, NULL);
    pin->clone = -1; /* the thread has closed it */
    discard(pin);
}
