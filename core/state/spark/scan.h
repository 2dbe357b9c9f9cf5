/* Reads one state in one partition. The calls are those of struct state_engine. */
#ifndef BLOCKFS_STATE_SPARK_SCAN_H
#define BLOCKFS_STATE_SPARK_SCAN_H

#include "state/interface/reader.h"

int spark_start_scan(const struct state *state, const struct partition *partition,
                     struct selection selection, struct state_scan **scan);
void spark_end_scan(struct state_scan *scan);
int spark_next_entry(struct state_scan *scan, struct raw_entry *entry);
struct bytes spark_entry_key(struct state_scan *scan, const struct raw_entry *entry);
bool spark_key_matches(struct state_scan *scan, const struct raw_entry *entry,
                       struct selection selection);
void spark_start_rows(struct state_scan *scan, const struct raw_entry *entry, struct row *row);
bool spark_next_row(struct state_scan *scan, struct row *row);

/* No file records the size of a state, so this reads all of it. */
int spark_measure(const struct state *state, const struct partition *partition,
                  struct state_size *size);

#endif
