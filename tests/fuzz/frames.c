/* The input is what a peer sends on loopback: a response and its chunks, or the steps of SASL. */
#include "base/error.h"
#include "spark/live/connection.h"
#include "tests/fuzz/fuzz.h"

#include <netinet/in.h>
#include <unistd.h>

static int listener = -1;
static struct live_location peer = {"1", "127.0.0.1", 0};

static void start_listening(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0);
    require(getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    peer.port = ntohs(address.sin_port);
}

static int begin_chunk(void *missing, uint64_t size)
{
    *(uint64_t *)missing = size;
    return 0;
}

static int take_part(void *missing, struct bytes bytes)
{
    require(bytes.size <= *(uint64_t *)missing);
    *(uint64_t *)missing -= bytes.size;
    return 0;
}

static int fetch(struct connection *connection)
{
    struct response response = {.id = 0};
    uint64_t missing = 0;
    struct live_sink sink = {begin_chunk, take_part, &missing};
    int error = connection_ask(connection, bytes_of("open"), PATIENCE_MS, &response);
    for (uint32_t index = 0; !error; index++) {
        require(missing == 0);
        error = connection_receive_chunk(connection, index, sink, &(int){0}, &response.body);
    }
    require(!strchr(remote_cause_of(built(&response.body)).text, '\n'));
    builder_free(&response.body);
    return error;
}

/* Each time has a new nonce, so no input can be a proof of the secret. */
static int authenticate(struct connection *connection)
{
    return sasl_authenticate(connection, "app", bytes_of("secret"));
}

/* The peer ends with a reset, since closed connections would linger and use up the ports. */
static void require_failure(int (*talk)(struct connection *), struct bytes input)
{
    struct connection *connection;
    require(connection_open(&peer, &(struct transport){.uses_tls = false}, &connection) == 0);
    int fd = accept(listener, NULL, NULL);
    require(write(fd, input.start, input.size) == (ssize_t)input.size);
    require(shutdown(fd, SHUT_WR) == 0);
    require(talk(connection) < 0);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
    connection_close(connection);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error_catch unheard = {.visit = NULL};
    if (listener < 0)
        start_listening();
    error_catch(&unheard);
    require_failure(fetch, (struct bytes){data, size});
    require_failure(authenticate, (struct bytes){data, size});
    error_release(&unheard);
    return 0;
}
