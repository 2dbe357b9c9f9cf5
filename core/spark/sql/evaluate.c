#include "spark/sql/evaluate.h"

struct sql_program {
    const struct sql_type *type;
    size_t column, column_count;
};

const struct sql_program *sql_compile(const struct expr *expr, const struct sql_binding *binding,
                                      struct arena *arena)
{
    if (expr->kind != EXPR_ATTRIBUTE || expr->column >= binding->column_count ||
        !binding->types[expr->column])
        return NULL;
    struct sql_program program = {binding->types[expr->column], expr->column,
                                  binding->column_count};
    return (const void *)arena_copy(arena, &program, sizeof program);
}

const struct sql_type *sql_program_type(const struct sql_program *program)
{
    return program->type;
}

bool sql_evaluate(const struct sql_program *program, struct bytes row, struct sql_room *room,
                  struct sql_value *value)
{
    room->used = 0;
    return sql_field_at(row, program->column_count, program->column, program->type, value);
}
