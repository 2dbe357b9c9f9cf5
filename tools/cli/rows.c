/* blockfs rows: the rows of a block, a shuffle or an RDD, as lines of JSON. */
#include "base/error.h"
#include "base/file_io.h"
#include "spark/events/facts.h"
#include "spark/managers/block_query.h"
#include "spark/managers/wanted.h"
#include "spark/rows/series.h"
#include "spark/skew/skew.h"
#include "spark/sql/ddl.h"
#include "spark/sql/spelling.h"
#include "tools/cli/app_options.h"
#include "tools/cli/shuffle_options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NOT_GIVEN = -1,
};

struct rows {
    long shuffle;
    uint32_t first, end; /* reducers */
    int64_t rdd;
    int64_t limit;
    bool shows_secrets;
    struct row_format format;
    const char *events_path;
    struct column_request columns;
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

static bool is_proved(const struct row_format *format, size_t column)
{
    return column < format->known.count && format->known.all[column].type;
}

/* The DDL has all columns, since --schema needs them. */
static void mention_guess(const struct row_format *format)
{
    struct builder names = {.start = NULL};
    struct builder ddl = {.start = NULL};
    size_t inferred = 0;
    for (size_t i = 0; i < format->schema->field_count; i++) {
        if (is_proved(format, i))
            continue;
        struct bytes name = format->schema->fields[i].name;
        put_string(&names, inferred++ > 0 ? ", " : "");
        put_bytes(&names, name.start, name.size);
    }
    sql_put_schema(&ddl, format->schema);
    if (inferred > 0 && format->known.count == 0)
        cli_note("without --schema the types are a guess, and BINARY is shown as hex: %s",
                 builder_string(&ddl));
    else if (inferred > 0)
        cli_note("the plan proves no type for %s; correct what is inferred with --schema: %s",
                 builder_string(&names), builder_string(&ddl));
    builder_free(&names);
    builder_free(&ddl);
}

static struct block_clues clues_of(struct row_block block)
{
    const struct found_block *data = block_set_file(block.set, BFS_KIND_SHUFFLE_DATA);
    const struct found_block *file = data ? data : block.set->files;
    return (struct block_clues){
        block.id, file->dir->app, data && !data->is_size_estimate ? data->size : UINT64_MAX,
        .modified_ms = (file->modified.tv_sec * 1000) + (file->modified.tv_nsec / 1000000),
        .live = file->dir->live};
}

/* Only rows that need a schema are looked up. The log of another application is an error. */
static int ask_for_columns(struct rows *rows, const struct series *series)
{
    struct column_request *columns = &rows->columns;
    struct row_sample sample = {.count = 0};
    struct error_catch caught = {.visit = NULL};
    error_catch(&caught);
    sample_series(&sample, series, 1); /* Printing meets any damage again. */
    caught.first.code = 0;
    if (sample.count > 0 && sample.kind->fit) {
        struct block_clues clues = clues_of(series_at(series, 0));
        clues.column_count = sample.column_count;
        clues.row_count = sample.row_count;
        facts_find_columns(rows->events_path, &clues, columns->arena, &columns->known);
    }
    error_release(&caught);
    row_sample_free(&sample);
    columns->failure = caught.first;
    int error = caught.first.code;
    return error == 0 || error == -ENODATA || error == -ENOTUNIQ
               ? 0
               : error_explain(error, "%s", caught.first.cause);
}

static void mention_names(const struct rows *rows)
{
    if (rows->columns.failure.code)
        cli_note("the columns have no names: %s", rows->columns.failure.cause);
    else if (rows->columns.known.count > 0 && rows->format.known.count == 0)
        cli_note("the columns have no names: the rows do not fit the %zu in the plan",
                 rows->columns.known.count);
}

static int print(struct rows *rows, struct series *series)
{
    struct row_format *format = &rows->format;
    uint64_t limit = rows->limit == NOT_GIVEN ? ALL_ROWS : (uint64_t)rows->limit;
    series->reach = rows->shows_secrets ? ROWS_AND_SECRETS : ROWS_BUT_NO_SECRETS;
    /* The choice among a shuffle's maps has asked already. */
    if (!format->schema && rows->shuffle == NOT_GIVEN &&
        (rows->events_path || clues_of(series_at(series, 0)).live) &&
        ask_for_columns(rows, series) < 0)
        return STATUS_FAILED;
    if (!format->schema)
        format->known = rows->columns.known;
    int result = series_fit_format(series, format, limit);
    if (result > 0 && format->is_guessed) {
        mention_names(rows);
        mention_guess(format);
    }
    if (result > 0)
        result = series_write_lines(series, format, limit,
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
    int result =
        distinct_maps_select(&series, scan, logs, rows->format.schema ? NULL : &rows->columns);
    int status = result < 0 ? STATUS_FAILED : print(rows, &series);
    if (result >= 0 && series.without_data > 0)
        status = report_missing(&series);
    series_free(&series);
    return result != 0 ? STATUS_FAILED : status;
}

/* Other executors may have them, or Spark may hold them in memory. */
static void mention_gaps(const struct series *series)
{
    const struct bfs_block_id *last = &series->others[series->other_count - 1].id;
    size_t missing = (size_t)last->rdd.split + 1 - series->other_count;
    if (missing > 0)
        cli_note("RDD %d: %zu of its partitions 0 to %d %s not %s", last->rdd.id, missing,
                 last->rdd.split, missing == 1 ? "is" : "are",
                 series_transfers(series) ? "cached" : "in these directories");
}

static int print_partitions(struct rows *rows, const struct block_scan *scan,
                            struct event_logs *logs)
{
    (void)logs;
    struct series series = {.others = NULL};
    int error = series_find_rdd(&series, scan, (int32_t)rows->rdd);
    if (!error)
        mention_gaps(&series);
    int status = error ? STATUS_FAILED : print(rows, &series);
    series_free(&series);
    return status;
}

static struct list_scope scope_of(const struct rows *rows)
{
    if (rows->rdd != NOT_GIVEN)
        return (struct list_scope){"rdd", .wish = {1U << BFS_TYPE_RDD, rows->rdd},
                                   .wants_one_copy = true, .settings = app_settings};
    return (struct list_scope){
        "shuffle", .wish = {1U << BFS_TYPE_SHUFFLE, rows->shuffle}, .first_reducer = rows->first,
        .end_reducer = rows->limit == NOT_GIVEN ? rows->end : 0, .settings = app_settings};
}

static int print_all(struct rows *rows, char **directories, size_t count)
{
    bool is_rdd = rows->rdd != NOT_GIVEN;
    struct block_scan scan = {.list.scope = scope_of(rows)};
    struct event_logs logs = {.first = NULL};
    int error = rows->events_path ? event_logs_find(rows->events_path, &logs) : 0;
    if (!error)
        error = block_scan_run(&scan, directories, count);
    if (!error)
        error = block_scan_require_wish(&scan, directories, count);
    int status = error ? STATUS_FAILED
                       : (is_rdd ? print_partitions : print_maps)(rows, &scan,
                                                                  rows->events_path ? &logs : NULL);
    status = scan.list.unreadable > 0 ? STATUS_FAILED : status;
    block_scan_free(&scan);
    arena_free(&logs.arena);
    return status;
}

static int print_block(struct rows *rows, char **words, size_t count)
{
    struct block_query query = {.settings = app_settings};
    const char *last = words[count - 1];
    int error = block_query_take_words(&query, words, count);
    if (error == -EINVAL || rows->end != UINT32_MAX)
        return wrong_usage(
            "rows needs --shuffle or --rdd, or else no --reducer and a block's name such as "
            "rdd_5_0, not '%s'",
            operand_label(last).text);
    if (error)
        return STATUS_FAILED;
    struct block_scan scan;
    struct block_set set;
    struct row_block block = {&set, query.id};
    struct series series = {.others = &block, .other_count = 1};
    error = block_query_run(&query, &scan, &set);
    int status = error ? STATUS_FAILED : print(rows, &series);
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

static struct rows request = {
    .shuffle = NOT_GIVEN, .end = UINT32_MAX, .rdd = NOT_GIVEN, .limit = NOT_GIVEN};

static int run(struct words operands)
{
    if (request.rdd != NOT_GIVEN && (request.shuffle != NOT_GIVEN || request.end != UINT32_MAX))
        return wrong_usage("--rdd goes with neither --shuffle nor --reducer");
    request.columns.arena = &request.format.arena;
    bool is_one_block = request.shuffle == NOT_GIVEN && request.rdd == NOT_GIVEN;
    int status = (is_one_block ? print_block : print_all)(&request, operands.all, operands.count);
    arena_free(&request.format.arena);
    return status;
}

static int execute(struct words operands)
{
    return run_with_log(request.events_path, run, operands);
}

static const struct command_option options[] = {
    {"shuffle", "S", .read = read_shuffle, .value = &request.shuffle,
     .help = "the shuffle's number"},
    {"reducer", "R", .read = read_reducers, .value = &request,
     .help = "only this reducer, or those of a range such as 3-7"},
    {"rdd", "N", .number = &request.rdd, .most = INT32_MAX,
     .help = "the number of a cached RDD or DataFrame: the N in rdd_N_PARTITION"},
    {"limit", "N", .number = &request.limit, .most = INT64_MAX, .help = "only the first N rows"},
    {"show-secrets", .flag = &request.shows_secrets,
     .help = "print a task's binary or Hadoop's configuration, although they can hold credentials"},
    {"events", "LOG", .text = &request.events_path,
     .help = "Spark's event log, for the columns' names and types, and to leave out the maps that "
             "Spark computed again"},
    {"schema", "DDL", .read = read_schema, .value = &request.format,
     .help = "the columns that are stored, as df.schema.toDDL or df.schema.json prints them; "
             "@FILE reads them from a file"},
    APP_OPTIONS,
    {0},
};

const struct command rows_command = {
    .name = "rows",
    .summary = "print the rows of a cached RDD, a shuffle or a broadcast as JSON",
    .usage =
        "blockfs rows [--schema DDL] [--events LOG] [--limit N] --rdd N DIR...\n"
        "blockfs rows [--schema DDL] [--events LOG] [--limit N] --shuffle S [--reducer R] DIR...\n"
        "blockfs rows [--schema DDL] [--events LOG] [--limit N] DIR... NAME\n",
    .description =
        "Prints one line of JSON for each row or element: of an RDD partition by partition,\n"
        "of a shuffle reducer by reducer, or of one block that is named as for 'blockfs cat'.\n"
        "The bytes say whether they are rows of Spark SQL, the JVM's objects or pickles.\n"
        "Rows are spelled as Spark's to_json spells them in UTC, with nulls kept.\n"
        "\n"
        "The files name no columns. Without --schema, --events or a URL the fields are\n"
        "_c0, _c1 and so on. Types that nothing proves are a guess, which goes to\n"
        "standard error.\n" APP_DESCRIPTION
        "Only the blocks and segments that are printed are fetched.\n",
    .example = "blockfs rows --events /var/log/spark --rdd 5 --limit 10 /tmp/blockmgr-*\n",
    .options = options,
    .needs = "a directory",
    .least_operands = 1,
    .execute = execute,
};
