/* What `state check` finds wrong with a snapshot. For one thread at a time. */
#ifndef BLOCKFS_STATE_INTERFACE_FINDINGS_H
#define BLOCKFS_STATE_INTERFACE_FINDINGS_H

#include "state/interface/snapshot.h"

enum severity {
    SEVERITY_WARNING, /* a restore works but changes something, or we cannot tell if it works */
    SEVERITY_ERROR,   /* a restore fails, or the job fails when it uses the state */
};

struct findings {
    /* What the next findings are about. The engine sets them as it goes; either may be NULL. */
    const struct state_operator *op;
    const struct state *state;

    /* `problem` is a word for programs, such as "operator_gone". Nothing is kept after the call. */
    void (*add)(struct findings *findings, enum severity severity, const char *problem,
                const char *message);
};

void findings_add(struct findings *findings, enum severity severity, const char *problem,
                  const char *format, ...) __attribute__((format(printf, 4, 5)));

#endif
