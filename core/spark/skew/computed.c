/*
 * The ways to read one expression of a key. A plan's text gives no types, so each choice of types
 * for the columns and the literals makes another program.
 */
#include "spark/skew/search.h"

enum {
    MOST_TYPES = MOST_READINGS + 8,
    MOST_CHOICES = 512,         /* of types, for one expression */
    MOST_EVALUATIONS = 1 << 16, /* to tell which of its programs are alike */
};

struct input {
    const struct sql_type *types[MOST_TYPES];
    size_t count;
};

static bool fits_slots(const struct key_question *question, size_t column,
                       const struct sql_type *type)
{
    size_t count = question->format->schema->field_count;
    for (size_t i = 0; i < question->sample->count; i++) {
        struct sql_value value;
        if (sql_field_at(row_sample_at(question->sample, i).bytes, count, column, type, &value) &&
            !value.is_null && !sql_word_fits(type, value.word))
            return false;
    }
    return true;
}

static void add_type(struct input *input, const struct sql_type *type)
{
    input->types[input->count++] = type;
}

/* A hash does not tell a DATE from an INT, but a function does. */
static void list_types(const struct key_question *question, size_t column, struct input *input)
{
    const struct sql_type *guess = question->format->schema->fields[column].type;
    input->count = 0;
    if (guess->kind == SQL_STRING || part_of_column(question, column, guess).is_proved) {
        add_type(input, guess);
        return;
    }
    if (guess->kind == SQL_DOUBLE)
        add_type(input, plain_type(SQL_DOUBLE));
    if (guess->kind == SQL_VOID)
        add_type(input, plain_type(SQL_STRING));
    input->count += readings_of_column(question, column, input->types + input->count);
    if (sql_width(guess) == 0)
        return;
    static const enum sql_kind others[] = {SQL_DATE,   SQL_TIMESTAMP, SQL_TIMESTAMP_NTZ,
                                           SQL_DOUBLE, SQL_BOOLEAN,   SQL_FLOAT};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (fits_slots(question, column, plain_type(others[i])))
            add_type(input, plain_type(others[i]));
}

/* A join of an INT with a BIGINT widens the former. To the user, that is still the column. */
static bool only_widens(const struct exchange_key *key, const struct sql_binding *binding,
                        const struct sql_type *result)
{
    if (key->expr->kind != EXPR_CAST || key->expr->arguments->kind != EXPR_ATTRIBUTE ||
        key->read_count != 1)
        return false;
    enum sql_kind from = binding->types[key->reads[0]]->kind;
    return from >= SQL_TINYINT && from <= result->kind && result->kind <= SQL_BIGINT;
}

static void add_programs(const struct key_question *question, const struct exchange_key *key,
                         struct sql_binding *binding, bool is_proved, struct builder *parts)
{
    for (binding->literals = 0; binding->literals < SQL_LITERAL_READINGS; binding->literals++) {
        const struct sql_program *program = sql_compile(key->expr, binding, question->arena);
        if (!program)
            continue;
        struct key_part part = {KEY_NO_COLUMN, sql_program_type(program), program, is_proved,
                                .words = key->words};
        if (only_widens(key, binding, part.type)) {
            part.column = key->reads[0];
            part.words = NULL;
        }
        put_bytes(parts, &part, sizeof part);
    }
}

static void add_choices(const struct key_question *question, const struct exchange_key *key,
                        const char *zone, const struct input *inputs, const struct sql_type **types,
                        struct builder *parts)
{
    struct sql_binding binding = {types, question->format->schema->field_count, .zone = zone};
    for (size_t choice = 0; choice < MOST_CHOICES; choice++) {
        size_t rest = choice;
        bool is_proved = true;
        for (size_t i = 0; i < key->read_count; i++) {
            size_t column = key->reads[i];
            types[column] = inputs[i].types[rest % inputs[i].count];
            is_proved &= part_of_column(question, column, types[column]).is_proved;
            rest /= inputs[i].count;
        }
        if (rest > 0)
            return;
        add_programs(question, key, &binding, is_proved, parts);
    }
}

/* Of Spark's hashes of every `step`th row. All parts that fail at one of those get zero. */
static uint64_t digest_of(const struct key_question *question, const struct key_part *part,
                          size_t step)
{
    size_t columns = question->format->schema->field_count;
    uint64_t digest = 1;
    for (size_t i = 0; i < question->sample->count; i += step) {
        struct sql_room room;
        struct sql_value value;
        uint32_t hash = SQL_HASH_SEED;
        if (!key_part_value(part, columns, row_sample_at(question->sample, i).bytes, &room,
                            &value) ||
            !key_part_hash(part, &value, &hash))
            return 0;
        digest = (digest * 31) + hash;
    }
    return digest;
}

/* Most choices change nothing, and a search would try them in every combination with other parts.
 */
static void add_distinct(const struct key_question *question, const struct builder *all,
                         struct builder *parts)
{
    const struct key_part *candidates = (const struct key_part *)all->start;
    size_t count = all->size / sizeof *candidates;
    size_t step = 1 + (count * question->sample->count / MOST_EVALUATIONS);
    uint64_t digests[MOST_CHOICES * SQL_LITERAL_READINGS];
    for (size_t i = 0, kept = 0; i < count; i++) {
        digests[kept] = digest_of(question, &candidates[i], step);
        size_t at = 0;
        while (digests[at] != digests[kept])
            at++;
        if (at == kept) {
            put_bytes(parts, &candidates[i], sizeof *candidates);
            kept++;
        }
    }
}

void readings_of_expression(const struct key_question *question, const struct exchange_key *key,
                            const char *zone, struct builder *parts)
{
    size_t columns = question->format->schema->field_count;
    struct arena scratch = {.allocations = NULL};
    struct input *inputs = arena_array(&scratch, key->read_count, sizeof *inputs);
    const struct sql_type **types =
        (const struct sql_type **)arena_array(&scratch, columns, sizeof(const struct sql_type *));
    struct builder all = {.start = NULL};
    if (!scratch.has_failed) {
        for (size_t i = 0; i < key->read_count; i++)
            list_types(question, key->reads[i], &inputs[i]);
        add_choices(question, key, zone, inputs, types, &all);
        add_distinct(question, &all, parts);
    }
    parts->has_failed |= scratch.has_failed || all.has_failed;
    builder_free(&all);
    arena_free(&scratch);
}
