/* libcurl only connects and encrypts here, so that names and certificates work as for the UI. */
#include "spark/live/connection.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/installed.h"

#include <curl/curl.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    CONNECT_SECONDS = 5,
    WINDOW_BYTES = 256 << 10,
    FRAME_HEAD_BYTES = 9,
    RESPONSE_HEAD_BYTES = 12, /* an id and a size, or a stream and an index */
    MOST_TRACE_BYTES = 1 << 20
};

struct connection {
    CURL *curl;
    curl_socket_t socket;
    char peer[2 * NAME_MAX];
    struct builder unsent;
    struct bytes unread; /* of `window` */
    uint8_t window[WINDOW_BYTES];
};

/* ---- Bytes ---- */

static int connect_to(struct connection *connection, const struct live_location *location,
                      const struct transport *transport)
{
    char url[2 * NAME_MAX];
    bool is_bare_ipv6 = strchr(location->host, ':') && location->host[0] != '[';
    snprintf(url, sizeof url, "%s://%s%s%s:%u", transport->uses_tls ? "https" : "http",
             is_bare_ipv6 ? "[" : "", location->host, is_bare_ipv6 ? "]" : "", location->port);
    CURL *curl = connection->curl;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    /* A cluster shares one certificate, so as in Spark, trusting its issuer is enough. */
    if (transport->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, transport->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    } else {
        curl_easy_setopt(curl, CURLOPT_CAINFO, installed_certificates());
    }
    CURLcode code = curl_easy_perform(curl);
    if (code == CURLE_OK)
        code = curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &connection->socket);
    if (code == CURLE_OK)
        return 0;
    return error_explain(code == CURLE_OPERATION_TIMEDOUT ? -ETIMEDOUT : -EHOSTUNREACH,
                         "cannot reach %s: %s; %s", connection->peer, curl_easy_strerror(code),
                         code == CURLE_PEER_FAILED_VERIFICATION
                             ? "name the certificate to trust in --ca-file or ca_file="
                             : "if it still runs, use blockfs on a machine that can reach the "
                               "cluster's own ports, such as the driver's");
}

int connection_open(const struct live_location *location, const struct transport *transport,
                    struct connection **opened)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection || !(connection->curl = curl_easy_init())) {
        free(connection);
        return error_explain(-ENOMEM, "out of memory");
    }
    snprintf(connection->peer, sizeof connection->peer, "%s%s at %s:%u",
             strcmp(location->executor, "driver") == 0 ? "the " : "executor ", location->executor,
             location->host, location->port);
    int error = connect_to(connection, location, transport);
    if (error)
        connection_close(connection);
    else
        *opened = connection;
    return error;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    curl_easy_cleanup(connection->curl);
    builder_free(&connection->unsent);
    free(connection);
}

const char *connection_peer(const struct connection *connection)
{
    return connection->peer;
}

static bool await(const struct connection *connection, short event, int wait_ms)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){connection->socket, event, 0}, 1, wait_ms)) !=
           0;
}

static int send_queued(struct connection *connection)
{
    struct builder *unsent = &connection->unsent;
    if (unsent->has_failed)
        return -ENOMEM;
    for (size_t done = 0, count = 0; done < unsent->size; done += count) {
        CURLcode code =
            curl_easy_send(connection->curl, unsent->start + done, unsent->size - done, &count);
        if (code != CURLE_OK && code != CURLE_AGAIN)
            return -ECONNRESET;
        if (code == CURLE_AGAIN && !await(connection, POLLOUT, PATIENCE_MS))
            return -ETIMEDOUT;
        count = code == CURLE_OK ? count : 0;
    }
    unsent->size = 0;
    return 0;
}

static int fill(struct connection *connection, int wait_ms)
{
    int error = send_queued(connection);
    while (!error && connection->unread.size == 0) {
        size_t count = 0;
        CURLcode code = curl_easy_recv(connection->curl, connection->window, WINDOW_BYTES, &count);
        if (code == CURLE_AGAIN)
            error = await(connection, POLLIN, wait_ms) ? 0 : -ETIMEDOUT;
        else if (code == CURLE_OK && count > 0)
            connection->unread = (struct bytes){connection->window, count};
        else
            error = -ECONNRESET;
    }
    return error;
}

bool connection_has_news(struct connection *connection, int wait_ms)
{
    return fill(connection, wait_ms) != -ETIMEDOUT;
}

/* Gives at least one of the next `most` bytes. */
static int take_some(struct connection *connection, uint64_t most, int wait_ms, struct bytes *bytes)
{
    int error = fill(connection, wait_ms);
    *bytes = (struct bytes){connection->window, 0};
    if (error == -ETIMEDOUT)
        return error_explain(error, "%s has not answered for %d s", connection->peer,
                             wait_ms / 1000);
    if (error)
        return error_with_errno(error, "%s has closed the connection", connection->peer);
    *bytes = (struct bytes){connection->unread.start, MIN(most, connection->unread.size)};
    connection->unread =
        (struct bytes){bytes->start + bytes->size, connection->unread.size - bytes->size};
    return 0;
}

/* ---- Frames ---- */

void put_sized_text(struct builder *out, const char *text)
{
    put_big_endian(out, strlen(text), sizeof(uint32_t));
    put_string(out, text);
}

static void put_head(struct builder *out, enum frame_type type, uint64_t first, uint32_t second,
                     size_t body_size)
{
    put_big_endian(out, FRAME_HEAD_BYTES + RESPONSE_HEAD_BYTES + body_size, sizeof(uint64_t));
    put_byte(out, type);
    put_big_endian(out, first, sizeof first);
    put_big_endian(out, second, sizeof second);
}

void connection_put_request(struct connection *connection, uint64_t id, struct bytes body)
{
    put_head(&connection->unsent, FRAME_REQUEST, id, (uint32_t)body.size, body.size);
    put_bytes(&connection->unsent, body.start, body.size);
}

void connection_put_get_chunk(struct connection *connection, uint64_t stream, uint32_t index)
{
    put_head(&connection->unsent, FRAME_GET_CHUNK, stream, index, 0);
}

/* Each frame that answers us starts with an int64 and an int32. */
struct frame_head {
    uint8_t type;
    uint64_t first;
    uint32_t second;
    uint64_t body_size;
};

static int refuse_frame(const struct connection *connection)
{
    return error_explain(-EPROTO, "%s does not answer in Spark's protocol", connection->peer);
}

static int receive_head(struct connection *connection, int patience_ms, struct frame_head *head)
{
    uint8_t raw[FRAME_HEAD_BYTES + RESPONSE_HEAD_BYTES];
    struct bytes some = {.size = 0};
    for (size_t done = 0; done < sizeof raw; done += some.size) {
        int error = take_some(connection, sizeof raw - done, patience_ms, &some);
        if (error)
            return error;
        memcpy(raw + done, some.start, some.size);
    }
    struct cursor in = cursor_over((struct bytes){raw, sizeof raw});
    int64_t length = take_i64(&in);
    head->type = take_u8(&in);
    head->first = (uint64_t)take_i64(&in);
    head->second = (uint32_t)take_i32(&in);
    head->body_size = (uint64_t)length - sizeof raw;
    return length >= (int64_t)sizeof raw ? 0 : refuse_frame(connection);
}

static int receive_body(struct connection *connection, uint64_t size, struct builder *body)
{
    body->size = 0;
    if (size > body->limit)
        return error_explain(-EMSGSIZE, "%s sends a reply above the limit of %zu bytes",
                             connection->peer, body->limit);
    for (struct bytes some; size > 0; size -= some.size) {
        int error = take_some(connection, size, PATIENCE_MS, &some);
        if (error)
            return error;
        put_bytes(body, some.start, some.size);
    }
    return body->has_failed ? error_explain(-ENOMEM, "out of memory") : 0;
}

int connection_receive(struct connection *connection, int patience_ms, struct response *response)
{
    struct frame_head head = {.type = 0};
    int error = receive_head(connection, patience_ms, &head);
    if (error)
        return error;
    if ((head.type != FRAME_RESPONSE && head.type != FRAME_FAILURE) ||
        head.second != head.body_size)
        return refuse_frame(connection);
    response->id = head.first;
    response->has_failed = head.type == FRAME_FAILURE;
    response->body.limit = MAX(response->body.limit, MOST_TRACE_BYTES);
    return receive_body(connection, head.body_size, &response->body);
}

int connection_ask(struct connection *connection, struct bytes request, int patience_ms,
                   struct response *response)
{
    connection_put_request(connection, 0, request);
    int error = connection_receive(connection, patience_ms, response);
    if (!error && response->id != 0)
        return refuse_frame(connection);
    return error || !response->has_failed ? error : -EREMOTEIO;
}

static int receive_chunk_failure(struct connection *connection, uint64_t size,
                                 struct builder *failure)
{
    failure->limit = MOST_TRACE_BYTES;
    int error = size < sizeof(uint32_t) ? refuse_frame(connection)
                                        : receive_body(connection, sizeof(uint32_t), failure);
    if (!error)
        error = receive_body(connection, size - sizeof(uint32_t), failure);
    return error ? error : -EREMOTEIO;
}

int connection_receive_chunk(struct connection *connection, uint32_t index, struct live_sink sink,
                             int *sink_error, struct builder *failure)
{
    struct frame_head head = {.type = 0};
    int error = receive_head(connection, PATIENCE_MS, &head);
    if (error)
        return error;
    if ((head.type != FRAME_CHUNK && head.type != FRAME_CHUNK_FAILURE) || head.second != index)
        return refuse_frame(connection);
    if (head.type == FRAME_CHUNK_FAILURE)
        return receive_chunk_failure(connection, head.body_size, failure);
    if (!*sink_error)
        *sink_error = sink.begin(sink.context, head.body_size);
    for (struct bytes some; head.body_size > 0; head.body_size -= some.size) {
        if ((error = take_some(connection, head.body_size, PATIENCE_MS, &some)) < 0)
            return error;
        if (!*sink_error)
            *sink_error = sink.write(sink.context, some);
    }
    return 0;
}

struct remote_cause remote_cause_of(struct bytes stack_trace)
{
    struct remote_cause cause;
    snprintf(cause.text, sizeof cause.text, "%.*s", (int)MIN(stack_trace.size, sizeof cause.text),
             stack_trace.size ? (const char *)stack_trace.start : "");
    cause.text[strcspn(cause.text, "\r\n")] = '\0';
    return cause;
}
