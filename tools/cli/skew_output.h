/* The three ways in which blockfs skew shows a shuffle. */
#ifndef BLOCKFS_TOOLS_CLI_SKEW_OUTPUT_H
#define BLOCKFS_TOOLS_CLI_SKEW_OUTPUT_H

#include "tools/cli/skew_causes.h"

#include <stdio.h>

/* Both return false without memory. */
bool skew_print_json(const struct shuffle_stats *stats, const struct causes *causes);
bool skew_print(const struct shuffle_stats *stats, const struct causes *causes, bool draws_bars);

/*
 * To draw, call skew_svg_start(), then skew_svg_panel() for each of `panels` shuffles, and then
 * skew_svg_end(). Each shuffle must have been measured with its heat map.
 */
struct picture {
    FILE *out;
    bool has_query; /* each of these adds a line to every panel */
    bool has_keys;
};
void skew_svg_start(const struct picture *picture, size_t panels);
void skew_svg_panel(const struct picture *picture, size_t number, const struct shuffle_stats *stats,
                    const struct causes *causes);
void skew_svg_end(FILE *out);

#endif
