#include "spark/sql/function.h"

bool load_field(const struct sql_program *node, struct bytes row, struct sql_value *value)
{
    if (!sql_field_at(row, node->column_count, node->column, node->type, value))
        return false;
    if (value->is_null || sql_width(node->type) == 0)
        return value->is_null || node->type->kind != SQL_DECIMAL ||
               (value->bytes.size > 0 && value->bytes.size <= sizeof(__int128));
    bool fits = sql_word_fits(node->type, value->word);
    value->word = sign_extended(node->type, value->word);
    return fits;
}

/* NOLINTBEGIN(misc-no-recursion): EXPR_MAX_DEPTH bounds it. */
static bool run(const struct sql_program *node, struct bytes row, struct builder *room,
                struct sql_value *value);

static bool run_case(const struct sql_program *node, struct bytes row, struct builder *room,
                     struct sql_value *value)
{
    size_t at = 0;
    for (; at + 1 < node->count; at += 2) {
        if (!run(&node->arguments[at], row, room, value))
            return false;
        if (!value->is_null && value->word)
            return run(&node->arguments[at + 1], row, room, value);
    }
    *value = (struct sql_value){.is_null = true};
    return at == node->count || run(&node->arguments[at], row, room, value);
}

static bool run_call(const struct sql_program *node, struct bytes row, struct builder *room,
                     struct sql_value *value)
{
    struct sql_value arguments[MOST_ARGUMENTS];
    *value = (struct sql_value){.is_null = false};
    for (size_t i = 0; i < node->count; i++) {
        if (!run(&node->arguments[i], row, room, &arguments[i]))
            return false;
        if (arguments[i].is_null && !node->function->takes_nulls) {
            value->is_null = true;
            return true;
        }
    }
    return node->function->apply(&(struct call){node, arguments, room, value});
}

static bool run(const struct sql_program *node, struct bytes row, struct builder *room,
                struct sql_value *value)
{
    switch (node->kind) {
    case NODE_COLUMN:
        return load_field(node, row, value);
    case NODE_CALL:
        return run_call(node, row, room, value);
    case NODE_CASE:
        return run_case(node, row, room, value);
    default:
        *value = node->constant;
        return true;
    }
}
/* NOLINTEND(misc-no-recursion) */

const struct sql_type *sql_program_type(const struct sql_program *program)
{
    return program->type;
}

bool sql_evaluate(const struct sql_program *program, struct bytes row, struct sql_room *room,
                  struct sql_value *value)
{
    /* At its limit from the start, the builder never allocates. */
    struct builder out = {room->bytes, .capacity = sizeof room->bytes, .limit = sizeof room->bytes};
    if (!run(program, row, &out, value) || out.has_failed)
        return false;
    *value =
        value->is_null ? (struct sql_value){.is_null = true} : as_stored(program->type, *value);
    return true;
}
