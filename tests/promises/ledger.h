/*
 * A mixed load on "mnt", and each writer's own record of what it was told.
 *
 * A writer owns a few names in both tiers. For each it knows every state that a crash may leave:
 * an operation adds its outcome before it starts, and an acknowledged sync rules out all others.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    LEDGER_WRITERS = 4
};

struct ledger;

/* Makes the folders that the load needs, on a mount that is up. */
void ledger_furnish(void);

/* An empty record, which lives until the next is made. */
struct ledger *ledger_new(uint64_t seed);

/* Starts the writers. Each runs until its first error, or until ledger_stop(). */
void ledger_start(struct ledger *ledger);

/* From now on no acknowledgement counts: the power is about to go. */
void ledger_seal(struct ledger *ledger);

/* Returns the first errno that a writer got, ENOTCONN if the daemon had died, or zero. */
int ledger_stop(struct ledger *ledger);

/* One writer does each kind of operation once, on this thread, and goes on after errors. */
int ledger_tour(struct ledger *ledger);

/* The mount was unmounted cleanly, so all that was finished is durable. */
void ledger_settle(struct ledger *ledger);

/* Checks a new mount against the record. Returns the first broken promise, or NULL. */
const char *ledger_audit(struct ledger *ledger);

uint64_t ledger_syncs(const struct ledger *ledger);
