/*
 * Serializes a key that a person has typed, as Flink would. With its bytes and its hash, a key can
 * be looked up without a scan.
 */
#pragma once

#include "state/flink_types/type.h"

/* Starts as all zeros. The caller frees `bytes`. */
struct encoded_key {
    struct builder bytes;
    bool has_hash; /* Java's hashCode() of a POJO or an enum, for example, cannot be known */
    uint32_t hash;
};

/* Whether people type a key of this type as plain text. Any other is typed as JSON. */
bool key_is_text(const struct type *type);

/*
 * False if the text is no value of the type, or if we cannot write that type. A row or a tuple of
 * one field can also be typed as that field alone.
 */
bool key_encode(const struct type *type, struct bytes text, struct encoded_key *key);

/*
 * Whether a key of this type can be stored in other bytes than key_encode() gives for its JSON. A
 * Row has a kind, for example, and the BigInteger 1 has a short form and a long one.
 */
bool key_has_other_forms(const struct type *type);

/* Encodes the JSON of a stored key, as a dump has it. */
bool key_encode_json(const struct type *type, struct bytes json, struct encoded_key *key);

uint32_t key_group_of(uint32_t hash, uint32_t max_parallelism);
