/* Turns the rows of a series into lines of JSON, on all cores, and keeps their order. */
#ifndef BLOCKFS_SPARK_ROWS_LINES_H
#define BLOCKFS_SPARK_ROWS_LINES_H

#include "spark/rows/series.h"

/* Gets whole lines, from any thread but one call at a time. An error ends the work. */
typedef int line_writer(struct bytes lines);

/* A failure is raised after all rows before it have been written. */
int series_write_lines(const struct series *series, const struct row_format *format,
                       line_writer *write);

#endif
