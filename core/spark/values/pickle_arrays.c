/* Arrays whose elements are packed into bytes, as JSON: NumPy's, MLlib's and Python's own. */
#include "base/cursor.h"
#include "base/digits.h"
#include "base/json.h"
#include "java/shortest.h"
#include "spark/values/pickle_writer.h"

#include <ctype.h>

enum {
    MAX_AXES = 8,
    MAX_WIDTH_DIGITS = 6,
    CHARACTER_SIZE = 4,
    LAST_CHARACTER = 0x10ffff
};

struct element {
    char sort; /* NumPy's letter: b, i, u, f, U for text, or O for any object */
    bool is_big_endian;
    uint32_t width;
};

struct array {
    struct element element;
    struct py_value data;  /* bytes, or a list of objects */
    struct py_items shape; /* no axes for a scalar */
    bool is_fortran;       /* the first index changes fastest */
};

/* ---- Spelling ---- */

static uint64_t word_at(const uint8_t *bytes, size_t width, bool is_big_endian)
{
    uint64_t word = 0;
    for (size_t i = 0; i < width; i++)
        word = word << 8 | bytes[is_big_endian ? i : width - 1 - i];
    return word;
}

static void put_unsigned(struct builder *out, uint64_t number)
{
    uint8_t *at = builder_room(out, WRITE_ROOM);
    if (at)
        builder_end_at(out, write_unsigned(at, number));
}

/* NumPy pads text with NULs. */
static void put_padded(struct pickle_writer *writer, struct element element, const uint8_t *bytes)
{
    size_t size = element.width;
    pickle_charge(writer, size / CHARACTER_SIZE / 8);
    while (size > 0 && word_at(bytes + size - CHARACTER_SIZE, CHARACTER_SIZE, false) == 0)
        size -= CHARACTER_SIZE;
    put_byte(writer->out, '"');
    for (size_t at = 0; at < size; at += CHARACTER_SIZE) {
        uint64_t character = word_at(bytes + at, CHARACTER_SIZE, element.is_big_endian);
        if (character > LAST_CHARACTER) {
            writer->trouble = PICKLE_NOT_UTF8;
            writer->bad_text = bytes + at;
            return;
        }
        json_put_character(writer->out, (uint32_t)character);
    }
    put_byte(writer->out, '"');
}

static void put_number(struct builder *out, struct element element, const uint8_t *bytes)
{
    uint64_t word = word_at(bytes, element.width, element.is_big_endian);
    if (element.sort == 'b')
        put_string(out, word ? "true" : "false");
    else if (element.sort == 'i')
        put_decimal(out, as_signed(word, element.width));
    else if (element.sort == 'u')
        put_unsigned(out, word);
    else if (element.width == sizeof(float))
        json_put_float(out, (uint32_t)word);
    else
        put_shortest_double(out, word);
}

static void put_element(struct pickle_writer *writer, const struct array *array, size_t index)
{
    struct element element = array->element;
    if (element.sort == 'O')
        py_put(writer, py_item(array->data, index));
    else if (element.sort == 'U')
        put_padded(writer, element, array->data.bytes + (index * element.width));
    else
        put_number(writer->out, element, array->data.bytes + (index * element.width));
}

static size_t length_of(const struct array *array, size_t axis)
{
    return (size_t)array->shape.at[axis].number;
}

static size_t stride_of(const struct array *array, size_t axis)
{
    size_t stride = 1;
    for (size_t other = 0; other < array->shape.count; other++)
        if (array->is_fortran ? other < axis : other > axis)
            stride *= length_of(array, other);
    return stride;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_AXES bounds it. */
static void put_axis(struct pickle_writer *writer, const struct array *array, size_t axis,
                     size_t first)
{
    if (axis == array->shape.count) {
        put_element(writer, array, first);
        return;
    }
    if (writer->depth == PICKLE_MAX_DEPTH) {
        writer->trouble = PICKLE_TOO_DEEP;
        return;
    }
    size_t stride = stride_of(array, axis);
    writer->depth++;
    put_byte(writer->out, '[');
    for (size_t i = 0; i < length_of(array, axis) && pickle_may_go_on(writer); i++) {
        if (i > 0)
            put_byte(writer->out, ',');
        put_axis(writer, array, axis + 1, first + (i * stride));
    }
    put_byte(writer->out, ']');
    writer->depth--;
}

static bool put_flat(struct pickle_writer *writer, struct element element, struct py_value data)
{
    if (data.kind != PY_BYTES || data.size % element.width != 0)
        return false;
    struct py_value length = {PY_INT, .number = (int64_t)(data.size / element.width)};
    put_axis(writer, &(struct array){element, data, .shape = {&length, 1}}, 0, 0);
    return true;
}

/* ---- NumPy ---- */

static bool is_readable(struct element element)
{
    size_t width = element.width;
    bool is_word = width == 1 || width == 2 || width == 4 || width == 8;
    return element.sort == 'O' || element.sort == 'U' || (element.sort == 'b' && width == 1) ||
           ((element.sort == 'i' || element.sort == 'u') && is_word) ||
           (element.sort == 'f' && is_word && width >= sizeof(float));
}

/* A dtype is called with a code such as "f8". The second item of its state is its byte order. */
static bool read_type(struct py_value type, struct element *element)
{
    if (py_meaning_of(type) != PY_NUMPY_TYPE)
        return false;
    struct py_value code = py_item(type.call->arguments, 0);
    struct py_value order = py_item(type.call->state, 1);
    if (code.kind != PY_TEXT || code.size < 2 || code.size > 1 + MAX_WIDTH_DIGITS ||
        order.kind != PY_TEXT)
        return false;
    *element = (struct element){(char)code.bytes[0], .is_big_endian = py_is_text(order, ">")};
    for (size_t i = 1; i < code.size; i++) {
        if (!isdigit(code.bytes[i]))
            return false;
        element->width = (element->width * 10) + (code.bytes[i] - '0');
    }
    element->width *= element->sort == 'U' ? CHARACTER_SIZE : 1;
    return is_readable(*element);
}

static bool read_shape(struct py_value shape, struct array *array)
{
    if (shape.kind != PY_TUPLE || shape.size > MAX_AXES)
        return false;
    array->shape = py_items_of(shape);
    bool has_objects = array->element.sort == 'O';
    size_t size = has_objects ? 1 : array->element.width;
    for (size_t i = 0; i < shape.size; i++)
        if (shape.items[i].kind != PY_INT || shape.items[i].number < 0 ||
            __builtin_mul_overflow(size, length_of(array, i), &size))
            return false;
    return has_objects ? array->data.kind == PY_LIST && array->data.list->count == size
                       : array->data.kind == PY_BYTES && array->data.size == size;
}

/*
 *     scalar(dtype, bytes)
 *     _frombuffer(bytes, dtype, shape, "C" or "F")
 *     _reconstruct(class, ...) with the state (1, shape, dtype, is Fortran's, bytes or list)
 */
static bool read_numpy(const struct py_call *call, struct array *array)
{
    const struct py_value *given = call->arguments.items;
    const struct py_value *state = call->state.items;
    switch (call->callable.name->meaning) {
    case PY_NUMPY_SCALAR:
        *array = (struct array){.data = py_item(call->arguments, 1)};
        return call->arguments.size == 2 && read_type(given[0], &array->element) &&
               read_shape((struct py_value){.kind = PY_TUPLE}, array);
    case PY_NUMPY_BUFFER:
        if (!PY_IS_TUPLE_OF(call->arguments, PY_BYTES, PY_CALL, PY_TUPLE, PY_TEXT))
            return false;
        *array = (struct array){.data = given[0], .is_fortran = py_is_text(given[3], "F")};
        return read_type(given[1], &array->element) && read_shape(given[2], array);
    case PY_NUMPY_ARRAY:
        if (call->state.kind != PY_TUPLE || call->state.size != 5 || state[3].kind != PY_BOOL)
            return false;
        /* A list is in C's order, whatever the array's was. */
        *array = (struct array){.data = state[4],
                                .is_fortran = state[3].number && state[4].kind == PY_BYTES};
        return read_type(state[2], &array->element) && read_shape(state[1], array);
    default:
        return false;
    }
}

bool py_put_packed_lines(struct pickle_writer *writer, const struct py_call *call)
{
    struct array array;
    if (call->callable.kind != PY_NAME || !read_numpy(call, &array) || array.shape.count == 0)
        return false;
    size_t stride = stride_of(&array, 0);
    for (size_t i = 0; i < length_of(&array, 0) && pickle_may_go_on(writer); i++) {
        put_axis(writer, &array, 1, i * stride);
        put_byte(writer->out, '\n');
    }
    return true;
}

/* ---- The others ---- */

/* The arguments are the class, a type code, a number for the machine's format, and the bytes. */
static bool put_python_array(struct pickle_writer *writer, struct py_value arguments)
{
    static const struct element formats[] = {
        {'u', false, 1}, {'i', false, 1}, {'u', false, 2}, {'u', true, 2},  {'i', false, 2},
        {'i', true, 2},  {'u', false, 4}, {'u', true, 4},  {'i', false, 4}, {'i', true, 4},
        {'u', false, 8}, {'u', true, 8},  {'i', false, 8}, {'i', true, 8},  {'f', false, 4},
        {'f', true, 4},  {'f', false, 8}, {'f', true, 8},
    };
    return PY_IS_TUPLE_OF(arguments, PY_NAME, PY_TEXT, PY_INT, PY_BYTES) &&
           (uint64_t)arguments.items[2].number < sizeof formats / sizeof *formats &&
           put_flat(writer, formats[arguments.items[2].number], arguments.items[3]);
}

static const struct element vector_index = {'i', false, sizeof(int32_t)};
static const struct element vector_value = {'f', false, sizeof(double)};

static bool put_sparse_vector(struct pickle_writer *writer, const struct py_call *call)
{
    const struct py_value *given = call->arguments.items;
    if (!PY_IS_TUPLE_OF(call->arguments, PY_INT, PY_BYTES, PY_BYTES) ||
        given[1].size % vector_index.width != 0 || given[2].size != 2 * (size_t)given[1].size)
        return false;
    py_open_named(writer, "@class", call->callable.name);
    py_put_member(writer, "size", given[0]);
    put_string(writer->out, ",\"indices\":");
    put_flat(writer, vector_index, given[1]);
    put_string(writer->out, ",\"values\":");
    put_flat(writer, vector_value, given[2]);
    put_byte(writer->out, '}');
    return true;
}

bool py_put_packed(struct pickle_writer *writer, const struct py_call *call)
{
    struct array array;
    switch (call->callable.name->meaning) {
    case PY_PACKED_ARRAY:
        return put_python_array(writer, call->arguments);
    case PY_DENSE_VECTOR:
        return put_flat(writer, vector_value, py_item(call->arguments, 0));
    case PY_SPARSE_VECTOR:
        return put_sparse_vector(writer, call);
    default:
        if (!read_numpy(call, &array))
            return false;
        put_axis(writer, &array, 0, 0);
        return true;
    }
}
