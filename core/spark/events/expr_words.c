#include "spark/events/expr_words.h"

#include "spark/events/expr_parse.h"

enum {
    MOST_LOOKUPS = 256, /* in one plan; each reads all of it */
    MOST_ALIASES = 8,   /* within one another */
};

static bool is_made_up(struct bytes name)
{
    if (text_take(&name, "_extract_") ||
        text_is_among(name, "_groupingexpression _nondeterministic"))
        return true;
    return (text_take(&name, "_we") || text_take(&name, "_w") || text_take(&name, "pythonUDF") ||
            text_take(&name, "_common_expr_")) &&
           text_take_number(&name) >= 0 && name.size == 0;
}

/* Its arguments are "[f(a#1)#7], [pythonUDF0#9], 200": the calls, and their results. */
static struct bytes python_call(const struct plan_node *node, struct bytes attribute,
                                struct arena *arena)
{
    struct bytes text = plan_field(node, "Arguments");
    struct plan_list calls = plan_bare_list(text, arena);
    struct plan_list results =
        plan_bare_list(text_from(text, text_find_outside(text, ", ") + 2), arena);
    for (size_t i = 0; i < calls.count && i < results.count; i++)
        if (bytes_equal(results.items[i], attribute))
            return text_before(calls.items[i], attribute_name_size(calls.items[i]));
    return bytes_of("");
}

/* Among items such as "lower(a#1) AS _w0#5". */
static struct bytes aliased(struct plan_list list, struct bytes attribute)
{
    for (size_t i = 0; i < list.count; i++) {
        struct bytes item = list.items[i];
        if (item.size < attribute.size ||
            !bytes_equal(text_from(item, item.size - attribute.size), attribute))
            continue;
        item.size -= attribute.size;
        if (text_drop(&item, " AS "))
            return item;
    }
    return bytes_of("");
}

static struct bytes definition_in(const struct plan_node *node, struct bytes attribute,
                                  struct arena *arena)
{
    if (plan_node_is(node, "BatchEvalPython ArrowEvalPython"))
        return python_call(node, attribute, arena);
    if (plan_node_is(node, "Project"))
        return aliased(plan_list(node, "Output", arena), attribute);
    return bytes_of("");
}

/* Its text is empty if there is none. The inputs of its node tell where their names start. */
static struct expr definition_of(struct wording *wording, struct bytes attribute)
{
    if (wording->lookups++ == 0)
        wording->root = plan_parse(wording->plan, wording->scratch);
    for (const struct plan_node *node = wording->root; node && wording->lookups <= MOST_LOOKUPS;
         node = node->next) {
        if (node->details.size == 0 ||
            !memmem(node->details.start, node->details.size, attribute.start, attribute.size))
            continue;
        struct bytes text = definition_in(node, attribute, wording->scratch);
        if (text.size == 0)
            continue;
        struct scope scope = {.arena = wording->scratch};
        struct plan_list inputs = plan_list(node, "Input", wording->scratch);
        for (size_t i = 0; i < inputs.count; i++)
            scope_mention(&scope, inputs.items[i]);
        struct expr definition = expr_parse(&scope, text);
        scope_free(&scope);
        return definition;
    }
    return (struct expr){.kind = EXPR_OPAQUE};
}

/* What Scala prints for an argument that the user left out, such as the session's time zone. */
static bool is_implied(const struct expr *call, const struct expr *argument)
{
    return argument->kind == EXPR_LITERAL &&
           (text_is_among(argument->text, "None") ||
            (bytes_start_with(argument->text, bytes_of("Some(")) && !text_has(call->name, "trim")));
}

/* NOLINTNEXTLINE(misc-no-recursion): MOST_ALIASES and EXPR_MAX_DEPTH bound it. */
static void put_words(struct wording *wording, struct builder *out, const struct expr *expr,
                      int aliases)
{
    expr = expr_unwrapped(expr);
    if (expr->kind == EXPR_ATTRIBUTE) {
        struct expr definition = {.kind = EXPR_OPAQUE};
        if (aliases < MOST_ALIASES && is_made_up(expr->name))
            definition = definition_of(wording, expr->text);
        if (definition.text.size > 0)
            put_words(wording, out, &definition, aliases + 1);
        else
            put_attribute_name(out, expr->text);
        return;
    }
    const uint8_t *done = expr->text.start;
    for (size_t i = 0; i < expr->count; i++) {
        const struct expr *argument = &expr->arguments[i];
        if (argument->text.size == 0)
            continue;
        struct bytes gap = {done, (size_t)(argument->text.start - done)};
        bool is_dropped = is_implied(expr, argument) && text_drop(&gap, ", ");
        put_without_ids(out, gap);
        if (!is_dropped)
            put_words(wording, out, argument, aliases);
        done = argument->text.start + argument->text.size;
    }
    struct bytes tail = text_from(expr->text, (size_t)(done - expr->text.start));
    /* A plan prints the empty string as nothing: "coalesce(k, )". */
    bool ends_empty = expr->count > 0 && expr->arguments[expr->count - 1].text.size == 0 &&
                      text_drop(&tail, " )");
    put_without_ids(out, tail);
    put_string(out, ends_empty ? " '')" : "");
}

const char *expr_words(struct wording *wording, const struct expr *expr, struct arena *arena)
{
    struct builder words = {.start = NULL};
    put_words(wording, &words, expr, 0);
    return text_keep(&words, arena);
}
