/* The three ways in which blockfs skew shows a shuffle. */
#pragma once

#include "spark/skew/skew.h"

#include <stdio.h>

/* 3M from 4 maps to 200 reducers; median 1K, maximum 2M. `mark` stands where the ';' is. */
void skew_print_totals(FILE *out, const struct shuffle_stats *stats, char mark);

/* These return false without memory. skew_explain() needs a diagnosis. */
bool skew_print_json(const struct shuffle_stats *stats, const struct causes *causes);
bool skew_print(const struct shuffle_stats *stats, const struct causes *causes, bool draws_bars);
bool skew_explain(const struct shuffle_stats *stats, const struct causes *causes);
bool skew_explain_stage(const struct stage_finding *finding);

enum {
    PICTURE_WIDTH = 900,
    PICTURE_MARGIN = 80,
    PICTURE_MAX_PANELS = 64,
};

/*
 * Draws from the top of the picture, and returns the height, or zero without memory. The shuffle
 * must have been measured with its heat map.
 */
size_t skew_draw_panel(FILE *out, const struct shuffle_stats *stats, const struct causes *causes);
size_t skew_draw_stage(FILE *out, const struct stage_finding *finding);

struct panel {
    char *svg;
    size_t height;
    size_t number;     /* in the order of arrival */
    uint64_t severity; /* among equals, the earlier is the worse */
};

/* The panels of the worst shuffles so far. All zeros has none. */
struct picture {
    struct panel panels[PICTURE_MAX_PANELS];
    size_t count;
    size_t shuffles; /* that were offered */
};

/* Shuffles with a diagnosis must come worst first. Returns false without memory. */
bool picture_add(struct picture *picture, const struct shuffle_stats *stats,
                 const struct causes *causes);
bool picture_add_stage(struct picture *picture, const struct stage_finding *finding);

/* Frees the panels. `headline` needs no escaping, and may be empty. Check `out` for errors. */
void picture_finish(struct picture *picture, const char *headline, FILE *out);
