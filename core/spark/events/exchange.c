#include "spark/events/exchange.h"

#include "base/text.h"
#include "spark/events/expr_parse.h"
#include "spark/events/expr_words.h"

#include <stdlib.h>

enum {
    MOST_KEYS = 1024
};

static const struct {
    const char *start;
    enum exchange_method method;
} methods[] = {
    {"hashpartitioning(", EXCHANGE_HASH},
    {"rangepartitioning(", EXCHANGE_RANGE},
    {"SinglePartition", EXCHANGE_SINGLE},
    {"RoundRobinPartitioning(", EXCHANGE_ROUND_ROBIN},
};

static enum exchange_method method_of(const char *arguments)
{
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
        if (starts_with(arguments, methods[i].start))
            return methods[i].method;
    return EXCHANGE_OTHER;
}

/* The partitioning is followed by ", ORIGIN", perhaps a size, and ", [plan_id=N]". */
static size_t partitioning_size(const char *arguments)
{
    const char *bracket = strrchr(arguments, ')');
    return bracket && arguments[strcspn(arguments, "(,")] == '(' ? (size_t)(bracket - arguments) + 1
                                                                 : strcspn(arguments, ",");
}

/* The list after the last "Input [N]: [" before `end`, which is its closing bracket, with that. */
static struct bytes input_before(const char *plan, const char *end, size_t *count)
{
    static const char heading[] = "\nInput [";
    for (const char *at = end; at > plan;) {
        if (!starts_with(--at, heading))
            continue;
        char *list;
        *count = strtoul(at + strlen(heading), &list, 10);
        if (starts_with(list, "]: [") && list + 4 <= end)
            return (struct bytes){(const uint8_t *)list + 4, (size_t)(end + 1 - (list + 4))};
        break;
    }
    return (struct bytes){.size = 0};
}

/* The list above the arguments that start with these `size` bytes. None if there are two lists. */
static struct bytes input_of(const char *plan, const char *arguments, size_t size, size_t *count)
{
    static const char before[] = "]\nArguments: ";
    struct bytes found = {.size = 0};
    for (const char *from = plan, *end; (end = strstr(from, before)); from = end + 1) {
        if (strncmp(end + strlen(before), arguments, size) != 0)
            continue;
        struct bytes list = input_before(from, end, count);
        if (list.size == 0 || (found.size > 0 && !bytes_equal(found, list)))
            return (struct bytes){.size = 0};
        found = list;
    }
    return found;
}

/* Spark plans a stream's batch once more for the text, which gives its nodes other plan ids. */
static struct bytes find_input(const char *plan, const char *arguments, size_t *count)
{
    struct bytes list = input_of(plan, arguments, strlen(arguments), count);
    const char *plan_id = strstr(arguments, "[plan_id=");
    return list.size > 0 || !plan_id
               ? list
               : input_of(plan, arguments, (size_t)(plan_id - arguments), count);
}

static void name_columns(struct exchange *exchange, struct plan_list columns, struct arena *arena)
{
    exchange->columns = arena_array(arena, columns.count, sizeof *exchange->columns);
    for (; exchange->columns && exchange->column_count < columns.count; exchange->column_count++) {
        struct builder name = {.start = NULL};
        put_attribute_name(&name, columns.items[exchange->column_count]);
        exchange->columns[exchange->column_count] = text_keep(&name, arena);
    }
}

/* The keys in "hashpartitioning(a#1, b#2, 200)". None if Spark has cut the list short. */
static struct bytes key_list(struct bytes partitioning)
{
    text_take_until(&partitioning, "(");
    const uint8_t *comma = memrchr(partitioning.start, ',', partitioning.size);
    size_t size = comma ? (size_t)(comma - partitioning.start) : 0;
    struct bytes rest = text_from(partitioning, size);
    bool is_whole = text_take(&rest, ", ") && text_take_number(&rest) > 0 &&
                    text_is_among(rest, ")") && !text_has(partitioning, " more field");
    return text_before(partitioning, is_whole ? size : 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): EXPR_MAX_DEPTH bounds it. */
static void collect_reads(const struct expr *expr, bool *is_read, struct builder *reads)
{
    if (expr->kind == EXPR_ATTRIBUTE && !is_read[expr->column]) {
        is_read[expr->column] = true;
        put_bytes(reads, &expr->column, sizeof expr->column);
    }
    for (size_t i = 0; i < expr->count; i++)
        collect_reads(&expr->arguments[i], is_read, reads);
}

/* `is_read` has a false for each column, before and after. */
static void find_reads(struct exchange_key *key, bool *is_read, struct arena *arena)
{
    struct builder reads = {.start = NULL};
    collect_reads(key->expr, is_read, &reads);
    key->reads = (const void *)arena_copy(arena, reads.start, reads.size);
    key->read_count = key->reads ? reads.size / sizeof *key->reads : 0;
    for (size_t i = 0; i < key->read_count; i++)
        is_read[key->reads[i]] = false;
    key->is_column = key->read_count == 1 && key->expr->kind == EXPR_ATTRIBUTE;
    arena->has_failed |= reads.has_failed;
    builder_free(&reads);
}

static struct expr parse_keys(struct bytes list, struct plan_list columns, struct arena *arena)
{
    const char *copy = arena_copy(arena, list.start, list.size);
    struct scope scope = {.arena = arena};
    for (size_t i = 0; i < columns.count; i++)
        scope_mention(&scope, columns.items[i]);
    struct expr keys = expr_parse_list(&scope, bytes_of(copy ? copy : ""));
    scope_free(&scope);
    return keys;
}

static void read_keys(struct exchange *exchange, struct expr keys, struct wording *wording,
                      struct arena *arena)
{
    bool *is_read = arena_array(wording->scratch, exchange->column_count, sizeof *is_read);
    if (!is_read || keys.count > MOST_KEYS || arena->has_failed)
        return;
    exchange->keys = arena_array(arena, keys.count, sizeof *exchange->keys);
    for (; exchange->keys && exchange->key_count < keys.count; exchange->key_count++) {
        struct exchange_key *key = &exchange->keys[exchange->key_count];
        key->expr = expr_unwrapped(&keys.arguments[exchange->key_count]);
        key->words = expr_words(wording, key->expr, arena);
        find_reads(key, is_read, arena);
    }
}

void exchange_parse(const char *node, const char *plan, struct arena *arena,
                    struct exchange *exchange)
{
    /* A limit shuffles to one reducer without an Exchange, and then the node is all there is. */
    const char *space = strchr(node, ' ');
    bool is_exchange = space && memmem(node, (size_t)(space - node), "Exchange", 8);
    const char *arguments = is_exchange ? space + 1 : "SinglePartition";
    struct bytes partitioning = text_before(bytes_of(arguments), partitioning_size(arguments));
    struct builder words = {.start = NULL};
    put_without_ids(&words, partitioning);
    *exchange = (struct exchange){method_of(arguments), .partitioning = text_keep(&words, arena)};

    struct arena scratch = {.allocations = NULL};
    size_t count = 0;
    struct bytes input = is_exchange ? find_input(plan, arguments, &count) : bytes_of("");
    struct plan_list columns = {.items = NULL};
    if (text_drop(&input, "]") && count > 0)
        columns = plan_split(input, count, &scratch);
    if (columns.items)
        name_columns(exchange, columns, arena);
    struct bytes keys = key_list(partitioning);
    if (exchange->columns && keys.size > 0 && exchange->method != EXCHANGE_OTHER)
        read_keys(exchange, parse_keys(keys, columns, arena),
                  &(struct wording){bytes_of(plan), .scratch = &scratch}, arena);
    arena->has_failed |= scratch.has_failed;
    arena_free(&scratch);
}
