/*
 * A slot is taken for that of a variable part if it points to where the previous part ends. The
 * first one points to the end of the slots, and that gives the number of columns.
 */
#include "spark/rows/guess.h"

#include "base/error.h"
#include "base/log.h"
#include "spark/rows/known.h"
#include "spark/sql/looks.h"
#include "spark/sql/row_json.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_TRIES = 16,       /* of slots that could be a row's first variable one */
    MOST_DAMAGED_ROWS = 2, /* more misfits than this suggest another layout, and not damage */
};

static const struct sql_type void_type = {.kind = SQL_VOID};
static const struct sql_type int_type = {.kind = SQL_INT};
static const struct sql_type bigint_type = {.kind = SQL_BIGINT};
static const struct sql_type double_type = {.kind = SQL_DOUBLE};
static const struct sql_type string_type = {.kind = SQL_STRING};
static const struct sql_type hex_type = {.kind = SQL_BINARY, .is_hex = true};
static const struct sql_type decimal_type = {.kind = SQL_DECIMAL, .precision = SQL_MAX_PRECISION};

struct guessed_column {
    uint64_t values, parts, texts, doubles, zeros, integers;
    uint64_t largest;
    size_t longest;
    bool has_short_part; /* of less than SQL_RESERVED_SIZE */
    bool is_reserved;    /* it took SQL_RESERVED_SIZE where less would have done */
    bool is_fixed;       /* its values lie in their slots, even one that looks like an offset */
    bool is_belied;      /* its values do not fit the type that was known for it */
};

/* What the rows so far show of their columns. */
struct guess {
    size_t count; /* of the columns */
    struct guessed_column *columns;
    uint64_t rows;
    uint64_t misfits;    /* rows that are not laid out in `count` columns */
    size_t misfit_count; /* of the first one's columns */
};

/* Steps through a row's slots, and follows its variable parts. */
struct walk {
    struct bytes row;
    size_t count;
    size_t end;           /* of the parts so far */
    size_t short_part;    /* 1 + the last part's column, if it could have 8 more bytes reserved */
    size_t reserved_part; /* 1 + the column that the last step showed to have had them */
    size_t slack;         /* what nulls may have reserved without pointing to it */
    bool has_slack;
};

static struct walk walk_over(struct bytes row, size_t count, bool has_slack)
{
    return (struct walk){row, count, .end = sql_fixed_size(count), .has_slack = has_slack};
}

static bool is_reached(struct walk *walk, size_t offset)
{
    bool is_reserved = walk->short_part > 0 && offset == walk->end + 8;
    walk->reserved_part = is_reserved ? walk->short_part : 0;
    return offset == walk->end || is_reserved ||
           (offset > walk->end && offset - walk->end <= walk->slack && offset % 8 == 0);
}

/* Returns whether the column has a variable part, which `value` then holds. */
static inline bool step(struct walk *walk, size_t index, bool is_fixed, struct sql_value *value)
{
    *value = (struct sql_value){.is_null = true};
    if (!sql_field_at(walk->row, walk->count, index, &bigint_type, value) || is_fixed)
        return false;
    size_t offset = value->word >> 32;
    size_t size = (uint32_t)value->word;
    if (offset + size > walk->row.size || !is_reached(walk, offset)) {
        walk->slack += value->is_null && walk->has_slack ? SQL_RESERVED_SIZE : 0;
        return false;
    }
    value->bytes = (struct bytes){walk->row.start + offset, size};
    walk->end = offset + (value->is_null ? SQL_RESERVED_SIZE : sql_padded(size));
    walk->short_part = !value->is_null && sql_padded(size) == 8 ? index + 1 : 0;
    return true;
}

static size_t columns_within(size_t fixed_size)
{
    size_t words = fixed_size / 8;
    return words - (words + 64) / 65;
}

/* `columns` may be NULL. Room that nulls reserve is allowed for only once the columns are known. */
static bool has_layout(struct bytes row, size_t count, const struct guessed_column *columns,
                       bool has_slack)
{
    struct sql_reader reader;
    struct sql_value value;
    if (!sql_open_row(&reader, row, count))
        return false;
    struct walk walk = walk_over(row, count, has_slack);
    for (size_t i = 0; i < count; i++) {
        bool is_fixed = columns && columns[i].is_fixed;
        step(&walk, i, is_fixed, &value);
    }
    return is_reached(&walk, row.size);
}

static size_t columns_of(struct bytes row)
{
    size_t fixed_size = row.size;
    for (size_t at = 8, tries = 0; at + 8 <= fixed_size && tries < MOST_TRIES; at += 8) {
        size_t offset = sql_word_at(row.start + at) >> 32;
        if (offset <= at || offset >= fixed_size || offset % 8 != 0)
            continue;
        tries++;
        if (has_layout(row, columns_within(offset), NULL, false))
            fixed_size = offset;
    }
    return columns_within(fixed_size);
}

/* Boyer and Moore's majority vote. */
size_t guess_column_count(const struct row_sample *sample)
{
    if (sample->column_count > 0)
        return sample->column_count;
    size_t leader = 0;
    for (size_t i = 0, lead = 0; i < sample->count; i++) {
        size_t count = columns_of(row_sample_at(sample, i).bytes);
        leader = lead == 0 ? count : leader;
        lead = count == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

/* As a double, a small integer would be subnormal, or a NaN that Java does not make. */
static bool looks_like_integer(uint64_t word)
{
    bool is_least_double = word << 1 == 2; /* Double.MIN_VALUE */
    unsigned exponent = word >> 52 & 0x7ff;
    return exponent == 0 ? word << 1 != 0 && !is_least_double
                         : exponent == 0x7ff && word << 13 != 0;
}

static void observe_value(struct guessed_column *column, bool is_part,
                          const struct sql_value *value)
{
    column->is_reserved |= is_part && value->is_null;
    if (value->is_null)
        return;
    column->values++;
    column->parts += is_part;
    column->texts += is_part && looks_like_text(value->bytes);
    column->doubles += looks_like_double(value->word);
    column->zeros += value->word << 1 == 0;
    column->integers += looks_like_integer(value->word);
    column->largest = MAX(column->largest, value->word);
    column->longest = MAX(column->longest, value->bytes.size);
    column->has_short_part |= is_part && value->bytes.size < SQL_RESERVED_SIZE;
}

static void observe(struct guess *guess, struct bytes row)
{
    struct walk walk = walk_over(row, guess->count, true);
    for (size_t i = 0; i <= guess->count; i++) {
        struct sql_value value;
        bool is_part = i < guess->count ? step(&walk, i, guess->columns[i].is_fixed, &value)
                                        : is_reached(&walk, row.size);
        if (is_part && walk.reserved_part > 0)
            guess->columns[walk.reserved_part - 1].is_reserved = true;
        if (i < guess->count)
            observe_value(&guess->columns[i], is_part, &value);
    }
}

static void observe_row(void *state, struct bytes row)
{
    struct guess *guess = state;
    guess->rows++;
    if (has_layout(row, guess->count, guess->columns, true))
        observe(guess, row);
    else if (guess->misfits++ == 0)
        guess->misfit_count = columns_of(row);
}

static void observe_sample(struct guess *guess, const struct row_sample *sample)
{
    guess->rows = guess->misfits = 0;
    for (size_t i = 0; i < sample->count; i++)
        observe_row(guess, row_sample_at(sample, i).bytes);
}

/*
 * A number that looks like an offset would be taken for a variable part, and the real next part
 * would then be missed. So a first pass over the sample only finds the columns of numbers.
 */
static int start_guess(struct guess *guess, size_t count, const struct row_sample *sample)
{
    *guess = (struct guess){.count = count};
    if (count > GUESS_MOST_COLUMNS) {
        known_refuse_width();
        return -EBADMSG;
    }
    if (!(guess->columns = calloc(count + 1, sizeof *guess->columns))) {
        error_explain(-ENOMEM, "out of memory");
        return -ENOMEM;
    }
    observe_sample(guess, sample);
    for (struct guessed_column *column = guess->columns; column < guess->columns + count; column++)
        *column = (struct guessed_column){.is_fixed = 2 * column->parts < column->values};
    observe_sample(guess, sample);
    return 0;
}

static const struct sql_type *type_of(const struct guessed_column *column)
{
    if (column->values == 0)
        return &void_type;
    if (column->parts == column->values) {
        if (column->is_reserved && column->has_short_part && column->longest <= SQL_RESERVED_SIZE)
            return &decimal_type;
        return column->texts == column->values ? &string_type : &hex_type;
    }
    /* A few doubles may be extreme. Of random bits, only one in ten looks like a double. */
    uint64_t others = column->values - column->zeros - column->doubles;
    if (column->doubles > 0 && column->integers == 0 && 4 * others <= column->doubles)
        return &double_type;
    bool is_int = column->largest >= LEAST_NEGATIVE_INT && column->largest <= UINT32_MAX;
    return is_int ? &int_type : &bigint_type;
}

/* ---- What is known beforehand ---- */

/* Room that nulls reserve can pass for more columns than there are. */
static bool has_fewer_columns(const struct row_sample *sample, size_t count)
{
    for (size_t i = 0; i < sample->count; i++)
        if (!has_layout(row_sample_at(sample, i).bytes, count, NULL, true))
            return false;
    return true;
}

static size_t settle_count(struct known_columns *known, const struct row_sample *sample)
{
    size_t count = guess_column_count(sample);
    if (sample->column_count == 0 && known->count > 0 && known->count < count &&
        has_fewer_columns(sample, known->count))
        return known->count;
    known_check_count(known, count);
    return count;
}

static bool value_fits(const struct sql_type *type, const struct sql_value *value)
{
    return value->is_null || ((sql_width(type) == 0 || sql_word_fits(type, value->word)) &&
                              !sql_flaw_of(type, value));
}

static bool column_fits(const struct guess *guess, const struct row_sample *sample, size_t index,
                        const struct sql_type *type)
{
    const struct guessed_column *column = &guess->columns[index];
    if (column->values > 0 && (sql_width(type) == 0) != (column->parts == column->values))
        return false;
    for (size_t i = 0; i < sample->count; i++) {
        struct bytes row = row_sample_at(sample, i).bytes;
        struct sql_value value;
        bool fits =
            sql_field_at(row, guess->count, index, type, &value) && value_fits(type, &value);
        if (!fits && has_layout(row, guess->count, guess->columns, true))
            return false;
    }
    return true;
}

/* Returns whether every column has a proved type that fits. */
static bool check_types(struct guess *guess, const struct known_columns *known,
                        const struct row_sample *sample)
{
    bool are_proved = known->count > 0;
    for (size_t i = 0; i < known->count; i++) {
        const struct sql_type *type = known_proved_type(known, i);
        bool fits = type && column_fits(guess, sample, i, type);
        if (fits)
            guess->columns[i].is_fixed = type->kind != SQL_VOID && sql_width(type) > 0;
        are_proved &= fits;
        guess->columns[i].is_belied = type && !fits;
    }
    return are_proved;
}

/* `known` is borrowed, so this changes a copy. */
static void drop_belied_types(const struct guess *guess, struct row_format *format)
{
    struct known_columns *known = &format->known;
    struct known_column *copy = NULL;
    for (size_t i = 0; i < known->count; i++) {
        if (!guess->columns[i].is_belied)
            continue;
        if (!copy) {
            if (!(copy = arena_array(&format->arena, known->count, sizeof *copy)))
                return;
            known->all = memcpy(copy, known->all, known->count * sizeof *copy);
        }
        log_line(BFS_LOG_WARNING,
                 "the rows do not have the %s that the event log gives for `%.100s`",
                 sql_kind_name(copy[i].type->kind), copy[i].name ? copy[i].name : "a column");
        copy[i].type = NULL;
    }
}

/* ---- The schema ---- */

static int make_schema(const struct guess *guess, struct row_format *format, bool is_tagged)
{
    if (2 * guess->misfits > guess->rows)
        return error_explain(
            -EBADMSG, "the rows have no layout in common: they are damaged, or not Spark SQL's");
    known_check_count(&format->known, guess->count);
    drop_belied_types(guess, format);
    struct sql_type *schema;
    int error = known_schema(&format->known, guess->count, &format->arena, &schema);
    for (size_t i = 0; !error && i < guess->count; i++) {
        const struct sql_type *type = type_of(&guess->columns[i]);
        if (!schema->fields[i].type)
            schema->fields[i].type = type->is_hex && is_tagged ? &sql_unknown_type : type;
    }
    format->schema = error ? NULL : schema;
    return error;
}

/* Numbers in the sample may look like offsets, so the survey may show that there are more columns.
 */
int guess_format(struct row_format *format, const struct row_sample *sample,
                 const struct row_survey *survey, bool is_tagged)
{
    struct guess first;
    struct guess second = {.columns = NULL};
    format->is_guessed = true;
    int error = start_guess(&first, settle_count(&format->known, sample), sample);
    if (!error && check_types(&first, &format->known, sample))
        survey = NULL;
    if (!error && survey)
        error = survey->run(survey->context, observe_row, &first);
    bool is_in_doubt = !error && survey && sample->column_count == 0 &&
                       first.misfits > MOST_DAMAGED_ROWS && first.misfit_count != first.count &&
                       first.misfit_count <= GUESS_MOST_COLUMNS;
    if (is_in_doubt && !(error = start_guess(&second, first.misfit_count, sample)))
        error = survey->run(survey->context, observe_row, &second);
    if (!error)
        error =
            make_schema(is_in_doubt && second.misfits == 0 ? &second : &first, format, is_tagged);
    free(first.columns);
    free(second.columns);
    return error;
}

int guess_schema(const struct row_sample *sample, const struct row_survey *survey,
                 struct arena *arena, const struct sql_type **schema)
{
    struct row_format format = {.arena = *arena};
    int error = guess_format(&format, sample, survey, false);
    *arena = format.arena;
    *schema = format.schema;
    return error;
}

uint64_t guess_cost(const struct row_sample *sample)
{
    size_t count = guess_column_count(sample);
    return count <= GUESS_MOST_COLUMNS ? count * GUESS_BYTES_PER_COLUMN : 0;
}

static bool put_loosely(struct builder *out, const struct sql_type *schema, struct bytes row)
{
    struct sql_reader reader;
    if (!sql_open_row(&reader, row, schema->field_count))
        return false;
    struct walk walk = walk_over(row, schema->field_count, true);
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct sql_field *field = &schema->fields[i];
        bool is_void = field->type->kind == SQL_VOID;
        bool is_fixed = !is_void && sql_width(field->type) > 0;
        struct sql_value value;
        bool is_found = step(&walk, i, is_fixed, &value)
                            ? !is_void
                            : is_fixed && sql_word_fits(field->type, value.word);
        put_byte(out, i == 0 ? '{' : ',');
        put_bytes(out, field->label.start, field->label.size);
        if (!(is_found || value.is_null) || sql_put_value(out, field->type, &value) < 0)
            return false;
    }
    put_byte(out, '}');
    return is_reached(&walk, row.size);
}

int guess_put_loosely(struct builder *out, const struct sql_type *schema, struct bytes row)
{
    size_t start = out->size;
    if (put_loosely(out, schema, row))
        return 0;
    out->size = start;
    return error_explain(-EBADMSG,
                         "a row is damaged, or needs a schema: it is not laid out as the "
                         "others are, in %zu columns",
                         schema->field_count);
}
