/* What `state list` and info.json say of a state. Failures raise errors. */
#pragma once

#include "state/interface/snapshot.h"

#include <jansson.h>

/* These three return a new reference, or NULL without memory. */
json_t *operator_json(const struct state_operator *op); /* its id, uid and name */
json_t *state_json(const struct state *state);          /* those, and its name, kind and types */
json_t *name_json(struct name name);                    /* a string, which may hold a NUL */

struct state_counts {
    uint64_t entries; /* rows of a dump */
    uint64_t undecoded;
    bool has_uncounted; /* a row stands for all the rest of a list, so `entries` is a lower bound */
    struct state_size size;
};

/* Reads all of the state. */
int state_count(const struct state *state, struct state_counts *counts);
