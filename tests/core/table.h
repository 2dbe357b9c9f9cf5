/* The tab-separated tables among the Spark samples. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SPARK_SAMPLES FIXTURES_DIR "/spark"

struct table {
    char *rest;
    const char *cells[8]; /* of the current row; valid until the test ends */
};

/* Stands before the first row under the heading. */
struct table table_open(const char *path);

/* Returns false after the last row. */
bool table_next(struct table *table);
