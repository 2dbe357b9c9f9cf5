#include "spark/values/column_reader.h"

#include <stdlib.h>

enum {
    MOST_IN_DICTIONARY = INT16_MAX + 1,
    MOST_LIKELY_UNITS = 1 << 22, /* of an interval's months or days: over 10,000 years */
};

bool column_open(struct column_reader *column, struct bytes buffer, uint32_t row_count)
{
    *column = (struct column_reader){buffer.start, buffer.start + buffer.size, .next_null = 0};
    uint64_t count;
    if (!column_take_number(column, 4, &count) || count > row_count || 4 + 4 * count > buffer.size)
        return column_flawed(column, "its count of nulls is wrong");
    column->nulls = column->at;
    for (uint64_t least = 0, i = 0; i < count; i++, column->at += 4) {
        uint64_t row = column_number_at(column->at, 4);
        if (row < least || row >= row_count)
            return column_flawed(column, "a null's row number is wrong");
        least = row + 1;
    }
    column->nulls_end = column->at;
    column->value_count = row_count - (uint32_t)count;
    column_skip_null(column, 0); /* which loads the first */
    return true;
}

bool column_may_hold_intervals(const struct column_reader *column)
{
    return (size_t)(column->end - column->at) == (size_t)column->value_count * SQL_RESERVED_SIZE;
}

bool column_may_hold_sized(const struct column_reader *column)
{
    struct column_reader copy = *column;
    struct cell cell;
    for (uint32_t i = 0; i < column->value_count; i++)
        if (!column_take_cell(&copy, &cell))
            return false;
    return copy.at == copy.end;
}

static bool is_likely_count(const uint8_t *bytes)
{
    return llabs((int32_t)column_number_at(bytes, 4)) < MOST_LIKELY_UNITS;
}

bool column_is_ambiguous(const struct column_reader *column)
{
    if (!column_may_hold_intervals(column))
        return false;
    for (const uint8_t *at = column->at; at < column->end; at += SQL_RESERVED_SIZE)
        if (!is_likely_count(at) || !is_likely_count(at + 4))
            return false;
    struct column_reader copy = *column;
    for (struct cell cell = {.size = 0}; column_take_cell(&copy, &cell);)
        if (cell.size == 0)
            return true;
    return false;
}

static bool start_dictionary(struct column_reader *column, struct arena *arena)
{
    uint64_t count;
    if (!column_take_number(column, 4, &count) || count > MOST_IN_DICTIONARY ||
        count > column->value_count || count > (size_t)(column->end - column->at))
        return column_flawed(column, "its dictionary's size is wrong");
    if (!(column->dictionary = arena_array(arena, count, sizeof *column->dictionary)))
        return column_flawed(column, NULL);
    for (; column->count < count; column->count++)
        if (!column_take_cell(column, &column->dictionary[column->count]))
            return false;
    return true;
}

static bool start_bits(struct column_reader *column)
{
    uint64_t count;
    return (column_take_number(column, 4, &count) && count == column->value_count &&
            sql_null_bits_size(count) == (size_t)(column->end - column->at)) ||
           column_flawed(column, "its count of bits is wrong");
}

/* Each run of deltas starts with a whole value. */
static bool start_deltas(struct column_reader *column, unsigned width)
{
    return (column->width == width && column->at < column->end && *column->at == 0x80) ||
           column_flawed(column, "its deltas have no value to start from");
}

bool column_start(struct column_reader *column, const struct sql_type *type, struct arena *arena)
{
    column->width = sql_width(type);
    column->is_interval = type->kind == SQL_INTERVAL;
    if (column->value_count == 0) {
        column->at = column->end;
        return true;
    }
    uint64_t encoding = COLUMN_PLAIN;
    if ((column->width > 0 || type->kind == SQL_STRING) &&
        !column_take_number(column, 4, &encoding))
        return false;
    if (encoding > COLUMN_LONG_DELTAS || (encoding == COLUMN_BITS && type->kind != SQL_BOOLEAN))
        return column_flawed(column, "its encoding is unknown");
    column->encoding = (enum column_encoding)encoding;
    switch (column->encoding) {
    case COLUMN_DICTIONARY:
        return start_dictionary(column, arena);
    case COLUMN_BITS:
        return start_bits(column);
    case COLUMN_INT_DELTAS:
        return start_deltas(column, 4);
    case COLUMN_LONG_DELTAS:
        return start_deltas(column, 8);
    default:
        return true;
    }
}

bool column_start_run(struct column_reader *column)
{
    uint64_t count;
    if (!column_take_cell(column, &column->last) || !column_take_number(column, 4, &count))
        return false;
    column->count = (uint32_t)count;
    return (count > 0 && count <= column->value_count) ||
           column_flawed(column, "a run's length is wrong");
}

bool column_close(struct column_reader *column)
{
    bool is_in_run = column->encoding == COLUMN_RUNS && column->count > 0;
    return column->encoding == COLUMN_BITS || (column->at == column->end && !is_in_run) ||
           column_flawed(column, "it has more values than the batch has rows");
}
