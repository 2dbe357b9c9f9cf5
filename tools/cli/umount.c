/* blockfs umount: unmounts, and waits until the daemon has let go of its store. */
#include "base/process.h"
#include "fs/session/unmount.h"
#include "tools/cli/options.h"

static int run(struct words operands)
{
    return require_proc() < 0 || unmount_and_wait(operands.all[0]) < 0 ? STATUS_FAILED
                                                                       : STATUS_DONE;
}

const struct command umount_command = {
    .name = "umount",
    .summary = "unmount, and wait until all is on disk",
    .usage = "blockfs umount MNT\n",
    .description =
        "Unmounts MNT, and returns once all is on disk and the store is free. MEMORY_ONLY\n"
        "blocks are dropped. A busy mount stays as it is, and the processes that hold it\n"
        "are listed. A mount whose daemon has died is removed, with exit status 1, since\n"
        "its last changes may not be on disk.\n",
    .example = "blockfs umount /mnt/blocks\n",
    .needs = "one mount point",
    .least_operands = 1,
    .most_operands = 1,
    .execute = run,
};
