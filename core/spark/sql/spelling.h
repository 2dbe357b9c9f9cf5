/* Single values as JSON text, spelled as Spark's to_json spells them. Each brings its quotes. */
#pragma once

#include "base/json.h"
#include "spark/sql/type.h"

#define MICROS_PER_SECOND INT64_C(1000000)

void sql_put_base64(struct builder *out, struct bytes bytes);

/* "INTERVAL '1-2' YEAR TO MONTH" for months, or "INTERVAL '1 02' DAY TO HOUR" for microseconds. */
void sql_put_ansi_interval(struct builder *out, const struct sql_type *type, int64_t amount);

/* "1 years 2 months 3 days 4.5 seconds". */
void sql_put_calendar_interval(struct builder *out, int32_t months, int32_t days, int64_t micros);

/*
 * A VARIANT as Spark 4 keeps it in a row: the value's size in 4 bytes, the value, its metadata.
 * Appends it as JSON. Returns false if it is malformed, or nests deeper than Spark allows.
 */
bool sql_put_variant(struct builder *out, struct bytes variant);
