#include "spark/events/expression.h"

#include "base/error.h"
#include "spark/sql/ddl.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    MOST_NESTING = 16, /* of the expressions that are looked into */
    SUM_DIGITS = 10,   /* that Spark adds to a decimal's precision */
    AVERAGE_DIGITS = 4,
};

#define UNKNOWN bytes_of("")

/* ---- Attributes ---- */

struct attribute {
    int64_t id;
    struct bytes name;
    struct bytes type;
    bool is_defined;
};

static int compare_attributes(const void *first, const void *second)
{
    return ORDER(((const struct attribute *)first)->id, ((const struct attribute *)second)->id);
}

/* The id is -1 if the text does not end with one. Spark puts an L after that of a bigint. */
static struct attribute attribute_of(struct bytes text)
{
    struct attribute attribute = {.name = text_before(text, attribute_name_size(text))};
    struct bytes id = text_from(text, attribute.name.size + 1);
    attribute.id = text_take_number(&id);
    attribute.type = bytes_of(text_take(&id, "L") ? "bigint" : "");
    return attribute;
}

static struct attribute *add(struct scope *scope, struct bytes text)
{
    struct attribute attribute = attribute_of(text);
    struct attribute **place = tfind(&attribute, &scope->attributes, compare_attributes);
    if (place || attribute.id < 0)
        return place ? *place : NULL;
    struct attribute *copy = (void *)arena_copy(scope->arena, &attribute, sizeof attribute);
    if (copy && !tsearch(copy, &scope->attributes, compare_attributes))
        scope->arena->has_failed = true;
    return copy;
}

/* An expression may end with an attribute too, so the name must be the same. */
static const struct attribute *look_up(const struct scope *scope, struct bytes text)
{
    struct attribute sought = attribute_of(text);
    struct attribute *const *place = tfind(&sought, &scope->attributes, compare_attributes);
    bool is_same = place && (*place)->name.size == sought.name.size &&
                   strncasecmp((const char *)(*place)->name.start, (const char *)sought.name.start,
                               sought.name.size) == 0;
    return is_same ? *place : NULL;
}

static void leave_in_arena(void *attribute)
{
    (void)attribute;
}

void scope_free(struct scope *scope)
{
    tdestroy(scope->attributes, leave_in_arena);
}

void scope_mention(struct scope *scope, struct bytes attribute)
{
    add(scope, attribute);
}

void scope_define(struct scope *scope, struct bytes attribute, struct bytes type)
{
    struct attribute *known = add(scope, attribute);
    if (!known || attribute_of(attribute).type.size > 0)
        return;
    known->type = !known->is_defined || bytes_equal(known->type, type) ? type : UNKNOWN;
    known->is_defined = true;
}

bool scope_has(const struct scope *scope, struct bytes attribute)
{
    return look_up(scope, attribute) != NULL;
}

/* ---- Types ---- */

/* Up to the comma or bracket that follows it; zero if the text is cut before that. */
static size_t type_size(struct bytes text)
{
    long open = 0;
    for (size_t at = 0; at < text.size; at++) {
        uint8_t byte = text.start[at];
        if (open == 0 && (byte == ',' || byte == '>'))
            return at;
        open += (byte == '<' || byte == '(') - (byte == '>' || byte == ')');
    }
    return 0;
}

struct bytes take_field_type(struct bytes *fields, struct bytes name)
{
    struct bytes rest = text_from(*fields, name.size);
    if (!bytes_start_with(*fields, name) || !text_take(&rest, ":"))
        return UNKNOWN;
    struct bytes type = text_before(rest, type_size(rest));
    *fields = type.size > 0 ? text_from(rest, type.size + 1) : UNKNOWN;
    return type;
}

static struct bytes field_type(struct bytes fields, struct bytes name)
{
    if (!text_take(&fields, "struct<"))
        return UNKNOWN;
    struct bytes found = UNKNOWN;
    while (text_has(fields, ":")) {
        struct bytes rest = fields;
        struct bytes each = text_take_until(&rest, ":");
        struct bytes type = take_field_type(&fields, each);
        if (bytes_equal(each, name) && found.size > 0)
            return UNKNOWN;
        found = bytes_equal(each, name) ? type : found;
    }
    return found;
}

/* A plan does not quote the names of a struct's fields, and DDL needs that. */
static void put_as_ddl(struct builder *ddl, struct bytes type)
{
    bool is_struct[SQL_MAX_DEPTH + 1] = {false};
    for (size_t depth = 0; type.size > 0 && depth < SQL_MAX_DEPTH;) {
        bool opens_struct = text_take(&type, "struct<");
        uint8_t byte = opens_struct ? '<' : type.start[0];
        type = text_from(type, !opens_struct);
        put_string(ddl, opens_struct ? "struct" : "");
        put_byte(ddl, byte);
        if (byte == '<' || byte == '(')
            is_struct[++depth] = opens_struct;
        else if ((byte == '>' || byte == ')') && depth > 0)
            depth--;
        if (!is_struct[depth] || (byte != '<' && byte != ',') || type.start[0] == '>')
            continue;
        struct bytes name = text_take_until(&type, ":");
        put_byte(ddl, '`');
        put_bytes(ddl, name.start, name.size);
        put_string(ddl, "`:");
    }
}

const struct sql_type *parse_plan_type(struct bytes type, struct arena *arena)
{
    if (type.size == 0 || text_has(type, " more field"))
        return NULL;
    struct builder ddl = {.start = NULL};
    put_as_ddl(&ddl, type);
    const struct sql_type *parsed = NULL;
    struct error_catch ignored = {.visit = NULL};
    error_catch(&ignored);
    bool is_read = !ddl.has_failed && sql_parse_type(built(&ddl), arena, &parsed) == 0;
    error_release(&ignored);
    arena->has_failed |= ddl.has_failed;
    builder_free(&ddl);
    return is_read ? parsed : NULL;
}

static struct bytes wrapped(struct arena *arena, const char *before, struct bytes inner,
                            const char *after)
{
    size_t size = strlen(before) + inner.size + strlen(after);
    char *text = inner.size > 0 && size < SQL_MAX_DDL_SIZE ? arena_array(arena, size + 1, 1) : NULL;
    if (!text)
        return UNKNOWN;
    snprintf(text, size + 1, "%s%.*s%s", before, (int)inner.size, inner.start, after);
    return bytes_of(text);
}

/* The type of a sum or an average: a decimal gains digits, and other numbers become a double. */
static struct bytes widened(struct arena *arena, struct bytes type, int digits, int places)
{
    if (text_is_among(type, "tinyint smallint int bigint float double"))
        return bytes_of("double");
    int64_t precision = text_take(&type, "decimal(") ? text_take_number(&type) : -1;
    int64_t scale = text_take(&type, ",") ? text_take_number(&type) : -1;
    if (precision < 0 || scale < 0)
        return UNKNOWN;
    char numbers[32];
    snprintf(numbers, sizeof numbers, "%d,%d", (int)MIN(precision + digits, SQL_MAX_PRECISION),
             (int)MIN(scale + places, SQL_MAX_PRECISION));
    return wrapped(arena, "decimal(", bytes_of(numbers), ")");
}

/* ---- Expressions ---- */

#define MOMENTS "stddev stddev_samp stddev_pop variance var_samp var_pop"

static const struct {
    const char *type;
    const char *functions;
} fixed_results[] = {
    {"boolean", "isnull isnotnull isnan Contains StartsWith EndsWith RLIKE array_contains"},
    {"int", "year quarter month weekofyear dayofyear dayofmonth dayofweek weekday hour minute "
            "second datediff unix_date length size hash row_number rank dense_rank ntile "
            "SPARK_PARTITION_ID"},
    {"double", "rand randn SQRT EXP ln LOG10 POWER percent_rank cume_dist corr " MOMENTS},
    {"date", "date_add date_sub add_months last_day next_day trunc make_date date_from_unix_date"},
    {"timestamp", "timestamp_seconds timestamp_millis timestamp_micros date_trunc "
                  "from_utc_timestamp to_utc_timestamp"},
    {"string", "upper lower initcap trim ltrim rtrim hex md5 sha1 sha2 base64 concat_ws "
               "date_format from_unixtime regexp_replace regexp_extract get_json_object to_json"},
    {"array<string>", "split"},
};

/* Where these have several arguments of the result's type, Spark has cast them to one. */
static const char like_first_argument[] =
    "min max first last lag lead nth_value coalesce greatest least concat substring "
    "knownfloatingpointnormalized normalizenanandzero knownnotnull";

struct call {
    struct bytes name; /* empty for an operator in parentheses */
    struct bytes arguments;
};

/* Only an aggregate's filter or a window may follow the call. */
static bool read_call(struct bytes text, struct call *call)
{
    call->name = text_take_until(&text, "(");
    call->arguments = text_before(text, text_find_outside(text, ")"));
    text = text_from(text, call->arguments.size);
    return text_take(&text, ")") && (text.size == 0 || text_take(&text, " FILTER (WHERE ") ||
                                     text_take(&text, " windowspecdefinition("));
}

/* Without an id, it may be no literal but the start of a name that has a comma. */
static struct bytes first_argument(struct call call)
{
    text_take(&call.arguments, "distinct ");
    struct bytes first = text_before(call.arguments, text_find_outside(call.arguments, ", "));
    return text_has(first, "#") ? first : UNKNOWN;
}

/* What follows the last `separator` that is outside brackets. */
static struct bytes after_last(struct bytes text, const char *separator)
{
    struct bytes last = UNKNOWN;
    for (size_t at; (at = text_find_outside(text, separator)) < text.size;)
        last = text = text_from(text, at + strlen(separator));
    return last;
}

/* Strings are not quoted, so 1.5, true or 2024-01-01 may be one. Only words can be nothing else. */
static bool is_string_literal(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!isalpha(text.start[i]) && (i == 0 || !strchr("0123456789 _-,", text.start[i])))
            return false;
    return text.size > 0 && !text_is_among(text_take_until(&text, " "),
                                           "null NULL true false NaN Infinity INTERVAL");
}

/* NOLINTBEGIN(misc-no-recursion): MOST_NESTING bounds it. */
static struct bytes type_of(const struct scope *scope, struct bytes text, int depth);

/* The text is "LEFT OPERATOR RIGHT". */
static struct bytes operation_type(const struct scope *scope, struct bytes text, int depth)
{
    struct bytes left = text_before(text, text_find_outside(text, " "));
    struct bytes rest = text_from(text, left.size + 1);
    struct bytes sign = text_take_until(&rest, " ");
    if (!scope_has(scope, left) && !(text_has(left, "#") && left.start[left.size - 1] == ')'))
        return UNKNOWN;
    if (text_is_among(sign, "= <=> < <= > >= AND OR"))
        return bytes_of("boolean");
    struct bytes type = text_is_among(sign, "+ - * / %") ? type_of(scope, left, depth) : UNKNOWN;
    return text_is_among(type, "int bigint float double") ? type : UNKNOWN;
}

static struct bytes call_type(const struct scope *scope, struct call call, int depth)
{
    if (call.name.size == 0)
        return operation_type(scope, call.arguments, depth);
    if (text_is_among(call.name, "cast try_cast ansi_cast"))
        return after_last(call.arguments, " as ");
    if (text_is_among(call.name, "MakeDecimal"))
        return wrapped(scope->arena, "decimal(",
                       text_from(call.arguments, text_find_outside(call.arguments, ",") + 1), ")");
    for (size_t i = 0; i < sizeof fixed_results / sizeof *fixed_results; i++)
        if (text_is_among(call.name, fixed_results[i].functions))
            return bytes_of(fixed_results[i].type);
    if (text_is_among(call.name, "UnscaledValue"))
        return bytes_of("bigint");
    struct bytes type = type_of(scope, first_argument(call), depth);
    if (text_is_among(call.name, like_first_argument))
        return type;
    if (text_is_among(call.name, "sum"))
        return text_is_among(type, "tinyint smallint int bigint")
                   ? bytes_of("bigint")
                   : widened(scope->arena, type, SUM_DIGITS, 0);
    if (text_is_among(call.name, "avg"))
        return widened(scope->arena, type, AVERAGE_DIGITS, AVERAGE_DIGITS);
    if (text_is_among(call.name, "collect_list collect_set array"))
        return wrapped(scope->arena, "array<", type, ">");
    if (text_is_among(call.name, "explode") && text_take(&type, "array<"))
        return text_before(type, type_size(type));
    return UNKNOWN;
}

static struct bytes type_of(const struct scope *scope, struct bytes text, int depth)
{
    const struct attribute *attribute = look_up(scope, text);
    if (attribute)
        return attribute->type;
    if (depth == MOST_NESTING)
        return UNKNOWN;
    if (is_string_literal(text))
        return bytes_of("string");
    /* Spark has cast both branches to one type. */
    struct bytes rest = text;
    if (text_take(&rest, "if (")) {
        rest = text_from(rest, text_find_outside(rest, ")"));
        return text_take(&rest, ") null else ") ? type_of(scope, rest, depth + 1) : UNKNOWN;
    }
    /* A call without an attribute has been folded into a literal, unless it is random. */
    struct call call;
    if (read_call(text, &call))
        return text_has(text, "#") || text_is_among(call.name, "rand randn SPARK_PARTITION_ID")
                   ? call_type(scope, call, depth + 1)
                   : UNKNOWN;
    struct bytes field = after_last(text, ".");
    if (field.size == 0)
        return UNKNOWN;
    return field_type(type_of(scope, text_before(text, text.size - field.size - 1), depth + 1),
                      field);
}
/* NOLINTEND(misc-no-recursion) */

struct bytes expression_type(const struct scope *scope, struct bytes expression)
{
    return type_of(scope, expression, 0);
}

/* ---- The state of partial aggregates ---- */

static bool take_buffer(struct scope *scope, struct plan_list *buffers, const char *names,
                        struct bytes type)
{
    if (buffers->count == 0 || !text_is_among(attribute_of(*buffers->items).name, names))
        return false;
    scope_define(scope, *buffers->items++, type);
    buffers->count--;
    return true;
}

/* Returns false if it is not known where the function's buffers end. */
static bool take_buffers(struct scope *scope, struct call call, struct plan_list *buffers)
{
    struct bytes type = expression_type(scope, first_argument(call));
    struct bytes sum = widened(scope->arena, type, SUM_DIGITS, 0);
    struct bytes real = bytes_of("double");
    if (text_is_among(call.name, "count min max"))
        return take_buffer(scope, buffers, "count min max", type);
    if (text_is_among(call.name, "first last"))
        return take_buffer(scope, buffers, "first last", type) &&
               take_buffer(scope, buffers, "valueSet", bytes_of("boolean"));
    if (text_is_among(call.name, "avg"))
        return take_buffer(scope, buffers, "sum", sum) &&
               take_buffer(scope, buffers, "count", UNKNOWN);
    if (text_is_among(call.name, MOMENTS))
        return take_buffer(scope, buffers, "n", real) && take_buffer(scope, buffers, "avg", real) &&
               take_buffer(scope, buffers, "m2", real);
    if (!text_is_among(call.name, "sum"))
        return take_buffer(scope, buffers, "buf", bytes_of("binary"));
    bool has_sum = take_buffer(scope, buffers, "sum", sum);
    take_buffer(scope, buffers, "isEmpty", bytes_of("boolean"));
    return has_sum;
}

void define_buffers(struct scope *scope, struct plan_list functions, struct plan_list buffers)
{
    for (size_t i = 0; i < functions.count; i++) {
        struct bytes text = functions.items[i];
        struct call call;
        if (!(text_take(&text, "partial_") || text_take(&text, "merge_")) ||
            !read_call(text, &call) || !take_buffers(scope, call, &buffers))
            return;
    }
}
