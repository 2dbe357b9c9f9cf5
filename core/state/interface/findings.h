/* What `state check` finds wrong with a snapshot. For one thread at a time. */
#pragma once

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

/*
 * The problem for a part that blockfs could not check, though it may be sound. Add it as an error,
 * so that the check does not pass, with a message that names the cause.
 */
#define PROBLEM_NOT_CHECKED "not_checked"

/*
 * The problem for an error that was raised during a check, from its errno.
 *
 * These blame the snapshot, and give "unreadable": -EIO for damage; -ENOENT, -ENOTDIR, -EISDIR and
 * -ELOOP for a file that is not there; -EINVAL for what is no snapshot.
 *
 * All others give PROBLEM_NOT_CHECKED: -ENOTSUP for a format that blockfs does not know, -EFBIG for
 * one of its limits, -ENOMEM, -EACCES, -EMFILE and so on. So pass on the errno of a failed call
 * rather than -EIO, and log a failure under $TMPDIR with scratch_failure().
 */
const char *findings_problem_of(int error);
