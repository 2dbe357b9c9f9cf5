/* The input is a schema, as DDL or as JSON. What is printed of it must read back as the same. */
#include "base/error.h"
#include "spark/rows/row_kind.h"
#include "spark/sql/ddl.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct row_format format = {.schema = NULL};
    struct error_catch refusal = {.visit = NULL};
    error_catch(&refusal);
    struct builder first = {.start = NULL};
    struct builder second = {.start = NULL};
    if (row_format_parse(&format, (struct bytes){data, size}) == 0)
        sql_put_type(&first, format.schema);
    else
        require(refusal.first.cause[0]);
    error_release(&refusal);
    /* JSON can hold names that DDL cannot, such as one with a NUL. */
    if (first.size > 0 && !memchr(data, '{', size)) {
        const struct sql_type *again;
        require(sql_parse_schema(built(&first), &format.arena, &again) == 0);
        sql_put_type(&second, again);
        require(bytes_equal(built(&first), built(&second)));
    }
    builder_free(&first);
    builder_free(&second);
    arena_free(&format.arena);
    return 0;
}
