/*
 * Gives an expression's nodes their types and functions. Spark has already put a cast wherever
 * types differ, so nothing is coerced here: a literal takes the type that its place asks for.
 */
#include "base/error.h"
#include "spark/sql/ddl.h"
#include "spark/sql/function.h"

struct compiler {
    const struct sql_binding *binding;
    struct arena *arena;
};

/* One try at fitting arguments to a function. */
struct fitting {
    const struct expr *arguments;
    struct sql_program *nodes; /* those of the literals are set anew at each try */
    size_t count;
};

static const struct sql_type *type_of_letter(int letter)
{
    static const char letters[] = "bildtsoy";
    static const struct sql_type types[] = {
        {.kind = SQL_BOOLEAN},   {.kind = SQL_INT},    {.kind = SQL_BIGINT}, {.kind = SQL_DATE},
        {.kind = SQL_TIMESTAMP}, {.kind = SQL_STRING}, {.kind = SQL_STRING}, {.kind = SQL_BINARY}};
    const char *at = strchr(letters, letter);
    return at ? &types[at - letters] : &sql_unknown_type;
}

/* A collation changes what most functions do. */
static bool letter_takes(int letter, const struct sql_type *type)
{
    switch (letter) {
    case 'a':
    case 'x':
        return true;
    case 'n':
        return is_number(type);
    case 'l':
    case 'w':
        return is_integer(type);
    case 't':
        return is_timestamp(type);
    default:
        return type->kind == type_of_letter(letter)->kind && !type->collation;
    }
}

static bool is_same_type(const struct sql_type *a, const struct sql_type *b)
{
    return a->kind == b->kind && a->precision == b->precision && a->scale == b->scale;
}

/* Turns "Some(x)" into "x". */
static bool take_some(struct bytes *text)
{
    size_t start = strlen("Some(");
    if (!bytes_start_with(*text, bytes_of("Some(")) || text->start[text->size - 1] != ')')
        return false;
    *text = (struct bytes){text->start + start, text->size - start - 1};
    return true;
}

static bool load_session_zone(const struct compiler *compiler, struct sql_program *node)
{
    const char *name = compiler->binding->zone;
    node->zone = zone_load(bytes_of(name ? name : "UTC"), compiler->arena);
    return node->zone != NULL;
}

/* ---- Casts and literals ---- */

/* The node has its type and its argument. */
static bool make_cast(const struct compiler *compiler, struct sql_program *node)
{
    node->kind = NODE_CALL;
    node->count = 1;
    bool needs_zone = node->type->kind == SQL_TIMESTAMP
                          ? !is_number(node->arguments->type)
                          : node->arguments->type->kind == SQL_TIMESTAMP && !is_number(node->type);
    return prepare_cast(node) && (!needs_zone || load_session_zone(compiler, node));
}

static bool make_string(struct bytes text, struct sql_program *node)
{
    *node = (struct sql_program){NODE_CONSTANT, type_of_letter('s'), .constant.bytes = text};
    return true;
}

/* A plan prints a literal as a cast to a string would, so this casts it back, as a try_cast. */
static bool make_constant(const struct compiler *compiler, struct bytes text,
                          const struct sql_type *type, struct sql_program *node)
{
    *node = (struct sql_program){NODE_CONSTANT, type, .constant.is_null = true};
    if (bytes_equal(text, bytes_of("null")))
        return true;
    if (type->kind == SQL_STRING)
        return !type->collation && make_string(text, node);
    struct sql_program string;
    struct sql_program cast = {.type = type, .variant = true, .arguments = &string};
    struct sql_room room;
    struct sql_value *value = &node->constant;
    if (type->kind == SQL_BINARY || !make_string(text, &string) || !make_cast(compiler, &cast) ||
        !sql_evaluate(&cast, bytes_of(""), &room, value) || value->is_null)
        return false;
    value->word = sign_extended(type, value->word);
    if (sql_width(type) > 0)
        return true;
    value->bytes.start = (void *)arena_copy(compiler->arena, value->bytes.start, value->bytes.size);
    return value->bytes.start != NULL;
}

/* For literals that nothing gives a type. */
static const struct sql_type *guess_type(const struct compiler *compiler, struct bytes text)
{
    static const struct sql_type real = {.kind = SQL_DOUBLE};
    enum sql_literals reading = compiler->binding->literals;
    const struct sql_type *types[] = {type_of_letter(reading == SQL_LITERALS_AS_INT ? 'i' : 'l'),
                                      type_of_letter('l'), &real, NULL};
    struct sql_program unused;
    if (reading == SQL_LITERALS_AS_STRING)
        return type_of_letter('s');
    if (bytes_equal(text, bytes_of("true")) || bytes_equal(text, bytes_of("false")))
        return type_of_letter('b');
    for (size_t i = 0; types[i]; i++)
        if (make_constant(compiler, text, types[i], &unused))
            return types[i];
    return type_of_letter('s');
}

/* ---- Fitting arguments to parameters ---- */

/* Zero where there is no parameter. */
static int letter_at(const char *parameters, size_t index)
{
    size_t count = strcspn(parameters, "*.");
    if (index < count)
        return parameters[index];
    return parameters[count] == '*' ? parameters[count - 1] : parameters[count];
}

static bool is_shared(int letter)
{
    return letter == 'a' || letter == 'n' || letter == 'w';
}

/* The type of the arguments that must agree. Among literals alone, the widest guess holds. */
static const struct sql_type *shared_type(const struct compiler *compiler,
                                          const struct fitting *fitting, const char *parameters)
{
    const struct sql_type *widest = NULL;
    for (size_t i = 0; i < fitting->count; i++) {
        const struct expr *argument = &fitting->arguments[i];
        if (!is_shared(letter_at(parameters, i)) || bytes_equal(argument->text, bytes_of("null")))
            continue;
        if (argument->kind != EXPR_LITERAL)
            return fitting->nodes[i].type;
        const struct sql_type *guess = guess_type(compiler, argument->text);
        widest = !widest || guess->kind > widest->kind ? guess : widest;
    }
    return widest;
}

/* Anything else there is the rest of a string that has a comma. */
static bool is_appended(struct bytes text)
{
    static const char *const starts[] = {"Some(", "None", "true", "false", "TimestampType", "try_"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (bytes_start_with(text, bytes_of(starts[i])))
            return true;
    return false;
}

static bool fit_argument(const struct compiler *compiler, const struct expr *argument, int letter,
                         const struct sql_type *shared, struct sql_program *node)
{
    if (is_shared(letter) && !(shared && letter_takes(letter, shared)))
        return false;
    if (argument->kind != EXPR_LITERAL)
        return letter != 'o' && letter != '.' &&
               (is_shared(letter) ? is_same_type(node->type, shared)
                                  : letter_takes(letter, node->type));
    struct bytes text = argument->text;
    if (letter == '.')
        return is_appended(text);
    if (letter == 'o')
        return take_some(&text)
                   ? make_string(text, node)
                   : bytes_equal(text, bytes_of("None")) && make_string(bytes_of(" "), node);
    if (letter == 's')
        return make_string(text, node); /* Spark would have folded a call with a null. */
    const struct sql_type *own =
        letter == 'x' ? guess_type(compiler, text) : type_of_letter(letter);
    return make_constant(compiler, text, is_shared(letter) ? shared : own, node);
}

/* Sets the node's arguments and type. */
static bool fit(const struct compiler *compiler, const struct fitting *fitting,
                const char *parameters, int result, struct sql_program *node)
{
    if (fitting->count < strcspn(parameters, "*."))
        return false;
    const struct sql_type *shared = shared_type(compiler, fitting, parameters);
    node->arguments = fitting->nodes;
    node->count = 0;
    node->type = is_shared(result) ? shared : type_of_letter(result);
    for (size_t i = 0; i < fitting->count; i++) {
        int letter = letter_at(parameters, i);
        if (!letter ||
            !fit_argument(compiler, &fitting->arguments[i], letter, shared, &fitting->nodes[i]))
            return false;
        node->count += letter != '.';
    }
    return true;
}

static bool fit_zone(const struct compiler *compiler, const struct fitting *fitting,
                     struct sql_program *node)
{
    for (size_t i = node->count; i < fitting->count; i++) {
        struct bytes name = fitting->arguments[i].text;
        if (take_some(&name) && name.size > 0)
            return (node->zone = zone_load(name, compiler->arena)) != NULL;
    }
    return load_session_zone(compiler, node);
}

static bool fit_function(const struct compiler *compiler, const struct fitting *fitting,
                         const struct function *function, struct sql_program *node)
{
    *node = (struct sql_program){NODE_CALL, .function = function, .variant = function->variant};
    return fit(compiler, fitting, function->parameters, function->result, node) &&
           (!strchr(function->parameters, '.') || fit_zone(compiler, fitting, node)) &&
           (!function->prepare || function->prepare(node, compiler->arena));
}

static bool fit_case(const struct compiler *compiler, const struct fitting *fitting,
                     struct sql_program *node)
{
    char *parameters = arena_array(compiler->arena, fitting->count + 1, 1);
    for (size_t i = 0; parameters && i < fitting->count; i++)
        parameters[i] = i % 2 == 0 && i + 1 < fitting->count ? 'b' : 'a';
    *node = (struct sql_program){.kind = NODE_CASE};
    return parameters && fit(compiler, fitting, parameters, 'a', node);
}

static bool fit_any(const struct compiler *compiler, const struct fitting *fitting,
                    struct bytes name, struct sql_program *node)
{
    const struct function *const tables[] = {logic_functions, number_functions, text_functions,
                                             time_functions, NULL};
    for (size_t i = 0; tables[i]; i++)
        for (const struct function *function = tables[i]; function->name; function++)
            if (bytes_equal(name, bytes_of(function->name)) &&
                fit_function(compiler, fitting, function, node))
                return true;
    return false;
}

/* ---- The tree ---- */

/* NOLINTBEGIN(misc-no-recursion): EXPR_MAX_DEPTH bounds it. */
static bool compile(const struct compiler *compiler, const struct expr *expr,
                    struct sql_program *node);

static bool compile_call(const struct compiler *compiler, const struct expr *call,
                         struct sql_program *node)
{
    struct fitting fitting = {call->arguments,
                              arena_array(compiler->arena, call->count, sizeof *node), call->count};
    if (!fitting.nodes || call->count > MOST_ARGUMENTS)
        return false;
    for (size_t i = 0; i < call->count; i++)
        if (call->arguments[i].kind != EXPR_LITERAL &&
            !compile(compiler, &call->arguments[i], &fitting.nodes[i]))
            return false;
    return expr_calls(call, "CASE") ? fit_case(compiler, &fitting, node)
                                    : fit_any(compiler, &fitting, call->name, node);
}

/* No array is ever built: "split(s, @, -1)[1]" is one call, "split[]", of s, @, -1 and 1. */
static bool compile_element(const struct compiler *compiler, const struct expr *element,
                            struct sql_program *node)
{
    const struct expr *array = element->arguments;
    struct expr arguments[MOST_ARGUMENTS];
    struct expr call = {EXPR_CALL, .arguments = arguments,
                        .count = array->count + element->count - 1};
    if (array->kind != EXPR_CALL || call.count > MOST_ARGUMENTS)
        return false;
    memcpy(arguments, array->arguments, array->count * sizeof *arguments);
    memcpy(arguments + array->count, array + 1, (element->count - 1) * sizeof *arguments);
    if (expr_calls(array, "split"))
        call.name = bytes_of(expr_calls(element, "[]") ? "split[]" : "split element_at");
    else if (expr_calls(array, "stringsplitsql") && !expr_calls(element, "[]"))
        call.name = bytes_of("split_part");
    return compile_call(compiler, &call, node);
}

static bool compile_argument(const struct compiler *compiler, const struct expr *expr,
                             struct sql_program *node)
{
    *node = (struct sql_program){NODE_CALL, .count = 1,
                                 .arguments = arena_array(compiler->arena, 1, sizeof *node)};
    return node->arguments && compile(compiler, expr->arguments, node->arguments);
}

static bool compile_cast(const struct compiler *compiler, const struct expr *cast,
                         struct sql_program *node)
{
    if (!compile_argument(compiler, cast, node))
        return false;
    struct error_catch ignored = {.visit = NULL};
    error_catch(&ignored);
    int error = sql_parse_type(cast->name, compiler->arena, &node->type);
    error_release(&ignored);
    node->variant = bytes_start_with(cast->text, bytes_of("try_"));
    return !error && make_cast(compiler, node);
}

static bool field_of(const struct call *call)
{
    return load_field(call->node, text_at(call, 0), call->result);
}

static bool compile_field(const struct compiler *compiler, const struct expr *field,
                          struct sql_program *node)
{
    static const struct function function = {.apply = field_of};
    if (!compile_argument(compiler, field, node))
        return false;
    const struct sql_type *parent = node->arguments->type;
    node->function = &function;
    node->column_count = parent->field_count;
    for (; node->column < parent->field_count; node->column++) {
        node->type = parent->fields[node->column].type;
        if (bytes_equal(parent->fields[node->column].name, field->name))
            return true;
    }
    return false;
}

static bool compile(const struct compiler *compiler, const struct expr *expr,
                    struct sql_program *node)
{
    const struct sql_binding *binding = compiler->binding;
    expr = expr_unwrapped(expr);
    switch (expr->kind) {
    case EXPR_ATTRIBUTE:
        *node = (struct sql_program){NODE_COLUMN, .column = expr->column,
                                     .column_count = binding->column_count};
        node->type = expr->column < binding->column_count ? binding->types[expr->column] : NULL;
        return node->type != NULL;
    case EXPR_LITERAL:
        return make_constant(compiler, expr->text, guess_type(compiler, expr->text), node);
    case EXPR_CAST:
        return compile_cast(compiler, expr, node);
    case EXPR_FIELD:
        return compile_field(compiler, expr, node);
    case EXPR_CALL:
        return expr->count >= 2 && (expr_calls(expr, "[]") || expr_calls(expr, "element_at"))
                   ? compile_element(compiler, expr, node)
                   : compile_call(compiler, expr, node);
    default:
        return false;
    }
}
/* NOLINTEND(misc-no-recursion) */

const struct sql_program *sql_compile(const struct expr *expr, const struct sql_binding *binding,
                                      struct arena *arena)
{
    struct sql_program root;
    if (!compile(&(struct compiler){binding, arena}, expr, &root))
        return NULL;
    return (const void *)arena_copy(arena, &root, sizeof root);
}
