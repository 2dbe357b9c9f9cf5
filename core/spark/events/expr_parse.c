/*
 * A name can hold any syntax, as "sum(x#1)#2" does. So the text is cut by looking at its outline: a
 * copy of the same length in which each attribute is one plain word, and CASE ... END is bracketed.
 *
 *     CASE WHEN (sum(x#1)#2 > 0) THEN #1st END
 *     [ASE WHEN (_________# > 0) THEN _1st EN]
 */
#include "spark/events/expr_parse.h"

#include <ctype.h>

static const char operators[] = "+ - * / % div & | ^ << >> = <=> < <= > >= AND OR";

struct parser {
    const struct scope *scope;
    struct bytes text;
    uint8_t *outline;
};

/* ---- The outline ---- */

/* From the right, so that a name swallows the ids within it. A '#' is left only at an id's end. */
static void outline_attributes(const struct parser *parser)
{
    for (size_t limit = parser->text.size, at = limit; at-- > 0;) {
        if (parser->text.start[at] != '#')
            continue;
        parser->outline[at] = '_';
        size_t end = at + inner_id_size(text_before(parser->text, limit), at);
        size_t start;
        if (end > at && scope_find_last(parser->scope, text_before(parser->text, end), &start))
            at = start;
        else if (end == at || !id_follows_name(parser->text, at))
            continue;
        memset(parser->outline + at, '_', end - at);
        parser->outline[end - 1] = '#';
        limit = at;
    }
}

static void outline_cases(const struct parser *parser)
{
    size_t open = 0;
    for (size_t at = 0; at < parser->text.size; at++) {
        struct bytes rest = {parser->outline + at, parser->text.size - at};
        if (rest.start[0] == 'C' && text_take(&rest, "CASE WHEN ")) {
            parser->outline[at] = '[';
            open++;
        } else if (open > 0 && text_take(&rest, " END") &&
                   (rest.size == 0 || !isalnum(rest.start[0]))) {
            parser->outline[at + strlen(" EN")] = ']';
            open--;
        }
    }
}

/* Returns all of the outline, which is empty without memory. */
static struct bytes start_parser(struct parser *parser, const struct scope *scope,
                                 struct bytes text)
{
    *parser = (struct parser){scope, text, (void *)arena_copy(scope->arena, text.start, text.size)};
    if (!parser->outline)
        return bytes_of("");
    outline_attributes(parser);
    outline_cases(parser);
    return (struct bytes){parser->outline, text.size};
}

/* The text that a part of the outline stands for. */
static struct bytes text_of(const struct parser *parser, struct bytes part)
{
    return part.size > 0
               ? (struct bytes){parser->text.start + (part.start - parser->outline), part.size}
               : bytes_of("");
}

/* ---- Cutting one expression into its arguments ---- */

/* What an expression is, with each of its arguments still a part of the outline. */
struct form {
    enum expr_kind kind;
    struct bytes name;
    struct builder parts;
};

static bool add_part(struct form *form, struct bytes part)
{
    put_bytes(&form->parts, &part, sizeof part);
    return true;
}

/* Takes an argument that ends with `separator`, if that stands outside all brackets. */
static bool take_part(struct form *form, struct bytes *rest, const char *separator)
{
    size_t size = text_find_outside(*rest, separator);
    if (size == rest->size)
        return false;
    add_part(form, text_before(*rest, size));
    *rest = text_from(*rest, size + strlen(separator));
    return true;
}

static size_t item_size(struct bytes list, const char *separator)
{
    /* Two empty strings in a row look the same as the string ", ", which is far more common. */
    if (bytes_start_with(list, bytes_of(", , ")))
        return strlen(", ");
    size_t size = text_find_outside(list, separator);
    /* Nothing closes "a#1 INSET 1, 2, 3", so the literals that follow belong to it. */
    bool is_set = text_find_outside(text_before(list, size), " INSET ") < size;
    while (is_set && size < list.size) {
        struct bytes next = text_from(list, size + strlen(separator));
        next.size = text_find_outside(next, separator);
        is_set = !text_has(next, "#");
        size += is_set ? strlen(separator) + next.size : 0;
    }
    return size;
}

static bool add_list(struct form *form, struct bytes list, const char *separator)
{
    for (size_t size; (size = item_size(list, separator)) < list.size;) {
        add_part(form, text_before(list, size));
        list = text_from(list, size + strlen(separator));
    }
    return add_part(form, list);
}

/* Where `sought` last stands outside all brackets; or the text's size. */
static size_t find_last_outside(struct bytes text, const char *sought)
{
    size_t last = text.size;
    long open = 0;
    for (size_t at = 0; at < text.size; open += text_nesting(text.start[at++]))
        if (open == 0 && bytes_start_with(text_from(text, at), bytes_of(sought)))
            last = at;
    return last;
}

static bool as_if(struct form *form, struct bytes rest)
{
    form->name = bytes_of("CASE");
    return text_take(&rest, "if (") && take_part(form, &rest, ") ") &&
           take_part(form, &rest, " else ") && add_part(form, rest);
}

static bool as_case(struct form *form, struct bytes rest)
{
    form->name = bytes_of("CASE");
    if (!text_take(&rest, "[ASE WHEN ") || text_find_outside(rest, "]") + 1 != rest.size ||
        !text_drop(&rest, " EN]"))
        return false;
    do {
        if (!take_part(form, &rest, " THEN "))
            return false;
    } while (take_part(form, &rest, " WHEN "));
    take_part(form, &rest, " ELSE ");
    return add_part(form, rest);
}

static bool as_not(struct form *form, struct bytes rest)
{
    form->name = bytes_of("NOT");
    return text_take(&rest, "NOT ") && add_part(form, rest);
}

/* Spark prints a long list as a set. */
static bool as_in(struct form *form, struct bytes rest)
{
    form->name = bytes_of("IN");
    if (take_part(form, &rest, " INSET "))
        return add_list(form, rest, ", ");
    return take_part(form, &rest, " IN (") && text_drop(&rest, ")") && add_list(form, rest, ",");
}

static bool as_negation(struct form *form, struct bytes rest)
{
    form->name = bytes_of("-");
    return text_take(&rest, "-") && add_part(form, rest);
}

static bool as_operation(struct form *form, struct bytes rest)
{
    if (!text_take(&rest, "(") || text_find_outside(rest, ")") + 1 != rest.size)
        return false;
    rest.size--;
    for (struct bytes right = rest; right.size > 0;) {
        form->name = text_before(right, text_find_outside(right, " "));
        size_t left = rest.size - right.size;
        right = text_from(right, form->name.size + 1);
        if (left > 0 && text_is_among(form->name, operators))
            return add_part(form, text_before(rest, left - 1)) && add_part(form, right);
    }
    return false;
}

static bool as_cast(struct form *form, struct bytes inside)
{
    size_t size = find_last_outside(inside, " as ");
    form->kind = EXPR_CAST;
    form->name = text_from(inside, size + strlen(" as "));
    return size < inside.size && add_part(form, text_before(inside, size));
}

/* Only an aggregate's filter or a window may follow the call. */
static bool as_call(struct form *form, struct bytes rest)
{
    form->name = text_take_until(&rest, "(");
    struct bytes inside = text_before(rest, text_find_outside(rest, ")"));
    rest = text_from(rest, inside.size);
    if (form->name.size == 0 || text_has(form->name, " ") || text_has(form->name, "#") ||
        !text_take(&rest, ")") ||
        !(rest.size == 0 || text_take(&rest, " FILTER (WHERE ") ||
          text_take(&rest, " windowspecdefinition(")))
        return false;
    if (text_is_among(form->name, "cast try_cast ansi_cast"))
        return as_cast(form, inside);
    text_take(&inside, "distinct ");
    return inside.size == 0 || add_list(form, inside, ", ");
}

static bool as_element(struct form *form, struct bytes rest)
{
    size_t size = find_last_outside(rest, "[");
    form->name = bytes_of("[]");
    return size > 0 && text_drop(&rest, "]") && size < rest.size &&
           add_part(form, text_before(rest, size)) && add_part(form, text_from(rest, size + 1));
}

static bool as_field(struct form *form, struct bytes rest)
{
    size_t size = find_last_outside(rest, ".");
    form->kind = EXPR_FIELD;
    form->name = text_from(rest, size + 1);
    return form->name.size > 0 && !text_has(form->name, "#") &&
           add_part(form, text_before(rest, size));
}

static bool find_form(struct form *form, struct bytes part)
{
    static bool (*const forms[])(struct form * form, struct bytes rest) = {
        as_if, as_case, as_not, as_in, as_negation, as_operation, as_call, as_element, as_field};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        form->kind = EXPR_CALL;
        form->parts.size = 0;
        if (forms[i](form, part))
            return true;
    }
    form->parts.size = 0;
    return false;
}

/* The arguments of an opaque expression are the scope's attributes in it. */
static void as_opaque(const struct parser *parser, struct form *form, struct bytes part)
{
    form->kind = EXPR_OPAQUE;
    form->name = bytes_of("");
    for (size_t from = 0, end = 1, start; end <= part.size; end++) {
        if (part.start[end - 1] != '#')
            continue;
        struct bytes last = text_from(text_before(part, end), from);
        if (scope_find_last(parser->scope, text_of(parser, last), &start))
            add_part(form, text_from(last, start));
        from = end;
    }
}

/* ---- The tree ---- */

/* Spark has folded every other call without an attribute into a literal. */
static bool is_literal(struct bytes part)
{
    struct bytes rest = part;
    return !text_has(part, "#") &&
           !(text_is_among(text_take_until(&rest, "("), "rand randn SPARK_PARTITION_ID") &&
             rest.size > 0);
}

/* NOLINTBEGIN(misc-no-recursion): EXPR_MAX_DEPTH bounds it. */
static struct expr parse(const struct parser *parser, struct bytes part, int depth);

static struct expr finish(const struct parser *parser, struct bytes part, struct form *form,
                          int depth)
{
    const struct bytes *parts = (const void *)form->parts.start;
    size_t count = form->parts.size / sizeof *parts;
    struct bytes name = form->kind == EXPR_CALL ? form->name : text_of(parser, form->name);
    struct expr expr = {form->kind, text_of(parser, part), name, EXPR_NO_COLUMN,
                        .arguments = arena_array(parser->scope->arena, count, sizeof expr)};
    for (; expr.arguments && expr.count < count; expr.count++)
        expr.arguments[expr.count] = parse(parser, parts[expr.count], depth + 1);
    if (!expr.arguments || form->parts.has_failed) {
        parser->scope->arena->has_failed = true;
        expr.kind = EXPR_OPAQUE;
    }
    builder_free(&form->parts);
    return expr;
}

static struct expr parse(const struct parser *parser, struct bytes part, int depth)
{
    struct bytes text = text_of(parser, part);
    const struct attribute *attribute = scope_find(parser->scope, text);
    if (attribute)
        return (struct expr){EXPR_ATTRIBUTE, text, text_before(text, attribute->name.size),
                             .column = attribute->index};
    if (is_literal(part))
        return (struct expr){EXPR_LITERAL, text, bytes_of(""), .column = EXPR_NO_COLUMN};
    struct form form = {.kind = EXPR_OPAQUE};
    if (depth + 1 >= EXPR_MAX_DEPTH || !find_form(&form, part))
        as_opaque(parser, &form, part);
    return finish(parser, part, &form, depth);
}
/* NOLINTEND(misc-no-recursion) */

struct expr expr_parse(const struct scope *scope, struct bytes text)
{
    struct parser parser;
    return parse(&parser, start_parser(&parser, scope, text), 0);
}

static bool is_balanced(struct bytes text)
{
    long open = 0;
    for (size_t at = 0; open >= 0 && at < text.size; at++)
        open += text_nesting(text.start[at]);
    return open == 0;
}

static void drop_direction(struct bytes *part)
{
    struct bytes rest = *part;
    if ((text_drop(&rest, " NULLS FIRST") || text_drop(&rest, " NULLS LAST")) &&
        (text_drop(&rest, " ASC") || text_drop(&rest, " DESC")))
        *part = rest;
}

struct expr expr_parse_list(const struct scope *scope, struct bytes text)
{
    struct parser parser;
    struct bytes all = start_parser(&parser, scope, text);
    struct form form = {EXPR_CALL, .name = bytes_of("")};
    bool is_clear = is_balanced(all);
    if (is_clear)
        add_list(&form, all, ", ");
    else
        add_part(&form, all);
    for (size_t at = 0; at < form.parts.size; at += sizeof all)
        drop_direction((struct bytes *)(form.parts.start + at));
    return finish(&parser, all, &form, is_clear ? -1 : EXPR_MAX_DEPTH - 2);
}
