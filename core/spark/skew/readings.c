#include "spark/skew/readings.h"

static const struct sql_type *plain_type(enum sql_kind kind)
{
    static const struct sql_type types[] = {{.kind = SQL_TINYINT}, {.kind = SQL_SMALLINT},
                                            {.kind = SQL_INT},     {.kind = SQL_BIGINT},
                                            {.kind = SQL_FLOAT},   {.kind = SQL_DOUBLE}};
    return &types[kind - SQL_TINYINT];
}

/* The types whose hashes differ for these slots. Any other is stored and hashed as one of them. */
static size_t types_of_slots(const struct key_question *question, size_t column,
                             const struct sql_type *types[MOST_READINGS])
{
    uint64_t bits = 0;
    bool has_odd_float = false;
    bool has_odd_double = false;
    for (size_t i = 0; i < question->sample->count; i++) {
        struct sql_value value;
        if (!sql_field_at(row_sample_at(question->sample, i).bytes,
                          question->format->schema->field_count, column, plain_type(SQL_BIGINT),
                          &value) ||
            value.is_null)
            continue;
        bits |= value.word;
        /* -0.0, and the NaN that x86 computes. */
        has_odd_float |= value.word == UINT32_C(0x80000000) || value.word == UINT32_C(0xffc00000);
        has_odd_double |= value.word == UINT64_C(1) << 63 || value.word == UINT64_C(0xfff8) << 48;
    }
    size_t count = 0;
    if (has_odd_double || (has_odd_float && bits <= UINT32_MAX))
        types[count++] = plain_type(has_odd_double ? SQL_DOUBLE : SQL_FLOAT);
    if (bits <= UINT32_MAX)
        types[count++] = plain_type(SQL_INT);
    types[count++] = plain_type(SQL_BIGINT);
    if (bits >> 7 == 1 || bits >> 15 == 1)
        types[count++] = plain_type(bits >> 7 == 1 ? SQL_TINYINT : SQL_SMALLINT);
    return count;
}

static bool has_capitals(const struct key_question *question, size_t column)
{
    const struct sql_type *schema = question->format->schema;
    for (size_t i = 0; i < question->sample->count; i++) {
        struct sql_value value;
        if (!sql_field_at(row_sample_at(question->sample, i).bytes, schema->field_count, column,
                          schema->fields[column].type, &value))
            continue;
        for (size_t at = 0; at < value.bytes.size; at++)
            if (value.bytes.start[at] >= 'A' && value.bytes.start[at] <= 'Z')
                return true;
    }
    return false;
}

/* Whether every row lies where a key of nulls would put it. */
static bool is_all_null(const struct key_question *question)
{
    uint32_t reducer = sql_partition(SQL_HASH_SEED, question->reducers);
    for (size_t i = 0; i < question->sample->count; i++)
        if (row_sample_at(question->sample, i).reducer != reducer)
            return false;
    return true;
}

size_t readings_of_column(const struct key_question *question, size_t column,
                          const struct sql_type *types[MOST_READINGS])
{
    static const struct sql_type caseless = {.kind = SQL_STRING, .collation = "UTF8_LCASE"};
    types[0] = question->format->schema->fields[column].type;
    /* Nulls change no hash, so beside other columns only a plan shows that they are in the key. */
    if (types[0]->kind == SQL_VOID)
        return question->planned || is_all_null(question) ? 1 : 0;
    if (!question->format->is_guessed)
        return 1;
    if (sql_width(types[0]) > 0)
        return types_of_slots(question, column, types);
    if (types[0]->is_hex)
        return 1 + nested_readings(question, column, types + 1);
    types[1] = &caseless;
    return types[0]->kind == SQL_STRING && has_capitals(question, column) ? 2 : 1;
}
