#include "spark/rows/block_rows.h"

#include "spark/managers/set_finder.h"

#include <errno.h>
#include <inttypes.h>

static int fetch(void *context, struct bytes *bytes)
{
    struct block_rows *rows = context;
    struct piece piece;
    int result = decoder_next(rows->decoder, 0, &piece, &rows->damage);
    if (result > 0)
        *bytes = (struct bytes){piece.bytes, piece.size};
    return result;
}

/* Encrypted blocks can fail Spark's checksums too, and that would be the wrong thing to report. */
static int prefer_cause(struct block_rows *rows, int error)
{
    struct bytes row;
    bool is_foreign =
        rows->stream.codec == CODEC_NONE && row_reader_next(&rows->reader, &row) == -EBADMSG;
    return is_foreign ? -EBADMSG : error;
}

int block_rows_open(struct block_rows *rows, struct row_block block, uint64_t most_checked)
{
    bfs_buffer_free(rows->stream.stored);
    rows->stream.stored = NULL;
    rows->block = block;
    rows->damage.problem = NULL;
    if (!rows->decoder && !(rows->decoder = decoder_new()))
        return -ENOMEM;
    struct set_search search = {.set = block.set};
    struct stream stream;
    int error = stream_open(set_finder(&search), &block.id, &stream, &rows->damage);
    rows->index_damage = search.index_damage;
    if (error)
        return error;
    rows->stream = stream;
    rows->reader.fetch = fetch;
    rows->reader.context = rows;
    row_reader_restart(&rows->reader, 0);
    decoder_start(rows->decoder, stream.stored, stream.codec, 0);
    uint64_t size = bfs_buffer_size(stream.stored);
    if (size > 0 && size <= most_checked)
        error = stream_check(set_finder(&search), &block.id, &stream, &rows->damage);
    return error ? prefer_cause(rows, error) : 0;
}

int row_block_blame(const struct row_block *block, int error, struct sql_problem *problem)
{
    char name[BFS_NAME_MAX + 1];
    struct sql_problem cause = *problem;
    bfs_block_id_print(&block->id, name, sizeof name);
    return sql_fail(problem, error, "%s: %s", name, cause.text);
}

/* Of a block that does not start with a row. An encrypted one would not have decompressed. */
static bool is_of_rdd(const struct block_rows *rows)
{
    const struct builder *start = &rows->reader.joined;
    if (start->size < ROW_LENGTH_SIZE)
        return false;
    uint32_t length = be32dec(start->start);
    bool could_be_row = length % 8 == 0 && length < ROW_LIKELY_SIZE;
    return length == JAVA_STREAM_MAGIC || (rows->stream.codec != CODEC_NONE && !could_be_row);
}

int block_rows_explain(const struct block_rows *rows, int error, struct sql_problem *problem)
{
    if (error == -EBADMSG && rows->reader.offset > 0)
        sql_fail(problem, error, "%s, at decoded offset %" PRIu64, rows->reader.flaw,
                 rows->reader.offset);
    else if (error == -EBADMSG && is_of_rdd(rows))
        error = sql_fail(problem, -EMEDIUMTYPE, "it holds no rows of Spark SQL, but %s",
                         be32dec(rows->reader.joined.start) == JAVA_STREAM_MAGIC
                             ? "an RDD's Java objects or pickles"
                             : "what seem an RDD's objects or pickles in Kryo");
    else if (error == -EBADMSG)
        sql_fail(problem, error, "%s", rows->reader.flaw);
    else if (rows->damage.problem)
        sql_fail(problem, error, "%s", damage_text(&rows->damage).text);
    else if (error == -ENOENT)
        sql_fail(problem, error, "its index has no such range, or its data file is missing");
    else
        sql_fail(problem, error, "%s", rows->index_damage ? rows->index_damage : strerror(-error));
    return row_block_blame(&rows->block, error, problem);
}

void block_rows_free(struct block_rows *rows)
{
    bfs_buffer_free(rows->stream.stored);
    decoder_free(rows->decoder);
    builder_free(&rows->reader.joined);
}
