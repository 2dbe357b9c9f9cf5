/*
 * How long a node lasts. It lives while it has a name or a pin, and then goes to the hook `died`.
 *
 * An open is two requests: a lookup, and then the open of what that found. A lookup of an alias or
 * a view takes no pin, since the kernel would go on caching it, and a deleted block would keep its
 * space. So a file that loses its last name just after such a lookup lingers for a second instead.
 */
#pragma once

#include "store/tree/node.h"

static inline void node_pin(struct node *node)
{
    node->pins++;
}

/* Gives back `pins`, which may be zero. The node may be gone afterwards. Accepts NULL. */
void node_release(struct tree *tree, struct node *node, uint64_t pins);

/* Takes away all pins but the caller's one. For when nobody is left to give them back. */
void node_revoke_pins(struct node *node);

/* Walks as node_after() does, with a pin on the node that it gives, so the caller may remove any.
 */
struct node *node_step(struct tree *tree, struct node *node);

/* Frees the directory of aliases, which has no name any more. */
void node_discard(struct tree *tree, struct node *alias_dir);

/* Frees every node that lives, with its names. No other thread is left. */
void node_free_all(struct tree *tree);

/* For a regular file that a lookup has found, and will not pin. */
void linger_expect_open(struct node *file);

/* Whether that was within the last second. */
bool linger_was_just_found(const struct node *file);

/* For a file whose space is needed now. */
void linger_forbid(struct node *file);

/* Releases the files whose second is over. Returns when the next one's is, or WORKER_FOREVER. */
int64_t linger_end_due(struct tree *tree);

/* False if none lingered. */
bool linger_end_all(struct tree *tree);

/* The same, and no file lingers from now on. */
void linger_stop(struct tree *tree);
