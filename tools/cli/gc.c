/* blockfs gc: removes what dead executors left, what was set aside in lost+found, or kept links. */
#include "spark/managers/gc.h"
#include "base/json_tree.h"
#include "base/process.h"
#include "base/quantity.h"
#include "base/store_folder.h"
#include "fs/session/options.h"
#include "store/disk/watched_paths.h"
#include "tools/cli/options.h"
#include "tools/cli/report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct column columns[] = {
    {"SIZE", "bytes", COLUMN_SIZE, false},
    {"FILES", "files", COLUMN_NUMBER, false},
    {"PATH", "path", COLUMN_TEXT, false},
    {0},
};

static struct gc gc;
static bool json;
static bool clears_lost_and_found;
static bool clears_kept;
static const char *option_list; /* of a mount, for --kept; or NULL */
static struct report report;

static void add_row(const char *manager, const char *path, struct sweep_totals removed, void *rows)
{
    report_add(rows, json_pack("{ss? so sI sI sb}", "manager", manager, "path", json_text(path),
                               "files", (json_int_t)removed.files, "bytes",
                               (json_int_t)removed.bytes, "removed", !gc.is_dry_run));
}

static void note_left(const char *path, const char *reason, void *rows)
{
    (void)rows;
    cli_note("left %s: %s", path, reason);
}

static void start_report(void)
{
    report = report_start(columns, json);
    gc.removed = add_row;
    gc.left = note_left;
    gc.context = &report;
}

static int finish_report(int error)
{
    int status = report_finish(&report, error ? STATUS_FAILED : STATUS_DONE);
    if (!json)
        printf("%s %" PRIu64 " file%s (%s)\n", gc.is_dry_run ? "Would remove" : "Removed",
               gc.totals.files, gc.totals.files == 1 ? "" : "s", size_text(gc.totals.bytes).text);
    if (gc.kept.files > 0)
        cli_note("keep= still holds %" PRIu64
                 " of them (%s); to free that now: rm -rf MNT/*/MANAGER",
                 gc.kept.files, size_text(gc.kept.bytes).text);
    if (gc.skipped_watched)
        cli_note("the watched directories were left alone; --watched clears them too");
    if (gc.unjudged > 0)
        cli_note("managers left alone because their owners are not known: %zu", gc.unjudged);
    return status;
}

static int clear_links_of_store(const char *directory, const char *store_id, void *context)
{
    return gc_kept(context, directory, store_id);
}

static int clear_kept(struct words directories)
{
    start_report();
    struct mount_options options = mount_options_default();
    int error = option_list ? mount_options_add(&options, option_list) : 0;
    if (option_list && !error)
        directories = (struct words){options.watched, options.watched_count};
    for (size_t i = 0; i < directories.count; i++) {
        const char *path = directories.all[i];
        int result = directory_is_store(path) ? watched_paths_visit(path, clear_links_of_store, &gc)
                                              : gc_kept(&gc, path, NULL);
        error = error ? error : result;
    }
    mount_options_free(&options);
    return finish_report(error);
}

static int clear_plain_folder(const char *path)
{
    char real[PATH_MAX];
    if (directory_is_store(path))
        return cli_fail("%s is a store; mount it, and give the mount point", path);
    if (!realpath(path, real))
        return cli_fail("%s: %s", path, strerror(errno));
    start_report();
    return finish_report(gc_quarantined(&gc, real));
}

static int clear_path(const char *path)
{
    struct mount_root root;
    if (clears_lost_and_found && mount_root_find(path, &root) == -EMEDIUMTYPE)
        return clear_plain_folder(path);
    if (cli_find_mount(path, &root) != STATUS_DONE)
        return STATUS_FAILED;
    if (root.part == PART_OTHER)
        return wrong_usage("gc works on a whole mount, or a bind mount of its local/");
    if (!root.is_given_path)
        return wrong_usage("gc works on a whole mount; give %s", root.path);
    start_report();
    return finish_report(clears_lost_and_found ? gc_lost_and_found(&gc, &root)
                                               : gc_managers(&gc, &root));
}

static int read_age(const char *text, void *seconds)
{
    int error = quantity_parse_duration(text, seconds);
    if (error == -EDOM)
        return wrong_usage("--older-than '%s' needs a unit: add s, m, h or d", text);
    return error ? wrong_usage("'%s' is not a duration, such as 30m, 1.5h or 2d", text)
                 : CLI_PROCEED;
}

static int run(struct words operands)
{
    if (clears_kept && (clears_lost_and_found || gc.includes_watched))
        return wrong_usage("--kept goes with neither --watched nor --lost-and-found");
    if (clears_kept && gc.removes_managers)
        return wrong_usage("--kept removes all kept blocks, so it takes no --older-than");
    if (clears_lost_and_found && gc.includes_watched)
        return wrong_usage("for a watched directory, run gc --lost-and-found DIR");
    if (option_list && !clears_kept)
        return wrong_usage("--mount-options needs --kept");
    if (clears_kept && (operands.count > 0) == (option_list != NULL))
        return wrong_usage("gc --kept needs either directories or --mount-options");
    if (require_proc() < 0)
        return STATUS_FAILED;
    if (clears_kept)
        return clear_kept(operands);
    return operands.count == 1 ? clear_path(operands.all[0])
                               : wrong_usage("gc needs one mount point");
}

static const struct command_option command_options[] = {
    {"watched", .flag = &gc.includes_watched,
     .help = "do the same in watched directories, with your own rights. With --older-than, also "
             "remove the folders spark-UUID and blockmgr-UUID that no "
             "process can own or need, and say why the others stay"},
    {"older-than", "DURATION", .flag = &gc.removes_managers, .read = read_age,
     .value = &gc.min_age_seconds,
     .help = "also remove a dead owner's whole manager, if none of its files was written for that "
             "long: 90s, 30m, 12h, 2d. It stays while a process uses it, or a shuffle service may "
             "serve its blocks"},
    {"lost-and-found", .flag = &clears_lost_and_found,
     .help = "clear lost+found instead; with --older-than, only the files not written for that "
             "long. Below a DIR that is not on a mount, clear what verify --quarantine set aside"},
    {"kept", .flag = &clears_kept,
     .help = "instead, remove the blocks that keep= holds in the watched directories DIR, unless "
             "their daemon runs. For a STORE, remove its own from each directory that it watched"},
    {"mount-options", "LIST", .text = &option_list,
     .help = "with --kept, take the DIRs from watch= in a mount's options"},
    {"dry-run", .letter = 'n', .flag = &gc.is_dry_run, .help = "only show what would be removed"},
    {"json", .flag = &json, .help = "one object per removal: manager, path, files, bytes, removed"},
    {0},
};

const struct command gc_command = {
    .name = "gc",
    .summary = "remove what dead executors left",
    .usage = "blockfs gc [--watched] [--older-than DURATION] [OPTION...] MNT\n"
             "blockfs gc --lost-and-found [--older-than DURATION] [OPTION...] MNT|DIR\n"
             "blockfs gc --kept [OPTION...] DIR|STORE...\n",
    .description = "Removes the temporary files of each manager under MNT/local whose owner has\n"
                   "died. Its blocks stay, since a shuffle service may still be serving them. A\n"
                   "manager whose owner is alive, or may be, is never touched. MNT may be a bind\n"
                   "mount of local/.\n",
    .example = "blockfs gc --watched --older-than 1d /mnt/blocks\n",
    .options = command_options,
    .execute = run,
};
