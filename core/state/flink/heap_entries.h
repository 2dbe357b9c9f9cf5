/*
 * The entries that the heap backend wrote for one state in one key group, which is a section. They
 * are given in the form that RocksDB stores, so that one decoder serves both. No error is raised.
 */
#pragma once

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

/* ---- heap_group.c: splits a key group into the sections of its states ---- */

/* Each section comes after its state's position in the header, as a u16. */
#define HEAP_STATE_ID_SIZE 2

struct heap_section {
    uint64_t start;
    uint64_t end;        /* zero if the section was not found */
    uint64_t plain_size; /* uncompressed; heap.c sets it */
    bool is_unsure;      /* its end was found by a search, and not by stepping over its entries */
    bool is_hidden;      /* by a state that cannot be stepped over, so that it cannot be read */
};

/*
 * Fills in a zeroed section for each state of the header, with offsets into `bytes`, which lacks
 * the number that opens the group. A section's start is that of its state's id. Of `layout`, only
 * the group is used. Returns NULL, or a static phrase that says what is damaged.
 */
const char *heap_group_split(struct bytes bytes, const struct state_header *header,
                             struct heap_layout layout, struct heap_section *sections);

/* ---- raw_timers.c: the same for timers that are kept on the heap beside a database ---- */

struct timer_header {
    struct state_header base; /* two states for each timer service, named as RocksDB names them */
    struct bytes *preambles;  /* for each service, the bytes before its timers */
};

/*
 * Learns the services from any one key group. False if it does not hold timers that we can step
 * through. The header lives in the arena, and does not point into `group`.
 */
bool raw_timers_parse(struct bytes group, const struct type_context *context,
                      struct timer_header *header);

/* As heap_group_split(), but no id comes before a section. */
const char *raw_timers_split(struct bytes group, const struct timer_header *header,
                             struct heap_section *sections);
