/* blockfs cat: one block or range, from any directories. */
#include "base/file_io.h"
#include "spark/formats/decoder.h"
#include "spark/formats/stream.h"
#include "spark/managers/block_query.h"
#include "spark/managers/block_scan.h"
#include "tools/cli/app_options.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static bool decodes;

/* Returns -EPIPE once it has reported that the output failed. */
static int copy_out(const struct stream *stream, struct damage *damage)
{
    struct decoder *decoder = decoder_new();
    if (!decoder)
        return -ENOMEM;
    decoder_start(decoder, stream->stored, stream->codec, 0);
    struct piece piece;
    int result;
    while ((result = decoder_next(decoder, 0, &piece, damage)) > 0) {
        int error = write_fully(STDOUT_FILENO, piece.bytes, piece.size);
        if (error < 0 && error != -EPIPE)
            cli_note("cannot write to standard output: %s", strerror(-error));
        if (error < 0) {
            result = -EPIPE;
            break;
        }
    }
    decoder_free(decoder);
    return result;
}

static int print_block(struct finder finder, const struct block_query *query, struct damage *damage)
{
    struct stream stream;
    int error = decodes ? stream_open(finder, &query->id, &stream, damage)
                        : stream_open_stored(finder, &query->id, &stream, damage);
    if (error < 0)
        return error;
    if (decodes)
        error = stream_check(finder, &query->id, &stream, damage);
    if (error == 0)
        error = copy_out(&stream, damage);
    bfs_buffer_free(stream.stored);
    return error;
}

static int print_from(const struct block_set *set, const struct block_query *query)
{
    struct set_search search = {.set = set, .folder = query->folder[0] ? query->folder : NULL};
    struct damage damage = {.problem = NULL};
    int error = print_block(set_finder(&search), query, &damage);
    if (error == 0 || error == -EPIPE)
        return error == 0 ? STATUS_DONE : STATUS_FAILED;
    const char *failure = block_set_failure(set, &(int){0});
    if (failure)
        return cli_fail("%s: %s", query->name, failure);
    if (damage.problem)
        return cli_fail("%s: %s", query->name, damage_text(&damage).text);
    if (error == -EMEDIUMTYPE)
        return cli_fail("%s is a slice of a stream; decode broadcast_%" PRId64
                        " to join the pieces",
                        query->name, query->id.number);
    if (error == -ENOENT)
        return cli_fail("%s: its index has no such range, or its data file is missing",
                        query->name);
    return cli_fail("%s: %s", query->name,
                    search.index_damage ? search.index_damage : strerror(-error));
}

static int run(struct words operands)
{
    struct block_query query = {.settings = app_settings};
    int error = block_query_take_words(&query, operands.all, operands.count);
    if (error == -EINVAL)
        return wrong_usage("'%s' is not a block's name, such as shuffle_0_0_1",
                           operand_label(operands.all[operands.count - 1]).text);
    if (error)
        return STATUS_FAILED;
    struct block_scan scan;
    struct block_set set;
    int status =
        block_query_run(&query, &scan, &set) < 0 ? STATUS_FAILED : print_from(&set, &query);
    block_scan_free(&scan);
    return status;
}

static int execute(struct words operands)
{
    return run_sparing_apps(run, operands);
}

static const struct command_option options[] = {
    {"decode", .letter = 'd', .flag = &decodes,
     .help = "decompress lz4, zstd, snappy or lzf. At damage it stops with exit status 1, and "
             "names the offset"},
    APP_OPTIONS,
    {0},
};

const struct command cat_command = {
    .name = "cat",
    .summary = "print one block or range, decompressed if you like",
    .usage = "blockfs cat [--decode] DIR... NAME\n"
             "blockfs cat [--decode] [DIR...] PATH\n",
    .description =
        "Prints the block NAME from below the DIRs, which need not be on a mount. Several\n"
        "DIRs may be one executor's local directories. A PATH is a block's folder and its\n"
        "name, as in blockmgr-1/0c/shuffle_0_0_0.data.\n" APP_DESCRIPTION "\n"
        "NAME may be a file, a broadcast that exists as pieces, or a range of a shuffle file.\n"
        "\n"
        "Ranges:\n"
        "  shuffle_S_M_R             a segment: what reducer R gets from map M of shuffle S\n"
        "  shuffle_S_M_R1_R2         a batch: the segments from R1 up to, but without, R2\n"
        "  shuffleChunk_S_MERGE_R_C  chunk C of a push-merged file\n",
    .example = "blockfs cat --decode /tmp/blockmgr-* shuffle_0_12_3 | strings | head\n",
    .options = options,
    .needs = "a block's path, or a directory and a name",
    .least_operands = 1,
    .execute = execute,
};
