/* Counts and times a session's requests. Thread-safe, and lock-free. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    METER_OPCODES = 64,
    METER_BUCKETS = 8, /* of a histogram: up to 10 us, up to 100 us, ... up to 10 s, and more */
};

struct meter_row {
    _Alignas(64) atomic_uint_least64_t buckets[METER_BUCKETS];
    atomic_uint_least64_t nanoseconds;
    atomic_uint_least64_t errors;
};

/* One row for each FUSE opcode, and row 0 for those without a name. It starts as all zeros. */
struct meter {
    struct meter_row rows[METER_OPCODES];
};

/* The calling thread begins to answer a request. */
void meter_begin(uint32_t opcode);

/* The calling thread answers its request with this negative errno, or with zero. */
void meter_note_error(int error);

/* Records the request that the calling thread has begun, if there is one. */
void meter_end(struct meter *meter);

/* The name of a row in the metrics, or NULL if that row is never used. */
const char *meter_name(uint32_t opcode);

uint64_t meter_total(const struct meter *meter);
