/* Spark Structured Streaming's state, behind the interface that any engine's has. */
#pragma once

#include "state/interface/engine.h"

extern const struct state_engine spark_engine;

/* ---- Its calls, which `struct state_engine` describes, by file ---- */

/* change.c */
void spark_compare_jobs(struct snapshot *before, struct snapshot *after, struct findings *findings);

/* folders.c */
int spark_find_place(const char *given, struct state_place *place);
struct timespec spark_batches_changed(const char *folder);

/* scan.c */
int spark_start_scan(const struct state *state, const struct partition *partition,
                     struct selection selection, struct state_scan **scan);
void spark_end_scan(struct state_scan *scan);
int spark_next_entry(struct state_scan *scan, struct raw_entry *entry);
struct bytes spark_entry_key(struct state_scan *scan, const struct raw_entry *entry);
bool spark_key_matches(struct state_scan *scan, const struct raw_entry *entry,
                       struct selection selection);
void spark_start_rows(struct state_scan *scan, const struct raw_entry *entry, struct row *row);
bool spark_next_row(struct state_scan *scan, struct row *row);
int spark_measure(const struct state *state, const struct partition *partition,
                  struct state_size *size);

/* unneeded.c */
int spark_judge_files(struct job_files *inventory);

/* verify.c */
void spark_verify(struct snapshot *snapshot, struct findings *findings);
