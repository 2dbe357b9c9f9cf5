/*
 * Reads one column of a cached batch, as Spark 3.5 and 4.1 write it. Numbers are little-endian.
 *
 *     column    count of nulls (4) | their row numbers (4 each) | encoding (4) | the other values
 *     value     a number in its own width, an INTERVAL in 16 bytes, or else size (4) | bytes
 *
 * Only numbers of up to 8 bytes and strings have an encoding. Nothing here raises an error.
 */
#pragma once

#include "spark/sql/unsafe.h"

enum column_encoding {
    COLUMN_PLAIN,      /* values */
    COLUMN_RUNS,       /* value | count (4), repeated */
    COLUMN_DICTIONARY, /* count (4) | values | an index (2) for each row */
    COLUMN_BITS,       /* count (4) | words of 8 bytes, the lowest bit first */
    COLUMN_INT_DELTAS, /* a signed byte to add to the value before, or 0x80 and a whole value */
    COLUMN_LONG_DELTAS,
};

/* A value that is not null: a number, or else the bytes that an UnsafeRow would hold. */
struct cell {
    union {
        uint64_t word; /* not sign-extended */
        size_t size;
    };
    const uint8_t *start;
};

struct column_reader {
    const uint8_t *at, *end;
    const uint8_t *nulls, *nulls_end; /* the row numbers after `next_null` */
    uint32_t next_null;               /* UINT32_MAX after the last */
    uint32_t value_count;             /* of those that are not null */
    enum column_encoding encoding;
    unsigned width; /* of a number, or zero */
    bool is_interval;
    uint32_t count; /* of what is left of the run, of the dictionary's values, or of bits read */
    struct cell last;
    struct cell *dictionary;
    const char *flaw; /* why a call returned false; a constant, or NULL for a lack of memory */
};

/* Reads the nulls, which needs no type. The buffer is borrowed. */
bool column_open(struct column_reader *column, struct bytes buffer, uint32_t row_count);

/* Prepares to read the other values as that type. A dictionary's table goes into the arena. */
bool column_start(struct column_reader *column, const struct sql_type *type, struct arena *arena);

/* Before column_start(): whether the values can be INTERVALs, and whether they can have sizes. */
bool column_may_hold_intervals(const struct column_reader *column);
bool column_may_hold_sized(const struct column_reader *column);

/*
 * Intervals of whole months are mostly zeros, which can also be read as values with sizes, some of
 * them empty. Whether that may have happened here, so that nothing shows where a row's value
 * starts.
 */
bool column_is_ambiguous(const struct column_reader *column);

/* After the last row: checks that nothing is left over. */
bool column_close(struct column_reader *column);

/* ---- Each value passes through the rest, so it is inline ---- */

static inline bool column_flawed(struct column_reader *column, const char *flaw)
{
    column->flaw = flaw;
    return false;
}

static inline uint64_t column_number_at(const uint8_t *bytes, unsigned width)
{
    if (width == 8)
        return sql_word_at(bytes);
    if (width == 1)
        return bytes[0];
    uint32_t number = 0;
    if (width == 4)
        memcpy(&number, bytes, 4);
    else
        memcpy(&number, bytes, 2);
    return le32toh(number);
}

static inline bool column_take_number(struct column_reader *column, unsigned width,
                                      uint64_t *number)
{
    if ((size_t)(column->end - column->at) < width)
        return column_flawed(column, "it has too few values");
    *number = column_number_at(column->at, width);
    column->at += width;
    return true;
}

static inline bool column_take_cell(struct column_reader *column, struct cell *cell)
{
    if (column->width > 0)
        return column_take_number(column, column->width, &cell->word);
    uint64_t size = SQL_RESERVED_SIZE;
    if (!column->is_interval && !column_take_number(column, 4, &size))
        return false;
    if (size > (size_t)(column->end - column->at))
        return column_flawed(column, "a value ends beyond it");
    *cell = (struct cell){.size = size, .start = column->at};
    column->at += size;
    return true;
}

/* Call it for each row in turn, and then column_next() unless the row's value is null. */
static inline bool column_skip_null(struct column_reader *column, uint32_t row)
{
    if (row != column->next_null)
        return false;
    column->next_null = UINT32_MAX;
    if (column->nulls < column->nulls_end) {
        column->next_null = (uint32_t)column_number_at(column->nulls, 4);
        column->nulls += 4;
    }
    return true;
}

/* In place of column_next(), if there is a dictionary. */
static inline bool column_next_index(struct column_reader *column, uint64_t *index)
{
    return column_take_number(column, 2, index) &&
           (*index < column->count ||
            column_flawed(column, "an index lies outside its dictionary"));
}

/* For column_next(). */
bool column_start_run(struct column_reader *column);

static inline bool column_next_delta(struct column_reader *column, struct cell *cell)
{
    uint64_t delta;
    if (!column_take_number(column, 1, &delta))
        return false;
    if (delta != 0x80)
        column->last.word += (uint64_t)(int8_t)delta;
    else if (!column_take_number(column, column->width, &column->last.word))
        return false;
    cell->word = column->width == 4 ? (uint32_t)column->last.word : column->last.word;
    return true;
}

__attribute__((always_inline)) static inline bool column_next(struct column_reader *column,
                                                              struct cell *cell)
{
    if (column->encoding == COLUMN_PLAIN)
        return column_take_cell(column, cell);
    uint64_t index;
    switch (column->encoding) {
    case COLUMN_RUNS:
        if (column->count == 0 && !column_start_run(column))
            return false;
        column->count--;
        *cell = column->last;
        return true;
    case COLUMN_DICTIONARY:
        if (!column_next_index(column, &index))
            return false;
        *cell = column->dictionary[index];
        return true;
    case COLUMN_BITS:
        cell->word = sql_bit_at(column->at, column->count++);
        return true;
    default:
        return column_next_delta(column, cell);
    }
}
