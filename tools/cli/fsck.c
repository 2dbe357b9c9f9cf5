/* blockfs fsck: checks an unmounted store, and repairs it on request. */
#include "store/fsck/fsck.h"

#include "base/json_tree.h"
#include "base/process.h"
#include "base/progress.h"
#include "tools/cli/options.h"
#include "tools/cli/report.h"

#include <inttypes.h>

static const struct column columns[] = {
    {"PATH", "path", COLUMN_TEXT, false},
    {"PROBLEM", "problem", COLUMN_TEXT, false},
    {"REMEDY", "remedy", COLUMN_TEXT, false},
    {0},
};

static bool should_repair;
static bool json;

static void add_row(const struct fsck_problem *found, void *report)
{
    progress_clear();
    report_add(report, json_pack("{so so so ss}", "path", json_text(found->path), "inode",
                                 found->inode ? json_integer(found->inode) : json_null(), "problem",
                                 json_text(found->problem), "remedy", found->remedy));
}

static void show_progress(uint64_t backing_files, void *report)
{
    (void)report;
    progress_show("%" PRIu64 " backing files", backing_files);
}

static int conclude(const struct fsck *fsck, const char *store)
{
    const char *plural = fsck->problems == 1 ? "" : "s";
    if (fsck->needs_recovery)
        cli_note("%s was not closed cleanly; the next mount judges the files that were in flight",
                 store);
    if (fsck->problems == 0)
        cli_note("%s is clean: %" PRId64 " backing files", store, fsck->files);
    else if (!fsck->should_repair)
        return cli_fail("%s has %" PRIu64 " problem%s; --repair applies the remedies", store,
                        fsck->problems, plural);
    else
        cli_note("repaired %" PRIu64 " problem%s%s%s", fsck->problems, plural,
                 fsck->old_catalog[0] ? "; the old catalog is in " : "", fsck->old_catalog);
    return STATUS_DONE;
}

static int run(struct words operands)
{
    if (require_proc() < 0)
        return STATUS_FAILED;
    const char *store = operands.all[0];
    struct report report = report_start(columns, json);
    struct fsck fsck = {.should_repair = should_repair,
                        .on_problem = add_row,
                        .on_progress = show_progress,
                        .context = &report};
    int error = fsck_run(store, &fsck);
    progress_clear();
    int status = report_finish(&report, error < 0 ? STATUS_FAILED : STATUS_DONE);
    fflush(stdout);
    return status == STATUS_DONE ? conclude(&fsck, store) : status;
}

static const struct command_option options[] = {
    {"repair", .flag = &should_repair,
     .help = "mend the store, and exit with 0 once it is sound. What cannot be mended goes to "
             "lost+found/, and no file's data is ever removed"},
    {"json", .flag = &json, .help = "one object per problem: path, inode, problem, remedy"},
    {0},
};

const struct command fsck_command = {
    .name = "fsck",
    .summary = "check an unmounted store, and repair it",
    .usage = "blockfs fsck [--repair] [--json] STORE\n",
    .description =
        "Checks the store's catalog, which is its database of names and attributes, and that\n"
        "each file's data is on disk with the size that the catalog records. It changes\n"
        "nothing, and exits with 1 if there is a problem. A crash needs no fsck: the next\n"
        "mount recovers by itself.\n",
    .example = "blockfs fsck --repair /var/tmp/store\n",
    .options = options,
    .needs = "one store",
    .least_operands = 1,
    .most_operands = 1,
    .execute = run,
};
