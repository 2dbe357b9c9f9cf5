#include "store/data/origin.h"

#include "store/data/durability.h"
#include "store/data/payload.h"
#include "store/data/tiers.h"

/* All of this origin's state is in struct data, so every store can share one struct origin. */
static int load(struct data *data, struct origin **origin)
{
    static struct origin shared = {&own_files};
    *origin = data->origins[OWN_SLOT] = &shared;
    return 0;
}

const struct origin_kind own_files = {
    .holds_its_files = true,
    .load = load,
    .open = payload_open_backing,
    .closed = payload_settle,
    .sync = payload_sync,
};
