/* Single values as JSON text, spelled as Spark's to_json spells them. Each brings its quotes. */
#ifndef BLOCKFS_SPARK_SQL_SPELLING_H
#define BLOCKFS_SPARK_SQL_SPELLING_H

#include "spark/sql/type.h"

#define MICROS_PER_SECOND INT64_C(1000000)

/* What is not UTF-8 becomes U+FFFD, as it does in Java. */
void sql_put_string(struct builder *out, struct bytes text);

/*
 * Appends JSON that these functions wrote, with an escape for each character that to_json leaves
 * as it is, but that could steer a terminal. It still means the same.
 */
void sql_put_for_terminal(struct builder *out, struct bytes json);

void sql_put_base64(struct builder *out, struct bytes bytes);

/* "INTERVAL '1-2' YEAR TO MONTH" for months, or "INTERVAL '1 02' DAY TO HOUR" for microseconds. */
void sql_put_ansi_interval(struct builder *out, const struct sql_type *type, int64_t amount);

/* "1 years 2 months 3 days 4.5 seconds". */
void sql_put_calendar_interval(struct builder *out, int32_t months, int32_t days, int64_t micros);

/* ".25": a point and the digits without their last zeros, or nothing. No quotes. */
void sql_put_short_fraction(struct builder *out, uint32_t nanos);

#endif
