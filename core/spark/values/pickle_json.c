/* Python's built-in values as JSON. */
#include "base/decimal.h"
#include "base/digits.h"
#include "base/map_names.h"
#include "base/utf8.h"
#include "java/shortest.h"
#include "spark/sql/spelling.h"
#include "spark/values/pickle_writer.h"

enum {
    SURROGATE_LEAD = 0xed,
    FEW_NAMES = 24 /* are compared in pairs sooner than they are sorted */
};

/* ---- Text and numbers ---- */

/* Python encodes a surrogate as if it were a character. */
static size_t decode(struct bytes text, uint32_t *character)
{
    const uint8_t *at = text.start;
    if (text.size < 3 || at[0] != SURROGATE_LEAD || at[1] >> 5 != 5 || at[2] >> 6 != 2)
        return utf8_decode(at, text.size, character);
    *character = 0xd000 | (at[1] & 0x3fU) << 6 | (at[2] & 0x3fU);
    return 3;
}

static void put_characters(struct pickle_writer *writer, struct bytes text)
{
    for (size_t at = 0, size; at < text.size; at += size) {
        uint32_t character;
        size = decode((struct bytes){text.start + at, text.size - at}, &character);
        if (size == 0) {
            writer->trouble = PICKLE_NOT_UTF8;
            writer->bad_text = text.start + at;
            return;
        }
        json_put_character(writer->out, character);
    }
}

void py_put_text(struct pickle_writer *writer, struct bytes text)
{
    size_t start = writer->out->size;
    uint8_t *at = builder_room(writer->out, text.size + 2);
    if (at && (at = json_write_plain(at, text))) {
        builder_end_at(writer->out, at);
        return;
    }
    if (json_put_utf8(writer->out, text))
        return;
    writer->out->size = start;
    put_byte(writer->out, '"');
    put_characters(writer, text);
    put_byte(writer->out, '"');
}

/* Not inlined, so that its buffer is not part of each level of the recursion. */
__attribute__((noinline)) static void put_big_int(struct pickle_writer *writer, struct bytes bytes)
{
    uint8_t reversed[DECIMAL_MAX_BYTES];
    if (bytes.size > sizeof reversed) {
        put_string(writer->out, "{\"@class\":\"builtins.int\",\"@hex\":");
        json_put_hex(writer->out, bytes);
        put_byte(writer->out, '}');
        return;
    }
    for (size_t i = 0; i < bytes.size; i++)
        reversed[i] = bytes.start[bytes.size - 1 - i];
    put_big_scaled(writer->out, (struct bytes){reversed, bytes.size}, 0, DECIMAL_PLAIN);
    pickle_charge(writer, bytes.size * bytes.size / 256); /* It takes quadratic time. */
}

void py_open_named(struct pickle_writer *writer, const char *label, const struct py_name *name)
{
    put_string(writer->out, "{\"");
    put_string(writer->out, label);
    put_string(writer->out, "\":\"");
    put_characters(writer, name->module);
    if (name->module.size > 0)
        put_byte(writer->out, '.');
    put_characters(writer, name->name);
    put_byte(writer->out, '"');
}

/* ---- Containers ---- */

static bool are_text(struct py_items items, size_t step)
{
    for (size_t i = 0; i < items.count; i += step)
        if (items.at[i].kind != PY_TEXT)
            return false;
    return true;
}

/* To jq, all lone surrogates are one character. */
static bool may_hold_surrogates(struct py_items names, size_t step)
{
    for (size_t i = 0; i < names.count; i += step)
        if (memchr(names.at[i].bytes, SURROGATE_LEAD, names.at[i].size))
            return true;
    return false;
}

static bool may_repeat(struct py_items names)
{
    if (names.count > FEW_NAMES)
        return true;
    for (size_t i = 0; i < names.count; i++)
        for (size_t j = 0; j < i; j++)
            if (bytes_equal(py_bytes(names.at[i]), py_bytes(names.at[j])))
                return true;
    return may_hold_surrogates(names, 1);
}

/* `names` is NULL if none can repeat. */
static void put_key(struct pickle_writer *writer, struct py_value key, struct map_names *names)
{
    size_t start = writer->out->size;
    py_put_text(writer, py_bytes(key));
    if (names)
        map_names_add(names, writer->out, start);
    else
        put_byte(writer->out, ':');
}

/* NOLINTBEGIN(misc-no-recursion): PICKLE_MAX_DEPTH bounds it. */
void py_put_member(struct pickle_writer *writer, const char *label, struct py_value value)
{
    if (value.kind == PY_ABSENT)
        return;
    put_string(writer->out, ",\"");
    put_string(writer->out, label);
    put_string(writer->out, "\":");
    py_put(writer, value);
}

void py_put_array(struct pickle_writer *writer, struct py_items items, const struct sql_type *type)
{
    put_byte(writer->out, '[');
    for (size_t i = 0; i < items.count && pickle_may_go_on(writer); i++) {
        if (i > 0)
            put_byte(writer->out, ',');
        py_put_typed(writer, items.at[i], type ? type->element : NULL);
    }
    put_byte(writer->out, ']');
}

static void put_pairs(struct pickle_writer *writer, struct py_items entries,
                      const struct sql_type *type)
{
    put_byte(writer->out, '[');
    for (size_t i = 0; i < entries.count && pickle_may_go_on(writer); i += 2) {
        put_string(writer->out, i > 0 ? ",[" : "[");
        py_put_typed(writer, entries.at[i], type ? type->key : NULL);
        put_byte(writer->out, ',');
        py_put_typed(writer, entries.at[i + 1], type ? type->element : NULL);
        put_byte(writer->out, ']');
    }
    put_byte(writer->out, ']');
}

void py_put_dict(struct pickle_writer *writer, struct py_items entries, const struct sql_type *type)
{
    if (!are_text(entries, 2)) {
        put_pairs(writer, entries, type);
        return;
    }
    struct map_names names = {.spans.start = NULL};
    bool is_noted = may_hold_surrogates(entries, 2);
    put_byte(writer->out, '{');
    for (size_t i = 0; i < entries.count && pickle_may_go_on(writer); i += 2) {
        if (i > 0)
            put_byte(writer->out, ',');
        put_key(writer, entries.at[i], is_noted ? &names : NULL);
        py_put_typed(writer, entries.at[i + 1], type ? type->element : NULL);
    }
    if (is_noted)
        map_names_finish(&names, writer->out);
    put_byte(writer->out, '}');
}

bool py_put_record(struct pickle_writer *writer, struct py_items names, struct py_items values)
{
    if (names.count != values.count || !are_text(names, 1))
        return false;
    struct map_names noted = {.spans.start = NULL};
    bool is_noted = may_repeat(names);
    put_byte(writer->out, '{');
    for (size_t i = 0; i < names.count && pickle_may_go_on(writer); i++) {
        if (i > 0)
            put_byte(writer->out, ',');
        put_key(writer, names.at[i], is_noted ? &noted : NULL);
        py_put(writer, values.at[i]);
    }
    if (is_noted)
        map_names_finish(&noted, writer->out);
    put_byte(writer->out, '}');
    return true;
}

static void put_inside(struct pickle_writer *writer, struct py_value value,
                       const struct sql_type *type)
{
    if (value.kind == PY_CALL)
        writer->put_call(writer, value.call);
    else if (value.kind == PY_DICT)
        py_put_dict(writer, py_items_of(value), type);
    else
        py_put_array(writer, py_items_of(value), type);
}

/* A tuple can hold itself only through something else. */
static void put_container(struct pickle_writer *writer, struct py_value value,
                          const struct sql_type *type)
{
    bool never = false;
    bool *is_open = value.kind == PY_TUPLE  ? &never
                    : value.kind == PY_CALL ? &value.call->is_open
                                            : &value.list->is_open;
    if (*is_open) {
        put_string(writer->out, "{\"@cycle\":true}");
    } else if (writer->depth == PICKLE_MAX_DEPTH) {
        writer->trouble = PICKLE_TOO_DEEP;
    } else if (pickle_may_go_on(writer)) {
        *is_open = true;
        writer->depth++;
        put_inside(writer, value, type);
        writer->depth--;
        *is_open = false;
    }
}

void py_put_typed(struct pickle_writer *writer, struct py_value value, const struct sql_type *type)
{
    struct builder *out = writer->out;
    if (type && writer->put_stored(writer, value, type->kind))
        return;
    switch (value.kind) {
    case PY_ABSENT:
    case PY_NONE:
        put_string(out, "null");
        break;
    case PY_BOOL:
        put_string(out, value.number ? "true" : "false");
        break;
    case PY_INT:
        put_decimal(out, value.number);
        break;
    case PY_BIG_INT:
        put_big_int(writer, py_bytes(value));
        break;
    case PY_FLOAT:
        put_shortest_double(out, (uint64_t)value.number);
        break;
    case PY_TEXT:
        py_put_text(writer, py_bytes(value));
        break;
    case PY_BYTES:
        sql_put_base64(out, py_bytes(value));
        break;
    case PY_NAME:
        py_open_named(writer, "@name", value.name);
        put_byte(out, '}');
        break;
    default:
        put_container(writer, value, type);
    }
}
/* NOLINTEND(misc-no-recursion) */
