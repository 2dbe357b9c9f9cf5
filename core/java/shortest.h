#pragma once

#include "base/builder.h"

/* The very text of json_put_double(), and many times as fast for numbers of everyday size. */
void put_shortest_double(struct builder *out, uint64_t bits);
