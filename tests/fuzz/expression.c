/* The input is an Exchange's keys, and after a newline a row. They are parsed, typed and computed.
 */
#include "spark/events/expression.h"
#include "spark/events/exchange.h"
#include "spark/sql/ddl.h"
#include "spark/sql/evaluate.h"
#include "spark/sql/hash.h"
#include "tests/fuzz/fuzz.h"

#define INPUT "s#1, t#2, i#3, l#4L, d#5, m#6, day#7, ts#8, ntz#9, stamp#10, n#11, b#12, st#13"
#define SCHEMA                                                                                \
    "s STRING, t STRING, i INT, l BIGINT, d DOUBLE, m DECIMAL(9,2), day DATE, ts TIMESTAMP, " \
    "ntz TIMESTAMP_NTZ, stamp STRING, n STRING, b BOOLEAN, st STRUCT<id: INT, city: STRING>"

enum {
    COLUMNS = 13
};

static struct exchange read_exchange(struct bytes keys, struct arena *arena)
{
    struct builder text = {.start = NULL};
    put_string(&text, "(1) Exchange\nInput [13]: [" INPUT "]\nArguments: ");
    size_t start = text.size;
    put_string(&text, "hashpartitioning(");
    put_bytes(&text, keys.start, keys.size);
    put_string(&text, ", 8)");
    const char *plan = text_keep(&text, arena);
    put_string(&text, "Exchange ");
    put_string(&text, plan + start);
    struct exchange exchange;
    exchange_parse(text_keep(&text, arena), plan, arena, &exchange);
    return exchange;
}

static void compute(const struct exchange_key *key, const struct sql_type *schema, struct bytes row,
                    struct arena *arena)
{
    /* A key may need no column but those that it says it reads. */
    const struct sql_type *types[COLUMNS] = {NULL};
    for (size_t i = 0; i < key->read_count; i++) {
        require(key->reads[i] < COLUMNS && !types[key->reads[i]]);
        types[key->reads[i]] = schema->fields[key->reads[i]].type;
    }
    struct sql_binding binding = {types, COLUMNS, "Europe/Paris", row.size % SQL_LITERAL_READINGS};
    const struct sql_program *program = sql_compile(key->expr, &binding, arena);
    require(program || !key->is_column);
    struct sql_room room;
    struct sql_value value;
    if (!program || !sql_evaluate(program, row, &room, &value))
        return;
    const struct sql_type *type = sql_program_type(program);
    require(value.is_null || sql_width(type) == 0 || sql_word_fits(type, value.word));
    sql_hash_value(type, &value, &(uint32_t){SQL_HASH_SEED});
}

static void find_type(struct bytes text, struct arena *arena)
{
    struct scope scope = {.arena = arena};
    struct plan_list columns = plan_split(bytes_of(INPUT), COLUMNS, arena);
    for (size_t i = 0; i < columns.count; i++)
        scope_define(&scope, columns.items[i], bytes_of(i % 2 ? "array<int>" : "struct<id:int>"));
    parse_plan_type(expression_type(&scope, text), arena);
    scope_free(&scope);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {.allocations = NULL};
    struct bytes row = {data, size};
    struct bytes keys = text_take_until(&row, "\n");
    const struct sql_type *schema;
    require(sql_parse_schema(bytes_of(SCHEMA), &arena, &schema) == 0);
    struct exchange exchange = read_exchange(keys, &arena);
    for (size_t i = 0; i < exchange.key_count; i++)
        compute(&exchange.keys[i], schema, row, &arena);
    find_type(keys, &arena);
    arena_free(&arena);
    return 0;
}
