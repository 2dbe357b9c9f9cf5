#include "spark/events/expression.h"

#include "base/error.h"
#include "spark/events/expr_parse.h"
#include "spark/sql/ddl.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    SUM_DIGITS = 10, /* that Spark adds to a decimal's precision */
    AVERAGE_DIGITS = 4,
};

#define UNKNOWN bytes_of("")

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
    "min max first last lag lead nth_value coalesce greatest least concat substring substr "
    "knownfloatingpointnormalized normalizenanandzero knownnotnull";

/* Strings are not quoted, so 1.5, true or 2024-01-01 may be one. Only words can be nothing else. */
static bool is_string_literal(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!isalpha(text.start[i]) && (i == 0 || !strchr("0123456789 _-,", text.start[i])))
            return false;
    return text.size > 0 && !text_is_among(text_take_until(&text, " "),
                                           "null NULL true false NaN Infinity INTERVAL");
}

/* NOLINTBEGIN(misc-no-recursion): EXPR_MAX_DEPTH bounds it. */
static struct bytes type_of(const struct scope *scope, const struct expr *expr);

/* A literal there may be no literal, but the start of an unknown name that has a comma. */
static struct bytes first_argument_type(const struct scope *scope, const struct expr *call)
{
    bool is_sure =
        call->kind == EXPR_CALL && call->count > 0 && call->arguments[0].kind != EXPR_LITERAL;
    return is_sure ? type_of(scope, call->arguments) : UNKNOWN;
}

/* Spark has cast all results to one type. Nothing closes an IF, so the last one is the surest. */
static struct bytes case_type(const struct scope *scope, const struct expr *call)
{
    bool has_string = false;
    for (size_t i = call->count; i-- > 0;) {
        const struct expr *result = &call->arguments[i];
        if (i % 2 == 0 && i + 1 < call->count)
            continue;
        if (result->kind != EXPR_LITERAL)
            return type_of(scope, result);
        has_string |= is_string_literal(result->text);
    }
    return has_string ? bytes_of("string") : UNKNOWN;
}

/* Its arguments have no spaces between them: "MakeDecimal(sum#1L,17,2)". */
static struct bytes made_decimal_type(const struct scope *scope, struct bytes call)
{
    text_take_until(&call, "(");
    call = text_before(call, text_find_outside(call, ")"));
    return wrapped(scope->arena, "decimal(", text_from(call, text_find_outside(call, ",") + 1),
                   ")");
}

static struct bytes call_type(const struct scope *scope, const struct expr *call)
{
    if (expr_calls(call, "CASE"))
        return case_type(scope, call);
    if (text_is_among(call->name, "= <=> < <= > >= AND OR"))
        return bytes_of("boolean");
    if (expr_calls(call, "MakeDecimal"))
        return made_decimal_type(scope, call->text);
    for (size_t i = 0; i < sizeof fixed_results / sizeof *fixed_results; i++)
        if (text_is_among(call->name, fixed_results[i].functions))
            return bytes_of(fixed_results[i].type);
    if (expr_calls(call, "UnscaledValue"))
        return bytes_of("bigint");
    struct bytes type = first_argument_type(scope, call);
    if (text_is_among(call->name, like_first_argument))
        return type;
    if (text_is_among(call->name, "+ - * / % pmod abs"))
        return text_is_among(type, "int bigint float double") ? type : UNKNOWN;
    if (expr_calls(call, "sum"))
        return text_is_among(type, "tinyint smallint int bigint")
                   ? bytes_of("bigint")
                   : widened(scope->arena, type, SUM_DIGITS, 0);
    if (expr_calls(call, "avg"))
        return widened(scope->arena, type, AVERAGE_DIGITS, AVERAGE_DIGITS);
    if (text_is_among(call->name, "collect_list collect_set array"))
        return wrapped(scope->arena, "array<", type, ">");
    if (text_is_among(call->name, "explode []") && text_take(&type, "array<"))
        return text_before(type, type_size(type));
    return UNKNOWN;
}

static struct bytes type_of(const struct scope *scope, const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_ATTRIBUTE:
        return scope_find(scope, expr->text)->type;
    case EXPR_LITERAL:
        return is_string_literal(expr->text) ? bytes_of("string") : UNKNOWN;
    case EXPR_CAST:
        return expr->name;
    case EXPR_FIELD:
        return field_type(type_of(scope, expr->arguments), expr->name);
    case EXPR_CALL:
        return call_type(scope, expr);
    default:
        return UNKNOWN;
    }
}
/* NOLINTEND(misc-no-recursion) */

struct bytes expression_type(const struct scope *scope, struct bytes expression)
{
    const struct attribute *attribute = scope_find(scope, expression);
    if (attribute)
        return attribute->type;
    struct expr expr = expr_parse(scope, expression);
    return type_of(scope, &expr);
}

/* ---- The state of partial aggregates ---- */

static bool take_buffer(struct scope *scope, struct plan_list *buffers, const char *names,
                        struct bytes type)
{
    if (buffers->count == 0 ||
        !text_is_among(text_before(*buffers->items, attribute_name_size(*buffers->items)), names))
        return false;
    scope_define(scope, *buffers->items++, type);
    buffers->count--;
    return true;
}

/* Returns false if it is not known where the function's buffers end. */
static bool take_buffers(struct scope *scope, struct bytes function, struct plan_list *buffers)
{
    struct expr call = expr_parse(scope, function);
    struct bytes name = text_take_until(&function, "(");
    struct bytes type = first_argument_type(scope, &call);
    struct bytes sum = widened(scope->arena, type, SUM_DIGITS, 0);
    struct bytes real = bytes_of("double");
    if (text_is_among(name, "count min max"))
        return take_buffer(scope, buffers, "count min max", type);
    if (text_is_among(name, "first last"))
        return take_buffer(scope, buffers, "first last", type) &&
               take_buffer(scope, buffers, "valueSet", bytes_of("boolean"));
    if (text_is_among(name, "avg"))
        return take_buffer(scope, buffers, "sum", sum) &&
               take_buffer(scope, buffers, "count", UNKNOWN);
    if (text_is_among(name, MOMENTS))
        return take_buffer(scope, buffers, "n", real) && take_buffer(scope, buffers, "avg", real) &&
               take_buffer(scope, buffers, "m2", real);
    if (!text_is_among(name, "sum"))
        return take_buffer(scope, buffers, "buf", bytes_of("binary"));
    bool has_sum = take_buffer(scope, buffers, "sum", sum);
    take_buffer(scope, buffers, "isEmpty", bytes_of("boolean"));
    return has_sum;
}

void define_buffers(struct scope *scope, struct plan_list functions, struct plan_list buffers)
{
    for (size_t i = 0; i < functions.count; i++) {
        struct bytes text = functions.items[i];
        if (!(text_take(&text, "partial_") || text_take(&text, "merge_")) ||
            !take_buffers(scope, text, &buffers))
            return;
    }
}
