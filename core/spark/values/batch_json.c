#include "spark/values/batch_json.h"

#include "base/error.h"
#include "spark/sql/common_values.h"
#include "spark/sql/ddl.h"
#include "spark/sql/row_json.h"
#include "spark/values/column_reader.h"
#include "spark/values/packed_batch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    VALUES_TRIED = 256, /* in each column of a batch, to see whether a type fits */
    SHORT_PREFIX = 32,
    MOST_SCALE = 1000, /* a legacy setting allows scales outside the precision */
};

/* ---- Types ---- */

static bool is_sane(const struct sql_type *stored)
{
    return stored->kind != SQL_DECIMAL ||
           (stored->precision >= 1 && stored->precision <= SQL_MAX_PRECISION &&
            abs((int)stored->scale / 2) <= MOST_SCALE / 2);
}

struct sql_type batch_column_type(struct bytes packed, uint32_t index)
{
    struct sql_type stored;
    struct column_reader column;
    struct bytes buffer = packed_column_at(packed, index, &stored);
    if (stored.kind != SQL_VOID)
        return is_sane(&stored) ? stored : (struct sql_type){.kind = SQL_VOID};
    if (!column_open(&column, buffer, packed_batch_of(packed).row_count) || column.value_count == 0)
        return stored;
    if (column_may_hold_intervals(&column) && !column_may_hold_sized(&column))
        return (struct sql_type){.kind = SQL_INTERVAL};
    return sql_unknown_type;
}

/* The kind of the least value that a batch keeps for such a column; VOID if it keeps none. */
static enum sql_kind stored_kind(enum sql_kind kind)
{
    switch (kind) {
    case SQL_DATE:
    case SQL_YEAR_MONTH:
        return SQL_INT;
    case SQL_TIME:
    case SQL_TIMESTAMP:
    case SQL_TIMESTAMP_NTZ:
    case SQL_DAY_TIME:
        return SQL_BIGINT;
    default:
        return kind <= SQL_DECIMAL || kind == SQL_STRING ? kind : SQL_VOID;
    }
}

static bool is_stored_as(const struct sql_type *type, const struct sql_type *stored,
                         const struct column_reader *column)
{
    if (stored->kind == SQL_VOID)
        return column->value_count == 0 ||
               (type->kind != SQL_VOID && stored_kind(type->kind) == SQL_VOID);
    return stored_kind(type->kind) == stored->kind && sql_width(type) == sql_width(stored) &&
           (type->kind != SQL_DECIMAL || type->scale == stored->scale);
}

static bool misfit_in(struct batch_misfit *misfit, const struct sql_field *field, const char *cause,
                      const char *more)
{
    struct builder type = {.start = NULL};
    sql_put_type(&type, field->type);
    snprintf(misfit->text, sizeof misfit->text, "`%.100s` is not %.100s: %s%s",
             (const char *)field->name.start, builder_string(&type), cause, more);
    builder_free(&type);
    return false;
}

static bool stored_otherwise(struct batch_misfit *misfit, const struct sql_field *field,
                             const struct sql_type *stored)
{
    struct builder type = {.start = NULL};
    if (stored->kind == SQL_VOID)
        put_string(&type, "BINARY, ARRAY, MAP, STRUCT, VARIANT or INTERVAL");
    else
        sql_put_type(&type, stored);
    misfit_in(misfit, field, "it is stored as ", builder_string(&type));
    builder_free(&type);
    return false;
}

static struct sql_value value_of(const struct column_reader *column, struct cell cell)
{
    return column->width > 0 ? (struct sql_value){.word = cell.word}
                             : (struct sql_value){.bytes = {cell.start, cell.size}};
}

/* For a column without a stored type, which has no encoding and so needs no arena. */
static const char *first_flaw(struct column_reader *column, const struct sql_type *type)
{
    bool may_be_intervals = column_may_hold_intervals(column);
    bool may_be_sized = column_may_hold_sized(column);
    if (may_be_intervals != may_be_sized && may_be_intervals != (type->kind == SQL_INTERVAL))
        return may_be_intervals ? "it is stored as INTERVAL" : "its bytes are not intervals";
    const char *flaw = NULL;
    struct cell cell = {.word = 0};
    column_start(column, type, NULL);
    for (uint32_t i = 0;
         !flaw && i < VALUES_TRIED && i < column->value_count && column_next(column, &cell); i++) {
        struct sql_value value = value_of(column, cell);
        flaw = sql_flaw_of(type, &value);
    }
    return flaw;
}

static bool has_columns(struct packed_batch batch, const struct sql_type *schema,
                        struct batch_misfit *misfit)
{
    if (batch.column_count != schema->field_count)
        snprintf(misfit->text, sizeof misfit->text, "it has %zu column%s, and they have %" PRIu32,
                 schema->field_count, schema->field_count == 1 ? "" : "s", batch.column_count);
    return batch.column_count == schema->field_count;
}

bool batch_fits(struct bytes packed, const struct sql_type *schema, struct batch_misfit *misfit)
{
    struct packed_batch batch = packed_batch_of(packed);
    if (!has_columns(batch, schema, misfit))
        return false;
    for (uint32_t i = 0; i < batch.column_count; i++) {
        const struct sql_field *field = &schema->fields[i];
        struct sql_type stored;
        struct column_reader column;
        if (!column_open(&column, packed_column_at(packed, i, &stored), batch.row_count))
            continue;
        if (!is_stored_as(field->type, &stored, &column))
            return stored_otherwise(misfit, field, &stored);
        bool is_untold = stored.kind == SQL_VOID && column.value_count > 0;
        const char *flaw = is_untold ? first_flaw(&column, field->type) : NULL;
        if (flaw)
            return misfit_in(misfit, field, flaw, "");
    }
    return true;
}

/* ---- Rows ---- */

struct short_text {
    uint8_t bytes[SHORT_PREFIX - 1];
    uint8_t size;
};

struct column {
    struct column_reader reader;
    struct sql_type type;
    const struct sql_field *field;
    size_t prefix_size; /* of what comes before its value: a brace or comma, and its label */
    struct short_text *spelled;   /* each value of its dictionary, or NULL */
    uint8_t prefix[SHORT_PREFIX]; /* the start of that, to be copied in one move */
};

struct speller {
    struct builder *out;
    struct column *columns, *end;
    size_t row_room; /* enough for a row, but for strings and rare values */
    int error;
};

static int refuse_misfit(const struct batch_misfit *misfit)
{
    return error_explain(-EBADMSG, "a batch is damaged, or the schema does not fit its rows: %s",
                         misfit->text);
}

static int refuse_column(const struct column *column)
{
    return error_explain(-EBADMSG, "the column `%.100s` of a batch is damaged: %s",
                         (const char *)column->field->name.start, column->reader.flaw);
}

static int refuse_value(const struct column *column, const struct sql_value *value)
{
    struct batch_misfit misfit;
    misfit_in(&misfit, column->field, sql_flaw_of(&column->type, value), "");
    return refuse_misfit(&misfit);
}

/* Spells each value of a dictionary once, if all are short. */
static void spell_dictionary(struct column *column, struct arena *arena)
{
    const struct column_reader *reader = &column->reader;
    if (reader->encoding != COLUMN_DICTIONARY || column->type.kind == SQL_BOOLEAN)
        return;
    struct short_text *spelled = arena_array(arena, reader->count, sizeof *spelled);
    struct builder text = {.limit = (size_t)2 * WRITE_ROOM};
    uint32_t i = 0;
    for (; spelled && i < reader->count; i++, text.size = 0) {
        struct sql_value value = value_of(reader, reader->dictionary[i]);
        if (sql_put_value(&text, &column->type, &value) < 0 || text.has_failed ||
            text.size > sizeof spelled->bytes)
            break;
        memcpy(spelled[i].bytes, text.start, text.size);
        spelled[i].size = (uint8_t)text.size;
    }
    column->spelled = i == reader->count ? spelled : NULL;
    builder_free(&text);
}

static int open_column(struct column *column, struct bytes packed, uint32_t index, bool is_guessed,
                       struct arena *arena)
{
    const struct sql_type *type = column->field->type;
    bool is_open = is_guessed && (type->kind == SQL_VOID || type->is_hex);
    column->type = is_open ? batch_column_type(packed, index) : *type;
    struct sql_type stored;
    struct bytes buffer = packed_column_at(packed, index, &stored);
    if (!column_open(&column->reader, buffer, packed_batch_of(packed).row_count))
        return refuse_column(column);
    if (column->type.is_hex && column_is_ambiguous(&column->reader))
        return error_explain(-EBADMSG, "the rows need a schema: `%.100s` may be INTERVAL or BINARY",
                             (const char *)column->field->name.start);
    struct batch_misfit misfit;
    if (!is_stored_as(&column->type, &stored, &column->reader)) {
        stored_otherwise(&misfit, column->field, &stored);
        return refuse_misfit(&misfit);
    }
    if (!column_start(&column->reader, &column->type, arena))
        return arena->has_failed ? 0 : refuse_column(column);
    spell_dictionary(column, arena);
    return 0;
}

static void set_prefix(struct column *column, bool is_first)
{
    struct bytes label = column->field->label;
    column->prefix_size = 1 + label.size;
    column->prefix[0] = is_first ? '{' : ',';
    memcpy(column->prefix + 1, label.start, MIN(label.size, SHORT_PREFIX - 1));
}

static inline uint8_t *write_prefix(uint8_t *at, const struct column *column)
{
    memcpy(at, column->prefix, SHORT_PREFIX);
    if (column->prefix_size > SHORT_PREFIX)
        memcpy(at + 1, column->field->label.start, column->field->label.size);
    return at + column->prefix_size;
}

/* Goes through the builder, and leaves room for the rest of the row. NULL after a failure. */
static uint8_t *write_rare_value(struct speller *speller, uint8_t *at, const struct column *column,
                                 struct cell cell)
{
    struct sql_value value = value_of(&column->reader, cell);
    builder_end_at(speller->out, at);
    if (sql_put_value(speller->out, &column->type, &value) == 0)
        return builder_room(speller->out, speller->row_room);
    speller->error = refuse_value(column, &value);
    return NULL;
}

static inline uint8_t *write_spelled(struct speller *speller, uint8_t *at, struct column *column)
{
    uint64_t index;
    if (!column_next_index(&column->reader, &index)) {
        speller->error = refuse_column(column);
        return NULL;
    }
    memcpy(at, &column->spelled[index], sizeof *column->spelled);
    return at + column->spelled[index].size;
}

static inline uint8_t *write_value(struct speller *speller, uint8_t *at, struct column *column)
{
    struct cell cell = {.word = 0};
    bool is_sound = column_next(&column->reader, &cell);
    if (is_sound && column->type.kind == SQL_BOOLEAN && cell.word > 1)
        is_sound = column_flawed(&column->reader, "a value is neither true nor false");
    if (!is_sound) {
        speller->error = refuse_column(column);
        return NULL;
    }
    const struct builder *out = speller->out;
    uint8_t *end = NULL;
    if (column->type.kind != SQL_STRING)
        end = column->reader.width > 0 ? sql_write_word(at, &column->type, cell.word) : NULL;
    else if (cell.size + speller->row_room <= (size_t)(out->start + out->capacity - at))
        end = json_write_plain(at, (struct bytes){cell.start, cell.size});
    return end ? end : write_rare_value(speller, at, column, cell);
}

static inline bool put_row(struct speller *speller, uint32_t row)
{
    uint8_t *at = builder_room(speller->out, speller->row_room);
    if (!at)
        return false;
    *at = '{';
    at += speller->columns == speller->end; /* Else the first prefix has the brace. */
    for (struct column *column = speller->columns, *end = speller->end; column < end; column++) {
        at = write_prefix(at, column);
        if (column_skip_null(&column->reader, row))
            at = mempcpy(at, "null", 4);
        else if (!(at = column->spelled ? write_spelled(speller, at, column)
                                        : write_value(speller, at, column)))
            return false;
    }
    builder_end_at(speller->out, mempcpy(at, "}\n", 2));
    return true;
}

static int put_rows(struct builder *out, struct column *columns, struct packed_batch batch)
{
    struct speller speller = {out, columns, columns + batch.column_count, .row_room = WRITE_ROOM};
    for (struct column *column = columns; column < speller.end; column++) {
        set_prefix(column, column == columns);
        speller.row_room += column->prefix_size + WRITE_ROOM;
    }
    for (uint32_t row = 0; row < batch.row_count; row++)
        if (!put_row(&speller, row) || out->has_failed)
            return speller.error;
    for (struct column *column = columns; column < speller.end; column++)
        if (!column_close(&column->reader))
            return refuse_column(column);
    return 0;
}

int batch_put_rows(struct builder *out, struct bytes packed, const struct sql_type *schema,
                   bool is_guessed)
{
    struct packed_batch batch = packed_batch_of(packed);
    struct batch_misfit misfit;
    if (!has_columns(batch, schema, &misfit))
        return refuse_misfit(&misfit);
    if (batch.row_count > BATCH_MOST_ROWS)
        return error_explain(-EBADMSG, "a batch is damaged, or has more than the limit of %d rows",
                             BATCH_MOST_ROWS);
    struct arena arena = {.allocations = NULL};
    struct column *columns = arena_array(&arena, batch.column_count, sizeof *columns);
    int error = 0;
    for (uint32_t i = 0; !error && !arena.has_failed && i < batch.column_count; i++) {
        columns[i].field = &schema->fields[i];
        error = open_column(&columns[i], packed, i, is_guessed, &arena);
    }
    out->has_failed |= arena.has_failed;
    if (!error && !arena.has_failed)
        error = put_rows(out, columns, batch);
    arena_free(&arena);
    return error;
}
