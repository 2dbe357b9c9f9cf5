/* blockfs rows: the rows of a SQL shuffle, as lines of JSON. */
#include "base/error.h"
#include "base/file_io.h"
#include "spark/managers/block_query.h"
#include "spark/rows/series.h"
#include "spark/skew/skew.h"
#include "spark/sql/ddl.h"
#include "spark/sql/spelling.h"
#include "tools/cli/shuffle_options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NO_SHUFFLE = -1,
};

struct rows {
    long shuffle;
    uint32_t first, end; /* reducers */
    struct row_format format;
    const char *events_path;
};

static int write_lines(struct bytes lines)
{
    int error = write_fully(STDOUT_FILENO, lines.start, lines.size);
    return error && error != -EPIPE ? error_with_errno(error, "cannot write to standard output")
                                    : error;
}

static int write_to_terminal(struct bytes lines)
{
    struct builder safe = {.start = NULL};
    json_put_for_terminal(&safe, lines);
    int error =
        safe.has_failed ? error_explain(-ENOMEM, "out of memory") : write_lines(built(&safe));
    builder_free(&safe);
    return error;
}

static void mention_guess(const struct sql_type *schema)
{
    struct builder ddl = {.start = NULL};
    sql_put_schema(&ddl, schema);
    cli_note("without --schema the types are a guess, and BINARY is shown as hex: %s",
             builder_string(&ddl));
    builder_free(&ddl);
}

static int print(struct row_format *format, struct series *series)
{
    int result = series_fit_format(series, format);
    if (result > 0 && format->is_guessed)
        mention_guess(format->schema);
    if (result > 0)
        result = series_write_lines(series, format,
                                    isatty(STDOUT_FILENO) ? write_to_terminal : write_lines);
    return result < 0 ? STATUS_FAILED : STATUS_DONE;
}

static int report_missing(const struct series *series)
{
    return cli_fail("shuffle %d: rows are missing, since %zu map%s no data file%s", series->shuffle,
                    series->without_data, series->without_data == 1 ? " has" : "s have",
                    series->has_kept_indexes ? "; a mount with a larger keep_max= keeps more" : "");
}

static int print_maps(struct rows *rows, const struct block_scan *scan, struct event_logs *logs)
{
    struct series series = {(int32_t)rows->shuffle, rows->first, .end = rows->end};
    int result = distinct_maps_select(&series, scan, logs);
    int status = result < 0 ? STATUS_FAILED : print(&rows->format, &series);
    if (result >= 0 && series.without_data > 0)
        status = report_missing(&series);
    series_free(&series);
    return result != 0 ? STATUS_FAILED : status;
}

static int print_shuffle(struct rows *rows, char **directories, size_t count)
{
    struct block_scan scan = {.list = {.scope.prefix = "shuffle"}};
    struct event_logs logs = {.first = NULL};
    int error = rows->events_path ? event_logs_find(rows->events_path, &logs) : 0;
    if (!error)
        error = block_scan_run(&scan, directories, count);
    int status = error ? STATUS_FAILED : print_maps(rows, &scan, rows->events_path ? &logs : NULL);
    status = scan.list.unreadable > 0 ? STATUS_FAILED : status;
    block_scan_free(&scan);
    arena_free(&logs.arena);
    return status;
}

static int print_block(struct rows *rows, char **words, size_t count)
{
    struct block_query query = {0};
    const char *last = words[count - 1];
    int error = block_query_take_words(&query, words, count);
    if (rows->events_path)
        return wrong_usage("--events chooses among maps, so it needs --shuffle");
    if (error == -EINVAL || rows->end != UINT32_MAX)
        return wrong_usage("rows needs --shuffle, or else no --reducer and a block's name such as "
                           "shuffle_0_0_1, not '%s'",
                           last);
    if (error)
        return STATUS_FAILED;
    struct block_scan scan;
    struct block_set set;
    struct row_block block = {&set, query.id};
    struct series series = {.others = &block, .other_count = 1};
    error = block_query_run(&query, &scan, &set);
    const char *kind = error ? NULL : kind_without_rows(block);
    int status = STATUS_FAILED;
    if (kind)
        cli_note("%s is %s; rows reads only the shuffles of Spark SQL", query.name, kind);
    else if (!error)
        status = print(&rows->format, &series);
    block_scan_free(&scan);
    return status;
}

/* R, or FIRST-LAST. */
static int read_reducers(const char *text, void *value)
{
    struct rows *rows = value;
    char *end;
    long first = strtol(text, &end, 10);
    bool has_number = end != text;
    long last = end[0] == '-' && isdigit((unsigned char)end[1]) ? strtol(end + 1, &end, 10) : first;
    if (!has_number || *end != '\0' || first < 0 || last < first || last > INT32_MAX)
        return wrong_usage("--reducer needs a number, or a range such as 3-7, not '%s'", text);
    rows->first = (uint32_t)first;
    rows->end = (uint32_t)last + 1;
    return CLI_PROCEED;
}

static struct rows request = {.shuffle = NO_SHUFFLE, .end = UINT32_MAX};

static int run(struct words operands)
{
    int status = (request.shuffle == NO_SHUFFLE ? print_block : print_shuffle)(
        &request, operands.all, operands.count);
    arena_free(&request.format.arena);
    return status;
}

static const struct command_option options[] = {
    {"shuffle", "S", .read = read_shuffle, .value = &request.shuffle,
     .help = "the shuffle's number"},
    {"reducer", "R", .read = read_reducers, .value = &request,
     .help = "only this reducer, or those of a range such as 3-7"},
    {"events", "LOG", .text = &request.events_path,
     .help = "leave out the maps that Spark computed again, by its event log. Without it all maps "
             "are printed, and signs of those are an error"},
    {"schema", "DDL", .read = read_schema, .value = &request.format,
     .help = "the columns that are shuffled, as df.schema.toDDL prints them; @FILE reads them from "
             "a file"},
    {0},
};

const struct command rows_command = {
    .name = "rows",
    .summary = "print the rows of a SQL shuffle as JSON",
    .usage = "blockfs rows [--schema DDL] [--events LOG] --shuffle S [--reducer R] DIR...\n"
             "blockfs rows [--schema DDL] DIR... NAME\n",
    .description =
        "Prints one JSON object for each row of a Spark SQL shuffle, reducer by reducer,\n"
        "as Spark's to_json spells it in UTC with nulls kept. The second form prints one\n"
        "block: a data file, a segment, a batch or a chunk, named as for 'blockfs cat'.\n"
        "\n"
        "The files name no types. Without --schema the fields are _c0, _c1 and so on,\n"
        "their types are a guess, which goes to standard error, and the rest is hex.\n",
    .example = "blockfs rows --schema 'id long, name string' --shuffle 0 /tmp/blockmgr-*\n",
    .options = options,
    .needs = "a directory",
    .least_operands = 1,
    .execute = run,
};
