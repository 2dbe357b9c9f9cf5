/* blockfs mount: serves a store, in the background unless told otherwise. */
#include "tools/cli/mount.h"

#include "fs/driver/serve.h"
#include "tools/cli/background.h"
#include "tools/cli/cli.h"
#include "tools/cli/remount.h"

#include <errno.h>
#include <getopt.h>
#include <libmount.h>

extern const struct command mount_command;

static int add_options(const struct command *command, struct mount_options *options,
                       const char *list)
{
    int error = mount_options_add(options, list);
    if (error == -ENOMEM)
        return cli_fail("out of memory");
    return error ? cli_usage(command, "%s", options->problem) : CLI_PROCEED;
}

int mount_read_options(const struct command *command, int argc, char **argv,
                       struct mount_options *options, bool *in_foreground)
{
    static const struct option long_options[] = {
        {"foreground", no_argument, NULL, 'f'},
        {"options", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":fo:h", long_options, NULL)) != -1;) {
        if (option != 'f' && option != 'o')
            return option == 'h' ? cli_help(command) : cli_bad_option(command, argv);
        *in_foreground |= option == 'f';
        int status = option == 'o' ? add_options(command, options, optarg) : CLI_PROCEED;
        if (status != CLI_PROCEED)
            return status;
    }
    return CLI_PROCEED;
}

static int check_operands(int argc, char **argv)
{
    if (argc - optind != 2)
        return cli_usage(&mount_command, "mount needs a store and a mount point");
    if (argv[optind][0] == '\0' || argv[optind + 1][0] == '\0')
        return cli_usage(&mount_command, "a path is empty");
    return CLI_PROCEED;
}

static int serve(const char *store, const char *mount_point, const struct mount_options *options,
                 bool in_foreground)
{
    int status = background_start(in_foreground);
    if (status != CLI_PROCEED)
        return status;
    int error = serve_store(store, mount_point, options, background_ready);
    return error < 0 ? STATUS_FAILED : STATUS_DONE;
}

static int run(int argc, char **argv)
{
    struct mount_options options = mount_options_default();
    bool in_foreground = false;
    int status = mount_read_options(&mount_command, argc, argv, &options, &in_foreground);
    if (status == CLI_PROCEED)
        status = check_operands(argc, argv);
    if (status == CLI_PROCEED && options.is_remount)
        status = remount(argv[optind], argv[optind + 1], &options, ~0UL);
    else if (status == CLI_PROCEED)
        status = serve(argv[optind], argv[optind + 1], &options, in_foreground);
    mount_options_free(&options);
    return status;
}

/*
 * For a remount: the flags that stay as they are if `list` does not name them. mount(8) turns a
 * flag off by leaving it out. A list that it made from the mount table names every flag that is on.
 * A list from fstab does not name nosuid and nodev, which FUSE turns on by default.
 */
static unsigned long flags_left_unsaid(const char *list)
{
    bool is_from_mount_table = mnt_match_options(list, "user_id") == 1;
    return is_from_mount_table ? 0 : MS_NOSUID | MS_NODEV;
}

/* The options are mount(8)'s: -s is sloppy, -f is fake, and -n, -v and -t change nothing here. */
static int read_helper_options(int argc, char **argv, struct mount_options *options,
                               unsigned long *kept_flags)
{
    bool is_fake = false;
    for (int option; (option = getopt(argc, argv, ":sfnvo:t:")) != -1;) {
        options->is_sloppy |= option == 's';
        is_fake |= option == 'f';
        if (option == 'o')
            *kept_flags = flags_left_unsaid(optarg);
        if (option == '?' || option == ':')
            return cli_bad_option(&mount_command, argv);
        int status = option == 'o' ? add_options(&mount_command, options, optarg) : CLI_PROCEED;
        if (status != CLI_PROCEED)
            return status;
    }
    if (argc - optind != 2)
        return cli_usage(&mount_command, "mount needs a store and a mount point");
    return is_fake ? STATUS_DONE : CLI_PROCEED;
}

int mount_as_helper(int argc, char **argv)
{
    enum {
        MOUNT_WRONG_USAGE = 1,
        MOUNT_FAILED = 32
    };
    struct mount_options options = mount_options_default();
    unsigned long kept_flags = 0;
    int status = read_helper_options(argc, argv, &options, &kept_flags);
    if (status == CLI_PROCEED && options.is_remount)
        status = remount(argv[optind], argv[optind + 1], &options, kept_flags);
    else if (status == CLI_PROCEED)
        status = serve(argv[optind], argv[optind + 1], &options, false);
    mount_options_free(&options);
    return status == STATUS_DONE ? 0 : status == STATUS_USAGE ? MOUNT_WRONG_USAGE : MOUNT_FAILED;
}

const struct command mount_command = {
    .name = "mount",
    .summary = "mount a store, and create it if need be",
    .help = "Usage: blockfs mount STORE MNT [-f] [-o OPTIONS]\n"
            "\n"
            "Mounts the folder STORE on the directory MNT, and returns once the mount is ready.\n"
            "A missing or empty STORE becomes a new store. After a crash, the store is\n"
            "recovered and the dead mount is cleared from MNT. The daemon logs to syslog.\n"
            "\n"
            "To see Spark's blocks, name each of its local directories with watch=. Spark does\n"
            "not change, and does not depend on the daemon. Or let Spark write to MNT/local.\n"
            "\n"
            "A SIZE is like 512M or 2G, and a DURATION like 90s, 30m, 12h or 2d. Defaults are\n"
            "in parentheses.\n"
            "\n"
            "Options:\n"
            "  -f, --foreground    stay in the foreground, and log to standard error\n"
            "  -o, --options LIST  separated by commas; may be repeated\n"
            "      watch=DIR       show the blocks below DIR, read-only; may be repeated.\n"
            "                      Write a comma in DIR as \\,\n"
            "      keep=DURATION   how long blocks stay after Spark deletes them (not at all)\n"
            "      keep_max=SIZE   the most to keep on each watched disk, as a size or as a\n"
            "                      percentage of its bytes and inodes (10%)\n"
            "      reserve=SIZE    remove kept blocks early when a disk has less than this size\n"
            "                      or percentage free (20% if it is watched, 5% for the store's)\n"
            "      events=KIND     how to learn of changes in watched directories: fanotify,\n"
            "                      inotify, or none to scan on a timer (the first that works)\n"
            "      memory=SIZE     most bytes of the store's own files in memory (512M)\n"
            "      disk=SIZE       most bytes of the store's own files on disk (no limit)\n"
            "      nr_inodes=N     most files and directories; 0 for no limit (one for each 8K\n"
            "                      of the machine's memory or 4K of disk=, whichever is fewer)\n"
            "      nopassthrough   send all reads and writes through the daemon\n"
            "      allow_other     let other users in, as far as file modes allow\n"
            "      allow_root      let root in, besides the user who mounts\n"
            "      auto_unmount    remove the mount if the daemon dies\n"
            "      ro              read-only; noexec and the kernel's other flags work too\n"
            "      remount         change ro and those other flags on a running mount\n"
            "  -h, --help          show this help\n"
            "\n"
            "Example:\n"
            "  blockfs mount /var/tmp/store /mnt/blocks -o watch=/data1/spark,keep=1h\n",
    .run = run,
};
