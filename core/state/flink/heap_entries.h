/*
 * The entries that the heap backend wrote for one state in one key group, which is a section. They
 * are given in the form that RocksDB stores, so that one decoder serves both. No error is raised.
 */
#ifndef BLOCKFS_STATE_FLINK_HEAP_ENTRIES_H
#define BLOCKFS_STATE_FLINK_HEAP_ENTRIES_H

#include "state/flink/header.h"
#include "state/interface/row.h"

/* What it takes to read a section. */
struct heap_layout {
    const struct state_schema *schema;
    bool is_raw; /* timers in raw keyed state, whose time comes last */
    uint32_t group;
    uint32_t group_count; /* of the operator */
};

enum key_evidence {
    KEY_IMPOSSIBLE, /* no entry of this group starts so */
    KEY_UNREADABLE, /* one may, but we cannot step over its key, and the cursor is left anywhere */
    KEY_POSSIBLE,   /* one may, but the key's hash is not known */
    KEY_OF_GROUP,
};

/* Steps over an entry's key and namespace, and says whether they can be what they seem. */
enum key_evidence heap_test_key(const struct heap_layout *layout, struct cursor *in);

/* Each steps over the rest of an entry, or over a whole section. False if it cannot. */
bool heap_skip_value(const struct heap_layout *layout, struct cursor *in);
bool heap_skip_section(const struct heap_layout *layout, struct cursor *in);

/* Whether every value of the state's types shows where it ends, so that only damage stops a step.
 */
bool heap_always_steps(const struct state_schema *schema);

/* Starts as all zeros, which has no entries, and may be used for one section after another. */
struct heap_entries {
    uint64_t lost;         /* how many entries could not be told apart, in all sections so far */
    bool has_unsplit_rest; /* the last entry is a list that ends in several elements as one */

    struct heap_layout layout;
    struct cursor in;
    size_t left;
    size_t left_in_map;
    bool is_split_by_keys;
    size_t map_key_start; /* in `key` */
    struct builder key;
    struct builder list;
};

/* The section's bytes are borrowed until its last entry. */
void heap_entries_start(struct heap_entries *entries, struct heap_layout layout,
                        struct bytes section);

/* Returns 1 with an entry that lives until the next call, 0 at the section's end, or -ENOMEM. */
int heap_entries_next(struct heap_entries *entries, struct raw_entry *entry);

void heap_entries_free(struct heap_entries *entries);

#endif
