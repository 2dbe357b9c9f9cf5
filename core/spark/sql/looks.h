/* What a value whose type nothing tells looks like. */
#pragma once

#include "base/builder.h"

/* As an INT this is negative. Few BIGINTs come so close to 2^32 without passing it. */
#define LEAST_NEGATIVE_INT UINT32_C(0xf0000000)

/* Whether the bytes of a value are text, and not binary, an array, a map or a struct. */
bool looks_like_text(struct bytes bytes);

/* Whether these are the bits of a double such as people use, which few integers resemble. */
bool looks_like_double(uint64_t word);
