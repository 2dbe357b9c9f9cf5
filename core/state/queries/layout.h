/* Where each engine keeps its files. files.h describes the calls. */
#ifndef BLOCKFS_STATE_QUERIES_LAYOUT_H
#define BLOCKFS_STATE_QUERIES_LAYOUT_H

#include "state/queries/files.h"

/* Checkpoint N is finished once there is a file JOB FOLDER / PREFIX N MARKER. */
struct layout {
    const char *folder;
    const char *prefix;
    const char *marker;
    /* NULL, or where last_checkpoint() learns of a last one that has no marker. */
    const char *other_folder;
    int (*visit_snapshot)(const struct snapshot *snapshot, struct file_visitor visitor);
    int (*visit_operator)(const struct state_operator *op,
                          struct file_visitor visitor); /* or NULL */
    int (*visit_partition)(const struct state_operator *op, size_t index,
                           struct file_visitor visitor);
};

extern const struct layout flink_layout;
extern const struct layout spark_layout;

static inline int visit(struct file_visitor visitor, const char *path)
{
    return visitor.visit(path, visitor.context);
}

#endif
