/* Apache Flink's checkpoints and savepoints. Other folders use only `flink_engine`. */
#pragma once

#include "state/interface/engine.h"

extern const struct state_engine flink_engine;

/* ---- Its calls, which `struct state_engine` describes, by file ---- */

/* folders.c */
int flink_find_place(const char *given, struct state_place *place);
int64_t flink_last_checkpoint(const char *job);
struct timespec flink_job_changed(const char *job);
bool flink_find_database(const char *folder, struct database_place *database);

/* operators.c */
int flink_load_operator(struct state_operator *op);

/* states.c */
json_t *flink_describe(const struct state *state);
int flink_check_partition(const struct state_operator *op, const struct partition *partition);
int flink_measure(const struct state *state, const struct partition *partition,
                  struct state_size *size);
void flink_want_partition(const struct state *state, const struct partition *partition,
                          struct fetch *fetch);
void flink_want_measured(const struct state *state, const struct partition *partition,
                         struct fetch *fetch);
int flink_start_scan(const struct state *state, const struct partition *partition,
                     struct selection selection, struct state_scan **started);
void flink_end_scan(struct state_scan *base);
int flink_next_entry(struct state_scan *base, struct raw_entry *entry);
struct bytes flink_entry_key(struct state_scan *base, const struct raw_entry *entry);
bool flink_key_matches(struct state_scan *base, const struct raw_entry *entry,
                       struct selection selection);
void flink_start_rows(struct state_scan *base, const struct raw_entry *entry, struct row *row);
bool flink_next_row(struct state_scan *base, struct row *row);

/* plans.c. The second is a plan for all that flink_verify() reads. */
void flink_want_operator(const struct state_operator *op, struct fetch *fetch);
void flink_want_all(struct fetch *fetch, const void *snapshot);

/* unneeded.c */
int flink_judge_files(struct job_files *inventory);

/* verify.c */
void flink_verify(struct snapshot *snapshot, struct findings *findings);

/* restore.c */
void flink_compare(const struct state_operator *before, const struct state_operator *after,
                   struct findings *findings);

/* restore_source.c, for flink_compare(). Adds nothing unless both operators are sources. */
void compare_sources(const struct state_operator *before, const struct state_operator *after,
                     struct findings *findings);
