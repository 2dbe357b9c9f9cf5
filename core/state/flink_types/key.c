/*
 * Writes what value.c reads.
 *
 * NOLINTBEGIN(misc-no-recursion): it follows a type, which TYPE_MAX_DEPTH bounds.
 */
#include "base/murmur.h"
#include "state/flink_types/key_parts.h"
#include "state/flink_types/value.h"

static bool encode(const struct type *type, const json_t *value, struct encoded_key *key);

static bool encode_marked(const struct type *type, enum null_marks nulls, const json_t *value,
                          struct encoded_key *key)
{
    if (nulls == NULLS_UNMARKED)
        return encode(type, value, key);
    put_byte(&key->bytes, json_is_null(value) == (nulls == NULLS_TRUE));
    return json_is_null(value) || encode(type, value, key);
}

/* Scala's case classes have the layout of a tuple but another hash, and a subclass may have too. */
static bool encode_tuple(const struct type *type, const json_t *value, struct encoded_key *key)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < type->table.count; i++) {
        if (!encode(&type->table.parts[i], json_array_get(value, i), key))
            return false;
        hash = hash * 31 + key->hash;
    }
    key->hash = hash;
    key->has_hash &= !type->java_class || type_is_plain_tuple(type);
    return json_array_size(value) == type->table.count;
}

static bool encode_java_row(const struct type *type, const json_t *value, struct encoded_key *key)
{
    size_t mask = key->bytes.size;
    put_repeated(&key->bytes, 0, row_mask_size(type));
    for (size_t i = 0; i < type->table.count && !key->bytes.has_failed; i++) {
        size_t bit = i + (type->has_row_kind ? ROW_KIND_BITS : 0);
        if (json_is_null(json_array_get(value, i)))
            key->bytes.start[mask + bit / 8] |= (uint8_t)(0x80 >> bit % 8);
        else if (!encode(&type->table.parts[i], json_array_get(value, i), key))
            return false;
    }
    return json_is_array(value) && json_array_size(value) == type->table.count;
}

static bool encode_list(const struct type *type, const json_t *value, struct encoded_key *key)
{
    put_big_endian(&key->bytes, json_array_size(value), 4);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!encode_marked(&type->table.parts[0], type->nulls, json_array_get(value, i), key))
            return false;
    return json_is_array(value) && type->nulls != NULLS_MASK;
}

static bool encode_option(const struct type *type, const json_t *value, struct encoded_key *key)
{
    bool is_good = encode_marked(&type->table.parts[0], type->nulls, value, key);
    put_repeated(&key->bytes, 0, json_is_null(value) ? type->padding : 0);
    return is_good;
}

static bool encode_either(const struct type_table *sides, const json_t *value,
                          struct encoded_key *key)
{
    const json_t *first = json_object_get(value, (const char *)sides->labels[0].text.start);
    const json_t *second = json_object_get(value, (const char *)sides->labels[1].text.start);
    put_byte(&key->bytes, first != NULL);
    return json_object_size(value) == 1 &&
           encode(&sides->parts[first == NULL], first ? first : second, key);
}

/* Appends what names the subclass, and gives its type. NULL if the snapshot has no such class. */
static const struct type *encode_subclass(const struct type *type, struct bytes name,
                                          struct builder *out)
{
    const struct type_table *table = &type->registered_subclasses;
    size_t index = type_table_find(table, name);
    if (index < table->count) {
        put_byte(out, POJO_REGISTERED_SUBCLASS);
        put_byte(out, (unsigned)index);
    } else {
        table = &type->other_subclasses;
        index = type_table_find(table, name);
        put_byte(out, POJO_SUBCLASS);
        put_big_endian(out, name.size, 2);
        put_bytes(out, name.start, name.size);
    }
    return index < table->count && table->parts[index].kind == TYPE_POJO ? &table->parts[index]
                                                                         : NULL;
}

static bool encode_pojo(const struct type *type, const json_t *value, struct encoded_key *key)
{
    const json_t *subclass = json_object_get(value, POJO_CLASS_FIELD);
    if (subclass)
        type = encode_subclass(type, key_text_of(subclass), &key->bytes);
    put_byte(&key->bytes, json_is_null(value) ? POJO_NULL : POJO_PLAIN);
    if (!type || !json_is_object(value))
        return json_is_null(value);
    for (size_t i = 0; i < type->table.count; i++) {
        const char *name = (const char *)type->table.labels[i].text.start;
        if (!encode_marked(&type->table.parts[i], NULLS_TRUE, json_object_get(value, name), key))
            return false;
    }
    return json_object_size(value) == type->table.count + (subclass != NULL);
}

static bool encode_enum(const struct type *type, const json_t *value, struct encoded_key *key)
{
    size_t index = type_table_find(&type->table, key_text_of(value));
    if (index == type->table.count)
        return false;
    put_big_endian(&key->bytes, type->enum_ids ? (uint64_t)type->enum_ids[index] : index, 4);
    return json_is_string(value);
}

/* The hashes of these are the job's own code, or depend on more than their bytes. */
static bool encode_without_hash(const struct type *type, const json_t *value,
                                struct encoded_key *key)
{
    key->has_hash = false;
    switch (type->kind) {
    case TYPE_ENUM:
        return encode_enum(type, value, key);
    case TYPE_POJO:
        return encode_pojo(type, value, key);
    case TYPE_JAVA_ROW:
        return encode_java_row(type, value, key);
    case TYPE_LIST:
        return encode_list(type, value, key);
    case TYPE_OPTION:
        return encode_option(type, value, key);
    case TYPE_EITHER:
        return encode_either(&type->table, value, key);
    default:
        return false;
    }
}

static bool encode(const struct type *type, const json_t *value, struct encoded_key *key)
{
    if (type->kind == TYPE_TUPLE)
        return encode_tuple(type, value, key);
    if (type->kind == TYPE_ROW)
        return key_encode_sql_row(type, value, key);
    if (type->table.count > 0 || type->kind == TYPE_POJO)
        return encode_without_hash(type, value, key);
    /* Flink's IntValue and its kin do not hash as the JDK's classes do. */
    key->has_hash &= !type->serializer || !strstr(type->serializer, "Value");
    return key_encode_scalar(type, value, key);
}

bool key_is_text(const struct type *type)
{
    switch (type->kind) {
    case TYPE_STRING:
    case TYPE_STRING_VALUE:
    case TYPE_CHAR:
    case TYPE_ENUM:
    case TYPE_BIG_INTEGER:
    case TYPE_BIG_DECIMAL:
        return true;
    default:
        return type_is_time(type) || (type->kind == TYPE_KRYO && key_is_known_to_kryo(type));
    }
}

static bool try_value(const struct type *type, const json_t *value, struct encoded_key *key)
{
    key->bytes.size = 0;
    key->has_hash = true;
    return value && encode(type, value, key) && !key->bytes.has_failed;
}

static bool try_as_only_field(const struct type *type, json_t *field, struct encoded_key *key)
{
    bool is_row = type->kind == TYPE_ROW || type->kind == TYPE_JAVA_ROW || type->kind == TYPE_TUPLE;
    json_auto_t *row = is_row && type->table.count == 1 ? json_pack("[O]", field) : NULL;
    return try_value(type, row, key);
}

/* A field is tried as text first, so that 7, null and "a" stay those texts in a column of text. */
bool key_encode(const struct type *type, struct bytes text, struct encoded_key *key)
{
    const char *start = text.size > 0 ? (const char *)text.start : "";
    json_auto_t *plain = json_stringn_nocheck(start, text.size);
    if (key_is_text(type))
        return try_value(type, plain, key);
    json_auto_t *json = json_loadb(start, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    return try_value(type, json, key) || try_as_only_field(type, plain, key) ||
           try_as_only_field(type, json, key);
}

bool key_encode_json(const struct type *type, struct bytes json, struct encoded_key *key)
{
    json_auto_t *value =
        json_loadb((const char *)json.start, json.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    return try_value(type, value, key);
}

static bool has_a_part_with_other_forms(const struct type_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (key_has_other_forms(&table->parts[i]))
            return true;
    return false;
}

/* SQL's keys are equal only if their bytes are, so Flink takes care to write them in one way. */
bool key_has_other_forms(const struct type *type)
{
    if (type->kind == TYPE_JAVA_ROW || type->kind == TYPE_BIG_INTEGER ||
        type->kind == TYPE_BIG_DECIMAL || type->kind == TYPE_OPTION)
        return true;
    return type->kind != TYPE_ROW && (has_a_part_with_other_forms(&type->table) ||
                                      has_a_part_with_other_forms(&type->registered_subclasses) ||
                                      has_a_part_with_other_forms(&type->other_subclasses));
}

/* The most negative int has no absolute value, so Flink treats that hash as zero. */
uint32_t key_group_of(uint32_t hash, uint32_t max_parallelism)
{
    uint32_t mixed = murmur_finish(murmur_mix(0, hash), sizeof hash);
    return ((mixed >> 31 ? -mixed : mixed) & INT32_MAX) % max_parallelism;
}

/* NOLINTEND(misc-no-recursion) */
