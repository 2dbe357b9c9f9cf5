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

/* The same for a stage, in skew_stages.c. `is_brief` is as in struct causes. */
bool explanation_write_stage(struct explanation *explanation, const struct stage_finding *finding,
                             bool is_brief);

/* Ends the line before, and returns where this one's words go. */
struct builder *explanation_start_line(struct explanation *explanation, const char *label);

/* Adds a line, if the query is known. */
void explanation_write_query(struct explanation *explanation, const struct causes *causes);

/* Adds the remedy's lines, if it has any. */
void explanation_write_advice(struct explanation *explanation, enum remedy remedy);

static inline const char *explanation_text(const struct explanation *explanation, size_t line)
{
    return (const char *)explanation->text.start + explanation->lines[line].start;
}

/* Sentences that go on from what `out` has. Nothing if all shuffles were seen. */
void explanation_put_unseen(struct builder *out, const struct unseen *unseen);

/* One line on the shuffles that have no finding of their own. Nothing if there are none. */
void explanation_put_rest(struct builder *out, const struct skew *skew);
