/*
 * Timers that a job keeps on the heap beside RocksDB or ForSt. A checkpoint has them in the raw
 * keyed state, where an operator may also write bytes of its own instead. No error is raised.
 */
#ifndef BLOCKFS_STATE_FLINK_RAW_TIMERS_H
#define BLOCKFS_STATE_FLINK_RAW_TIMERS_H

#include "state/flink/heap_group.h"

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

#endif
