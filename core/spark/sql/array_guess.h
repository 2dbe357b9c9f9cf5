/* The type of an UnsafeArrayData from its bytes alone, which show its layout but name no type. */
#pragma once

#include "spark/sql/type.h"

/*
 * Gives an array type that the bytes fit, from the arena, or NULL if they are no array or the arena
 * has failed. An element of unknown type is sql_unknown_type, and that of an empty array VOID.
 * Times and short decimals cannot be told from integers. No error is raised.
 */
const struct sql_type *guess_array_type(struct bytes array, struct arena *arena);
