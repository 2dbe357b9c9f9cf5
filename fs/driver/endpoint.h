/* The HTTP server of listen=: GET /health, and GET /metrics for Prometheus. */
#pragma once

#include "fs/session/health.h"
#include "fs/views/computed.h"

/* Without listen=, `socket` is -1, and the functions do nothing. They raise their errors. */
struct endpoint {
    int socket; /* from listener_open(); the endpoint closes it */
    struct MHD_Daemon *server;
    const struct mount_info *_Atomic mount; /* NULL until it is mounted */
    struct health health;
};

/* Starts threads that answer, at first only that the daemon is starting. */
int endpoint_start(struct endpoint *endpoint);

/* Call it once the mount is made. `mount` and its store are borrowed until endpoint_stop(). */
int endpoint_publish(struct endpoint *endpoint, const struct mount_info *mount);

/* Call it once the mount's connection has ended, or if there never was one. It frees the port. */
void endpoint_stop(struct endpoint *endpoint);
