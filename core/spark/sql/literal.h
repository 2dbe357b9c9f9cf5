/* Booleans, numbers, dates and times as people type them, and as row_json.h spells them. */
#ifndef BLOCKFS_SPARK_SQL_LITERAL_H
#define BLOCKFS_SPARK_SQL_LITERAL_H

#include "spark/sql/unsafe.h"

/*
 * False for any other type, and if the type has no such value: 1.5 is no INT, though 1.0 is. A
 * timestamp without a zone is in UTC. The value may borrow from `room`.
 */
bool sql_parse_literal(const struct sql_type *type, const char *text, struct sql_value *value,
                       uint8_t room[SQL_RESERVED_SIZE]);

#endif
