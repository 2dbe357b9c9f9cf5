#include "fs/session/standby.h"

#include "base/cores.h"
#include "base/monotonic.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    POLL_NS = 60 * 1000,
    BURST_GAP_NS = 250 * 1000,
    BURST_REQUESTS = 16, /* with no longer gap between them */
    /* Tasks that only pass a request on crowd the cores for a moment. A job does so all the time.
     */
    CROWDED_LOOKS = 64
};

static int load_file = -1;
static size_t cores;
static _Atomic int64_t last_request_ns;
static atomic_uint burst;
static atomic_flag is_polling = ATOMIC_FLAG_INIT;
static unsigned crowded_looks; /* in a row; for the thread that polls */

void standby_start(void)
{
    load_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    cores = usable_cores();
}

void standby_end(void)
{
    if (load_file >= 0)
        close(load_file);
    load_file = -1;
}

void standby_note_request(void)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns - atomic_exchange(&last_request_ns, now_ns) > BURST_GAP_NS)
        burst = 0;
    else if (burst < BURST_REQUESTS)
        burst++;
}

/* The file reads "0.20 0.18 0.12 1/80 11206", where 1 counts the tasks that can run. */
static bool has_core_for_each_task(void)
{
    char text[128] = "";
    if (pread(load_file, text, sizeof text - 1, 0) <= 0)
        return false;
    const char *slash = strchr(text, '/');
    const char *space = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    return space && strtoul(space, NULL, 10) <= cores;
}

static bool is_machine_busy(void)
{
    crowded_looks = has_core_for_each_task() ? 0 : MIN(crowded_looks + 1, CROWDED_LOOKS);
    return crowded_looks == CROWDED_LOOKS;
}

void standby_await(int device)
{
    if (burst < BURST_REQUESTS || atomic_flag_test_and_set(&is_polling))
        return;
    int64_t end_ns = clock_ns(CLOCK_MONOTONIC) + POLL_NS;
    while (poll(&(struct pollfd){.fd = device, .events = POLLIN}, 1, 0) == 0 &&
           clock_ns(CLOCK_MONOTONIC) < end_ns && !is_machine_busy())
        continue;
    atomic_flag_clear(&is_polling);
}
