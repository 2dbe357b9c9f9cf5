/* What the blocks that `blockfs info` shows hold. They are read as by `rows`, with our rights. */
#pragma once

#include "spark/managers/block_query.h"

/* All zeros at first. To end it, free the scan. */
struct content_finder {
    size_t paths;                /* that it has been asked about */
    char manager_path[PATH_MAX]; /* that `scan` has all blocks of, or empty */
    struct block_scan scan;
};

/* As block_content(), for a real path. A broadcast's piece gives that of its broadcast. */
const char *content_at(struct content_finder *finder, char *path);
