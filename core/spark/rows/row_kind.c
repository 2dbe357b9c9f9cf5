#include "spark/rows/row_kind.h"

#include "base/error.h"
#include "spark/rows/java_kinds.h"
#include "spark/rows/kryo_kinds.h"
#include "spark/rows/python_broadcast.h"
#include "spark/rows/sql_shuffle.h"

#include <errno.h>
#include <sys/param.h>

#define NAMED(words, ...) (&(const struct row_kind){.name = (words), __VA_ARGS__})

/* The first that fits a block is its kind. The last one fits any. */
static const struct row_kind *const kinds[] = {
    &python_broadcast_kind,
    &java_batches_kind,
    &java_rows_kind,
    &java_row_array_kind,
    &java_relation_kind,
    &java_python_broadcast_kind,
    &java_pickles_kind,
    &java_empty_kind,
    &java_objects_kind,
    &kryo_batches_kind,
    &kryo_rows_kind,
    &kryo_relation_kind,
    &kryo_python_broadcast_kind,
    &kryo_pickles_kind,
    &kryo_objects_kind,
    &kryo_doubtful_kind,
    NAMED("an index, which holds only offsets",
          .blocks = BLOCKS_OF(SHUFFLE_INDEX) | BLOCKS_OF(MERGED_INDEX)),
    NAMED("a map's checksums", .blocks = BLOCKS_OF(SHUFFLE_CHECKSUM)),
    NAMED("the list of the maps in a merged file", .blocks = BLOCKS_OF(MERGED_META)),
    NAMED("a task's result", .blocks = BLOCKS_OF(TASK_RESULT)),
    NAMED("a stream's input", .blocks = BLOCKS_OF(STREAM) | BLOCKS_OF(PYTHON_STREAM)),
    NAMED("a task's spill", .blocks = BLOCKS_OF(TEMP_LOCAL)),
    NAMED("a log", .blocks = BLOCKS_OF(PYTHON_WORKER_LOG) | BLOCKS_OF(TEST_LOG)),
    NAMED("a session's cached artifact", .blocks = BLOCKS_OF(CACHE)),
    &kryo_shuffled_pickles_kind,
    &kryo_pairs_kind,
    &sql_shuffle_kind,
};

static bool allows(const struct row_kind *kind, enum bfs_block_kind block_kind)
{
    return kind->blocks == 0 || kind->blocks >> block_kind & 1;
}

const struct row_kind *row_kind_by_name(enum bfs_block_kind block_kind)
{
    const struct row_kind *const *kind = kinds;
    while (!allows(*kind, block_kind) || (*kind)->recognise)
        kind++;
    return *kind;
}

bool row_kind_may_be_read(enum bfs_block_kind block_kind)
{
    const struct row_kind *const *kind = kinds;
    while (!allows(*kind, block_kind) || ((*kind)->recognise && !(*kind)->read))
        kind++;
    return (*kind)->read != NULL;
}

int row_kind_recognise(struct row_reader *reader)
{
    int result = 0;
    for (const struct row_kind *const *kind = kinds; result == 0; kind++) {
        if (allows(*kind, reader->block_kind))
            result = (*kind)->recognise ? (*kind)->recognise(reader) : 1;
        reader->kind = result > 0 ? *kind : NULL;
    }
    return MIN(result, 0);
}

bool row_kind_is_readable(const struct row_reader *reader)
{
    return reader->reach == ROWS_OF_SQL_SHUFFLES ? reader->kind == &sql_shuffle_kind
                                                 : reader->kind->read != NULL;
}

int row_kind_read(struct row_reader *reader, struct bytes *records, int most)
{
    int error = reader->kind ? 0 : row_kind_recognise(reader);
    if (error)
        return error;
    if (row_kind_is_readable(reader))
        return reader->kind->read(reader, records, most);
    return row_reader_refuse(reader, "it holds no rows%s, but %s",
                             reader->reach == ROWS_OF_SQL_SHUFFLES ? " of Spark SQL" : "",
                             reader->kind->name);
}

int row_kind_fit(struct row_format *format, const struct row_sample *sample,
                 const struct row_survey *survey)
{
    format->kind = sample->kind;
    if (sample->kind->fit)
        return sample->kind->fit(format, sample, survey);
    return format->schema
               ? error_explain(-EBADMSG, "a schema is only for rows of Spark SQL, and these are %s",
                               sample->kind->content)
               : 0;
}

int row_kind_put_lines(const struct row_kind *kind, const struct row_format *format,
                       struct builder *out, struct bytes record)
{
    if (kind->fit && kind->fit != format->kind->fit)
        return error_explain(
            -EBADMSG,
            "it holds %s, unlike the other blocks; give the directories of one application",
            kind->name);
    size_t start = out->size;
    int error = kind->put(format, out, record);
    if (!error && out->has_failed)
        error = -ENOMEM;
    if (error)
        out->size = start;
    return error;
}
