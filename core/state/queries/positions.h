/* For the table of `state list`: how far a job had come, in rows that are short enough to read. */
#pragma once

#include "state/queries/query.h"

/*
 * `state` is a row of a listing that has a "position" or a "position_before". Hands the query a row
 * for each value in them, with "state", "part", "before", "position" and, for numbers, "moved".
 */
void positions_hand_over(const struct query *query, const json_t *state);
