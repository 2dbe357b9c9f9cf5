#include "spark/events/exchange.h"

#include "base/builder.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

#define HASH "hashpartitioning("
#define DIGITS "0123456789"

/* A column that has a watermark ends with its delay, as in "-T600000ms". */
static size_t delay_size(const char *text)
{
    size_t size = starts_with(text, "-T") ? 2 + strspn(text + 2, DIGITS) : 0;
    return size > 2 && starts_with(text + size, "ms") ? size + 2 : 0;
}

/* The length of "#12" or "#12L" at the start of the text, with any delay; or zero. */
static size_t id_size(const char *text)
{
    size_t size = text[0] == '#' ? 1 + strspn(text + 1, DIGITS) : 0;
    if (size < 2)
        return 0;
    size += text[size] == 'L';
    return size + delay_size(text + size);
}

/* A name can hold ids of its own, as "sum(x#1)#2" does. */
static const char *without_ids(struct arena *arena, const char *text, size_t size)
{
    char *copy = arena_array(arena, size + 1, 1);
    for (size_t at = 0, length = 0; copy && at < size;) {
        size_t skipped = id_size(text + at);
        char next = text[at + skipped];
        if (skipped > 0 && !isalnum((unsigned char)next) && next != '#')
            at += skipped;
        else
            copy[length++] = text[at++];
    }
    return copy ? copy : "";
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

/*
 * A name may hold commas, but a column ends with its id. So this cuts after each id that a comma
 * follows, outside any parentheses if `minds_parentheses`. Returns whether that gave `count`.
 */
static bool split_columns(struct bytes list, bool minds_parentheses, struct bytes *columns,
                          size_t count)
{
    const char *text = (const char *)list.start;
    size_t found = 0;
    long open = 0;
    for (size_t start = 0, at = 0; at < list.size; at++) {
        open += minds_parentheses ? (text[at] == '(') - (text[at] == ')') : 0;
        size_t end = at + id_size(text + at);
        if (end == at || open > 0 || !(starts_with(text + end, ", ") || end + 1 == list.size))
            continue;
        if (found == count)
            return false;
        columns[found++] = (struct bytes){list.start + start, end - start};
        start = end + 2;
    }
    return found == count;
}

/* Steps over one argument of HASH, if it is a column, or one in a wrapper that keeps it a key. */
static bool take_key(const char **text, const struct bytes *columns, size_t count,
                     struct exchange_key *key)
{
    static const struct {
        const char *before, *after;
    } wrappers[] = {
        {"cast(", " as bigint), "},
        {"cast(", " as int), "},
        {"knownfloatingpointnormalized(normalizenanandzero(", ")), "},
        {"", ", "},
    };
    for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++) {
        if (!starts_with(*text, wrappers[i].before))
            continue;
        const char *name = *text + strlen(wrappers[i].before);
        for (size_t column = 0; column < count; column++) {
            size_t size = columns[column].size;
            if (strncmp(name, (const char *)columns[column].start, size) != 0 ||
                !starts_with(name + size, wrappers[i].after))
                continue;
            *key = (struct exchange_key){.column = column, .is_cast_to_bigint = i == 0};
            *text = name + size + strlen(wrappers[i].after);
            return true;
        }
    }
    return false;
}

static void read_keys(const char *text, const struct bytes *columns, struct arena *arena,
                      struct exchange *exchange)
{
    enum {
        MOST_KEYS = 1024
    };
    exchange->keys = arena_array(arena, MOST_KEYS, sizeof *exchange->keys);
    while (exchange->keys && exchange->key_count < MOST_KEYS &&
           take_key(&text, columns, exchange->column_count, &exchange->keys[exchange->key_count]))
        exchange->key_count++;
    size_t digits = strspn(text, DIGITS);
    if (digits > 0 && text[digits] == ')' && exchange->key_count > 0)
        exchange->kind = EXCHANGE_BY_COLUMNS;
    else if (!strstr(text, " more fields")) /* Spark cuts long lists short. */
        exchange->kind = EXCHANGE_BY_EXPRESSION;
}

void exchange_parse(const char *node, const char *plan, struct arena *arena,
                    struct exchange *exchange)
{
    /* A limit shuffles to one reducer without an Exchange, and then the node is all there is. */
    const char *space = strchr(node, ' ');
    bool is_exchange = space && memmem(node, (size_t)(space - node), "Exchange", 8);
    const char *arguments = is_exchange ? space + 1 : "SinglePartition";
    *exchange = (struct exchange){
        starts_with(arguments, HASH) ? EXCHANGE_UNKNOWN : EXCHANGE_NOT_BY_HASH,
        .partitioning = without_ids(arena, arguments, partitioning_size(arguments))};
    size_t count = 0;
    struct bytes list = is_exchange ? find_input(plan, arguments, &count) : bytes_of("");
    struct bytes *columns = count < list.size ? arena_array(arena, count, sizeof *columns) : NULL;
    if (!columns ||
        !(split_columns(list, false, columns, count) || split_columns(list, true, columns, count)))
        return;
    exchange->columns = arena_array(arena, count, sizeof *exchange->columns);
    for (; exchange->columns && exchange->column_count < count; exchange->column_count++) {
        struct bytes column = columns[exchange->column_count];
        exchange->columns[exchange->column_count] =
            without_ids(arena, (const char *)column.start, column.size);
    }
    if (exchange->kind == EXCHANGE_UNKNOWN)
        read_keys(arguments + strlen(HASH), columns, arena, exchange);
}
