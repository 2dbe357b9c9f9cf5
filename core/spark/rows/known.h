/* How a guess uses what is known of the columns, as from an event log. */
#pragma once

#include "spark/rows/row_kind.h"

enum {
    GUESS_MOST_COLUMNS = 32768,
    GUESS_BYTES_PER_COLUMN = 384, /* the most memory that guessing takes */
};

/* Zeroes `known`, and says why in the log. */
void known_drop(struct known_columns *known, const char *cause);

/* Drops what is known if it is of another number of columns. */
void known_check_count(struct known_columns *known, size_t count);

/* NULL unless the column's type is proved. */
const struct sql_type *known_proved_type(const struct known_columns *known, size_t index);

/* Raises -EBADMSG, for more than GUESS_MOST_COLUMNS. */
int known_refuse_width(void);

/*
 * A schema whose columns have the known names, or else _c0, _c1 and so on, and the known types, or
 * else NULL for the caller to replace. It lives in the arena, and borrows the types. Raises
 * -EBADMSG for too many columns, or -ENOMEM.
 */
int known_schema(const struct known_columns *known, size_t count, struct arena *arena,
                 struct sql_type **schema);
