/* blockfs gc: removes what dead executors left, what was set aside in lost+found, or kept links. */
#include "base/file_io.h"
#include "base/json_text.h"
#include "base/kept_folder.h"
#include "base/quantity.h"
#include "fs/session/options.h"
#include "spark/managers/block_walk.h"
#include "spark/managers/kept_links.h"
#include "spark/managers/mount_status.h"
#include "spark/managers/sweep.h"
#include "tools/cli/cli.h"
#include "tools/cli/report.h"
#include "tools/cli/size_text.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern const struct command gc_command;

static const struct column columns[] = {
    {"SIZE", "bytes", COLUMN_SIZE, false},
    {"FILES", "files", COLUMN_NUMBER, false},
    {"PATH", "path", COLUMN_TEXT, false},
    {0},
};

struct gc {
    bool json;
    bool is_dry_run;
    bool removes_managers;
    bool clears_lost_and_found;
    bool clears_kept;
    bool includes_watched;
    uint64_t min_age_seconds;
    const char *mount_options; /* for --kept, or NULL */
    char **operands;
    size_t operand_count;

    struct mount_root root;
    struct report report;
    struct sweep_totals totals;
    size_t unjudged;

    /* The directory that is being cleared. */
    const char *manager; /* NULL unless it is a manager's */
    char folder[2 * PATH_MAX];
};

static void add_row(const char *below, struct sweep_totals removed, void *context)
{
    struct gc *gc = context;
    char path[3 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s", gc->folder, below);
    report_add(&gc->report, json_pack("{ss? so sI sI sb}", "manager", gc->manager, "path",
                                      json_text(path), "files", (json_int_t)removed.files, "bytes",
                                      (json_int_t)removed.bytes, "removed", !gc->is_dry_run));
    gc->totals.files += removed.files;
    gc->totals.bytes += removed.bytes;
}

/* Status gives paths from the top of the filesystem, and a bind mount of local/ starts below it. */
static void set_folder(struct gc *gc, const char *path)
{
    if (gc->root.part == PART_LOCAL)
        snprintf(gc->folder, sizeof gc->folder, "%s%s", gc->root.path, strchrnul(path, '/'));
    else
        snprintf(gc->folder, sizeof gc->folder, "%s/%s", gc->root.path, path);
}

/*
 * Root may run this over other users' trees, so the path must still lead to the very same folder.
 * Only a folder on the mount has a number to check; for any other, `ino` is zero.
 */
static int enter_folder(const struct gc *gc, ino_t ino)
{
    int fd = open_directory_without_links(AT_FDCWD, gc->folder);
    if (fd < 0)
        return fd;
    struct stat folder;
    int error = fstat(fd, &folder) < 0 || fchdir(fd) < 0 ? -errno : 0;
    close(fd);
    return error || !ino || folder.st_ino == ino ? error : -ESTALE;
}

/* Returns false if Spark has removed the manager's folder, or it is not ours to clear. */
static bool set_manager_folder(struct gc *gc, const json_t *manager)
{
    const char *path = json_string_value(json_object_get(manager, "path"));
    const char *source = json_string_value(json_object_get(manager, "source"));
    if (path)
        set_folder(gc, path);
    else if (source)
        snprintf(gc->folder, sizeof gc->folder, "%s", source);
    return path || (source && gc->includes_watched);
}

static int collect_manager(struct gc *gc, const json_t *manager)
{
    gc->manager = json_string_value(json_object_get(manager, "name"));
    int error = enter_folder(gc, (ino_t)json_integer_value(json_object_get(manager, "inode")));
    if (error < 0)
        return cli_fail("cannot enter %s: %s", gc->folder, strerror(-error));
    struct sweep sweep = {gc->folder, gc->is_dry_run, add_row, gc};
    if (gc->removes_managers && sweep_is_idle(gc->min_age_seconds))
        error = sweep_everything(&sweep);
    else
        error = sweep_temp_files(&sweep);
    return error < 0 ? STATUS_FAILED : STATUS_DONE;
}

static int collect_all(struct gc *gc, const json_t *managers)
{
    int status = STATUS_DONE;
    size_t i;
    const json_t *manager;
    json_array_foreach(managers, i, manager) {
        const json_t *alive = json_object_get(manager, "alive");
        if (!set_manager_folder(gc, manager))
            continue;
        gc->unjudged += !json_is_boolean(alive);
        if (json_is_false(alive) && collect_manager(gc, manager) != STATUS_DONE)
            status = STATUS_FAILED;
    }
    return status;
}

static int collect_managers(struct gc *gc)
{
    json_auto_t *mount = mount_status_read(&gc->root);
    return mount ? collect_all(gc, json_object_get(mount, "managers")) : STATUS_FAILED;
}

static int clear_folder(struct gc *gc, int (*clear)(const struct sweep *, uint64_t))
{
    if (chdir(gc->folder) < 0)
        return cli_fail("cannot enter %s: %s", gc->folder, strerror(errno));
    struct sweep sweep = {gc->folder, gc->is_dry_run, add_row, gc};
    return clear(&sweep, gc->min_age_seconds) < 0 ? STATUS_FAILED : STATUS_DONE;
}

static int clear_plain_folder(struct gc *gc)
{
    return clear_folder(gc, sweep_quarantined);
}

/* Through a bind mount, quarantine leaves its files in the managers' folders under local/. */
static int clear_mount(struct gc *gc)
{
    set_folder(gc, "local");
    int status = clear_folder(gc, sweep_quarantined);
    if (!mount_root_widen(&gc->root))
        return cli_fail("the mount's own lost+found is out of reach of %s, which binds only "
                        "local/; run this where the whole is mounted",
                        gc->root.path);
    set_folder(gc, "lost+found");
    return clear_folder(gc, sweep_lost_and_found) == STATUS_DONE ? status : STATUS_FAILED;
}

static int clear_kept_in(struct gc *gc, const char *directory)
{
    snprintf(gc->folder, sizeof gc->folder, "%s/" WATCH_KEPT_FOLDER, directory);
    int kept = open_directory_without_links(AT_FDCWD, gc->folder);
    if (kept == -ELOOP || kept == -ENOTDIR)
        return cli_fail("%s is left alone, as it is not a folder", gc->folder);
    if (kept == -ENOENT)
        cli_note("%s has no " WATCH_KEPT_FOLDER "; --kept takes the directories of watch=",
                 directory);
    if (kept < 0)
        return kept == -ENOENT ? STATUS_DONE
                               : cli_fail("cannot enter %s: %s", gc->folder, strerror(-kept));
    struct sweep sweep = {gc->folder, gc->is_dry_run, add_row, gc};
    int error = kept_links_sweep(&sweep, kept);
    close(kept);
    return error < 0 ? STATUS_FAILED : STATUS_DONE;
}

static int clear_kept_in_each(struct gc *gc, char *const *directories, size_t count)
{
    int status = STATUS_DONE;
    for (size_t i = 0; i < count; i++) {
        char real[PATH_MAX];
        if (!realpath(directories[i], real))
            status = cli_fail("%s: %s", directories[i], strerror(errno));
        else if (clear_kept_in(gc, real) != STATUS_DONE)
            status = STATUS_FAILED;
    }
    return status;
}

static int clear_kept(struct gc *gc)
{
    if (!gc->mount_options)
        return clear_kept_in_each(gc, gc->operands, gc->operand_count);
    struct mount_options options = mount_options_default();
    int error = mount_options_add(&options, gc->mount_options);
    int status = error ? cli_fail("%s", error == -ENOMEM ? "out of memory" : options.problem)
                       : clear_kept_in_each(gc, options.watched, options.watched_count);
    mount_options_free(&options);
    return status;
}

static int collect(struct gc *gc, int (*remove_files)(struct gc *))
{
    gc->report = report_start(columns, gc->json);
    int status = report_finish(&gc->report, remove_files(gc));
    if (!gc->json)
        printf("%s %" PRIu64 " file%s (%s)\n", gc->is_dry_run ? "Would remove" : "Removed",
               gc->totals.files, gc->totals.files == 1 ? "" : "s",
               size_text(gc->totals.bytes).text);
    if (gc->unjudged > 0)
        cli_note("managers left alone because their owners are not known: %zu", gc->unjudged);
    return status;
}

static int collect_in_plain_folder(struct gc *gc, const char *path)
{
    if (directory_is_store(path))
        return cli_fail("%s is a store; mount it, and give the mount point", path);
    if (!realpath(path, gc->folder))
        return cli_fail("%s: %s", path, strerror(errno));
    return collect(gc, clear_plain_folder);
}

static int collect_on_mount(struct gc *gc, const char *path)
{
    if (cli_find_mount(path, &gc->root) != STATUS_DONE)
        return STATUS_FAILED;
    if (gc->root.part == PART_OTHER)
        return cli_usage(&gc_command, "gc works on a whole mount, or a bind mount of its local/");
    if (!gc->root.is_given_path)
        return cli_usage(&gc_command, "gc works on a whole mount; give %s", gc->root.path);
    return collect(gc, gc->clears_lost_and_found ? clear_mount : collect_managers);
}

static int read_age(struct gc *gc, const char *text)
{
    int error = quantity_parse_duration(text, &gc->min_age_seconds);
    if (error == -EDOM)
        return cli_usage(&gc_command, "--older-than '%s' needs a unit: add s, m, h or d", text);
    if (error < 0)
        return cli_usage(&gc_command, "'%s' is not a duration, such as 30m, 1.5h or 2d", text);
    return CLI_PROCEED;
}

static int check_usage(const struct gc *gc)
{
    if (gc->clears_kept && (gc->clears_lost_and_found || gc->includes_watched))
        return cli_usage(&gc_command, "--kept goes with neither --watched nor --lost-and-found");
    if (gc->clears_kept && gc->removes_managers)
        return cli_usage(&gc_command,
                         "--kept removes all kept blocks, so it takes no --older-than");
    if (gc->clears_lost_and_found && gc->includes_watched)
        return cli_usage(&gc_command, "for a watched directory, run gc --lost-and-found DIR");
    if (gc->mount_options && !gc->clears_kept)
        return cli_usage(&gc_command, "--mount-options needs --kept");
    if (gc->clears_kept && (gc->operand_count > 0) == (gc->mount_options != NULL))
        return cli_usage(&gc_command, "gc --kept needs either directories or --mount-options");
    if (!gc->clears_kept && gc->operand_count != 1)
        return cli_usage(&gc_command, "gc needs one mount point");
    return CLI_PROCEED;
}

static int read_options(struct gc *gc, int argc, char **argv)
{
    static const struct option options[] = {
        {"dry-run", no_argument, NULL, 'n'},
        {"older-than", required_argument, NULL, 'o'},
        {"lost-and-found", no_argument, NULL, 'l'},
        {"json", no_argument, NULL, 'j'},
        {"watched", no_argument, NULL, 'w'},
        {"kept", no_argument, NULL, 'k'},
        {"mount-options", required_argument, NULL, 'm'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":nh", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&gc_command);
        if (option == '?' || option == ':')
            return cli_bad_option(&gc_command, argv);
        if (option == 'o' && read_age(gc, optarg) != CLI_PROCEED)
            return STATUS_USAGE;
        if (option == 'm')
            gc->mount_options = optarg;
        gc->clears_kept |= option == 'k';
        gc->includes_watched |= option == 'w';
        gc->clears_lost_and_found |= option == 'l';
        gc->removes_managers |= option == 'o';
        gc->is_dry_run |= option == 'n';
        gc->json |= option == 'j';
    }
    gc->operands = argv + optind;
    gc->operand_count = (size_t)(argc - optind);
    return check_usage(gc);
}

static int run(int argc, char **argv)
{
    struct gc gc = {.json = false};
    int status = read_options(&gc, argc, argv);
    if (status != CLI_PROCEED)
        return status;
    if (gc.clears_kept)
        return collect(&gc, clear_kept);
    const char *path = argv[optind];
    if (gc.clears_lost_and_found && mount_root_find(path, &gc.root) == -EMEDIUMTYPE)
        return collect_in_plain_folder(&gc, path);
    return collect_on_mount(&gc, path);
}

const struct command gc_command = {
    .name = "gc",
    .summary = "remove what dead executors left",
    .help =
        "Usage: blockfs gc [--watched] [--older-than DURATION] [OPTION...] MNT\n"
        "       blockfs gc --lost-and-found [--older-than DURATION] [OPTION...] MNT|DIR\n"
        "       blockfs gc --kept [OPTION...] DIR...\n"
        "\n"
        "Removes the temporary files of each manager under MNT/local whose owner has\n"
        "died. Its blocks stay, since a shuffle service may still be serving them. A\n"
        "manager whose owner is alive, or is not known, is never touched. MNT may be a\n"
        "bind mount of local/.\n"
        "\n"
        "Options:\n"
        "  --watched              do the same in watched directories, with your own rights\n"
        "  --older-than DURATION  also remove a dead owner's whole manager, if none of its\n"
        "                         files was written for that long: 90s, 30m, 12h, 2d.\n"
        "                         Choose a time longer than your longest application,\n"
        "                         which may still need a dead executor's shuffle files\n"
        "  --lost-and-found       clear lost+found instead; with --older-than, only the\n"
        "                         files not written for that long. Below a DIR that is\n"
        "                         not on a mount, clear what verify --quarantine set aside\n"
        "  --kept                 instead, remove the blocks that keep= holds in the\n"
        "                         watched directories DIR, unless their daemon runs\n"
        "  --mount-options LIST   with --kept, take the DIRs from watch= in a mount's options\n"
        "  -n, --dry-run          only show what would be removed\n"
        "  --json                 one object per removal: manager, path, files, bytes, removed\n"
        "  -h, --help             show this help\n"
        "\n"
        "Example:\n"
        "  blockfs gc --watched --older-than 1d /mnt/blocks\n",
    .run = run,
};
