#include "spark/sql/unsafe.h"

static bool flawed(struct sql_reader *reader, const char *flaw)
{
    reader->flaw = flaw;
    return false;
}

bool sql_open_row(struct sql_reader *reader, struct bytes row, size_t field_count)
{
    size_t bits_size = sql_null_bits_size(field_count);
    if (row.size < sql_fixed_size(field_count))
        return flawed(reader, "the row is too short for so many fields");
    if (field_count % 64 != 0 && sql_word_at(row.start + bits_size - 8) >> (field_count % 64) != 0)
        return flawed(reader, "the row has a null beyond the last field");
    *reader = (struct sql_reader){.whole = row,
                                  .null_bits = row.start,
                                  .slots = bits_size > 0 ? row.start + bits_size : NULL,
                                  .count = field_count,
                                  .slot_size = 8,
                                  .is_row = true,
                                  .next_part = sql_fixed_size(field_count)};
    return true;
}

bool sql_open_array(struct sql_reader *reader, struct bytes array, const struct sql_type *element)
{
    if (array.size < 8 || sql_word_at(array.start) > array.size)
        return flawed(reader, "its bytes are not an array");
    size_t count = sql_word_at(array.start);
    size_t header_size = 8 + sql_null_bits_size(count);
    unsigned slot_size = sql_width(element) > 0 ? sql_width(element) : 8;
    /* Spark's two writers of rows give a void element different widths. */
    if (element->kind == SQL_VOID && header_size + 8 * count > array.size)
        slot_size = 1;
    size_t fixed_size = header_size + sql_padded(count * slot_size);
    if (fixed_size > array.size)
        return flawed(reader, "the array is too short for elements of this type");
    *reader = (struct sql_reader){.whole = array,
                                  .null_bits = array.start + 8,
                                  .slots = array.start + header_size,
                                  .count = count,
                                  .slot_size = slot_size,
                                  .next_part = fixed_size};
    return true;
}

bool sql_open_map(struct sql_reader *keys, struct sql_reader *values, struct bytes map,
                  const struct sql_type *type)
{
    if (map.size < 8 || sql_word_at(map.start) > map.size - 8)
        return flawed(keys, "its bytes are not a map");
    size_t keys_size = sql_word_at(map.start);
    struct bytes rest = {map.start + 8 + keys_size, map.size - 8 - keys_size};
    if (!sql_open_array(keys, (struct bytes){map.start + 8, keys_size}, type->key))
        return false;
    if (!sql_open_array(values, rest, type->element))
        return flawed(keys, values->flaw);
    return keys->count == values->count || flawed(keys, "its keys and values differ in number");
}

static bool is_reserved(const struct sql_reader *reader, const struct sql_type *type)
{
    return type->kind == SQL_INTERVAL ||
           (reader->is_row && type->kind == SQL_DECIMAL && sql_width(type) == 0);
}

static bool take_part(struct sql_reader *reader, const struct sql_type *type,
                      struct sql_value *value)
{
    size_t offset = value->word >> 32;
    size_t size = (uint32_t)value->word;
    if (offset + size > reader->whole.size)
        return flawed(reader, "its slot points outside the row");
    if (offset < reader->next_part || offset - reader->next_part > reader->slack)
        return flawed(reader, "its slot does not point to where the next value starts");
    if (is_reserved(reader, type) && size > SQL_RESERVED_SIZE)
        return flawed(reader, "it is too long for this type");
    reader->slack -= offset - reader->next_part;
    reader->next_part = offset + sql_padded(size);
    /* The scan of a cached DataFrame copies a wide decimal as bytes, and reserves nothing more. */
    reader->slack += is_reserved(reader, type) ? SQL_RESERVED_SIZE - sql_padded(size) : 0;
    value->bytes = (struct bytes){reader->whole.start + offset, size};
    return true;
}

bool sql_next(struct sql_reader *reader, const struct sql_type *type, struct sql_value *value)
{
    size_t index = reader->index++;
    *value = (struct sql_value){.is_null = sql_bit_at(reader->null_bits, index)};
    if (value->is_null) {
        reader->slack += is_reserved(reader, type) ? SQL_RESERVED_SIZE : 0;
        return true;
    }
    const uint8_t *slot = reader->slots + index * reader->slot_size;
    if (reader->slot_size == 8)
        value->word = sql_word_at(slot);
    else
        for (unsigned i = 0; i < reader->slot_size; i++)
            value->word |= (uint64_t)slot[i] << (8 * i);
    if (sql_width(type) == 0)
        return take_part(reader, type, value);
    if (type->kind == SQL_VOID)
        return flawed(reader, "it is not null");
    return sql_word_fits(type, value->word) || flawed(reader, "its slot holds a wider value");
}

bool sql_close(struct sql_reader *reader)
{
    size_t size = sql_padded(reader->whole.size);
    return (size >= reader->next_part && size - reader->next_part <= reader->slack) ||
           flawed(reader, "bytes are left over after the last value");
}
