#include "spark/rows/pickle_rows.h"

#include "spark/values/pickle.h"

int pickle_rows_guard(struct row_reader *reader, struct bytes pickle)
{
    bool is_task = reader->block_kind == BFS_KIND_BROADCAST && pickle_holds_function(pickle);
    return is_task ? row_reader_guard(reader, SECRET_PYTHON_TASK) : 0;
}

int pickle_rows_put_batch(const struct row_format *format, struct builder *out, struct bytes pickle)
{
    (void)format;
    return pickle_put_items(out, pickle);
}

int pickle_rows_put_variable(const struct row_format *format, struct builder *out,
                             struct bytes pickle)
{
    (void)format;
    return pickle_put_value(out, pickle);
}
