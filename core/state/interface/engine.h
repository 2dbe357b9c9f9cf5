/*
 * What an engine provides so that `state list`, `dump`, `diff`, `check` and `mount` work on its
 * state. To add an engine, fill one of these in, and list it in queries/engines.c.
 *
 * An engine never writes to a snapshot. Its calls are thread-safe, though each scan is used by one
 * thread at a time. Those that return an int fail with a negative errno, and raise an error.
 * Those marked as optional may be NULL.
 */
#pragma once

#include "state/interface/fetch.h"
#include "state/interface/findings.h"
#include "state/interface/job_files.h"
#include "state/interface/place.h"
#include "state/interface/reader.h"

#include <jansson.h>

/* A RocksDB database that is no part of a snapshot. */
struct database_place {
    char path[PATH_MAX];
    char operator_id[64]; /* empty unless the path shows it and the partition */
    long partition;
};

/* Checkpoint N is finished once there is a file JOB FOLDER / PREFIX N MARKER. */
struct job_layout {
    const char *folder;
    const char *prefix;
    const char *marker;
    const char *other_folder; /* NULL, or where last_checkpoint() finds one without a marker */
};

/* `visit` gets absolute paths. Its first error ends the walk, and is the walk's result. */
struct file_visitor {
    int (*visit)(const char *path, void *context);
    void *context;
};

struct state_engine {
    /* The engine's own words, which name fields in JSON. */
    const char *partition_word; /* such as "subtask" */
    const char *group_word;     /* such as "key_group"; NULL if each partition is one group */

    /* A group may not fit in memory, so a diff goes through scratch files. */
    bool has_large_groups;

    /* A dump reads two partitions at once, for about 64 MiB and a second scan's memory. */
    bool dumps_in_parallel;

    /* ---- Folders ---- */

    /*
     * `place` comes with this engine and the real path of a file or folder, which the user spelled
     * as `given`. Returns 0 if that is not the engine's. Otherwise it sets the kind, changes the
     * path if the user meant a folder above or below it, and returns 1.
     */
    int (*find_place)(const char *given, struct state_place *place);

    /* For PLACE_JOB. */
    struct job_layout layout;
    int64_t (*last_checkpoint)(const char *job);     /* that is finished, or -1 if there is none */
    struct timespec (*job_changed)(const char *job); /* when checkpoints last came or went */
    const char *checkpoint_prefix;                   /* of their names in the mount */

    /* Only for PLACE_DATABASES. False unless `folder` is, or stands for, a single database. */
    bool (*find_database)(const char *folder, struct database_place *database);

    /* ---- Snapshots ---- */

    /* Both list the operators without loading them. One opens a PLACE_SNAPSHOT, one a job's. */
    int (*open)(const char *folder, struct snapshot **snapshot);
    int (*open_checkpoint)(const char *job, int64_t number, struct snapshot **snapshot);
    void (*close)(struct snapshot *snapshot);
    bool (*exists)(const struct snapshot *snapshot);

    /* ---- Operators and states ---- */

    /* Optional. Whether a user who types `name` means this id, though it is spelled otherwise. */
    bool (*id_matches)(const char *id, struct bytes name);

    /* Called with the snapshot's load_lock held, and again later if it fails. */
    int (*load_operator)(struct state_operator *op);

    /* Optional. Opens the partition's files, only to see that it can. */
    int (*check_partition)(const struct state_operator *op, const struct partition *partition);

    /* A new object with the fields of `state list` that follow "state", or NULL without memory. */
    json_t *(*describe)(const struct state *state);

    /* Adds what one of its partitions has of the state to `size`. */
    int (*measure)(const struct state *state, const struct partition *partition,
                   struct state_size *size);

    /* ---- Plans for a snapshot in a remote store: see fetch.h ---- */

    /* Optional. Wants the files that load_operator() will read. */
    void (*want_operator)(const struct state_operator *op, struct fetch *fetch);

    /* Optional. Wants those that measure() or a scan will read. The state may be unkeyed. */
    void (*want_partition)(const struct state *state, const struct partition *partition,
                           struct fetch *fetch);

    /* Optional. Stands in for that where only measure() is to be called, if it reads less. */
    void (*want_measured)(const struct state *state, const struct partition *partition,
                          struct fetch *fetch);

    /* ---- The files behind a snapshot, for a mount that must know who may read them ---- */

    /* Those that say which operators it has. */
    int (*visit_snapshot)(const struct snapshot *snapshot, struct file_visitor visitor);

    /* Optional. Those that also give an operator's states, and the entries of unkeyed ones. */
    int (*visit_operator)(const struct state_operator *op, struct file_visitor visitor);

    /* Those that also give the entries in one of a loaded operator's partitions. */
    int (*visit_partition)(const struct state_operator *op, size_t index,
                           struct file_visitor visitor);

    /* ---- `state check` ---- */

    /*
     * Reads all that a restore needs, and goes on after each problem. No operator is loaded yet.
     * An error that is raised during either call becomes a finding, so it need not be added too.
     * Its errno says whether the snapshot is to blame: see findings_problem_of().
     */
    void (*verify)(struct snapshot *snapshot, struct findings *findings);

    /* Optional. The same for a job with no finished checkpoint. False if it has not begun one. */
    bool (*verify_unfinished)(const char *job, struct findings *findings);

    /*
     * Says what becomes of the state of `before` in a job whose operator of that id is
     * `after`. Both are loaded. One is NULL if only the other snapshot has the operator.
     */
    void (*compare)(const struct state_operator *before, const struct state_operator *after,
                    struct findings *findings);

    /* In place of `compare`, if more than each pair of operators decides. It loads what it needs.
     */
    void (*compare_jobs)(struct snapshot *before, struct snapshot *after,
                         struct findings *findings);

    /* ---- `state list --unneeded` ---- */

    /* Gives a job's files their verdicts. Fails unless all that it retains is whole. */
    int (*judge_files)(struct job_files *inventory);

    /* ---- Keys: see state_select_key(), state_key_json() and state_refuses_key() ---- */

    bool (*select_key)(const struct state *state, struct bytes text, struct builder *key,
                       struct selection *selection);
    bool (*key_json)(const struct state *state, struct bytes key, struct builder *out);

    /* Optional. Without it, a text is refused if the state has_exact_key and select_key() fails. */
    bool (*refuses_key)(const struct state *state, struct bytes text, struct builder *why);

    /* ---- Scans, for `struct reader` ---- */

    /*
     * The selected groups all lie in the partition. The selected key is only a hint: the scan may
     * give other keys too. Leaves `*scan` NULL if the partition does not have the state.
     */
    int (*start_scan)(const struct state *state, const struct partition *partition,
                      struct selection selection, struct state_scan **scan);
    void (*end_scan)(struct state_scan *scan);

    /* Returns 1 with an entry that lives until the next call, or 0. Groups come in order. */
    int (*next_entry)(struct state_scan *scan, struct raw_entry *entry);

    /* The user's key within the last entry's key, as it is stored. */
    struct bytes (*entry_key)(struct state_scan *scan, const struct raw_entry *entry);

    /* Only for a selection with `is_matched_by_engine`. Whether the last entry has its key. */
    bool (*key_matches)(struct state_scan *scan, const struct raw_entry *entry,
                        struct selection selection);

    /* Decodes the last entry. next_row() is false after its last row, and before any start. */
    void (*start_rows)(struct state_scan *scan, const struct raw_entry *entry, struct row *row);
    bool (*next_row)(struct state_scan *scan, struct row *row);
};
