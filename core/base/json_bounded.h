/*
 * jansson takes up to 240 bytes for a value that is written in three, so the size of a text says
 * little of the memory that parsing it needs. The number of its values does.
 */
#ifndef BLOCKFS_BASE_JSON_BOUNDED_H
#define BLOCKFS_BASE_JSON_BOUNDED_H

#include "base/builder.h"

#include <jansson.h>

/*
 * As json_loadb(), and the caller owns `*json`. Fails with -EINVAL, -ENOMEM, or -EFBIG for more
 * than 500,000 values. `*json` is then NULL, and `cause->text` says why. Nothing is logged.
 */
int json_load_bounded(struct bytes text, size_t flags, json_t **json, json_error_t *cause);

#endif
