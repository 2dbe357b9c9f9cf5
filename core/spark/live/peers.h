/*
 * The connections to an application's executors and driver. Each gets only a few at a time. One
 * that has hung is not asked again for a while, so that those who wait for it fail at once.
 * One that has refused the secret is asked no more, since it logs each attempt. Thread-safe.
 */
#pragma once

#include "spark/live/connection.h"

#include <pthread.h>

/* Set the fields above the gap, which are borrowed, and call peers_init(). */
struct peers {
    struct transport transport;
    struct bytes secret; /* empty without spark.authenticate */

    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    struct peer *by_address;
    size_t idle_count; /* of connections, to all of them */
};

void peers_init(struct peers *peers);
void peers_free(struct peers *peers);

/* The use of one connection. Set the fields above the gap. */
struct lease {
    const char *sasl_name;
    bool is_exclusive; /* no other such lease is granted for the peer meanwhile */

    struct peer *peer;
    struct connection *connection;
};

/* Waits for a turn, and connects if need be. Unless it fails, follow it with peers_give_back(). */
int peers_take(struct peers *peers, const struct live_location *location, struct lease *lease);

/* `error` is what ended the use. Unless it is zero, the connection is closed. */
void peers_give_back(struct peers *peers, struct lease *lease, int error);
