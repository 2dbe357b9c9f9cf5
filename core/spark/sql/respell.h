/*
 * Turns a value that someone typed into the JSON that row_json.h gives for it, so that the two can
 * be compared as text. A lack of memory is left in `out->has_failed`.
 */
#pragma once

#include "spark/sql/unsafe.h"

/*
 * `typed` is JSON, in which a number may have quotes and a time may lack them. Returns false if it
 * is no value of the type, or of a type with no other spelling that we know, such as an interval.
 * Such a part is appended as it was typed, and so still equals a value that was copied exactly.
 */
bool sql_respell(struct builder *out, const struct sql_type *type, struct bytes typed);

/*
 * Puts each value of a JSON object at the index of its field in `values`, which starts as all
 * zeros. False if the text is no object, or has a name that is repeated or is no field's. That name
 * is then left in `*stray`, with its quotes.
 */
bool sql_assign_members(const struct sql_type *parent, struct bytes object, struct bytes *values,
                        struct bytes *stray);

/*
 * Booleans, numbers, dates and times as people type them, and as row_json.h spells them. False for
 * any other type, and if the type has no such value: 1.5 is no INT, though 1.0 is. A timestamp
 * without a zone is in UTC. The value may borrow from `room`.
 */
bool sql_parse_literal(const struct sql_type *type, const char *text, struct sql_value *value,
                       uint8_t room[SQL_RESERVED_SIZE]);
