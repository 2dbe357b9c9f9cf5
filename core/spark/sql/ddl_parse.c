/* A recursive descent. The first failure is remembered, and ends the input. */
#include "spark/sql/ddl.h"

#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

struct parser {
    struct bytes text;
    size_t at; /* always at a token, or at the end */
    struct arena *arena;
    bool has_failed;
};

static int peek(const struct parser *in)
{
    return in->at < in->text.size ? in->text.start[in->at] : EOF;
}

static bool looks_at(const struct parser *in, const char *text)
{
    return bytes_start_with((struct bytes){in->text.start + in->at, in->text.size - in->at},
                            bytes_of(text));
}

/* The length of the white space here. Text that was pasted brings the last two. */
static size_t space_size(const struct parser *in)
{
    if (peek(in) < 0x80)
        return isspace(peek(in)) ? 1 : 0;
    if (looks_at(in, "\u00a0"))
        return 2;
    return looks_at(in, "\ufeff") ? 3 : 0;
}

static size_t word_size(const struct parser *in)
{
    struct parser ahead = *in;
    while (isalnum(peek(&ahead)) || peek(&ahead) == '_' ||
           (peek(&ahead) >= 0x80 && space_size(&ahead) == 0))
        ahead.at++;
    return ahead.at - in->at;
}

static void *expected(struct parser *in, const char *what)
{
    if (in->has_failed)
        return NULL;
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < in->at; i++) {
        line += in->text.start[i] == '\n';
        column = in->text.start[i] == '\n' ? 1 : column + ((in->text.start[i] & 0xc0) != 0x80);
    }
    if (in->arena->has_failed)
        error_explain(-ENOMEM, "out of memory");
    else if (peek(in) == EOF)
        error_explain(-EINVAL, "expected %s, but the text ends", what);
    else
        error_explain(-EINVAL, "expected %s at line %zu, column %zu, but found '%.*s'", what, line,
                      column, (int)MIN(MAX(word_size(in), 1), 60), in->text.start + in->at);
    in->has_failed = true;
    in->at = in->text.size;
    return NULL;
}

static void skip_comment(struct parser *in)
{
    const char *end = looks_at(in, "--") ? "\n" : "*/";
    for (in->at += 2; peek(in) != EOF && !looks_at(in, end);)
        in->at++;
    if (peek(in) != EOF)
        in->at += strlen(end);
    else if (end[0] == '*')
        expected(in, "the end of a comment");
}

static void advance(struct parser *in, size_t size)
{
    for (in->at += size;;) {
        if (looks_at(in, "--") || looks_at(in, "/*"))
            skip_comment(in);
        else if (space_size(in) > 0)
            in->at += space_size(in);
        else
            return;
    }
}

static bool accept_mark(struct parser *in, char mark)
{
    bool is_there = peek(in) == mark;
    if (is_there)
        advance(in, 1);
    return is_there;
}

static void expect_mark(struct parser *in, char mark)
{
    if (!accept_mark(in, mark))
        expected(in, (char[]){'\'', mark, '\'', '\0'});
}

static bool accept_word(struct parser *in, const char *word)
{
    size_t size = strlen(word);
    bool is_there = size <= in->text.size - in->at &&
                    strncasecmp((const char *)in->text.start + in->at, word, size) == 0 &&
                    word_size(in) == size;
    if (is_there)
        advance(in, size);
    return is_there;
}

static unsigned take_number(struct parser *in, unsigned least, unsigned most, const char *what)
{
    uint64_t number = 0;
    size_t size = word_size(in);
    for (size_t i = 0; i < size && number <= most; i++) {
        uint8_t digit = in->text.start[in->at + i];
        number = isdigit(digit) ? number * 10 + digit - '0' : UINT64_MAX;
    }
    if (size == 0 || number < least || number > most)
        expected(in, what);
    else
        advance(in, size);
    return in->has_failed ? least : (unsigned)number;
}

/* A quote is doubled to stand for itself. Outside backticks, a backslash escapes too. */
static void take_quoted(struct parser *in, struct builder *text)
{
    int quote = peek(in);
    for (in->at++; peek(in) != EOF; in->at++) {
        int next = in->at + 1 < in->text.size ? in->text.start[in->at + 1] : EOF;
        if (peek(in) == quote && next != quote)
            break;
        if (peek(in) == quote || (peek(in) == '\\' && quote != '`' && next != EOF))
            in->at++;
        if (text)
            put_byte(text, (unsigned)peek(in));
    }
    expect_mark(in, (char)quote);
}

static void take_identifier(struct parser *in, struct builder *name, const char *what)
{
    size_t size = word_size(in);
    if (peek(in) == '`' || peek(in) == '"') {
        take_quoted(in, name);
    } else if (size == 0) {
        expected(in, what);
    } else {
        put_bytes(name, in->text.start + in->at, size);
        advance(in, size);
    }
    in->arena->has_failed |= name->has_failed;
}

static void take_collation(struct parser *in, struct sql_type *type)
{
    struct builder name = {.start = NULL};
    do {
        name.size = 0; /* Only the last part of SYSTEM.BUILTIN.UNICODE counts. */
        take_identifier(in, &name, "a collation");
    } while (accept_mark(in, '.'));
    for (size_t i = 0; i < name.size; i++)
        name.start[i] = (uint8_t)toupper(name.start[i]);
    if (!bytes_equal(built(&name), bytes_of("UTF8_BINARY")))
        type->collation = arena_copy(in->arena, name.start, name.size);
    builder_free(&name);
}

static bool accept_unit(struct parser *in, enum sql_unit least, enum sql_unit most,
                        enum sql_unit *unit)
{
    for (*unit = least; *unit <= most; ++*unit)
        if (accept_word(in, sql_unit_name(*unit)))
            return true;
    *unit = least;
    return false;
}

static void take_units(struct parser *in, struct sql_type *type)
{
    if (!accept_unit(in, SQL_YEAR, SQL_SECOND, &type->first))
        return;
    type->kind = type->first <= SQL_MONTH ? SQL_YEAR_MONTH : SQL_DAY_TIME;
    type->last = type->first;
    enum sql_unit most = type->kind == SQL_YEAR_MONTH ? SQL_MONTH : SQL_SECOND;
    if (accept_word(in, "TO") && !accept_unit(in, type->first + 1, most, &type->last))
        expected(in, "a smaller unit of the same interval");
}

static void take_precision(struct parser *in, struct sql_type *type)
{
    type->precision = 10;
    if (!accept_mark(in, '('))
        return;
    type->precision = take_number(in, 1, SQL_MAX_PRECISION, "a precision of 1 to 38");
    if (accept_mark(in, ','))
        type->scale = take_number(in, 0, type->precision, "a scale of at most the precision");
    expect_mark(in, ')');
}

/* The length of a VARCHAR, the digits of a TIME or the reference system of a GEOMETRY. */
static void skip_parameter(struct parser *in)
{
    if (!accept_mark(in, '('))
        return;
    if (!accept_word(in, "ANY"))
        take_number(in, 0, INT32_MAX, "a number");
    expect_mark(in, ')');
}

static void take_time_zone(struct parser *in, struct sql_type *type)
{
    if (accept_word(in, "WITHOUT"))
        type->kind = type->kind == SQL_TIME ? SQL_TIME : SQL_TIMESTAMP_NTZ;
    else if (accept_word(in, "WITH"))
        accept_word(in, "LOCAL");
    else
        return;
    if (!accept_word(in, "TIME") || !accept_word(in, "ZONE"))
        expected(in, "TIME ZONE");
}

static bool accept_kind(struct parser *in, enum sql_kind *kind)
{
    static const struct {
        const char *name;
        enum sql_kind kind;
    } aliases[] = {
        {"INTERVAL", SQL_INTERVAL}, {"BYTE", SQL_TINYINT},    {"SHORT", SQL_SMALLINT},
        {"INTEGER", SQL_INT},       {"LONG", SQL_BIGINT},     {"REAL", SQL_FLOAT},
        {"DEC", SQL_DECIMAL},       {"NUMERIC", SQL_DECIMAL}, {"CHAR", SQL_STRING},
        {"CHARACTER", SQL_STRING},  {"VARCHAR", SQL_STRING},  {"TIMESTAMP_LTZ", SQL_TIMESTAMP},
        {"NULL", SQL_VOID},         {"GEOMETRY", SQL_BINARY}, {"GEOGRAPHY", SQL_BINARY},
    };
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++) {
        *kind = aliases[i].kind;
        if (accept_word(in, aliases[i].name))
            return true;
    }
    for (*kind = SQL_VOID; *kind <= SQL_STRUCT; ++*kind)
        if (accept_word(in, sql_kind_name(*kind)))
            return true;
    return false;
}

/* Steps over an expression, to the end of its field. */
static void skip_default(struct parser *in)
{
    for (size_t open = 0; peek(in) != EOF;) {
        int mark = peek(in);
        if (open == 0 && (mark == ',' || mark == '>' || mark == ')'))
            return;
        open += (mark == '(') - (mark == ')');
        if (mark == '\'' || mark == '"' || mark == '`')
            take_quoted(in, NULL);
        else
            advance(in, 1);
    }
}

static void skip_options(struct parser *in)
{
    for (;;) {
        if (accept_word(in, "NOT")) {
            if (!accept_word(in, "NULL"))
                expected(in, "NULL");
        } else if (accept_word(in, "COMMENT")) {
            if (peek(in) != '\'' && peek(in) != '"')
                expected(in, "a quoted comment");
            while (peek(in) == '\'' || peek(in) == '"')
                take_quoted(in, NULL);
        } else if (accept_word(in, "DEFAULT")) {
            skip_default(in);
        } else if (!accept_word(in, "NULL")) {
            return;
        }
    }
}

/* NOLINTBEGIN(misc-no-recursion): SQL_MAX_DEPTH bounds it. */
static const struct sql_type *take_type(struct parser *in, unsigned depth);

static void take_fields(struct parser *in, struct sql_type *parent, unsigned depth)
{
    struct builder fields = {.start = NULL};
    struct builder name = {.start = NULL};
    do {
        struct sql_field field;
        name.size = 0;
        take_identifier(in, &name, "a column's name");
        accept_mark(in, ':');
        const struct sql_type *type = take_type(in, depth + 1);
        skip_options(in);
        sql_set_field(in->arena, &(struct sql_type){.fields = &field}, 0, built(&name), type);
        put_bytes(&fields, &field, sizeof field);
    } while (accept_mark(in, ','));
    parent->fields = (struct sql_field *)arena_copy(in->arena, fields.start, fields.size);
    parent->field_count = fields.size / sizeof *parent->fields;
    in->arena->has_failed |= fields.has_failed;
    sql_rename_repeats(in->arena, parent);
    builder_free(&fields);
    builder_free(&name);
}

static void take_children(struct parser *in, struct sql_type *type, unsigned depth)
{
    expect_mark(in, '<');
    if (type->kind == SQL_MAP) {
        type->key = take_type(in, depth + 1);
        expect_mark(in, ',');
    }
    if (type->kind != SQL_STRUCT) {
        type->element = take_type(in, depth + 1);
        skip_options(in);
    } else if (peek(in) != '>') {
        take_fields(in, type, depth);
    }
    expect_mark(in, '>');
}

static const struct sql_type *take_type(struct parser *in, unsigned depth)
{
    enum sql_kind kind;
    if (depth > SQL_MAX_DEPTH)
        return expected(in, "types to nest at most 100 deep");
    if (!accept_kind(in, &kind))
        return expected(in, "a type");
    struct sql_type *type = sql_type_new(in->arena, kind);
    if (!type)
        return expected(in, "memory");
    if (kind == SQL_STRING || kind == SQL_BINARY || kind == SQL_TIME)
        skip_parameter(in);
    if (kind == SQL_STRING && accept_word(in, "COLLATE"))
        take_collation(in, type);
    else if (kind == SQL_TIMESTAMP || kind == SQL_TIME)
        take_time_zone(in, type);
    else if (kind == SQL_DECIMAL)
        take_precision(in, type);
    else if (kind == SQL_INTERVAL)
        take_units(in, type);
    else if (kind >= SQL_ARRAY)
        take_children(in, type, depth);
    return type;
}
/* NOLINTEND(misc-no-recursion) */

static const struct sql_type *take_schema(struct parser *in, unsigned depth)
{
    struct parser ahead = *in;
    if (accept_word(&ahead, "STRUCT") && peek(&ahead) == '<')
        return take_type(in, depth);
    struct sql_type *schema = sql_type_new(in->arena, SQL_STRUCT);
    bool has_parentheses = accept_mark(in, '(');
    if (schema)
        take_fields(in, schema, depth);
    if (has_parentheses)
        expect_mark(in, ')');
    return schema;
}

static int parse(struct parser in, const struct sql_type *(*take)(struct parser *, unsigned),
                 const struct sql_type **type)
{
    if (in.text.size > SQL_MAX_DDL_SIZE)
        return error_explain(-EINVAL, "it is longer than %d MiB", SQL_MAX_DDL_SIZE >> 20);
    if (in.text.size == 0)
        return error_explain(-EINVAL, "it is empty");
    if (memchr(in.text.start, '\0', in.text.size))
        return error_explain(-EINVAL, "it holds a zero byte, as UTF-16 does; use UTF-8");
    advance(&in, 0);
    *type = take(&in, 0);
    accept_mark(&in, ';');
    if (peek(&in) != EOF)
        expected(&in, "',' or the end");
    if (in.arena->has_failed)
        return in.has_failed ? -ENOMEM : error_explain(-ENOMEM, "out of memory");
    return in.has_failed ? -EINVAL : 0;
}

int sql_parse_schema(struct bytes ddl, struct arena *arena, const struct sql_type **schema)
{
    return parse((struct parser){.text = ddl, .arena = arena}, take_schema, schema);
}

int sql_parse_type(struct bytes ddl, struct arena *arena, const struct sql_type **type)
{
    return parse((struct parser){.text = ddl, .arena = arena}, take_type, type);
}
