/* The names that are known, and the calls whose results later instructions of a pickle need. */
#include "spark/values/pickle_tree.h"

#define TEXT(literal)                                   \
    {                                                   \
        (const uint8_t *)(literal), sizeof(literal) - 1 \
    }
#define KNOWN(module, name, meaning)      \
    {                                     \
        TEXT(module), TEXT(name), meaning \
    }

static const struct py_value absent = {.kind = PY_ABSENT};

/* Modules are named as usual_module() gives them. */
static const struct {
    struct bytes module;
    struct bytes name;
    enum py_meaning meaning;
} known[] = {
    KNOWN("_codecs", "encode", PY_AS_BYTES),
    KNOWN("array", "_array_reconstructor", PY_PACKED_ARRAY),
    KNOWN("array", "array", PY_ARRAY),
    KNOWN("builtins", "bytearray", PY_AS_BYTES),
    KNOWN("builtins", "bytes", PY_AS_BYTES),
    KNOWN("builtins", "frozenset", PY_SET),
    KNOWN("builtins", "getattr", PY_GETATTR),
    KNOWN("builtins", "set", PY_SET),
    KNOWN("cloudpickle", "_builtin_type", PY_BUILTIN_TYPE),
    KNOWN("cloudpickle", "_class_setstate", PY_CLASS_SETSTATE),
    KNOWN("cloudpickle", "_fill_function", PY_CODE),
    KNOWN("cloudpickle", "_make_cell", PY_CODE),
    KNOWN("cloudpickle", "_make_function", PY_CODE),
    KNOWN("cloudpickle", "_make_skel_func", PY_CODE),
    KNOWN("cloudpickle", "_make_skeleton_class", PY_SKELETON_CLASS),
    KNOWN("cloudpickle", "_make_skeleton_enum", PY_SKELETON_ENUM),
    KNOWN("cloudpickle", "dynamic_subimport", PY_CODE),
    KNOWN("collections", "Counter", PY_COUNTER),
    KNOWN("collections", "OrderedDict", PY_MAPPING),
    KNOWN("collections", "defaultdict", PY_MAPPING),
    KNOWN("collections", "deque", PY_DEQUE),
    KNOWN("copyreg", "_reconstructor", PY_RECONSTRUCTOR),
    KNOWN("datetime", "date", PY_DATE),
    KNOWN("datetime", "datetime", PY_DATETIME),
    KNOWN("datetime", "time", PY_TIME),
    KNOWN("datetime", "timedelta", PY_TIMEDELTA),
    KNOWN("datetime", "timezone", PY_TIMEZONE),
    KNOWN("decimal", "Decimal", PY_DECIMAL),
    KNOWN("dill._dill", "_create_cell", PY_CODE),
    KNOWN("dill._dill", "_create_code", PY_CODE),
    KNOWN("dill._dill", "_create_function", PY_CODE),
    KNOWN("numpy", "_frombuffer", PY_NUMPY_BUFFER),
    KNOWN("numpy", "_reconstruct", PY_NUMPY_ARRAY),
    KNOWN("numpy", "dtype", PY_NUMPY_TYPE),
    KNOWN("numpy", "scalar", PY_NUMPY_SCALAR),
    KNOWN("pyspark.ml.linalg", "DenseVector", PY_DENSE_VECTOR),
    KNOWN("pyspark.ml.linalg", "SparseVector", PY_SPARSE_VECTOR),
    KNOWN("pyspark.mllib.linalg", "DenseVector", PY_DENSE_VECTOR),
    KNOWN("pyspark.mllib.linalg", "SparseVector", PY_SPARSE_VECTOR),
    KNOWN("pyspark.mllib.regression", "LabeledPoint", PY_LABELED_POINT),
    KNOWN("pyspark.resultiterable", "ResultIterable", PY_GROUP),
    KNOWN("pyspark.shuffle", "ExternalListOfList", PY_LIST_OF_LISTS),
    KNOWN("pyspark.sql.types", "Row", PY_ROW_CLASS),
    KNOWN("pyspark.sql.types", "_create_row", PY_ROW),
    KNOWN("pyspark.sql.types", "_create_row_inbound_converter", PY_ROW_CONVERTER),
    KNOWN("pyspark.sql.types", "_parse_datatype_json_string", PY_SCHEMA),
    KNOWN("pytz", "_UTC", PY_PYTZ_UTC),
    KNOWN("pytz", "_p", PY_PYTZ_ZONE),
    KNOWN("types", "CellType", PY_CODE),
    KNOWN("types", "CodeType", PY_CODE),
    KNOWN("types", "FunctionType", PY_CODE),
    KNOWN("types", "LambdaType", PY_CODE),
    KNOWN("uuid", "UUID", PY_UUID),
    KNOWN("zoneinfo", "ZoneInfo._unpickle", PY_ZONEINFO),
};

/* Protocol 2 has Python 2's names, and libraries move their functions between versions. */
static struct bytes usual_module(struct bytes module)
{
    static const struct bytes prefixes[][2] = {
        {TEXT("__builtin__"), TEXT("builtins")},
        {TEXT("copy_reg"), TEXT("copyreg")},
        {TEXT("cloudpickle."), TEXT("cloudpickle")},
        {TEXT("pyspark.cloudpickle"), TEXT("cloudpickle")},
        {TEXT("numpy.core."), TEXT("numpy")},
        {TEXT("numpy._core."), TEXT("numpy")},
    };
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (bytes_start_with(module, prefixes[i][0]))
            return prefixes[i][1];
    return module;
}

static struct py_value new_name(struct pickle_tree *tree, struct py_name name)
{
    struct py_name *copy = pickle_allocate(tree, sizeof *copy);
    if (!copy)
        return absent;
    *copy = name;
    return (struct py_value){PY_NAME, .name = copy};
}

struct py_value pickle_name(struct pickle_tree *tree, struct bytes module, struct bytes name)
{
    struct py_name named = {.module = module, .name = name};
    for (size_t i = 0; i < sizeof known / sizeof *known && named.meaning == PY_UNKNOWN; i++)
        if (bytes_equal(name, known[i].name) && bytes_equal(usual_module(module), known[i].module))
            named.meaning = known[i].meaning;
    return new_name(tree, named);
}

/* The functions from here on give PY_ABSENT for arguments that they do not expect. */

static struct py_value from_latin1(struct pickle_tree *tree, struct bytes text)
{
    uint8_t *bytes = pickle_allocate(tree, text.size + 1);
    uint32_t size = 0;
    for (size_t at = 0; bytes && at < text.size; at++) {
        unsigned byte = text.start[at];
        if (byte >= 0x80) {
            if ((byte & 0xfe) != 0xc2 || ++at == text.size || (text.start[at] & 0xc0) != 0x80)
                return absent;
            byte = byte << 6 | (text.start[at] & 0x3f);
        }
        bytes[size++] = (uint8_t)byte;
    }
    return bytes ? (struct py_value){PY_BYTES, size, .bytes = bytes} : absent;
}

/* Protocol 2 has no opcode for bytes, and none before 5 has one for a bytearray. */
static struct py_value as_bytes(struct pickle_tree *tree, struct py_value arguments)
{
    if (arguments.size == 0)
        return (struct py_value){PY_BYTES, .bytes = (const uint8_t *)""};
    if (PY_IS_TUPLE_OF(arguments, PY_BYTES))
        return arguments.items[0];
    if (PY_IS_TUPLE_OF(arguments, PY_TEXT, PY_TEXT) &&
        (py_is_text(arguments.items[1], "latin1") || py_is_text(arguments.items[1], "latin-1")))
        return from_latin1(tree, py_bytes(arguments.items[0]));
    return absent;
}

static struct py_value attribute(struct pickle_tree *tree, struct py_value arguments)
{
    if (!PY_IS_TUPLE_OF(arguments, PY_NAME, PY_TEXT))
        return absent;
    const struct py_name *owner = arguments.items[0].name;
    struct bytes member = py_bytes(arguments.items[1]);
    size_t size = owner->name.size + 1 + member.size;
    uint8_t *joined = pickle_allocate(tree, size);
    if (!joined)
        return absent;
    memcpy(joined, owner->name.start, owner->name.size);
    joined[owner->name.size] = '.';
    memcpy(joined + owner->name.size + 1, member.start, member.size);
    return pickle_name(tree, owner->module, (struct bytes){joined, size});
}

/* Of a class's members, only these two say something about its instances' data. */
static void note_members(struct pickle_tree *tree, struct py_name *class, struct py_value members)
{
    if (!pickle_spend(tree, py_items_of(members).count))
        return;
    struct py_value module = py_lookup(members, "__module__");
    struct py_value fields = py_lookup(members, "_fields");
    if (module.kind == PY_TEXT)
        class->module = py_bytes(module);
    /* Any class may have `_fields`, but a namedtuple also has this method. */
    if (fields.kind == PY_TUPLE && py_lookup(members, "_asdict").kind != PY_ABSENT)
        class->fields = fields;
}

/* The arguments are the metaclass, the name, the bases and some members. */
static struct py_value skeleton_class(struct pickle_tree *tree, struct py_value arguments)
{
    struct py_items bases = py_items_of(py_item(arguments, 2));
    if (py_item(arguments, 1).kind != PY_TEXT || !pickle_spend(tree, bases.count))
        return absent;
    struct py_name class = {.name = py_bytes(arguments.items[1])};
    for (size_t i = 0; i < bases.count && class.fields.kind == PY_ABSENT; i++)
        if (bases.at[i].kind == PY_NAME)
            class.fields = bases.at[i].name->fields;
    note_members(tree, &class, py_item(arguments, 3));
    return new_name(tree, class);
}

/* The arguments are the bases, the name, the qualified name, the members and the module. */
static struct py_value skeleton_enum(struct pickle_tree *tree, struct py_value arguments)
{
    if (py_item(arguments, 1).kind != PY_TEXT || py_item(arguments, 4).kind != PY_TEXT)
        return absent;
    return new_name(tree, (struct py_name){.module = py_bytes(arguments.items[4]),
                                           .name = py_bytes(arguments.items[1])});
}

static struct py_value class_setstate(struct pickle_tree *tree, struct py_value arguments)
{
    if (!PY_IS_TUPLE_OF(arguments, PY_NAME, PY_TUPLE))
        return absent;
    note_members(tree, arguments.items[0].name, py_item(arguments.items[1], 0));
    return arguments.items[0];
}

static struct py_value new_call(struct pickle_tree *tree, struct py_value callable,
                                struct py_value arguments, bool is_instance)
{
    struct py_call *call = pickle_allocate(tree, sizeof *call);
    if (!call)
        return absent;
    call->callable = callable;
    call->arguments = arguments;
    call->is_instance = is_instance;
    return (struct py_value){PY_CALL, .call = call};
}

/* The arguments are the class, its built-in base, and its value as that base or else None. */
static struct py_value reconstruct(struct pickle_tree *tree, struct py_value arguments)
{
    if (arguments.size != 3 || arguments.items[0].kind != PY_NAME)
        return absent;
    const struct py_value *base = &arguments.items[2];
    struct py_value rest = {PY_TUPLE, base->kind != PY_NONE, .items = base};
    return new_call(tree, arguments.items[0], rest, true);
}

static struct py_value evaluate(struct pickle_tree *tree, enum py_meaning meaning,
                                struct py_value arguments)
{
    switch (meaning) {
    case PY_AS_BYTES:
        return as_bytes(tree, arguments);
    case PY_GETATTR:
        return attribute(tree, arguments);
    case PY_BUILTIN_TYPE:
        return PY_IS_TUPLE_OF(arguments, PY_TEXT)
                   ? pickle_name(tree, bytes_of("types"), py_bytes(arguments.items[0]))
                   : absent;
    case PY_SKELETON_CLASS:
        return skeleton_class(tree, arguments);
    case PY_SKELETON_ENUM:
        return skeleton_enum(tree, arguments);
    case PY_CLASS_SETSTATE:
        return class_setstate(tree, arguments);
    case PY_RECONSTRUCTOR:
        return reconstruct(tree, arguments);
    default:
        return absent;
    }
}

struct py_value pickle_call(struct pickle_tree *tree, struct py_value callable,
                            struct py_value arguments, bool is_instance)
{
    struct py_value result =
        callable.kind == PY_NAME ? evaluate(tree, callable.name->meaning, arguments) : absent;
    return result.kind != PY_ABSENT ? result : new_call(tree, callable, arguments, is_instance);
}
