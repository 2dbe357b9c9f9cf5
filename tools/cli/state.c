/* blockfs state: reads the options into a query, and prints what core/state/queries answers. */
#include "base/error.h"
#include "base/interrupt.h"
#include "base/quantity.h"
#include "fs/state/serve.h"
#include "io/scratch.h"
#include "state/queries/answers.h"
#include "tools/cli/mount.h"
#include "tools/cli/options.h"
#include "tools/cli/report.h"

#include <errno.h>
#include <inttypes.h>

#define LIST_NEEDS "one snapshot, or without --top two"
#define DIFF_NEEDS "two snapshots, or a job and --later-batch"

enum {
    MAX_TOP = 1000 * 1000
};

static const struct column list_columns[] = {
    {"OPERATOR", "label", COLUMN_TEXT, false},
    {"STATE", "state", COLUMN_TEXT, false},
    {"KIND", "kind", COLUMN_TEXT, false},
    {"BEFORE", "bytes_before", COLUMN_SIZE, true},
    {"SIZE", "bytes", COLUMN_SIZE, false},
    {"EXACT", "bytes_exact", COLUMN_TEXT, true},
    {"GROWTH", "growth", COLUMN_GROWTH, true},
    {"STORED", "stored_bytes", COLUMN_SIZE, true},
    {"ENTRIES", "entries", COLUMN_NUMBER, true},
    {"LARGEST", "largest_share", COLUMN_TEXT, true},
    {"FILES", "table_files", COLUMN_NUMBER, true},
    {"TTL", "ttl", COLUMN_TEXT, false},
    {"KEY", "key_type", COLUMN_TEXT, false},
    {"NAMESPACE", "namespace_type", COLUMN_TEXT, true},
    {"MAP KEY", "item_type", COLUMN_TEXT, true},
    {"VALUE", "value_type", COLUMN_TEXT, false},
    {0},
};

static const struct column position_columns[] = {
    {"QUERY", "state", COLUMN_TEXT, false},  {"PART", "part", COLUMN_TEXT, true},
    {"BEFORE", "before", COLUMN_TEXT, true}, {"POSITION", "position", COLUMN_TEXT, false},
    {"MOVED", "moved", COLUMN_TEXT, true},   {0},
};

static const struct column top_columns[] = {
    {"SIZE", "bytes", COLUMN_SIZE, false},
    {"OPERATOR", "label", COLUMN_TEXT, false},
    {"STATE", "state", COLUMN_TEXT, false},
    {"KEY", "typed", COLUMN_TEXT, false},
    {0},
};

static const struct column database_columns[] = {
    {"OPERATOR", "operator_id", COLUMN_TEXT, true},
    {"SUBTASK", "subtask", COLUMN_NUMBER, true},
    {"STATE", "state", COLUMN_TEXT, false},
    {"KIND", "kind", COLUMN_TEXT, false},
    {"SIZE", "bytes", COLUMN_SIZE, false},
    {"FILES", "file_names", COLUMN_TEXT, false},
    {0},
};

static const struct column check_columns[] = {
    {"SEVERITY", "severity", COLUMN_TEXT, false},
    {"OPERATOR", "label", COLUMN_TEXT, true},
    {"STATE", "state", COLUMN_TEXT, true},
    {"PROBLEM", "message", COLUMN_TEXT, false},
    {0},
};

static const struct column unneeded_columns[] = {
    {"SIZE", "bytes", COLUMN_SIZE, false},
    {"REASON", "reason", COLUMN_TEXT, false},
    {"FILE", "path", COLUMN_TEXT, false},
    {0},
};

static struct query query = {
    .sides = {{.checkpoint = LAST_CHECKPOINT}, {.checkpoint = LAST_CHECKPOINT}}};
static struct report report;
static struct report positions; /* a second table of `state list` */
static struct builder ttls;
static const char *new_job;
static bool json;
static bool lists_unneeded;
static struct words mount_lists;
static bool in_foreground;

static int read_ttl(const char *text, void *all)
{
    const char *equals = strrchr(text, '=');
    struct ttl ttl;
    int error = equals ? quantity_parse_milliseconds(equals + 1, &ttl.milliseconds) : -EINVAL;
    if (error == -EDOM)
        return wrong_usage("--ttl '%s' needs a unit: add ms, s, m, h or d", text);
    if (error < 0)
        return wrong_usage("--ttl takes STATE=DURATION, such as cart=12h, not '%s'", text);
    ttl.state = (struct bytes){(const uint8_t *)text, (size_t)(equals - text)};
    put_bytes(all, &ttl, sizeof ttl);
    query.ttls = (const void *)ttls.start;
    query.ttl_count++;
    return ttls.has_failed ? cli_fail("out of memory") : CLI_PROCEED;
}

/* The cause is given here, since errno is the writing thread's own. head(1) needs no message. */
static int fail_to_write(void)
{
    int error = -errno;
    clearerr(stdout);
    return error == -EPIPE ? error : error_with_errno(error, "cannot write to standard output");
}

static int write_lines(struct bytes lines)
{
    return fwrite(lines.start, lines.size, 1, stdout) == 1 ? 0 : fail_to_write();
}

/* Linux takes writes into a file twice as fast if they are large and aligned. */
static void buffer_output(void)
{
    static char buffer[256 * 1024];
    if (ftello(stdout) >= 0) /* not a pipe or a terminal, whose reader is waiting */
        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
}

static void add_row(json_t *row)
{
    report_add(json_object_get(row, "position") ? &positions : &report, row);
}

static int status_of(int result)
{
    return result < 0 ? STATUS_FAILED : STATUS_DONE;
}

/* Runs `work` on the snapshots, and removes the scratch folder after it. */
static int answer(struct words snapshots, int (*work)(void))
{
    query.sides[0].path = snapshots.all[0];
    query.sides[1].path = snapshots.all[snapshots.count - 1];
    query.side_count = query.sides[1].checkpoint == LAST_CHECKPOINT ? snapshots.count : 2;
    query.write_lines = write_lines;
    buffer_output();
    query.add_row = add_row;
    query.is_for_table = !json;
    int error = interrupt_at_once(scratch_abandon);
    if (error)
        return cli_fail("cannot start: %s", strerror(-error));
    int status = work();
    query_close(&query);
    scratch_end();
    interrupt_deliver();
    return status;
}

static int print_list(void)
{
    if (query.top && query.side_count == 2)
        return wrong_usage("state list needs " LIST_NEEDS);
    if (query_find(&query) < 0)
        return STATUS_FAILED;
    if (query.side_count == 1 && query.sides[0].place.kind == PLACE_DATABASES) {
        report = report_start(database_columns, json);
        return report_finish(&report, status_of(databases_list(&query)));
    }
    if (query_open(&query, query.top > 0) < 0)
        return STATUS_FAILED;
    report = report_start(query.top ? top_columns : list_columns, json);
    positions = report_start(position_columns, json);
    int result = query.top ? state_top(&query) : state_list(&query);
    bool has_both = report_has_table(&report) && report_has_table(&positions);
    int status = report_finish(&report, status_of(result));
    if (has_both)
        putchar('\n');
    status = report_finish(&positions, status);
    if (result > 0)
        cli_note("some sizes are not exact: the heap backend stores no lengths, and bytes that "
                 "cannot be told apart count as overhead. A canonical savepoint has the lengths");
    return status;
}

static void note_total(const char *what, struct file_total total)
{
    cli_note("%s: %" PRIu64 " file%s, %s (%" PRIu64 " bytes)", what, total.files,
             total.files == 1 ? "" : "s", size_text(total.bytes).text, total.bytes);
}

/* The sums are notes, so that each line of the output is a file. */
static int print_unneeded(void)
{
    struct unneeded_totals totals = {.doubt = NULL};
    if (query.side_count == 2 || query.sides[0].checkpoint != LAST_CHECKPOINT || query.top ||
        query.operator_name || query.state_name)
        return wrong_usage("--unneeded is about one whole job, and takes only --json");
    if (query_find(&query) < 0)
        return STATUS_FAILED;
    report = report_start(unneeded_columns, json);
    int status = report_finish(&report, status_of(state_unneeded(&query, &totals)));
    if (status != STATUS_DONE || fflush(stdout) != 0)
        return STATUS_FAILED;
    note_total("unneeded", totals.unneeded);
    if (totals.unsure.files > 0)
        note_total("left out, as they may be in use or are of an unknown kind", totals.unsure);
    if (totals.unsure.files > 0 && totals.doubt)
        cli_note("%s", totals.doubt);
    return status;
}

static int print_dump(void)
{
    struct dump_totals totals = {.rows = 0};
    if (query_find(&query) < 0)
        return STATUS_FAILED;
    if (query.sides[0].place.kind == PLACE_DATABASES)
        return status_of(databases_dump(&query));
    if (query_open(&query, true) < 0)
        return STATUS_FAILED;
    int error = state_dump(&query, &totals);
    if (totals.is_cut_short || (fflush(stdout) != 0 && fail_to_write() < 0))
        return STATUS_FAILED;
    if (totals.undecoded > 0)
        cli_note("%" PRIu64 " of %" PRIu64 " entries could not be decoded, and are given as bytes",
                 totals.undecoded, totals.rows);
    return totals.is_key_refused ? STATUS_USAGE : status_of(error);
}

static int print_diff(void)
{
    if (query.side_count != 2)
        return wrong_usage("state diff needs " DIFF_NEEDS);
    if (query_find(&query) < 0 || query_open(&query, true) < 0)
        return STATUS_FAILED;
    return status_of(state_diff(&query));
}

static int print_check(void)
{
    report = report_start(check_columns, json);
    struct check_totals totals = state_check(&query, new_job);
    int status = report_finish(&report, totals.errors > 0 ? STATUS_FAILED : STATUS_DONE);
    if (status == STATUS_DONE && !json)
        puts(new_job ? "The snapshot is whole, and nothing was found that stops the restore."
                     : "The snapshot is whole.");
    if (totals.not_checked > 0 && fflush(stdout) == 0) /* so that it follows the findings */
        cli_note("could not check all of the snapshot%s",
                 totals.not_checked == totals.errors ? "; it may well be whole" : "");
    return status;
}

static int run_list(struct words snapshots)
{
    return answer(snapshots, lists_unneeded ? print_unneeded : print_list);
}

static int run_dump(struct words snapshots)
{
    return answer(snapshots, print_dump);
}

static int run_diff(struct words snapshots)
{
    return answer(snapshots, print_diff);
}

static int run_check(struct words snapshots)
{
    return answer(snapshots, print_check);
}

static int run_mount(struct words operands)
{
    struct mount_options options = mount_options_default();
    options.is_for_state = true;
    int status = mount_add_options(&options, mount_lists);
    if (status == CLI_PROCEED)
        status = background_start(in_foreground);
    if (status == CLI_PROCEED)
        status =
            status_of(serve_state(operands.all[0], operands.all[1], &options, background_ready));
    mount_options_free(&options);
    return status;
}

static const struct command subcommands[] = {
    {"list", "operators, states, types and sizes; with LATER, their growth", .needs = LIST_NEEDS,
     .least_operands = 1, .most_operands = 2, .execute = run_list},
    {"dump", "one JSON object for each entry", .needs = "one snapshot", .least_operands = 1,
     .most_operands = 1, .execute = run_dump},
    {"diff", "one JSON object for each entry that was added, removed or changed",
     .needs = DIFF_NEEDS, .least_operands = 1, .most_operands = 2, .execute = run_diff},
    {"check", "whether all files are there and readable; exits with 1 if a restore would fail",
     .needs = "one snapshot; give a second with --for", .least_operands = 1, .most_operands = 1,
     .execute = run_check},
    {"mount", "read-only, as MNT/OPERATOR/STATE/keys/KEY; 'blockfs umount' ends it",
     .needs = "a snapshot and a mount point", .least_operands = 2, .most_operands = 2,
     .execute = run_mount},
    {0},
};

static const struct command_option options[] = {
    {"operator", "NAME", .is_once = true, .only_for = "list dump diff",
     .text = &query.operator_name, .help = "read only the operator with this uid, id or name"},
    {"state", "NAME", .is_once = true, .only_for = "list dump diff", .text = &query.state_name,
     .help = "read only the states of this name"},
    {"all", .only_for = "dump diff", .flag = &query.wants_all,
     .help = "also the state that has no keys, such as a source's offsets"},
    {"batch", "N", .is_once = true, .only_for = "list dump diff check",
     .number = &query.sides[0].checkpoint, .most = INT64_MAX,
     .help = "the batch or checkpoint of this number, and not the last"},
    {"later-batch", "M", .is_once = true, .only_for = "list diff",
     .number = &query.sides[1].checkpoint, .most = INT64_MAX,
     .help = "the same for LATER, which is SNAPSHOT's job if left out"},
    {"for", "LATER", .is_once = true, .only_for = "check", .text = &new_job,
     .help = "a snapshot of the changed job: say what it could not restore"},
    {"key", "KEY", .is_once = true, .only_for = "dump", .text = &query.key,
     .help = "only this key. Give a string or a key of one column bare, and any other key as JSON"},
    {"ttl", "STATE=DURATION", .only_for = "dump", .read = read_ttl, .value = &ttls,
     .help = "Flink's TTL, as in cart=12h: say of each entry whether it has expired by now"},
    {"top", "N", .only_for = "list", .number = &query.top, .least = 1, .most = MAX_TOP,
     .help = "list the N largest keys instead"},
    {"unneeded", .only_for = "list", .flag = &lists_unneeded,
     .help = "list the files that no retained checkpoint needs instead; it removes nothing"},
    {"json", .only_for = "list dump diff check", .flag = &json, .help = "one object per line"},
    {"foreground", .letter = 'f', .only_for = "mount", .flag = &in_foreground,
     .help = "stay in the foreground, and log to standard error"},
    {"options", "LIST", 'o', .only_for = "mount", .list = &mount_lists,
     .help = "FUSE's mount options, such as allow_other"},
    {0},
};

const struct command state_command = {
    .name = "state",
    .summary = "list, dump, compare, check or mount a streaming job's state",
    .usage = "blockfs state list [--json] [--top N] SNAPSHOT [LATER]\n"
             "blockfs state list --unneeded [--json] JOB\n"
             "blockfs state dump [--all] [--key KEY] [--ttl STATE=DURATION]... SNAPSHOT\n"
             "blockfs state diff [--all] SNAPSHOT LATER\n"
             "blockfs state check [--json] SNAPSHOT [--for LATER]\n"
             "blockfs state mount SNAPSHOT MNT [-f] [-o OPTIONS]\n",
    .description =
        "SNAPSHOT is the checkpoint folder of a Spark streaming query; or Flink's savepoint,\n"
        "chk-N, its _metadata, or a job's checkpoint folder; or the folder above one of those.\n"
        "It is a path, or a URL of s3:, gs:, abfss: or hdfs:, which needs rclone.\n"
        "list and dump also take a running Flink job's local directory, or any RocksDB\n"
        "database. check and mount read everything, so they take no --operator or --state.\n",
    .example = "blockfs state dump /data/checkpoints --operator customers --key carol\n",
    .options = options,
    .subcommands = subcommands,
};
