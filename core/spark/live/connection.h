/*
 * One connection in Spark's transport protocol, by TCP or TLS. A frame is an int64 length that
 * counts itself, a byte for its type, and its fields. One thread uses a connection at a time.
 * Failures raise errors, and the connection must then be closed, which also frees what it has
 * locked.
 */
#pragma once

#include "spark/live/live.h"

enum frame_type {
    FRAME_GET_CHUNK,
    FRAME_CHUNK,
    FRAME_CHUNK_FAILURE,
    FRAME_REQUEST,
    FRAME_RESPONSE,
    FRAME_FAILURE
};

enum {
    PATIENCE_MS = 10 * 1000 /* how long a peer may be silent */
};

struct transport {
    bool uses_tls;
    const char *ca_file; /* or NULL */
};

struct connection;

int connection_open(const struct live_location *location, const struct transport *transport,
                    struct connection **opened);
void connection_close(struct connection *connection); /* accepts NULL */

/* Such as "executor 3 at host:41234". */
const char *connection_peer(const struct connection *connection);

/* Whether bytes, or the connection's end, come within that time. */
bool connection_has_news(struct connection *connection, int wait_ms);

/* Frames are queued, and sent when a reply is next awaited. */
void connection_put_request(struct connection *connection, uint64_t id, struct bytes body);
void connection_put_get_chunk(struct connection *connection, uint64_t stream, uint32_t index);

/* The answer to a request. The caller frees `body`, whose `limit` bounds it. */
struct response {
    uint64_t id;
    bool has_failed; /* `body` is then the text of a stack trace */
    struct builder body;
};

int connection_receive(struct connection *connection, int patience_ms, struct response *response);

/* Sends one request and awaits its response. A failure in the peer gives -EREMOTEIO, unraised. */
int connection_ask(struct connection *connection, struct bytes request, int patience_ms,
                   struct response *response);

/*
 * Receives a chunk to its end. The sink's first error goes to `*sink_error`, and once that is set,
 * bytes are thrown away. A failure in the peer gives -EREMOTEIO, unraised, and its text in
 * `failure`.
 */
int connection_receive_chunk(struct connection *connection, uint32_t index, struct live_sink sink,
                             int *sink_error, struct builder *failure);

/* The first line of a stack trace, cut to a length that suits a message. */
struct remote_cause {
    char text[300];
};
struct remote_cause remote_cause_of(struct bytes stack_trace);

/* Spark's string in these frames: an int32 length, and UTF-8. */
void put_sized_text(struct builder *out, const char *text);

/* sasl.c: DIGEST-MD5, as spark.authenticate needs before any other request. -EACCES if it is
 * refused. */
int sasl_authenticate(struct connection *connection, const char *name, struct bytes secret);

/* Appends the Base64 of the bytes, with a newline between lines of that length. */
void put_base64_lines(struct builder *out, struct bytes bytes, size_t line_length);
