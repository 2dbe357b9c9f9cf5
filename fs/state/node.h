/* The nodes of a state mount. Each that lies inside a snapshot holds a reference to it. */
#pragma once

#include "fs/session/view.h"
#include "state/interface/place.h"
#include "state/interface/reader.h"

#include <errno.h>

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

/* Whether only the daemon's own user can enter the mount. Call it before serving. */
void state_nodes_set_private(bool is_private);

/*
 * Makes a node with the snapshot, operator and state of `parent`, which selects all keys. NULL
 * without memory.
 */
struct state_node *state_node_new(const struct state_node *parent, const struct view *view,
                                  mode_t type);

/* The same for a directory, which the caller then owns. It fails only with -ENOMEM. */
int state_directory_make(const struct state_node *parent, const struct view *view,
                         struct view_node **found);

void state_node_set_size(struct state_node *node, uint64_t size);

/* Appends the reader's row as a line of `state dump`. */
void state_put_line(const struct reader *reader, struct builder *out);

/* For `struct view`. */
void state_node_free(struct view_node *node);
bool state_node_is_current(struct view_node *node);
struct view_caching state_directory_caching(struct view_node *directory);

/* Returns `result`, or -ESTALE if the job has removed the snapshot in the meantime, or -EIO if a
 * remote store cannot say. */
int state_node_result(const struct state_node *node, int result);

/*
 * The errno to reply with after a reader has raised its error: -EINTR if the request was
 * interrupted, and otherwise -EIO.
 */
static inline int state_read_error(int error)
{
    return error == -EINTR ? error : -EIO;
}

/* ---- The kinds of node, from the root down ---- */

/*
 * The root of a mount that follows a PLACE_JOB. It has a directory, such as chk-7, for each
 * checkpoint that is finished at the moment, and a symbolic link `latest` to the last of them. This
 * fails only with -ENOMEM.
 */
int job_make(const struct state_place *place, struct view_node **node);

/*
 * Releases the checkpoints that were looked up and that the job has since removed, and appends a
 * struct checkpoint_name for each. If many are open, only some of the calls look for them.
 */
void job_take_removed(struct view_node *node, struct builder *names);

/*
 * The directory of a snapshot, to which it takes a reference of its own. Below it is
 * OPERATOR/STATE/ with info.json, entries.jsonl and keys/. Unkeyed states are in OPERATOR/unkeyed/.
 */
int tree_make(struct snapshot *snapshot, struct view_node **node);

/* What a state's directory holds. Each call makes one node, which the caller then owns. */
int info_make(const struct state_node *state, struct caller caller, struct view_node **found);
int entries_make(const struct state_node *state, struct caller caller, struct view_node **found);
int keys_make(const struct state_node *state, struct caller caller, struct view_node **found);

/* The file of one key in keys/. -ENOENT if the key has no entry. */
int entries_of_key_make(const struct state_node *keys, const char *name, struct caller caller,
                        struct view_node **found);
