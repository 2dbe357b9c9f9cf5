/*
 * Builds a SQL row, as sql_row.h describes it. Its hash is that of its bytes.
 *
 * NOLINTBEGIN(misc-no-recursion): it follows a type, which TYPE_MAX_DEPTH bounds.
 */
#include "base/murmur.h"
#include "state/flink_types/key_parts.h"
#include "state/flink_types/sql_row.h"

#include <bsd/sys/endian.h>

enum {
    SQL_ROW_SEED = 42
};

static bool fill_row(const struct type_table *columns, const json_t *value, struct builder *row);

/* Appends the bytes in at least `room`, and gives their slot. */
static uint64_t place(struct bytes bytes, size_t room, struct builder *row)
{
    uint64_t slot = (uint64_t)row->size << 32 | bytes.size;
    put_bytes(row, bytes.start, bytes.size);
    put_repeated(row, 0, bytes.size < room ? room - bytes.size : -bytes.size % SQL_SLOT_SIZE);
    return slot;
}

static uint64_t place_string(struct bytes text, struct builder *row)
{
    if (text.size >= SQL_SLOT_SIZE)
        return place(text, 0, row);
    uint8_t slot[SQL_SLOT_SIZE] = {[SQL_SLOT_SIZE - 1] = (uint8_t)(SQL_IN_SLOT + text.size)};
    if (text.start)
        memcpy(slot, text.start, text.size);
    return le64dec(slot);
}

/* A long decimal or timestamp keeps its room even when it is null. */
static uint64_t place_null(const struct type *type, struct builder *row)
{
    if ((type->kind != TYPE_SQL_DECIMAL && type->kind != TYPE_SQL_TIMESTAMP) ||
        sql_is_compact(type))
        return 0;
    return place(bytes_of(""), type->kind == TYPE_SQL_DECIMAL ? SQL_DECIMAL_ROOM : SQL_SLOT_SIZE,
                 row);
}

static bool place_decimal(const struct type *type, const json_t *value, struct builder *row,
                          uint64_t *slot)
{
    struct typed_decimal typed;
    if (!key_decimal_of(value, &type->scale, &typed) ||
        typed.size > (sql_is_compact(type) ? SQL_SLOT_SIZE : SQL_DECIMAL_ROOM))
        return false;
    struct cursor in = cursor_over((struct bytes){typed.bytes, typed.size});
    *slot = sql_is_compact(type) ? (uint64_t)as_signed(take_unsigned(&in, typed.size), typed.size)
                                 : place(in.rest, SQL_DECIMAL_ROOM, row);
    return true;
}

static bool place_timestamp(const struct type *type, const json_t *value, struct builder *row,
                            uint64_t *slot)
{
    struct typed_time typed;
    int64_t millis;
    if (!parse_typed_time(key_text_of(value), &typed) || !typed.has_date ||
        !typed_time_millis(&typed, &millis))
        return false;
    uint32_t nanos = typed.time.nanos % NANOS_PER_MILLI;
    *slot = sql_is_compact(type) ? (uint64_t)millis : (uint64_t)row->size << 32 | nanos;
    if (!sql_is_compact(type))
        put_little_endian(row, (uint64_t)millis, 8);
    return nanos == 0 || !sql_is_compact(type);
}

/* A nested row or a binary string. */
static bool place_built(const struct type *type, const json_t *value, struct builder *row,
                        uint64_t *slot)
{
    struct builder part = {.start = NULL};
    bool is_good = type->kind == TYPE_ROW
                       ? fill_row(&type->table, value, &part)
                       : json_is_string(value) && parse_typed_hex(key_text_of(value), &part);
    *slot = place_string(built(&part), row);
    row->has_failed |= part.has_failed;
    builder_free(&part);
    return is_good;
}

/* A dump has a DATE as its number of days, but people know it by its name. */
static bool date_bits_of(const struct type *type, const json_t *value, uint64_t *slot)
{
    struct typed_time typed;
    if (!type->sql_type || !bytes_start_with(bytes_of(type->sql_type), bytes_of("DATE")) ||
        !parse_typed_time(key_text_of(value), &typed) || typed.has_time)
        return false;
    int64_t days = days_of_date(typed.date);
    *slot = (uint32_t)days;
    return days == as_signed(*slot, 4);
}

static bool place_column(const struct type *type, const json_t *value, struct builder *row,
                         uint64_t *slot)
{
    switch (type->kind) {
    case TYPE_SQL_STRING:
        *slot = place_string(key_text_of(value), row);
        return json_is_string(value);
    case TYPE_SQL_DECIMAL:
        return place_decimal(type, value, row, slot);
    case TYPE_SQL_TIMESTAMP:
        return place_timestamp(type, value, row, slot);
    case TYPE_ROW:
    case TYPE_BYTES:
        return place_built(type, value, row, slot);
    default:
        return key_bits_of(type, value, slot) || date_bits_of(type, value, slot);
    }
}

static bool fill_row(const struct type_table *columns, const json_t *value, struct builder *row)
{
    size_t header_size = sql_row_header_size(columns->count);
    put_repeated(row, 0, header_size + columns->count * SQL_SLOT_SIZE);
    for (size_t i = 0; i < columns->count && row->start && !row->has_failed; i++) {
        const json_t *column = json_array_get(value, i);
        uint64_t slot;
        if (json_is_null(column)) {
            row->start[1 + i / 8] |= (uint8_t)(1 << i % 8);
            slot = place_null(&columns->parts[i], row);
        } else if (!place_column(&columns->parts[i], column, row, &slot)) {
            return false;
        }
        le64enc(row->start + header_size + i * SQL_SLOT_SIZE, slot);
    }
    return json_is_array(value) && json_array_size(value) == columns->count;
}

bool key_encode_sql_row(const struct type *type, const json_t *value, struct encoded_key *key)
{
    struct builder row = {.start = NULL};
    bool is_good = fill_row(&type->table, value, &row) && !row.has_failed;
    put_big_endian(&key->bytes, row.size, 4);
    put_bytes(&key->bytes, row.start, row.size);
    key->hash = is_good ? murmur_32(built(&row), SQL_ROW_SEED) : 0;
    builder_free(&row);
    return is_good;
}

/* NOLINTEND(misc-no-recursion) */
