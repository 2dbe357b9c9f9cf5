/* blockfs mount: serves a store, in the background unless told otherwise. */
#include "tools/cli/mount.h"

#include "base/error.h"
#include "fs/driver/serve.h"
#include "fs/session/mount_point.h"

#include <errno.h>
#include <libmount.h>

static bool in_foreground;
static struct words option_lists;

/* Only mount(8) gives these. */
static bool is_helper;
static bool is_sloppy;
static bool is_fake;

int mount_add_options(struct mount_options *options, struct words lists)
{
    struct error_catch caught = {.visit = NULL};
    int error = 0;
    error_catch(&caught);
    for (size_t i = 0; i < lists.count && !error; i++)
        error = mount_options_add(options, lists.all[i]);
    error_release(&caught);
    if (error == -ENOMEM)
        return cli_fail("%s", caught.first.cause);
    return error ? wrong_usage("%s", caught.first.cause) : CLI_PROCEED;
}

static int serve(const char *store, const char *mount_point, const struct mount_options *options)
{
    int status = background_start(in_foreground);
    if (status != CLI_PROCEED)
        return status;
    enum serve_result result = serve_store(store, mount_point, options, background_ready);
    if (result == SERVE_WRONG_SETTING)
        return STATUS_USAGE;
    return result == SERVE_DONE ? STATUS_DONE : STATUS_FAILED;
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

static int mount_store(const char *store, const char *mount_point, struct mount_options *options)
{
    if (!store[0] || !mount_point[0])
        return wrong_usage("a path is empty");
    if (!options->is_remount)
        return serve(store, mount_point, options);
    unsigned long kept_flags =
        is_helper ? flags_left_unsaid(option_lists.all[option_lists.count - 1]) : ~0UL;
    return remount(store, mount_point, options, kept_flags) < 0 ? STATUS_FAILED : STATUS_DONE;
}

static int run(struct words operands)
{
    struct mount_options options = mount_options_default();
    options.is_sloppy = is_sloppy;
    int status = mount_add_options(&options, option_lists);
    if (status == CLI_PROCEED)
        status = is_fake ? STATUS_DONE : mount_store(operands.all[0], operands.all[1], &options);
    mount_options_free(&options);
    return status;
}

static const struct option_choice choices[] = {
    {"app=URL", "show the blocks of the running application whose UI is at URL; may be repeated"},
    {"secret_file=PATH", "the file that holds the secret of spark.authenticate, for app="},
    {"ca_file=PATH", "the certificates to trust for app= (the system's)"},
    {"fetch_objects", "open blocks that are held as the JVM's objects, which stay locked for good "
                      "if they cannot be serialized"},
    {"watch=DIR",
     "show the blocks below DIR, read-only; may be repeated. Write a comma in DIR as \\,"},
    {"keep=DURATION", "how long blocks stay after Spark deletes them (not at all)"},
    {"keep_max=SIZE", "the most to keep on each watched disk, as a size or as a percentage of its "
                      "bytes and inodes (10%)"},
    {"reserve=SIZE", "remove kept blocks early when a disk has less than this size or percentage "
                     "free (20% if it is watched, 5% for the store's)"},
    {"events=KIND", "how to learn of changes in watched directories: fanotify, inotify, or none to "
                    "scan on a timer (the first that works)"},
    {"event_log=PATH", "Spark's event log, or a folder of them, for the names and types of columns "
                       "in views/json and views/rows"},
    {"memory=SIZE", "most bytes of the store's own files in memory (512M)"},
    {"disk=SIZE", "most bytes of the store's own files on disk (no limit)"},
    {"nr_inodes=N", "most files and directories; 0 for no limit (one for each 8K of the machine's "
                    "memory or 4K of disk=, whichever is fewer, but at least 64k)"},
    {"listen=HOST:PORT",
     "serve /health and /metrics over HTTP, to anyone who can connect; :PORT for "
     "every address (nothing listens)"},
    {"mkdir", "make a missing MNT, and the missing folders above MNT and STORE"},
    {"nopassthrough", "send all reads and writes through the daemon"},
    {"allow_other", "let other users in, as far as file modes allow"},
    {"allow_root", "let root in, besides the user who mounts"},
    {"auto_unmount", "remove the mount if the daemon dies"},
    {"ro", "read-only; noexec and the kernel's other flags work too"},
    {"remount", "change ro and those other flags on a running mount"},
    {0},
};

static const struct command_option command_options[] = {
    {"foreground", .letter = 'f', .flag = &in_foreground,
     .help = "stay in the foreground, and log to standard error"},
    {"options", "LIST", .letter = 'o', .list = &option_lists, .choices = choices,
     .help = "separated by commas; may be repeated"},
    {0},
};

const struct command mount_command = {
    .name = "mount",
    .summary = "mount a store, and create it if need be",
    .usage = "blockfs mount STORE MNT [-f] [-o OPTIONS]\n",
    .description =
        "Mounts the folder STORE on the directory MNT, and returns once the mount is ready.\n"
        "A missing or empty STORE becomes a new store. After a crash, the store is\n"
        "recovered and the dead mount is cleared from MNT. The daemon logs to syslog.\n"
        "\n"
        "To see a running application's blocks, give the address of its UI as app=. To see\n"
        "all that Spark writes on a node, name each local directory with watch=. Spark does\n"
        "not change, and does not depend on the daemon. Or let Spark write to MNT/local.\n"
        "\n"
        "A SIZE is like 512M or 2G, and a DURATION like 90s, 30m, 12h or 2d. Defaults are\n"
        "in parentheses.\n",
    .example = "blockfs mount /var/tmp/store /mnt/blocks -o watch=/data1/spark,keep=1h\n",
    .options = command_options,
    .needs = "a store and a mount point",
    .least_operands = 2,
    .most_operands = 2,
    .execute = run,
};

int mount_as_helper(int argc, char **argv)
{
    enum {
        MOUNT_WRONG_USAGE = 1,
        MOUNT_FAILED = 32
    };
    static const struct command_option helper_options[] = {
        {.letter = 's', .flag = &is_sloppy, .help = "ignore unknown options"},
        {.letter = 'f', .flag = &is_fake, .help = "only check the options"},
        {.letter = 'o', .argument = "LIST", .list = &option_lists, .help = "as for blockfs mount"},
        {.letter = 'n', .help = "ignored"},
        {.letter = 'v', .help = "ignored"},
        {.letter = 't', .argument = "TYPE", .help = "ignored"},
        {0},
    };
    static struct command helper;
    helper = mount_command;
    helper.options = helper_options;
    helper.usage = NULL;
    is_helper = true;
    int status = command_run(&helper, argc, argv);
    return status == STATUS_DONE ? 0 : status == STATUS_USAGE ? MOUNT_WRONG_USAGE : MOUNT_FAILED;
}
