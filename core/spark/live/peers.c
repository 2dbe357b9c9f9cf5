#include "spark/live/peers.h"

#define HASH_NONFATAL_OOM 1

#include "base/error.h"
#include "base/monotonic.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <uthash.h>

enum {
    MOST_CONNECTIONS = 4,
    MOST_IDLE = 64,
    SHUN_MS = 5000
};

struct peer {
    UT_hash_handle hh;
    char address[2 * NAME_MAX];
    unsigned leases;
    bool has_exclusive_lease;
    bool refuses_secret;
    int64_t shunned_until_ms;
    size_t idle_count;
    struct connection *idle[MOST_CONNECTIONS];
};

void peers_init(struct peers *peers)
{
    pthread_mutex_init(&peers->lock, NULL);
    pthread_cond_init(&peers->has_changed, NULL);
}

void peers_free(struct peers *peers)
{
    struct peer *peer = peers->by_address;
    HASH_CLEAR(hh, peers->by_address);
    for (struct peer *next; peer; peer = next) {
        next = peer->hh.next;
        while (peer->idle_count > 0)
            connection_close(peer->idle[--peer->idle_count]);
        free(peer);
    }
}

/* These four need the lock. */
static struct peer *find_or_add(struct peers *peers, const struct live_location *location)
{
    struct peer wanted = {.leases = 0};
    struct peer *peer;
    snprintf(wanted.address, sizeof wanted.address, "%s:%u", location->host, location->port);
    HASH_FIND_STR(peers->by_address, wanted.address, peer);
    if (peer || !(peer = malloc(sizeof *peer)))
        return peer;
    *peer = wanted;
    HASH_ADD_STR(peers->by_address, address, peer);
    if (peer->hh.tbl)
        return peer;
    free(peer);
    return NULL;
}

static struct connection *take_idle(struct peers *peers, struct peer *peer)
{
    if (peer->idle_count == 0)
        return NULL;
    peers->idle_count--;
    return peer->idle[--peer->idle_count];
}

/* Executors come and go by the thousand. Gives the connection to close for it, if any. */
static struct connection *keep_idle(struct peers *peers, struct peer *peer,
                                    struct connection *connection)
{
    struct connection *surplus = NULL;
    for (struct peer *oldest = peers->by_address; oldest && peers->idle_count == MOST_IDLE;
         oldest = oldest->hh.next)
        surplus = take_idle(peers, oldest);
    peer->idle[peer->idle_count++] = connection;
    peers->idle_count++;
    return surplus;
}

static int await_turn(struct peers *peers, struct lease *lease)
{
    struct peer *peer = lease->peer;
    while (!peer->refuses_secret && monotonic_ms() >= peer->shunned_until_ms) {
        if (peer->leases < MOST_CONNECTIONS &&
            !(lease->is_exclusive && peer->has_exclusive_lease)) {
            peer->leases++;
            peer->has_exclusive_lease |= lease->is_exclusive;
            lease->connection = take_idle(peers, peer);
            return 0;
        }
        pthread_cond_wait(&peers->has_changed, &peers->lock);
    }
    return peer->refuses_secret ? -EACCES : -ETIMEDOUT;
}

/* An idle connection has news only if the peer has closed it. */
static int connect_if_needed(const struct peers *peers, const struct live_location *location,
                             struct lease *lease)
{
    if (lease->connection && !connection_has_news(lease->connection, 0))
        return 0;
    connection_close(lease->connection);
    lease->connection = NULL;
    int error = connection_open(location, &peers->transport, &lease->connection);
    if (!error && peers->secret.size > 0)
        error = sasl_authenticate(lease->connection, lease->sasl_name, peers->secret);
    return error;
}

int peers_take(struct peers *peers, const struct live_location *location, struct lease *lease)
{
    pthread_mutex_lock(&peers->lock);
    lease->peer = find_or_add(peers, location);
    int error = lease->peer ? await_turn(peers, lease) : -ENOMEM;
    pthread_mutex_unlock(&peers->lock);
    if (error == -ENOMEM)
        return error_explain(error, "out of memory");
    if (error)
        return error_explain(error, "%s:%u %s", location->host, location->port,
                             error == -EACCES ? "refuses the secret"
                                              : "did not answer a moment ago");
    if ((error = connect_if_needed(peers, location, lease)) < 0)
        peers_give_back(peers, lease, error);
    return error;
}

void peers_give_back(struct peers *peers, struct lease *lease, int error)
{
    struct peer *peer = lease->peer;
    if (error)
        connection_close(lease->connection);
    pthread_mutex_lock(&peers->lock);
    struct connection *surplus = error ? NULL : keep_idle(peers, peer, lease->connection);
    if (error == -ETIMEDOUT)
        peer->shunned_until_ms = monotonic_ms() + SHUN_MS;
    peer->refuses_secret |= error == -EACCES;
    peer->leases--;
    peer->has_exclusive_lease &= !lease->is_exclusive;
    pthread_cond_broadcast(&peers->has_changed);
    pthread_mutex_unlock(&peers->lock);
    connection_close(surplus);
}
