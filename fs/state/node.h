/* What all nodes inside a snapshot have in common. Each holds a reference to the snapshot. */
#ifndef BLOCKFS_FS_STATE_NODE_H
#define BLOCKFS_FS_STATE_NODE_H

#include "fs/session/view.h"
#include "state/interface/reader.h"

/* `op` is NULL in a snapshot's own directory, and `state` is NULL above a state's. */
struct state_node {
    struct view_node node;
    struct snapshot *snapshot;
    struct state_operator *op;
    struct state *state;
    struct selection selection; /* which borrows from `key` */
    struct builder key;
    char *listed_name;   /* of a file in keys/, unless it was looked up by another spelling */
    uint64_t damaged_at; /* the offset from which reads fail, or UINT64_MAX */
};

/*
 * Makes a node with the snapshot, operator and state of `parent`, which selects all keys. NULL
 * without memory.
 */
struct state_node *state_node_new(const struct state_node *parent, const struct view *view,
                                  mode_t type);
void state_node_set_size(struct state_node *node, uint64_t size);

/* Appends the reader's row as a line of `state dump`. */
void state_put_line(const struct reader *reader, struct builder *out);

/* For `struct view`. */
void state_node_free(struct view_node *node);
bool state_node_is_current(struct view_node *node);

/* Returns `result`, or -ESTALE if the job has removed the snapshot in the meantime. */
int state_node_result(const struct state_node *node, int result);

/*
 * The errno to reply with after a reader has raised its error: -EINTR if the request was
 * interrupted, and otherwise -EIO.
 */
int state_read_error(int error);

#endif
