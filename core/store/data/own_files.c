#include "store/data/own_files.h"

#include "store/data/descriptors.h"
#include "store/data/settle.h"
#include "store/data/sync.h"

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
