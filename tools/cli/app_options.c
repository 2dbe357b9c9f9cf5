#include "tools/cli/app_options.h"

#include "base/interrupt.h"
#include "spark/managers/parcel.h"
#include "spark/managers/source.h"

struct live_settings app_settings;

int run_sparing_apps(int (*run)(struct words operands), struct words operands)
{
    bool has_transfers = false;
    for (size_t i = 0; i < operands.count; i++)
        has_transfers |= source_of(operands.all[i])->transfers > 0;
    if (!has_transfers)
        return run(operands);
    int error = interrupt_at_once(parcels_halt);
    int status = error ? cli_fail("cannot watch for signals: %s", strerror(-error)) : run(operands);
    interrupt_deliver();
    return status;
}
