/* blockfs verify: checks all blocks below some directories, on every core. */
#include "spark/verify/verify.h"
#include "base/quantity.h"
#include "tools/cli/app_options.h"
#include "tools/cli/report.h"

#include <stdlib.h>

/* Healthy blocks have zeros too, so only the first few of those are named. */
enum {
    MAX_NAMED = 10
};

static const struct column columns[] = {
    {"BLOCK", "block", COLUMN_TEXT, false},
    {"DAMAGED", "verdict", COLUMN_TEXT, false},
    {"PROBLEM", "problem", COLUMN_TEXT, false},
    {"PATH", "path", COLUMN_TEXT, false},
    {0},
};

static bool json;
static bool quarantines;
static bool trusts_checksums;

struct totals {
    struct coverage coverage;
    size_t problems;
    size_t in_progress;
    size_t unfetched;
    size_t with_zeros; /* that may be data */
    size_t spared;     /* by --quarantine, for want of proof */
    json_t *causes;    /* the set of those that any row gives */
};

/* The causes are too long for a column, so the table is followed by each of them once. */
static void prepare_for_table(json_t *row, struct totals *totals)
{
    const char *causes = json_string_value(json_object_get(row, "possible_causes"));
    bool is_damage = json_is_true(json_object_get(row, "damaged"));
    json_object_set_new(row, "verdict", json_string(is_damage ? "yes" : "maybe"));
    if (causes)
        json_object_set_new(totals->causes, causes, json_true());
}

static void report_verdict(const struct block_set *set, const struct verdict *verdict,
                           struct report *report, struct totals *totals)
{
    bool is_moved = quarantines && verdict->is_damaged && quarantine(set, verdict);
    size_t at;
    json_t *row;
    json_array_foreach(verdict->problems, at, row) {
        if (quarantines)
            json_object_set_new(row, "quarantined", json_boolean(is_moved));
        if (!json)
            prepare_for_table(row, totals);
        report_add(report, json_incref(row));
    }
    if (verdict->is_out_of_memory)
        report_add(report, NULL);
    totals->problems += json_array_size(verdict->problems);
    totals->spared += quarantines && verdict->problems && !verdict->is_damaged;
    if (verdict->unexplained_zeros && !verdict->problems && totals->with_zeros++ < MAX_NAMED)
        cli_note("cannot tell whether the zeros in %s are data or damage",
                 verdict->unexplained_zeros);
    if (verdict->why_unfetched && totals->unfetched++ < MAX_NAMED)
        cli_note("%s is not checked: %s", set->files->path, verdict->why_unfetched);
    totals->in_progress += verdict->is_in_progress;
    totals->coverage.summed += verdict->coverage.summed;
    totals->coverage.decoded += verdict->coverage.decoded;
    totals->coverage.unchecked += verdict->coverage.unchecked;
    json_decref(verdict->problems);
}

static void summarize(const struct block_list *list, const struct totals *totals)
{
    FILE *out = json ? stderr : stdout;
    fprintf(out,
            "%zu problem%s in %zu file%s: %s verified by checksum, %s only by decoding, %s not "
            "checked\n",
            totals->problems, totals->problems == 1 ? "" : "s", list->count,
            list->count == 1 ? "" : "s", size_text(totals->coverage.summed).text,
            size_text(totals->coverage.decoded).text, size_text(totals->coverage.unchecked).text);
    if (totals->in_progress > 0)
        fprintf(out, "Passed over %zu temporary or incomplete block%s\n", totals->in_progress,
                totals->in_progress == 1 ? "" : "s");
    if (totals->unfetched > 0)
        fprintf(out, "Could not fetch %zu block%s\n", totals->unfetched,
                totals->unfetched == 1 ? "" : "s");
    if (totals->with_zeros > 0)
        fprintf(out, "Cannot tell whether the zeros in %zu block%s are data or damage\n",
                totals->with_zeros, totals->with_zeros == 1 ? "" : "s");
    if (totals->spared > 0)
        fprintf(out, "Left %zu in place, as nothing proves damage\n", totals->spared);
    if (list->unreadable > 0)
        fprintf(out, "Could not look into %zu path%s\n", list->unreadable,
                list->unreadable == 1 ? "" : "s");
    const char *causes;
    const json_t *unused;
    json_object_foreach(totals->causes, causes, unused)
        fprintf(out, "%s\n", causes);
}

static int report_all(const struct block_scan *scan, const struct verdict *verdicts)
{
    struct totals totals = {.causes = json_object()};
    struct report report = report_start(columns, json);
    for (size_t i = 0; i < scan->count; i++)
        report_verdict(&scan->sets[i], &verdicts[i], &report, &totals);
    bool is_clean = totals.problems == 0 && totals.unfetched == 0 && scan->list.unreadable == 0;
    int status = report_finish(&report, is_clean ? STATUS_DONE : STATUS_FAILED);
    summarize(&scan->list, &totals);
    json_decref(totals.causes);
    return status;
}

static int run(struct words operands)
{
    for (size_t i = 0; quarantines && i < operands.count; i++)
        if (!source_of(operands.all[i])->find_aside)
            return wrong_usage("--quarantine moves files, so it needs their directories, not %s",
                               operand_label(operands.all[i]).text);
    struct block_scan scan = {.sought = "blocks",
                              .list.scope = {.wants_pending = true, .settings = app_settings}};
    struct verdict *verdicts = NULL;
    int error = block_scan_run(&scan, operands.all, operands.count);
    if (!error)
        error = verify_all(&scan, trusts_checksums, &verdicts);
    int status = error ? STATUS_FAILED : report_all(&scan, verdicts);
    free(verdicts);
    block_scan_free(&scan);
    return status;
}

static int execute(struct words operands)
{
    return run_sparing_apps(run, operands);
}

static const struct command_option options[] = {
    {"quarantine", .flag = &quarantines,
     .help = "move each damaged map output to lost+found, so that Spark computes it again. A "
             "watched one moves on Spark's own disk, with your rights"},
    {"trust-checksums", .flag = &trusts_checksums,
     .help = "a failed checksum alone proves damage. Use it for zstd, which often decompresses "
             "damaged bytes without an error. Do not use it for jobs that ran with "
             "spark.io.encryption.enabled=true or spark.shuffle.unsafe.fastMergeEnabled=false"},
    {"json", .flag = &json,
     .help = "one object per problem: block, path, problem, shuffle, map, reducer, damaged, "
             "possible_causes, and with --quarantine, quarantined: whether the files were moved"},
    APP_OPTIONS,
    {0},
};

const struct command verify_command = {
    .name = "verify",
    .summary = "find damaged blocks, down to shuffle, map and reducer",
    .usage = "blockfs verify [--json] [--quarantine] [--trust-checksums] DIR...\n",
    .description =
        "Checks every block below the DIRs, which need not be on a mount: each index\n"
        "against its data, Spark's checksums, and where those are missing whatever the\n"
        "codec can show. Give all of an executor's local directories together. The exit\n"
        "status is 1 if there is a problem.\n"
        "\n"
        "A map is damaged if its index contradicts its data, or if the bytes for one reducer\n"
        "both fail their checksum and do not decompress, or have zeros where their format\n"
        "allows none. A healthy Spark can cause the other problems, so they are shown with\n"
        "their possible causes, and no file is moved.\n" APP_DESCRIPTION
        "Its blocks are checked by decoding. One that cannot be fetched is not called\n"
        "damaged, but the exit status is 1.\n",
    .example = "blockfs verify --quarantine /mnt/blocks/local\n",
    .options = options,
    .needs = "a directory",
    .least_operands = 1,
    .execute = execute,
};
