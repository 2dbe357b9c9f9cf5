#include "fs/session/listener.h"

#include "base/error.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A daemon that was killed holds its port a moment longer. */
enum {
    BIND_TRIES = 50,
    BIND_PAUSE_US = 20 * 1000
};

static bool parse_host(const char *host, in_port_t port, union listen_address *address)
{
    memset(address, 0, sizeof *address);
    if (strcasecmp(host, "localhost") == 0)
        host = "127.0.0.1";
    if (inet_pton(AF_INET, host, &address->v4.sin_addr) == 1) {
        address->v4.sin_family = AF_INET;
        address->v4.sin_port = htons(port);
        return true;
    }
    address->v6.sin6_family = AF_INET6;
    address->v6.sin6_port = htons(port);
    return !host[0] || inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
}

const char *listener_parse(const char *text, union listen_address *address)
{
    const char *colon = strrchr(text, ':');
    if (!colon || strchr(text, '/') || strchr(colon, ']'))
        return "HOST:PORT, such as 127.0.0.1:9464, or :9464 for every address";
    const char *digits = colon + 1;
    unsigned long port = digits[strspn(digits, "0123456789")] ? 0 : strtoul(digits, NULL, 10);
    if (port == 0 || port > UINT16_MAX)
        return "a port from 1 to 65535";

    int length = (int)(colon - text);
    int brackets = text[0] == '[' && colon[-1] == ']';
    char host[INET6_ADDRSTRLEN + 1];
    snprintf(host, sizeof host, "%.*s", length - 2 * brackets, text + brackets);
    if (!brackets && strchr(host, ':'))
        return "brackets around an IPv6 address, as in [::1]:9464";
    return parse_host(host, (in_port_t)port, address)
               ? NULL
               : "a numeric address or localhost before the port, or nothing for every address";
}

static socklen_t size_of(const union listen_address *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

static bool is_every_address(const union listen_address *address)
{
    return address->any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

/* SO_REUSEADDR lets us bind while the connections of an earlier daemon linger. */
static int try_listen(const union listen_address *address)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (is_every_address(address))
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, &address->any, size_of(address)) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int error = -errno;
    close(fd);
    return error;
}

static int explain(int error, const union listen_address *address)
{
    char host[INET6_ADDRSTRLEN] = "";
    char port[NI_MAXSERV] = "";
    getnameinfo(&address->any, size_of(address), host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    const char *cause = error == -EADDRINUSE      ? "another process has that port"
                        : error == -EADDRNOTAVAIL ? "this machine has no such address"
                                                  : strerror(-error);
    return error_explain(error, "cannot listen on port %s of %s: %s", port,
                         is_every_address(address) ? "every address" : host, cause);
}

static int listen_patiently(const union listen_address *address)
{
    int fd = try_listen(address);
    for (int try = 1; try < BIND_TRIES && fd == -EADDRINUSE; try++) {
        usleep(BIND_PAUSE_US);
        fd = try_listen(address);
    }
    return fd;
}

int listener_open(const union listen_address *address)
{
    int fd = listen_patiently(address);
    if (fd == -EAFNOSUPPORT && is_every_address(address)) /* a kernel without IPv6 */
        fd = listen_patiently(&(union listen_address){
            .v4 = {.sin_family = AF_INET, .sin_port = address->v6.sin6_port}});
    return fd < 0 ? explain(fd, address) : fd;
}
