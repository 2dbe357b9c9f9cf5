/* blockfs skew: how the bytes of each shuffle spread over its reducers. */
#include "base/error.h"
#include "spark/managers/wanted.h"
#include "tools/cli/app_options.h"
#include "tools/cli/shuffle_options.h"
#include "tools/cli/skew_explanation.h"
#include "tools/cli/skew_output.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct request {
    bool json;
    bool is_one_app;
    const char *svg_path;
    const char *events_path;
    struct row_format format;
    struct event_logs logs;
    FILE *svg;
    struct picture picture;
    bool has_printed;
    struct skew skew;
};

static void start_paragraph(struct request *request)
{
    if (request->has_printed)
        putchar('\n');
    request->has_printed = true;
}

static bool has_picked_shuffles(const struct skew *skew)
{
    return skew->shuffle != ANY_SHUFFLE || skew->stage != ANY_STAGE;
}

static bool print_text(struct request *request, const struct shuffle_stats *stats,
                       const struct causes *causes)
{
    const struct diagnosis *diagnosis = causes->diagnosis;
    bool is_in_full = !diagnosis || has_picked_shuffles(&request->skew);
    bool is_news = diagnosis && (!diagnosis->is_repeat || request->skew.shuffle != ANY_SHUFFLE);
    if (is_news && (is_in_full || diagnosis->cause != CAUSE_NONE)) {
        start_paragraph(request);
        if (!skew_explain(stats, causes))
            return false;
    }
    if (!is_in_full)
        return true;
    start_paragraph(request);
    return skew_print(stats, causes, isatty(STDOUT_FILENO));
}

static int show(void *context, const struct shuffle_stats *stats, const struct causes *causes)
{
    struct request *request = context;
    bool has_memory =
        request->json ? skew_print_json(stats, causes) : print_text(request, stats, causes);
    if (request->svg)
        has_memory &= picture_add(&request->picture, stats, causes);
    return has_memory ? 0 : error_explain(-ENOMEM, "out of memory");
}

static int show_stage(void *context, const struct stage_finding *finding)
{
    struct request *request = context;
    start_paragraph(request);
    bool has_memory = skew_explain_stage(finding);
    if (request->svg)
        has_memory &= picture_add_stage(&request->picture, finding);
    return has_memory ? 0 : error_explain(-ENOMEM, "out of memory");
}

static int end_picture(struct request *request, const char *headline)
{
    picture_finish(&request->picture, headline, request->svg);
    bool has_failed = ferror(request->svg);
    has_failed |= fclose(request->svg) != 0;
    return has_failed ? cli_fail("cannot write %s: %s", request->svg_path, strerror(errno))
                      : STATUS_DONE;
}

/* The line on the other shuffles ends the text. A picture starts with it, if that is all to say. */
static int end_output(struct request *request)
{
    const struct skew_summary *summary = &request->skew.summary;
    struct builder rest = {.start = NULL};
    if (!has_picked_shuffles(&request->skew)) {
        explanation_put_rest(&rest, &request->skew);
        explanation_put_unseen(&rest, &summary->unseen);
    }
    const char *line = builder_string(&rest);
    if (line[0] && !request->json) {
        start_paragraph(request);
        puts(line);
    }
    int status = rest.has_failed ? cli_fail("out of memory") : STATUS_DONE;
    if (request->svg &&
        end_picture(request, summary->troubled + summary->joins == 0 ? line : "") != STATUS_DONE)
        status = STATUS_FAILED;
    builder_free(&rest);
    return status;
}

static void mention_unlabelled(const struct skew *skew)
{
    const struct map_index *last = &skew->indexes.all[skew->indexes.count - 1];
    if (skew_count(skew) > 1 && !skew->has_several_apps && !last->has_app &&
        strcmp(skew->indexes.all->group, last->group) != 0)
        cli_note("managers of no known application are shown apart; if all are of one, "
                 "--one-app adds them together");
}

static int measure(struct request *request, const struct block_scan *scan)
{
    struct skew *skew = &request->skew;
    if (map_indexes_gather(scan, request->is_one_app ? GATHER_AS_ONE_APP : 0, &skew->indexes) < 0)
        return cli_fail("out of memory");
    size_t shuffles = skew_count(skew);
    if (shuffles > 0 && skew->stage != ANY_STAGE &&
        !causes_have_source(skew->indexes.all, skew->logs))
        return wrong_usage("--stage needs --events, since only the event log names the stages");
    if (shuffles == 0 && scan->list.apps && scan->list.unreadable > 0)
        return STATUS_FAILED;
    if (shuffles == 0 && scan->list.apps)
        return skew->shuffle == ANY_SHUFFLE
                   ? cli_fail(
                         "found no shuffle with a finished map; Spark deletes one soon after its "
                         "DataFrame is dropped, unless spark.cleaner.referenceTracking=false")
                   : cli_fail("found no finished map of shuffle %ld", skew->shuffle);
    if (shuffles == 0)
        return skew->indexes.count > 0
                   ? cli_fail("found no index file of shuffle %ld", skew->shuffle)
                   : cli_fail("found no index file of a shuffle");
    request->svg = request->svg_path ? fopen(request->svg_path, "we") : NULL;
    if (request->svg_path && !request->svg)
        return cli_fail("cannot write %s: %s", request->svg_path, strerror(errno));
    int status = skew_measure(skew) < 0 ? STATUS_FAILED : STATUS_DONE;
    if (end_output(request) != STATUS_DONE)
        status = STATUS_FAILED;
    if (!request->is_one_app)
        mention_unlabelled(skew);
    return scan->list.unreadable > 0 ? STATUS_FAILED : status;
}

static int read_factor(const char *text, void *value)
{
    char *end;
    double *factor = value;
    *factor = strtod(text, &end);
    if (end == text || end[*end == 'x'] != '\0' || !isfinite(*factor) || *factor < 1)
        return wrong_usage("--factor needs a number from 1 up, such as 2.5, not '%s'", text);
    return CLI_PROCEED;
}

static bool is_number_from(long least, const char *text, long *number)
{
    char *end;
    *number = strtol(text, &end, 10);
    return end != text && *end == '\0' && *number >= least && *number <= INT32_MAX;
}

static int read_stage(const char *text, void *stage)
{
    return is_number_from(0, text, stage)
               ? CLI_PROCEED
               : wrong_usage("--stage needs the number of the slow stage, not '%s'", text);
}

static int read_top(const char *text, void *top)
{
    long number;
    if (!is_number_from(1, text, &number))
        return wrong_usage("--top needs a number from 1 up, not '%s'", text);
    *(size_t *)top = (size_t)number;
    return CLI_PROCEED;
}

static bool has_wanted_shuffle(const struct block_scan *scan, long shuffle)
{
    for (size_t i = 0; i < scan->list.count; i++) {
        struct bfs_block_id id;
        if (bfs_block_id_of_file(scan->list.blocks[i].name, &id) && id.shuffle.id == shuffle)
            return true;
    }
    return false;
}

/*
 * A running application lists only the shuffle that --shuffle names, but a join's cause may lie in
 * both of its sides. A search for all shuffles can miss an old one, and then the first list stays.
 */
static int add_other_side(struct block_scan *scan, char **directories, size_t count, long shuffle)
{
    struct block_scan all = {.list.scope = scan->list.scope};
    all.list.scope.wish.id = LIVE_ALL;
    int error = block_scan_run(&all, directories, count);
    bool is_better = !error && has_wanted_shuffle(&all, shuffle);
    block_scan_free(is_better ? scan : &all);
    if (is_better)
        *scan = all;
    return error;
}

static int scan_and_measure(struct request *request, char **directories, size_t count)
{
    struct skew *skew = &request->skew;
    skew->schema = request->format.schema;
    skew->logs = request->events_path ? &request->logs : NULL;
    skew->visit_stage = request->json ? NULL : show_stage;
    skew->wants_heat = request->svg_path != NULL;
    skew->wants_all = request->json || request->svg_path || skew->shuffle != ANY_SHUFFLE ||
                      skew->stage != ANY_STAGE;
    if (skew->schema && skew->shuffle == ANY_SHUFFLE)
        return wrong_usage("--schema is that of one shuffle, so it needs --shuffle");
    if (skew->logs && event_logs_find(request->events_path, skew->logs) < 0)
        return STATUS_FAILED;
    struct list_scope scope = {
        "shuffle_", .skips_checksums = !skew->wants_keys,
        .wish = {1U << BFS_TYPE_SHUFFLE, skew->shuffle == ANY_SHUFFLE ? LIVE_ALL : skew->shuffle},
        .settings = app_settings};
    struct block_scan scan = {.list = {.scope = scope}};
    scan.sought = count > 1 ? "index file" : NULL;
    int error = block_scan_run(&scan, directories, count);
    if (!error)
        error = block_scan_require_wish(&scan, directories, count);
    if (!error && skew->wants_keys && skew->shuffle != ANY_SHUFFLE && scan.list.apps &&
        causes_lack_partner(&scan, skew->logs))
        error = add_other_side(&scan, directories, count, skew->shuffle);
    if (!error && skew->wants_keys)
        error = block_scan_refuse_decoded(&scan);
    int status = error ? STATUS_FAILED : measure(request, &scan);
    block_scan_free(&scan);
    return status;
}

static struct request request = {.skew = {.factor = 5,
                                          .shuffle = ANY_SHUFFLE,
                                          .stage = ANY_STAGE,
                                          .visit = show,
                                          .context = &request}};

static int run(struct words operands)
{
    int status = scan_and_measure(&request, operands.all, operands.count);
    free(request.skew.indexes.all);
    arena_free(&request.format.arena);
    arena_free(&request.logs.arena);
    return status;
}

static int execute(struct words operands)
{
    return run_with_log(request.events_path, run, operands);
}

static const struct command_option options[] = {
    {"keys", .flag = &request.skew.wants_keys,
     .help = "say why a stage is slow: the cause, the key, the cost and a remedy; this reads the "
             "data files too"},
    {"events", "LOG", .text = &request.events_path,
     .help = "name the stage, the query and the columns, from Spark's event log: a file, a rolling "
             "folder, or the folder above many, as a path or a URL"},
    {"stage", "N", .read = read_stage, .value = &request.skew.stage,
     .flag = &request.skew.wants_keys,
     .help = "only the shuffles that this stage reads: give the slow one; implies --keys"},
    {"top", "N", .read = read_top, .value = &request.skew.top, .flag = &request.skew.wants_keys,
     .help = "only the N shuffles that cost most; implies --keys"},
    {"schema", "DDL", .read = read_schema, .value = &request.format,
     .flag = &request.skew.wants_keys,
     .help = "the shuffle's columns, as for 'blockfs rows'; implies --keys. Without it, a date or "
             "a decimal shows as it is stored"},
    {"factor", "N", .read = read_factor, .value = &request.skew.factor,
     .help = "a reducer is hot above N times the median of the other non-empty ones, or N times a "
             "fair share of all (5)"},
    {"one-app", .flag = &request.is_one_app,
     .help = "add together the managers whose application is not known"},
    {"shuffle", "N", .read = read_shuffle, .value = &request.skew.shuffle,
     .help = "only this shuffle"},
    {"svg", "FILE", .text = &request.svg_path, .help = "draw a heat map of maps by reducers"},
    {"json", .flag = &request.json,
     .help = "one object per shuffle: app, shuffle, maps, reducer_bytes, hot_reducers, cause, "
             "hot_keys, query, read_by and more"},
    APP_OPTIONS,
    {0},
};

const struct command skew_command = {
    .name = "skew",
    .summary = "show how each shuffle spreads over its reducers",
    .usage = "blockfs skew [--json] [--svg FILE] [--factor N] [--one-app] [--keys]\n"
             "             [--events LOG] [--stage N] [--top N] [--shuffle N [--schema DDL]]\n"
             "             DIR...\n",
    .description =
        "Reads the shuffle indexes below the DIRs, which may come from any number of\n"
        "nodes, and shows each shuffle's hot reducers and the maps that feed them.\n"
        "Managers are added together by application, which comes from user.blockfs.app\n"
        "or a folder that is named by its id. Copies of a map count once. A map that\n"
        "Spark computed again has a new id, and only --events tells which one it\n"
        "replaces. Without that, signs of such a map are an error.\n" APP_DESCRIPTION
        "The sizes are then the driver's estimates, and only --keys fetches anything: a\n"
        "sample, and the hot reducers.\n",
    .example = "blockfs skew --svg skew.svg node1/shuffle node2/shuffle\n"
               "blockfs skew --keys --events /var/log/spark /mnt/blocks/views/apps/app-1\n",
    .options = options,
    .needs = "a directory",
    .least_operands = 1,
    .execute = execute,
};
