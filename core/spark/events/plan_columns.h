/*
 * The columns of a plan's nodes. Types are followed from the leaves up, and never from one plan to
 * another, since an attribute keeps its id when a query prunes the fields of its struct.
 */
#pragma once

#include "spark/events/plan_text.h"
#include "spark/sql/columns.h"

/* Which columns of a node are meant. */
enum plan_side {
    PLAN_INPUT,
    PLAN_OUTPUT
};

/*
 * The columns of the nodes that could have made a block. All zeros has no nodes yet. To end it,
 * free the arena, which also remembers a lack of memory.
 */
struct candidates {
    struct arena arena;
    struct plan_column *columns; /* what they have in common */
    size_t column_count;
    size_t count;
    bool is_unreadable; /* the columns of one are not in the plan's text */
    bool disagree;      /* on the names */
    size_t work;
};

/* Nothing of the node is borrowed. */
void candidates_add(struct candidates *candidates, const struct plan_node *node,
                    enum plan_side side);

/* Adds all of `others`. */
void candidates_merge(struct candidates *candidates, const struct candidates *others);

/* Adds the nodes of the plan that shuffle, and have these `words` as their "simpleString". */
void candidates_add_shuffle(struct candidates *candidates, const char *words, const char *plan);

/* Adds what the plan's scans say of an RDD: those of a table by its name, and others by its id. */
void candidates_add_named_scans(struct candidates *candidates, const struct plan_node *root,
                                const char *rdd_name, int32_t rdd);

/* Copies the columns to the arena. Raises -ENOMEM, or -ENODATA with the reason. */
int candidates_conclude(const struct candidates *candidates, struct arena *arena,
                        struct known_columns *columns);
