/*
 * Reads one state, one partition after another. A reader is for one thread at a time. Failures
 * raise errors.
 */
#pragma once

#include "state/interface/row.h"
#include "state/interface/snapshot.h"

/* The key groups from `first_group` up to but not including `end_group`; all their keys, or one. */
struct selection {
    uint32_t first_group;
    uint32_t end_group;
    bool has_key;
    struct bytes key; /* as it is stored; borrowed for the life of the reader */

    /* `key` is in a form of the engine's choice instead, such as JSON, for its key_matches(). */
    bool is_matched_by_engine;

    /* Where a search for the key does well to look first. A reader pays no heed to it. */
    bool has_likely_group;
    uint32_t likely_group;

    /*
     * A scan that has to pass over entries fails only at its end, to give all the others first.
     * One that may be left early sets this, and then fails at once.
     */
    bool fails_early;

    /* Only reader_next_entry() will be called, so the engine need not prepare to decode. */
    bool wants_no_rows;
};

#define EVERYTHING ((struct selection){.end_group = UINT32_MAX})

static inline struct selection one_group(uint32_t group)
{
    return (struct selection){.first_group = group, .end_group = group + 1};
}

static inline struct selection groups_of(const struct partition *partition)
{
    return (struct selection){.first_group = partition->first_group,
                              .end_group = partition->end_group};
}

/* Leaves out the groups that `other` does not select, which may be all of them. */
struct selection selection_within(struct selection selection, struct selection other);

/* An engine's own struct for a scan of one partition starts with this. */
struct state_scan {
    const struct partition *partition;

    /* In buffers that grow with the data. The mount charges its user for them. */
    size_t held_bytes;
};

struct reader {
    struct row row;         /* after reader_next_row() */
    struct raw_entry entry; /* that the row is from */

    const struct state *state;
    struct selection selection;
    size_t next_partition;
    struct state_scan *scan; /* NULL unless a partition is being read */
    struct builder origin;   /* the row's fields up to its key, which change only with its group */
    uint32_t origin_group;
};

/* The state's snapshot must outlive the reader. One for a NULL state can only be ended. */
struct reader reader_start(const struct state *state, struct selection selection);
void reader_end(struct reader *reader);

/*
 * Each returns 1 with an entry or a row that lives until the next call, and 0 at the end. Use only
 * one of them on a reader. They fail with -EINTR, and raise nothing, when cancel_check() says so.
 */
int reader_next_entry(struct reader *reader, struct raw_entry *entry);
int reader_next_row(struct reader *reader);

/* The user's key within the last entry, without its namespace or a map's key. */
struct bytes reader_entry_key(const struct reader *reader, const struct raw_entry *entry);

/* Appends the row's fields, as `state dump` prints them, without the braces around them. */
void reader_put_fields(const struct reader *reader, struct builder *out);
