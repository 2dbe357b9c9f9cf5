/* What is known of some rows' columns without a schema, as from an event log. It is only read. */
#pragma once

#include "spark/sql/type.h"

struct known_column {
    const char *name;            /* UTF-8; NULL if it is not known. Names may repeat. */
    const struct sql_type *type; /* NULL unless it is proved */
};

/* In the order in which they are stored. A count of zero means that nothing is known. */
struct known_columns {
    struct known_column *all;
    size_t count;
};
