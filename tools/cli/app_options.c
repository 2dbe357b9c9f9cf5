#include "tools/cli/app_options.h"

#include "base/interrupt.h"
#include "io/io.h"
#include "io/scratch.h"
#include "spark/managers/parcel.h"
#include "spark/managers/source.h"

struct live_settings app_settings;

static void tidy(void)
{
    parcels_halt();
    scratch_abandon();
}

int run_with_log(const char *log, int (*run)(struct words operands), struct words operands)
{
    bool has_transfers = false;
    for (size_t i = 0; i < operands.count; i++)
        has_transfers |= source_of(operands.all[i])->transfers > 0;
    if (!has_transfers && !(log && io_is_remote(log)))
        return run(operands);
    int error = interrupt_at_once(tidy);
    int status = error ? cli_fail("cannot watch for signals: %s", strerror(-error)) : run(operands);
    scratch_end();
    interrupt_deliver();
    return status;
}

int run_sparing_apps(int (*run)(struct words operands), struct words operands)
{
    return run_with_log(NULL, run, operands);
}
