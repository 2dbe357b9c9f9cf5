/* A diagnosis in words. The text and the picture both show these lines, so they cannot disagree. */
#pragma once

#include "spark/skew/skew.h"

enum {
    EXPLANATION_MAX_LINES = 20
};

/* The first line is the headline. An empty label continues the line above. */
struct explanation {
    struct builder text; /* the lines, with any character but the NUL that ends each */
    size_t count;
    struct {
        const char *label;
        size_t start;
    } lines[EXPLANATION_MAX_LINES];
};

/* `causes` has a diagnosis. Returns false without memory. Free `text` either way. */
bool explanation_write(struct explanation *explanation, const struct shuffle_stats *stats,
                       const struct causes *causes);

static inline const char *explanation_text(const struct explanation *explanation, size_t line)
{
    return (const char *)explanation->text.start + explanation->lines[line].start;
}

/* One line on the shuffles that have no finding of their own. Nothing if there are none. */
void explanation_put_rest(struct builder *out, const struct skew *skew);
