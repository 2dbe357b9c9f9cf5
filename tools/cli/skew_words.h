/*
 * The phrases of which skew makes its text and its picture. Each appends to `out`. What comes from
 * the user may hold any character, and is cut if it is long.
 */
#pragma once

#include "spark/skew/skew.h"

/* Unicode's embeddings, overrides and isolates, which would reorder the rest of a line. */
static inline bool turns_text_around(uint32_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* Cuts the text after about `most` bytes. */
void put_at_most(struct builder *out, const char *text, size_t most);

void put_grouped(struct builder *out, uint64_t number);                /* 4,800 */
void put_count(struct builder *out, uint64_t count, const char *noun); /* 4,800 rows */
void put_percent(struct builder *out, double share);   /* never 0% or 100% by rounding */
void put_seconds(struct builder *out, double seconds); /* 40 ms, 3.5 s, 12 min */

/* the slowest of 200 tasks took 41 s, the median 400 ms; 1.2G spilled to disk */
void put_reader(struct builder *out, const struct logged_reader *reader);

/* about 40 s lost: and then the same */
void put_cost(struct builder *out, double lost_seconds, const struct logged_reader *reader);

/* That of the query, or of an RDD's job; or NULL. */
const char *causes_description(const struct causes *causes);

/* It needs a description. "daily report", or: batch 3 of the stream "orders" */
void causes_put_description(struct builder *out, const struct causes *causes);
void causes_put_quoted(struct builder *out, const struct causes *causes, const char *text);

/* A colon and the Exchange's words, if there is one. It needs `logged`. */
void causes_put_partitioning(struct builder *out, const struct causes *causes);

/* stage 2, "daily report": hashpartitioning(id, 200). Nothing if the stage is not known. */
void causes_put_query(struct builder *out, const struct causes *causes);

/* These two give a name whole. */
void causes_put_column(struct builder *out, const struct causes *causes, size_t column);
void causes_put_part(struct builder *out, const struct causes *causes, const struct key_part *part);

/* The rest need `keys`. */

bool causes_infer_types(const struct causes *causes);

/* id, lower(email) */
void causes_put_names(struct builder *out, const struct causes *causes);

/* key: id BIGINT, day DATE. Or why there is no key. */
void causes_put_key(struct builder *out, const struct causes *causes);

/* id = 7, day = "2024-02-29". `values` are as in struct hot_key. */
void causes_put_values(struct builder *out, const struct causes *causes, const char *values);

/* id = 7 is 4,800 rows, 97% of it */
void causes_put_hot_key(struct builder *out, const struct causes *causes,
                        const struct hot_key *key);
