/* Reads the states of a loaded operator. `struct state_engine` describes each call. */
#ifndef BLOCKFS_STATE_FLINK_STATES_H
#define BLOCKFS_STATE_FLINK_STATES_H

#include "state/interface/engine.h"

json_t *flink_describe(const struct state *state);
int flink_check_partition(const struct state_operator *op, const struct partition *partition);
int flink_measure(const struct state *state, const struct partition *partition,
                  struct state_size *size);
int flink_start_scan(const struct state *state, const struct partition *partition,
                     struct selection selection, struct state_scan **started);
void flink_end_scan(struct state_scan *base);
int flink_next_entry(struct state_scan *base, struct raw_entry *entry);
struct bytes flink_entry_key(struct state_scan *base, const struct raw_entry *entry);
bool flink_key_matches(struct state_scan *base, const struct raw_entry *entry,
                       struct selection selection);
void flink_start_rows(struct state_scan *base, const struct raw_entry *entry, struct row *row);
bool flink_next_row(struct state_scan *base, struct row *row);

#endif
