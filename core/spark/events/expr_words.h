/* An expression in the words of the user who wrote it, as far as a plan has kept them. */
#pragma once

#include "spark/events/plan_text.h"
#include "spark/sql/expr.h"

/* Set the fields above the gap, and zero the rest. */
struct wording {
    struct bytes plan; /* formatted */
    struct arena *scratch;

    const struct plan_node *root; /* parsed only once a name has to be traced */
    size_t lookups;
};

/*
 * Drops the ids, and what Spark adds for its own ends. A column that Spark made up, such as `_w0`,
 * gives way to what it was computed from. A lack of memory is left in one of the arenas.
 */
const char *expr_words(struct wording *wording, const struct expr *expr, struct arena *arena);
