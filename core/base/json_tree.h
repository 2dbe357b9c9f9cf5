/* Makes jansson's values from bytes that may be anything. json.h writes JSON without jansson. */
#pragma once

#include "base/builder.h"

#include <jansson.h>

/*
 * As json_loadb(), and the caller owns `*json`. Fails with -EINVAL, -ENOMEM, or -EFBIG for more
 * than 500,000 values. `*json` is then NULL, and `cause->text` says why. Nothing is logged.
 *
 * jansson takes up to 240 bytes for a value that is written in three, so the size of a text says
 * little of the memory that parsing it needs. The number of its values does.
 */
int json_load_bounded(struct bytes text, size_t flags, json_t **json, json_error_t *cause);

/*
 * A string from bytes that may not be UTF-8, such as a file's name. Returns a new reference, or
 * NULL without memory. UTF-8 is kept as it is. In any other text, each backslash and each byte
 * beyond ASCII becomes the four characters \xNN. NULL becomes JSON's null.
 */
json_t *json_text(const char *bytes);
