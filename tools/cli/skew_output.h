/* The three ways in which blockfs skew shows a shuffle. */
#pragma once

#include "spark/skew/skew.h"

#include <stdio.h>

/* These three append words for the text and the picture, with any character, and cut if long. */

/* stage 2, "daily report": hashpartitioning(id, 200). Nothing if the stage is not known. */
void causes_put_query(struct builder *out, const struct causes *causes);

/* key: id BIGINT, day DATE. Or why there is no key. */
void causes_put_key(struct builder *out, const struct causes *causes);

/* id = 7 is 4,800 rows, 97% of it */
void causes_put_hot_key(struct builder *out, const struct causes *causes,
                        const struct hot_key *key);

/* 3M from 4 maps to 200 reducers; median 1K, maximum 2M. `mark` stands where the ';' is. */
void skew_print_totals(FILE *out, const struct shuffle_stats *stats, char mark);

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
