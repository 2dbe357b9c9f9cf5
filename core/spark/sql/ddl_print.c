#include "spark/sql/ddl.h"

#include <ctype.h>

static void put_name(struct builder *out, struct bytes name)
{
    bool is_plain = name.size > 0 && !isdigit(name.start[0]);
    for (size_t i = 0; i < name.size; i++)
        is_plain &= name.start[i] < 0x80 && (isalnum(name.start[i]) || name.start[i] == '_');
    put_string(out, is_plain ? "" : "`");
    for (size_t i = 0; i < name.size; i++)
        put_bytes(out, (uint8_t[]){name.start[i], '`'}, name.start[i] == '`' ? 2 : 1);
    put_string(out, is_plain ? "" : "`");
}

/* NOLINTBEGIN(misc-no-recursion): SQL_MAX_DEPTH bounds it. */
static void put_fields(struct builder *out, const struct sql_type *parent, const char *after_name)
{
    for (size_t i = 0; i < parent->field_count; i++) {
        put_string(out, i > 0 ? ", " : "");
        put_name(out, parent->fields[i].name);
        put_string(out, after_name);
        sql_put_type(out, parent->fields[i].type);
    }
}

void sql_put_type(struct builder *out, const struct sql_type *type)
{
    put_string(out, sql_kind_name(type->kind));
    if (type->kind == SQL_DECIMAL) {
        put_byte(out, '(');
        put_decimal(out, type->precision);
        put_byte(out, ',');
        put_decimal(out, (int32_t)type->scale); /* A legacy setting allows a negative one. */
        put_byte(out, ')');
    } else if (type->kind == SQL_YEAR_MONTH || type->kind == SQL_DAY_TIME) {
        put_byte(out, ' ');
        put_string(out, sql_unit_name(type->first));
        put_string(out, type->last != type->first ? " TO " : "");
        put_string(out, type->last != type->first ? sql_unit_name(type->last) : "");
    } else if (type->collation) {
        put_string(out, " COLLATE ");
        put_name(out, bytes_of(type->collation));
    } else if (type->kind >= SQL_ARRAY) {
        put_byte(out, '<');
        if (type->kind == SQL_MAP) {
            sql_put_type(out, type->key);
            put_string(out, ", ");
        }
        if (type->kind == SQL_STRUCT)
            put_fields(out, type, ": ");
        else
            sql_put_type(out, type->element);
        put_byte(out, '>');
    }
}
/* NOLINTEND(misc-no-recursion) */

void sql_put_schema(struct builder *out, const struct sql_type *schema)
{
    put_fields(out, schema, " ");
}
