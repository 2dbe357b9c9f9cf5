/* The type of an UnsafeArrayData from its bytes alone, which show its layout but name no type. */
#pragma once

#include "spark/sql/type.h"

/*
 * Gives the likeliest array type that all of `arrays` fit, from the arena, or NULL if there is none
 * or the arena has failed. Elements that are not understood are shown in hex, and those of empty
 * arrays are VOID. No error is raised.
 */
const struct sql_type *guess_array_type(const struct bytes *arrays, size_t count,
                                        struct arena *arena);

/*
 * Appends a type that guess_array_type() gave, and after each part of it the other kinds that its
 * bytes fit: ARRAY<STRING|DECIMAL|BINARY>. The text needs no escapes in JSON.
 */
void put_guessed_type(struct builder *out, const struct sql_type *type);
