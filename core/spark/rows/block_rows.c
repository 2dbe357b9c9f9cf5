#include "spark/rows/block_rows.h"

#include "base/error.h"
#include "spark/managers/block_scan.h"
#include "spark/rows/sql_shuffle.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static int fetch(void *context, struct bytes *bytes)
{
    struct block_rows *rows = context;
    struct piece piece;
    int result = decoder_next(rows->decoder, 0, &piece, &rows->damage);
    if (result > 0)
        *bytes = (struct bytes){piece.bytes, piece.size};
    return result;
}

/* An encrypted block can fail Spark's checksums too. Say that it holds no rows, not that it is
 * damaged. */
static int prefer_cause(struct block_rows *rows, int error)
{
    struct bytes row;
    bool is_foreign =
        rows->stream.codec == CODEC_NONE && row_kind_read(&rows->reader, &row, 1) == -EBADMSG;
    return is_foreign ? -EBADMSG : error;
}

int block_rows_open(struct block_rows *rows, struct row_block block, uint64_t most_checked)
{
    bfs_buffer_free(rows->stream.stored);
    rows->stream.stored = NULL;
    rows->block = block;
    row_reader_restart(&rows->reader, 0);
    rows->reader = (struct row_reader){fetch,
                                       rows,
                                       block.id.kind,
                                       .reach = rows->reach,
                                       .joined = rows->reader.joined,
                                       .record = rows->reader.record};
    rows->damage.problem = NULL;
    if (!rows->decoder && !(rows->decoder = decoder_new()))
        return -ENOMEM;
    rows->search =
        (struct set_search){.set = block.set, .held = rows->revisits_files ? &rows->held : NULL};
    struct stream stream;
    int error = stream_open(set_finder(&rows->search), &block.id, &stream, &rows->damage);
    if (error)
        return error;
    rows->stream = stream;
    rows->reader.is_compressed = stream.codec != CODEC_NONE;
    decoder_start(rows->decoder, stream.stored, stream.codec, 0);
    uint64_t size = bfs_buffer_size(stream.stored);
    if (size > 0 && size <= most_checked)
        error = stream_check(set_finder(&rows->search), &block.id, &stream, &rows->damage);
    return error ? prefer_cause(rows, error) : 0;
}

int row_block_fail(const struct row_block *block, int error, const char *cause)
{
    char name[BFS_NAME_MAX + 1];
    bfs_block_id_print(&block->id, name, sizeof name);
    return error_explain(error, "%s: %s", name, cause);
}

int block_rows_explain(const struct block_rows *rows, int error)
{
    const struct row_reader *reader = &rows->reader;
    char cause[ERROR_TEXT_SIZE];
    bool is_open = rows->stream.stored != NULL;
    const char *failure = is_open ? NULL : block_set_failure(rows->block.set, &error);
    if (failure)
        return row_block_fail(&rows->block, error, failure);
    if (error == -EBADMSG && reader->kind && !row_kind_is_readable(reader))
        return row_block_fail(&rows->block, -EMEDIUMTYPE, reader->flaw);
    if (error == -EPERM && reader->secret) {
        snprintf(cause, sizeof cause,
                 "it is a %s, which can hold credentials; only --show-secrets prints it",
                 secret_name(reader->secret));
        return row_block_fail(&rows->block, error, cause);
    }
    if (error == -EBADMSG) {
        snprintf(cause, sizeof cause, "%s, at decoded offset %" PRIu64, reader->flaw,
                 reader->offset);
        bool is_foreign = reader->offset == 0 && reader->kind == &sql_shuffle_kind;
        return row_block_fail(&rows->block, error, is_foreign ? reader->flaw : cause);
    }
    if (error == -EMEDIUMTYPE && rows->block.id.kind == BFS_KIND_BROADCAST)
        return row_block_fail(&rows->block, error,
                              "it is one of several pieces; leave out _piece and its number");
    if (rows->damage.problem)
        return row_block_fail(&rows->block, error, damage_text(&rows->damage).text);
    if (error == -ENOENT)
        return row_block_fail(&rows->block, error,
                              "its index has no such range, or its data file is missing");
    return row_block_fail(&rows->block, error,
                          rows->search.index_damage ? rows->search.index_damage : strerror(-error));
}

void block_rows_free(struct block_rows *rows)
{
    bfs_buffer_free(rows->stream.stored);
    held_files_free(&rows->held);
    decoder_free(rows->decoder);
    row_reader_free(&rows->reader);
}

/* Credentials can lie at any depth of a broadcast, so only reading it finds them. */
const char *block_content(struct row_block block)
{
    struct block_rows rows = {.reach = ROWS_BUT_NO_SECRETS};
    struct bytes record;
    int result = block_rows_open(&rows, block, 0);
    if (result == 0)
        result = row_kind_read(&rows.reader, &record, 1);
    const struct row_kind *kind = rows.reader.kind;
    const char *content = kind && (result > 0 || kind != &sql_shuffle_kind) ? kind->content : NULL;
    if (rows.reader.secret)
        content = secret_name(rows.reader.secret);
    block_rows_free(&rows);
    return content;
}
