#pragma once

#include "base/builder.h"

/*
 * As json_put_double(), but without printf for numbers of everyday size. The text differs only for
 * subnormal numbers, which get no needless digits here: 5e-324.
 */
void put_shortest_double(struct builder *out, uint64_t bits);
