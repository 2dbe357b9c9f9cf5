/* Each connection has a thread, so that metrics which are slow to come delay no health check. */
#include "fs/driver/endpoint.h"

#include "base/error.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define PROMETHEUS_TEXT "text/plain; version=0.0.4; charset=utf-8"

enum {
    MAX_CONNECTIONS = 64,
    MAX_CONNECTIONS_PER_CLIENT = 16, /* so that one client cannot shut the health check out */
    IDLE_SECONDS = 10,
};

/* Takes over `body`, which is from malloc(), or NULL for lack of memory. */
static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *type,
                             char *body)
{
    struct MHD_Response *response =
        body ? MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response) {
        free(body);
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result reply_line(struct MHD_Connection *connection, unsigned status,
                                  const char *line)
{
    char *body;
    return reply(connection, status, PLAIN_TEXT, asprintf(&body, "%s\n", line) < 0 ? NULL : body);
}

static enum MHD_Result reply_health(struct MHD_Connection *connection, struct health *health)
{
    struct error_catch caught = {.visit = NULL};
    error_catch(&caught);
    int error = health_check(health);
    error_release(&caught);
    return error ? reply_line(connection, MHD_HTTP_SERVICE_UNAVAILABLE, caught.first.cause)
                 : reply_line(connection, MHD_HTTP_OK, "ok");
}

/* A client has no user of its own, and gets what the daemon's user would read. */
static enum MHD_Result reply_metrics(struct MHD_Connection *connection,
                                     const struct mount_info *mount)
{
    struct caller daemon = {.uid = geteuid(), .gid = getegid()};
    vfs_catch_up(mount->store, VFS_ROOT);
    return reply(connection, MHD_HTTP_OK, PROMETHEUS_TEXT, metrics_text(mount, &daemon));
}

/* This replies as soon as the headers are in, so no body is read, and the connection is closed. */
/* NOLINTBEGIN(readability-non-const-parameter): the library sets the type */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **state)
{
    (void)version;
    (void)upload;
    (void)upload_size;
    (void)state;
    struct endpoint *endpoint = context;
    const struct mount_info *mount = endpoint->mount;
    bool is_health = strcmp(path, "/health") == 0;
    if (!is_health && strcmp(path, "/metrics") != 0)
        return reply_line(connection, MHD_HTTP_NOT_FOUND, "there are only /health and /metrics");
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return reply_line(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET");
    if (!mount)
        return reply_line(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the daemon is still starting");
    return is_health ? reply_health(connection, &endpoint->health)
                     : reply_metrics(connection, mount);
}
/* NOLINTEND(readability-non-const-parameter) */

int endpoint_start(struct endpoint *endpoint)
{
    if (endpoint->socket < 0)
        return 0;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, endpoint->socket, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CONNECTIONS_PER_CLIENT, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    /* select() could not take the high descriptors of a daemon with many open files. */
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;
    endpoint->server = MHD_start_daemon(flags, 0, NULL, NULL, on_request, endpoint,
                                        MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    endpoint->socket = -1; /* it is the server's now */
    return endpoint->server ? 0 : error_explain(-EIO, "cannot start the HTTP server of listen=");
}

int endpoint_publish(struct endpoint *endpoint, const struct mount_info *mount)
{
    if (!endpoint->server)
        return 0;
    int error = health_start(&endpoint->health, mount->mount_point);
    if (error < 0)
        return error_with_errno(error, "cannot start the health check of %s", mount->mount_point);
    endpoint->mount = mount;
    return 0;
}

void endpoint_stop(struct endpoint *endpoint)
{
    if (endpoint->socket >= 0)
        close(endpoint->socket);
    if (endpoint->server)
        MHD_stop_daemon(endpoint->server);
    if (endpoint->mount)
        health_stop(&endpoint->health);
}
