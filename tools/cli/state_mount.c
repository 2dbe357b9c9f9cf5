/* blockfs state mount: serves a snapshot, in the background unless told otherwise. */
#include "fs/state/serve.h"
#include "tools/cli/background.h"
#include "tools/cli/mount.h"
#include "tools/cli/state_subcommands.h"

#include <getopt.h>

int state_mount(const struct command *command, int argc, char **argv)
{
    struct mount_options options = mount_options_default();
    options.is_for_state = true;
    bool in_foreground = false;
    int status = mount_read_options(command, argc, argv, &options, &in_foreground);
    if (status == CLI_PROCEED && argc - optind != 2)
        status = cli_usage(command, "state mount needs a snapshot and a mount point");
    if (status == CLI_PROCEED)
        status = background_start(in_foreground);
    if (status == CLI_PROCEED) {
        int error = serve_state(argv[optind], argv[optind + 1], &options, background_ready);
        status = error < 0 ? STATUS_FAILED : STATUS_DONE;
    }
    mount_options_free(&options);
    return status;
}
