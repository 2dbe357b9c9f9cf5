/* blockfs skew: how the bytes of each shuffle spread over its reducers. */
#include "spark/managers/block_scan.h"
#include "tools/cli/options.h"
#include "tools/cli/shuffle_options.h"
#include "tools/cli/skew_output.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ANY_SHUFFLE = -1,
    MAX_PANELS = 64,
};

struct skew {
    bool json;
    bool is_one_app;
    double factor;
    long shuffle;
    const char *svg_path;
    bool wants_keys;
    const char *events_path;
    struct row_format format;

    struct map_indexes indexes;
    struct event_logs logs;
    struct picture svg;
    size_t measured; /* shuffles so far */

    /* What the logs say of the managers whose files name no application. */
    char logged_app[NAME_MAX + 1]; /* the id of the last one */
    bool has_several_apps;
};

static bool is_wanted(const struct skew *skew, size_t index)
{
    return skew->shuffle == ANY_SHUFFLE || skew->shuffle == skew->indexes.all[index].shuffle;
}

/* Of the shuffles whose indexes are [first, end). */
static size_t count_wanted(const struct skew *skew, size_t first, size_t end)
{
    size_t shuffles = 0;
    for (; first < end; first += map_indexes_in_shuffle(&skew->indexes, first))
        shuffles += is_wanted(skew, first);
    return shuffles;
}

static int start_picture(struct skew *skew, size_t shuffles)
{
    if (shuffles > MAX_PANELS)
        return cli_fail("%zu shuffles are more than the %d of one picture; pick one with --shuffle",
                        shuffles, MAX_PANELS);
    skew->svg =
        (struct picture){fopen(skew->svg_path, "we"), skew->events_path != NULL, skew->wants_keys};
    if (!skew->svg.out)
        return cli_fail("cannot write %s: %s", skew->svg_path, strerror(errno));
    skew_svg_start(&skew->svg, shuffles);
    return STATUS_DONE;
}

static int end_picture(const struct skew *skew, int status)
{
    skew_svg_end(skew->svg.out);
    bool has_failed = ferror(skew->svg.out);
    has_failed |= fclose(skew->svg.out) != 0;
    return has_failed ? cli_fail("cannot write %s: %s", skew->svg_path, strerror(errno)) : status;
}

static int show(const struct skew *skew, const struct shuffle_stats *stats,
                const struct causes *causes)
{
    if (skew->svg.out)
        skew_svg_panel(&skew->svg, skew->measured, stats, causes);
    if (!skew->json && skew->measured > 0)
        putchar('\n');
    bool has_memory = skew->json ? skew_print_json(stats, causes)
                                 : skew_print(stats, causes, isatty(STDOUT_FILENO));
    return has_memory ? STATUS_DONE : cli_fail("out of memory");
}

static int measure_shuffle(const struct skew *skew, struct shuffle_stats stats,
                           struct causes causes)
{
    struct hot_keys keys = {.count = 0};
    causes.keys = skew->wants_keys ? &keys : NULL;
    causes.schema = skew->format.schema;
    if (causes.logged)
        causes_drop_replaced(&stats, causes.logged);
    bool has_failed = shuffle_stats_measure(&stats, skew->factor, skew->svg.out != NULL) < 0;
    if (stats.maps > 0 && skew->wants_keys)
        has_failed |= hot_keys_find(&stats, causes.logged, causes.schema, &keys) < 0;
    if (stats.maps > 0)
        has_failed |= show(skew, &stats, &causes) != STATUS_DONE;
    hot_keys_free(&keys);
    shuffle_stats_free(&stats);
    return has_failed ? STATUS_FAILED : STATUS_DONE;
}

static void notice_app(struct skew *skew, const char *id)
{
    skew->has_several_apps |= skew->logged_app[0] && strncmp(skew->logged_app, id, NAME_MAX) != 0;
    snprintf(skew->logged_app, sizeof skew->logged_app, "%s", id);
}

/* All shuffles help to tell the log from that of another run, also those that are not shown. */
static int measure_app(struct skew *skew, size_t first, size_t end)
{
    struct history history = {0};
    bool has_failed =
        skew->events_path && causes_read_history(&skew->indexes, first, &skew->logs, &history) < 0;
    if (history.app_id && !skew->indexes.all[first].has_app)
        notice_app(skew, history.app_id);
    for (size_t number = 0; first < end; number++) {
        struct shuffle_stats stats = {.indexes = skew->indexes.all + first,
                                      .index_count = map_indexes_in_shuffle(&skew->indexes, first)};
        struct causes causes = {.history = NULL};
        if (number < history.shuffle_count)
            causes = (struct causes){&history, .logged = &history.shuffles[number]};
        if (is_wanted(skew, first)) {
            has_failed |= measure_shuffle(skew, stats, causes) != STATUS_DONE;
            skew->measured++;
        }
        first += stats.index_count;
    }
    arena_free(&history.arena);
    return has_failed ? STATUS_FAILED : STATUS_DONE;
}

static int measure_all(struct skew *skew)
{
    int status = STATUS_DONE;
    for (size_t first = 0, end; first < skew->indexes.count; first = end) {
        end = first + map_indexes_in_app(&skew->indexes, first);
        if (count_wanted(skew, first, end) > 0 && measure_app(skew, first, end) != STATUS_DONE)
            status = STATUS_FAILED;
    }
    return skew->svg.out ? end_picture(skew, status) : status;
}

static void mention_unlabelled(const struct skew *skew)
{
    const struct map_index *last = &skew->indexes.all[skew->indexes.count - 1];
    if (skew->measured > 1 && !skew->is_one_app && !skew->has_several_apps && !last->has_app &&
        strcmp(skew->indexes.all->group, last->group) != 0)
        cli_note("managers of no known application are shown apart; if all are of one, "
                 "--one-app adds them together");
}

static int measure(struct skew *skew, const struct block_scan *scan)
{
    const struct block_list *list = &scan->list;
    if (map_indexes_gather(scan, skew->is_one_app ? GATHER_AS_ONE_APP : 0, &skew->indexes) < 0)
        return cli_fail("out of memory");
    int status = STATUS_DONE;
    size_t shuffles = count_wanted(skew, 0, skew->indexes.count);
    if (shuffles == 0)
        status = skew->indexes.count > 0
                     ? cli_fail("found no index file of shuffle %ld", skew->shuffle)
                     : cli_fail("found no index file of a shuffle");
    if (status == STATUS_DONE && skew->svg_path)
        status = start_picture(skew, shuffles);
    if (status == STATUS_DONE) {
        status = measure_all(skew);
        mention_unlabelled(skew);
    }
    return list->unreadable > 0 ? STATUS_FAILED : status;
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

static int scan_and_measure(struct skew *skew, char **directories, size_t count)
{
    if (skew->format.schema && skew->shuffle == ANY_SHUFFLE)
        return wrong_usage("--schema is that of one shuffle, so it needs --shuffle");
    if (skew->events_path && event_logs_find(skew->events_path, &skew->logs) < 0)
        return STATUS_FAILED;
    struct list_scope scope = {"shuffle_", .skips_checksums = !skew->wants_keys};
    struct block_scan scan = {.list = {.scope = scope}};
    scan.sought = count > 1 ? "index file" : NULL;
    int error = block_scan_run(&scan, directories, count);
    if (!error && skew->wants_keys)
        error = block_scan_refuse_decoded(&scan);
    int status = error ? STATUS_FAILED : measure(skew, &scan);
    block_scan_free(&scan);
    return status;
}

static struct skew request = {.factor = 5, .shuffle = ANY_SHUFFLE};

static int run(struct words operands)
{
    int status = scan_and_measure(&request, operands.all, operands.count);
    free(request.indexes.all);
    arena_free(&request.format.arena);
    arena_free(&request.logs.arena);
    return status;
}

static const struct command_option options[] = {
    {"keys", .flag = &request.wants_keys,
     .help = "find a SQL shuffle's key, and count its commonest values in each hot reducer; this "
             "reads the data files too"},
    {"events", "LOG", .text = &request.events_path,
     .help = "name the stage, the query and the columns, from Spark's event log: a file, a rolling "
             "folder, or the folder above many"},
    {"schema", "DDL", .read = read_schema, .value = &request.format, .flag = &request.wants_keys,
     .help = "the shuffle's columns, as for 'blockfs rows'; implies --keys. Without it, a date or "
             "a decimal shows as it is stored"},
    {"factor", "N", .read = read_factor, .value = &request.factor,
     .help = "a reducer is hot above N times the median of the other non-empty ones, or N times a "
             "fair share of all (5)"},
    {"one-app", .flag = &request.is_one_app,
     .help = "add together the managers whose application is not known"},
    {"shuffle", "N", .read = read_shuffle, .value = &request.shuffle, .help = "only this shuffle"},
    {"svg", "FILE", .text = &request.svg_path, .help = "draw a heat map of maps by reducers"},
    {"json", .flag = &request.json,
     .help = "one object per shuffle: app, shuffle, maps, reducer_bytes, hot_reducers, hot_keys, "
             "query and more"},
    {0},
};

const struct command skew_command = {
    .name = "skew",
    .summary = "show how each shuffle spreads over its reducers",
    .usage = "blockfs skew [--json] [--svg FILE] [--factor N] [--one-app] [--keys]\n"
             "             [--events LOG] [--shuffle N [--schema DDL]] DIR...\n",
    .description = "Reads the shuffle indexes below the DIRs, which may come from any number of\n"
                   "nodes, and shows each shuffle's hot reducers and the maps that feed them.\n"
                   "Managers are added together by application, which comes from user.blockfs.app\n"
                   "or a folder that is named by its id. Copies of a map count once. A map that\n"
                   "Spark computed again has a new id, and only --events tells which one it\n"
                   "replaces. Without that, signs of such a map are an error.\n",
    .example = "blockfs skew --svg skew.svg node1/shuffle node2/shuffle\n"
               "blockfs skew --keys --events /var/log/spark /mnt/blocks/views/apps/app-1\n",
    .options = options,
    .needs = "a directory",
    .least_operands = 1,
    .execute = run,
};
