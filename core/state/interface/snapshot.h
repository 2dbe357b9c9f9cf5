/*
 * The saved state of a streaming job at one moment, whichever engine wrote it.
 *
 * A snapshot has operators, and an operator has named states. The keys of an operator are hashed
 * into a fixed number of key groups, and each of its partitions holds one range of those groups.
 *
 * All of this is thread-safe. The engine fills the structs in, and others only read them. They
 * live as long as the snapshot does. A failure raises an error.
 */
#pragma once

#include "base/json.h"

#include <limits.h>
#include <pthread.h>
#include <time.h>

struct state_engine;

/* The number of a partition that belongs to the operator as a whole, and to none of its tasks. */
#define NO_TASK UINT32_MAX

/* The share of an operator's state that one task held. Flink calls it a subtask. */
struct partition {
    uint32_t number; /* as the engine counts its tasks */
    uint32_t first_group;
    uint32_t end_group;   /* one past the last */
    bool has_table_files; /* it is a RocksDB database */
};

/*
 * The entries that an operator keeps under one name, in all of its partitions.
 *
 * An unkeyed state, such as a source's offsets, has partitions of its own, each of which is one
 * group. The key of its rows is null. That of its raw entries pairs them up in a diff.
 */
struct state {
    struct state_operator *owner;
    struct name name;
    bool is_unkeyed;
    bool is_opaque; /* only its size is known, so it is never scanned; implies is_unkeyed */
    bool has_ttl;
    bool has_one_entry_per_key;
    bool lacks_commas;  /* between the elements of a list, which other backends store */
    bool has_text_key;  /* people type its keys bare: a string, or the value of the only column */
    bool has_exact_key; /* state_select_key() can encode every key, and is sure of its group */
    const void *engine_data;
    /* Only in a diff's own copy: the state in the other snapshot, which may say more of a type. */
    const struct state *counterpart;
    const struct partition *partitions; /* for a keyed state, operator_load() sets both */
    size_t partition_count;
    _Atomic uint64_t dump_size; /* the state mount notes it here once measured; zero until then */
};

struct state_operator {
    struct snapshot *snapshot;
    const char *id;   /* stays the same in all snapshots of a job */
    struct name uid;  /* chosen by the job's author; empty if the snapshot has none */
    struct name name; /* for display, and not unique; it may be empty too */
    uint32_t group_count;
    bool is_keyed;
    bool has_unkeyed;      /* state that is not opaque */
    uint64_t stored_bytes; /* all that it takes in the snapshot, or zero if that is not known */
    const char *refusal;   /* a static phrase for why its keyed state cannot be read, or NULL */
    void *engine_data;

    /* Optional. It describes and scans the states, if they are not stored as the others are. */
    const struct state_engine *own_engine;

    /* For people, and unique: the uid, or else the name, or else the id. Not set by the engine. */
    char *label;

    /* The rest is valid once operator_load() has succeeded. */
    bool is_loaded;
    const char *omitted_state;    /* a static phrase for keyed state that no dump shows, or NULL */
    struct partition *partitions; /* in the order of their groups */
    size_t partition_count;
    struct state *states; /* the keyed ones, in the order of their names */
    size_t state_count;
    struct state *unkeyed; /* in any order; two of different kinds may have one name */
    size_t unkeyed_count;
};

/* An engine's own struct for a snapshot starts with this. place.h has the calls that open one. */
struct snapshot {
    struct timespec time; /* when it was written */
    struct state_operator *operators;
    size_t operator_count;

    /* place.c sets these, after the engine has opened it. */
    const struct state_engine *engine;
    char place[PATH_MAX]; /* the path of its struct state_place */
    _Atomic size_t references;
    pthread_mutex_t load_lock; /* held while an operator is loaded */
};

struct state_size {
    uint64_t bytes; /* of table files, or where there are none, of the entries uncompressed */
    uint64_t table_files;
    uint64_t bytes_saved; /* of `bytes`, what compression keeps out of the snapshot's files */
    uint64_t entries;     /* rows of a dump */
    bool has_entries;     /* set only by an engine that counts them while it measures */
    bool is_inexact;      /* `bytes` lacks some that cannot be told from those of other states */
};

/* The last release closes the snapshot. Releasing NULL does nothing. */
struct snapshot *snapshot_retain(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);

/* False once the job has removed or replaced it. */
bool snapshot_exists(const struct snapshot *snapshot);

/* Loads every operator and opens one partition, which shows whether the snapshot can be read. */
int snapshot_check(struct snapshot *snapshot);

/* Gives each operator its label. For place.c, once the engine has opened the snapshot. */
int snapshot_label_operators(struct snapshot *snapshot);

/* NULL if it has no operator with this id. */
struct state_operator *snapshot_operator(const struct snapshot *snapshot, const char *id);

/* Whether `name` is its label, its id, its uid, or a uid from which the engine derives that id. */
bool operator_is_called(const struct state_operator *op, struct bytes name);

/* Fails if the operator has a `refusal`. */
int operator_check_readable(const struct state_operator *op);

/* Finds its partitions and states, and checks that their files are there. Only done once. */
int operator_load(struct state_operator *op);

/* For qsort(): the order of an operator's keyed states. */
int state_order(const void *a, const void *b);

/* Each finds a state of a loaded operator, or returns NULL. The second passes over opaque ones. */
const struct state *operator_state(const struct state_operator *op, struct bytes name);
const struct state *operator_unkeyed_state(const struct state_operator *op, struct bytes name);

static inline const struct state_engine *engine_of(const struct state *state)
{
    const struct state_operator *op = state->owner;
    return op->own_engine ? op->own_engine : op->snapshot->engine;
}
