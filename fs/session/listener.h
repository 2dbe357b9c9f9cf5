/* The TCP socket of listen=. */
#pragma once

#include <netinet/in.h>

union listen_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/*
 * Reads HOST:PORT, where HOST is a numeric address, "localhost", or nothing for every address. No
 * name is looked up, so a mount never waits for DNS. Returns NULL, or else a static text that says
 * what is needed. Equal addresses are equal byte for byte.
 */
const char *listener_parse(const char *text, union listen_address *address);

/*
 * Returns a listening socket for the caller to close. Raises -EADDRINUSE if the port is taken,
 * -EADDRNOTAVAIL if the address is not this machine's, or another error of bind(2).
 */
int listener_open(const union listen_address *address);
