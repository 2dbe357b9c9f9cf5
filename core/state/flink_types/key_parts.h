/*
 * What the files behind key.h share. Each encoder appends to the key's bytes, and sets its hash to
 * that of the one value. A NULL value is of no type.
 */
#pragma once

#include "java/literal.h"
#include "state/flink_types/key.h"

#include <jansson.h>

/* Empty unless it is a string. */
static inline struct bytes key_text_of(const json_t *value)
{
    return json_is_string(value) ? (struct bytes){(const uint8_t *)json_string_value(value),
                                                  json_string_length(value)}
                                 : bytes_of("");
}

/* The bits of a boolean, an integer or a floating-point number. */
bool key_bits_of(const struct type *type, const json_t *value, uint64_t *bits);

/* From a string or a number. See parse_typed_decimal(). */
bool key_decimal_of(const json_t *value, const int32_t *scale, struct typed_decimal *typed);

bool key_encode_scalar(const struct type *type, const json_t *value, struct encoded_key *key);
bool key_encode_sql_row(const struct type *type, const json_t *value, struct encoded_key *key);

/* Kryo is written only for a UUID and for java.time's local types, which are the usual keys. */
bool key_is_known_to_kryo(const struct type *type);
