/* The results of calls as JSON: those of Python's own library, and any that is not known. */
#include "base/json.h"
#include "base/map_names.h"
#include "spark/values/pickle_writer.h"

#include <ctype.h>

enum {
    UUID_SIZE = 16,
    MAX_UUID_MEMBERS = 2 /* `int` and `is_safe` */
};

/* ---- The standard library ---- */

static size_t skip_digits(struct bytes text, size_t at)
{
    while (at < text.size && isdigit(text.start[at]))
        at++;
    return at;
}

static bool is_one_of(struct bytes text, size_t at, uint8_t first, uint8_t second)
{
    return at < text.size && (text.start[at] == first || text.start[at] == second);
}

static bool is_json_number(struct bytes text)
{
    size_t start = is_one_of(text, 0, '-', '-');
    size_t at = skip_digits(text, start);
    if (at == start || (text.start[start] == '0' && at > start + 1))
        return false;
    if (is_one_of(text, at, '.', '.')) {
        start = at + 1;
        at = skip_digits(text, start);
    }
    if (at > start && is_one_of(text, at, 'E', 'e')) {
        start = at + 1 + is_one_of(text, at + 1, '+', '-');
        at = skip_digits(text, start);
    }
    return at > start && at == text.size;
}

/* A Decimal that is not finite is text, as such a float is. */
static bool put_decimal_object(struct pickle_writer *writer, struct py_value arguments)
{
    if (!PY_IS_TUPLE_OF(arguments, PY_TEXT))
        return false;
    struct bytes text = py_bytes(arguments.items[0]);
    if (is_json_number(text))
        put_bytes(writer->out, text.start, text.size);
    else
        py_put_text(writer, text);
    return true;
}

static bool put_uuid_object(struct builder *out, struct py_value state)
{
    if (py_items_of(state).count / 2 > MAX_UUID_MEMBERS)
        return false;
    struct py_value number = py_lookup(state, "int");
    uint8_t bytes[UUID_SIZE] = {0};
    if (number.kind == PY_INT && number.number >= 0) {
        for (size_t i = 0; i < sizeof number.number; i++)
            bytes[UUID_SIZE - 1 - i] = (uint8_t)(number.number >> 8 * i);
    } else if (number.kind == PY_BIG_INT && number.size <= UUID_SIZE + 1 &&
               number.bytes[number.size - 1] < (number.size > UUID_SIZE ? 1 : 0x80)) {
        for (size_t i = 0; i < number.size && i < UUID_SIZE; i++)
            bytes[UUID_SIZE - 1 - i] = number.bytes[i];
    } else {
        return false;
    }
    put_byte(out, '"');
    put_uuid(out, (struct bytes){bytes, sizeof bytes});
    put_byte(out, '"');
    return true;
}

/* For a collection whose whole content is one argument. */
static bool put_argument(struct pickle_writer *writer, const struct py_call *call, size_t index,
                         enum py_kind kind)
{
    if (call->arguments.size != index + 1 || call->arguments.items[index].kind != kind)
        return false;
    py_put(writer, call->arguments.items[index]);
    return true;
}

/* The argument of a defaultdict is its factory. */
static bool put_mapping(struct pickle_writer *writer, const struct py_call *call)
{
    if (py_is_sequence(py_item(call->arguments, 0)) || call->state.kind != PY_ABSENT)
        return false;
    py_put_dict(writer, py_items_in(&call->entries), NULL);
    return true;
}

/* Its arguments are an empty tuple and its greatest length, if it has one. */
static bool put_deque(struct pickle_writer *writer, const struct py_call *call)
{
    if (py_items_of(py_item(call->arguments, 0)).count > 0)
        return false;
    py_put_array(writer, py_items_in(&call->items), NULL);
    return true;
}

/* Code, defaults, globals and closures are no data, and may hold credentials. */
static bool put_code(struct pickle_writer *writer, const struct py_call *call)
{
    py_open_named(writer, "@callable", call->callable.name);
    put_byte(writer->out, '}');
    return true;
}

static bool put_namedtuple(struct pickle_writer *writer, const struct py_call *call)
{
    struct py_value fields = call->callable.name->fields;
    return fields.kind == PY_TUPLE && call->is_instance && call->state.kind == PY_ABSENT &&
           py_put_record(writer, py_items_of(fields), py_items_of(call->arguments));
}

static bool put_known(struct pickle_writer *writer, const struct py_call *call)
{
    if (call->callable.kind == PY_CALL)
        return py_put_converted_row(writer, call);
    switch (call->callable.name->meaning) {
    case PY_UNKNOWN:
        return put_namedtuple(writer, call);
    case PY_CODE:
    case PY_SKELETON_CLASS:
    case PY_SKELETON_ENUM:
    case PY_CLASS_SETSTATE:
        return put_code(writer, call);
    case PY_SET:
        return put_argument(writer, call, 0, PY_LIST);
    case PY_COUNTER:
        return put_argument(writer, call, 0, PY_DICT);
    case PY_ARRAY:
        return put_argument(writer, call, 1, PY_LIST);
    case PY_MAPPING:
        return put_mapping(writer, call);
    case PY_DEQUE:
        return put_deque(writer, call);
    case PY_DECIMAL:
        return put_decimal_object(writer, call->arguments);
    case PY_UUID:
        return put_uuid_object(writer->out, call->state);
    case PY_DATE:
    case PY_TIME:
    case PY_DATETIME:
    case PY_TIMEDELTA:
        return py_put_temporal(writer, call);
    case PY_ROW:
    case PY_ROW_CLASS:
    case PY_GROUP:
    case PY_LIST_OF_LISTS:
    case PY_LABELED_POINT:
        return py_put_spark_object(writer, call);
    default:
        return py_put_packed(writer, call);
    }
}

/* ---- Any other object ---- */

/* Whether it is None, or a dict whose keys can stand beside ours. */
static bool are_attributes(struct py_value value)
{
    struct py_items entries = py_items_of(value);
    for (size_t i = 0; value.kind == PY_DICT && i < entries.count; i += 2) {
        struct py_value key = entries.at[i];
        if (key.kind != PY_TEXT || (key.size > 0 && key.bytes[0] == '@'))
            return false;
    }
    return value.kind == PY_DICT || value.kind == PY_NONE;
}

static void put_attributes(struct pickle_writer *writer, struct py_value dict,
                           struct map_names *names)
{
    struct py_items entries = py_items_of(dict);
    for (size_t i = 0; i < entries.count && pickle_may_go_on(writer); i += 2) {
        put_byte(writer->out, ',');
        size_t start = writer->out->size;
        py_put_text(writer, py_bytes(entries.at[i]));
        map_names_add(names, writer->out, start);
        py_put(writer, entries.at[i + 1]);
    }
}

/* The usual state is the instance's dict, or a pair of that and a dict of its slots. */
static void put_state(struct pickle_writer *writer, struct py_value state)
{
    bool is_pair = state.kind == PY_TUPLE && state.size == 2 && state.items[1].kind == PY_DICT;
    struct py_value own = is_pair ? state.items[0] : state;
    struct py_value slots = is_pair ? state.items[1] : (struct py_value){.kind = PY_NONE};
    if (!are_attributes(own) || !are_attributes(slots)) {
        py_put_member(writer, "@state", state);
        return;
    }
    struct map_names names = {.spans.start = NULL};
    put_attributes(writer, own, &names);
    put_attributes(writer, slots, &names);
    map_names_finish(&names, writer->out);
}

static void put_as_called(struct pickle_writer *writer, const struct py_call *call)
{
    if (call->callable.kind == PY_NAME) {
        py_open_named(writer, call->is_instance ? "@class" : "@callable", call->callable.name);
    } else {
        put_string(writer->out, "{\"@callable\":");
        py_put(writer, call->callable);
    }
    if (call->arguments.size > 0)
        py_put_member(writer, "@args", call->arguments);
    py_put_member(writer, "@kwargs", call->keywords);
    if (call->items.count > 0) {
        put_string(writer->out, ",\"@items\":");
        py_put_array(writer, py_items_in(&call->items), NULL);
    }
    if (call->entries.count > 0) {
        put_string(writer->out, ",\"@entries\":");
        py_put_dict(writer, py_items_in(&call->entries), NULL);
    }
    put_state(writer, call->state);
    put_byte(writer->out, '}');
}

void py_put_call(struct pickle_writer *writer, const struct py_call *call)
{
    size_t start = writer->out->size;
    if (put_known(writer, call))
        return;
    writer->out->size = start;
    put_as_called(writer, call);
}
