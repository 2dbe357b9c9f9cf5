/* Answers a shuffle's or an RDD's number that was mistyped. */
#pragma once

#include "spark/managers/block_scan.h"

/*
 * Takes a scan of these directories that has run. If its scope wishes for one shuffle or RDD, and
 * there are only others, this raises -ENOENT and names them. A running application has listed only
 * what was wished, so it is asked again. Fails with -ENOMEM too.
 */
int block_scan_require_wish(const struct block_scan *scan, char *const directories[], size_t count);
