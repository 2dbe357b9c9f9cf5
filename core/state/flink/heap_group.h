/* Splits a key group of the heap backend into the sections of its states. No error is raised. */
#ifndef BLOCKFS_STATE_FLINK_HEAP_GROUP_H
#define BLOCKFS_STATE_FLINK_HEAP_GROUP_H

#include "state/flink/heap_entries.h"

/* Each section comes after its state's position in the header, as a u16. */
#define HEAP_STATE_ID_SIZE 2

struct heap_section {
    uint64_t start;
    uint64_t end;   /* zero if the section was not found */
    bool is_unsure; /* its end was found by a search, and not by stepping over its entries */
    bool is_hidden; /* by a state that cannot be stepped over, so that it cannot be read */
};

/*
 * Fills in a zeroed section for each state of the header, with offsets into `bytes`, which lacks
 * the number that opens the group. A section's start is that of its state's id. Of `layout`, only
 * the group is used. Returns NULL, or a static phrase that says what is damaged.
 */
const char *heap_group_split(struct bytes bytes, const struct state_header *header,
                             struct heap_layout layout, struct heap_section *sections);

#endif
