#include "spark/rows/row_kind.h"

#include "base/error.h"
#include "spark/sql/ddl.h"

#include <errno.h>

/* Without a byte order mark, and the white space in front. */
static struct bytes trimmed(struct bytes text)
{
    size_t at = bytes_start_with(text, bytes_of("\ufeff")) ? 3 : 0;
    while (at < text.size && text.start[at] && strchr(" \t\r\n", text.start[at]))
        at++;
    return at > 0 ? (struct bytes){text.start + at, text.size - at} : text;
}

int row_format_parse(struct row_format *format, struct bytes text)
{
    const struct sql_type *schema;
    int error = text.size <= SQL_MAX_DDL_SIZE && bytes_start_with(trimmed(text), bytes_of("{"))
                    ? sql_parse_json_type(trimmed(text), &format->arena, &schema)
                    : sql_parse_schema(text, &format->arena, &schema);
    if (error)
        return error;
    if (schema->kind != SQL_STRUCT)
        return error_explain(-EINVAL, "it is no struct");
    format->schema = schema;
    return 0;
}
