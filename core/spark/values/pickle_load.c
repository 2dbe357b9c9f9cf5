/* The stack machine that a pickle is a program for. */
#include "base/error.h"
#include "spark/values/pickle_opcodes.h"
#include "spark/values/pickle_tree.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* No opcode needs this much for each of its bytes, unless it copies from the memo. */
    ALLOWANCE_PER_BYTE = 256,
    LEAST_ALLOWANCE = 1 << 20,
    FIRST_CAPACITY = 64,
    MAX_INT_LINE = 20 /* a sign and 19 digits */
};

struct values {
    struct py_value *at;
    size_t count;
    size_t capacity;
};

struct loader {
    struct pickle_tree *tree;
    struct values stack; /* A mark is a PY_ABSENT whose number is the floor before it. */
    size_t floor;        /* how much of the stack lies under the last mark, with that mark */
    struct values memo;
    struct bytes last_lines; /* The JVM repeats one GLOBAL for each row. */
    struct py_value last_global;
    struct builder *pair_ends;
    const char *flaw; /* NULL after a failure to grow */
};

static bool flawed(struct loader *loader, const char *flaw)
{
    loader->flaw = flaw;
    return false;
}

/* ---- The stack and the memo ---- */

static bool grow(struct loader *loader, struct values *values)
{
    size_t more = MAX(values->capacity, FIRST_CAPACITY);
    if (!pickle_spend(loader->tree, more * sizeof *values->at))
        return false;
    struct py_value *grown = reallocarray(values->at, values->capacity + more, sizeof *grown);
    if (!grown)
        return false;
    values->at = grown;
    values->capacity += more;
    return true;
}

static inline bool add(struct loader *loader, struct values *values, struct py_value value)
{
    if (values->count == values->capacity && !grow(loader, values))
        return false;
    values->at[values->count++] = value;
    return true;
}

static inline bool push(struct loader *loader, struct py_value value)
{
    return value.kind != PY_ABSENT && add(loader, &loader->stack, value);
}

static inline bool push_number(struct loader *loader, enum py_kind kind, int64_t number)
{
    return push(loader, (struct py_value){kind, .number = number});
}

static inline bool push_bytes(struct loader *loader, enum py_kind kind, struct bytes bytes)
{
    return push(loader, (struct py_value){kind, (uint32_t)bytes.size, .bytes = bytes.start});
}

static inline bool has(struct loader *loader, size_t count)
{
    return loader->stack.count - loader->floor >= count || flawed(loader, "lacks an operand");
}

static inline struct py_value *top(struct loader *loader)
{
    return &loader->stack.at[loader->stack.count - 1];
}

/* What is popped lasts until the next push. */
static inline bool pop(struct loader *loader, size_t count, struct py_items *popped)
{
    if (!has(loader, count))
        return false;
    loader->stack.count -= count;
    *popped = (struct py_items){loader->stack.at + loader->stack.count, count};
    return true;
}

static bool push_mark(struct loader *loader)
{
    struct py_value mark = {PY_ABSENT, .number = (int64_t)loader->floor};
    loader->floor = loader->stack.count + 1;
    return add(loader, &loader->stack, mark);
}

static bool pop_to_mark(struct loader *loader, struct py_items *popped)
{
    if (loader->floor == 0)
        return flawed(loader, "lacks a mark");
    *popped =
        (struct py_items){loader->stack.at + loader->floor, loader->stack.count - loader->floor};
    loader->stack.count = loader->floor - 1;
    loader->floor = (size_t)loader->stack.at[loader->stack.count].number;
    return true;
}

/* Picklers number the memo's entries in order. */
static inline bool memoize(struct loader *loader, uint64_t index)
{
    if (!has(loader, 1))
        return false;
    if (index == loader->memo.count)
        return add(loader, &loader->memo, *top(loader));
    if (index > loader->memo.count)
        return flawed(loader, "skips a number in the memo");
    loader->memo.at[index] = *top(loader);
    return true;
}

static inline bool recall(struct loader *loader, uint64_t index)
{
    return index < loader->memo.count ? push(loader, loader->memo.at[index])
                                      : flawed(loader, "refers to nothing");
}

/* ---- Values ---- */

static bool push_long(struct loader *loader, struct bytes bytes)
{
    if (bytes.size > sizeof(int64_t))
        return push_bytes(loader, PY_BIG_INT, bytes);
    struct cursor in = cursor_over(bytes);
    uint64_t bits = take_little_endian(&in, bytes.size);
    return push_number(loader, PY_INT, bytes.size > 0 ? as_signed(bits, bytes.size) : 0);
}

/* The JVM writes a long that needs more than 32 bits as a line of digits. */
static bool push_digits(struct loader *loader, struct bytes line)
{
    bool is_negative = line.size > 0 && line.start[0] == '-';
    bool is_number = line.size > is_negative && line.size <= MAX_INT_LINE;
    int64_t number = 0;
    for (size_t i = is_negative; i < line.size && is_number; i++) {
        int digit = line.start[i] - '0';
        is_number = digit >= 0 && digit <= 9 && !__builtin_mul_overflow(number, 10, &number) &&
                    !__builtin_add_overflow(number, is_negative ? -digit : digit, &number);
    }
    return is_number ? push_number(loader, PY_INT, number) : flawed(loader, "has no number");
}

static inline bool push_tuple(struct loader *loader, struct py_items items)
{
    struct py_value *copy = NULL;
    if (items.count > 0 && !(copy = pickle_allocate(loader->tree, items.count * sizeof *copy)))
        return false;
    for (size_t i = 0; i < items.count; i++)
        copy[i] = items.at[i];
    return push(loader, (struct py_value){PY_TUPLE, (uint32_t)items.count, .items = copy});
}

static bool push_empty(struct loader *loader, enum py_kind kind)
{
    struct py_list *list = pickle_allocate(loader->tree, sizeof *list);
    return list && push(loader, (struct py_value){kind, .list = list});
}

static bool extend(struct loader *loader, struct py_list *list, struct py_items items)
{
    size_t count = list->count + items.count;
    if (count > list->capacity) {
        size_t capacity = MIN(MAX(count, 2 * (size_t)list->capacity), UINT32_MAX);
        struct py_value *grown = pickle_allocate(loader->tree, capacity * sizeof *grown);
        if (!grown)
            return false;
        if (list->count > 0)
            memcpy(grown, list->items, list->count * sizeof *grown);
        list->items = grown;
        list->capacity = (uint32_t)capacity;
    }
    for (size_t i = 0; i < items.count; i++)
        list->items[list->count++] = items.at[i];
    return true;
}

/* Adds to the list or dict on top of the stack, or to an object that acts as one. */
static bool add_to_top(struct loader *loader, enum py_kind kind, struct py_items items)
{
    if (!has(loader, 1))
        return false;
    struct py_value target = *top(loader);
    if (kind == PY_DICT && items.count % 2 != 0)
        return flawed(loader, "has a key without a value");
    if (target.kind == PY_CALL)
        return extend(loader, kind == PY_DICT ? &target.call->entries : &target.call->items, items);
    return target.kind == kind ? extend(loader, target.list, items)
                               : flawed(loader, "adds to what cannot hold items");
}

/* ---- Names and calls ---- */

static bool push_global(struct loader *loader, struct bytes lines)
{
    if (!bytes_equal(lines, loader->last_lines)) {
        size_t size = pickle_size_of_lines(lines, 1);
        loader->last_lines = lines;
        loader->last_global = pickle_name(loader->tree, (struct bytes){lines.start, size - 1},
                                          (struct bytes){lines.start + size, lines.size - size});
    }
    return push(loader, loader->last_global);
}

static bool push_stack_global(struct loader *loader, const struct py_value *parts)
{
    if (parts[0].kind != PY_TEXT || parts[1].kind != PY_TEXT)
        return flawed(loader, "has a name that is not text");
    return push(loader, pickle_name(loader->tree, py_bytes(parts[0]), py_bytes(parts[1])));
}

/* The operands are the callable, its arguments, and perhaps its keywords. */
static bool push_call(struct loader *loader, struct py_items operands, bool is_instance)
{
    struct py_value callable = operands.at[0];
    if ((callable.kind != PY_NAME && callable.kind != PY_CALL) || operands.at[1].kind != PY_TUPLE)
        return flawed(loader, "is no call");
    struct py_value result = pickle_call(loader->tree, callable, operands.at[1], is_instance);
    if (operands.count > 2 && result.kind == PY_CALL)
        result.call->keywords = operands.at[2];
    return push(loader, result);
}

/* Older cloudpickles give a class its members in this way. They are not shown. */
static bool set_state(struct loader *loader, struct py_value state)
{
    if (!has(loader, 1))
        return false;
    if (top(loader)->kind == PY_CALL)
        top(loader)->call->state = state;
    return top(loader)->kind >= PY_NAME || flawed(loader, "gives a state to a plain value");
}

/* ---- The machine. Each of three functions passes on the opcodes that are not its own. ---- */

static inline bool build(struct loader *loader, struct pickle_instruction next)
{
    struct py_items popped = {NULL, 0};
    switch (next.opcode) {
    case PICKLE_EMPTY_TUPLE:
        return push_tuple(loader, popped);
    case PICKLE_TUPLE1:
    case PICKLE_TUPLE2:
    case PICKLE_TUPLE3:
        return pop(loader, next.opcode - PICKLE_TUPLE1 + 1U, &popped) && push_tuple(loader, popped);
    case PICKLE_TUPLE:
    case PICKLE_FROZENSET:
        return pop_to_mark(loader, &popped) && push_tuple(loader, popped);
    case PICKLE_EMPTY_LIST:
    case PICKLE_EMPTY_SET:
        return push_empty(loader, PY_LIST);
    case PICKLE_EMPTY_DICT:
        return push_empty(loader, PY_DICT);
    case PICKLE_APPEND:
        return pop(loader, 1, &popped) && add_to_top(loader, PY_LIST, popped);
    case PICKLE_APPENDS:
    case PICKLE_ADDITEMS:
        return pop_to_mark(loader, &popped) && add_to_top(loader, PY_LIST, popped);
    case PICKLE_SETITEM:
        return pop(loader, 2, &popped) && add_to_top(loader, PY_DICT, popped);
    case PICKLE_SETITEMS:
        return pop_to_mark(loader, &popped) && add_to_top(loader, PY_DICT, popped);

    case PICKLE_GLOBAL:
        return push_global(loader, next.bytes);
    case PICKLE_STACK_GLOBAL:
        return pop(loader, 2, &popped) && push_stack_global(loader, popped.at);
    case PICKLE_REDUCE:
    case PICKLE_NEWOBJ:
        return pop(loader, 2, &popped) && push_call(loader, popped, next.opcode == PICKLE_NEWOBJ);
    case PICKLE_NEWOBJ_EX:
        return pop(loader, 3, &popped) && push_call(loader, popped, true);
    case PICKLE_BUILD:
        return pop(loader, 1, &popped) && set_state(loader, popped.at[0]);
    default:
        return flawed(loader, "is not one that PySpark writes");
    }
}

static inline bool push_literal(struct loader *loader, struct pickle_instruction next)
{
    switch (next.opcode) {
    case PICKLE_NONE:
        return push_number(loader, PY_NONE, 0);
    case PICKLE_NEWTRUE:
    case PICKLE_NEWFALSE:
        return push_number(loader, PY_BOOL, next.opcode == PICKLE_NEWTRUE);
    case PICKLE_BININT:
    case PICKLE_BININT1:
    case PICKLE_BININT2:
        return push_number(loader, PY_INT, (int32_t)next.number);
    case PICKLE_INT:
        return push_digits(loader, next.bytes);
    case PICKLE_LONG1:
    case PICKLE_LONG4:
        return push_long(loader, next.bytes);
    case PICKLE_BINFLOAT:
        return push_number(loader, PY_FLOAT, (int64_t)__builtin_bswap64(next.number));
    case PICKLE_SHORT_BINUNICODE:
    case PICKLE_BINUNICODE:
    case PICKLE_BINUNICODE8:
        return push_bytes(loader, PY_TEXT, next.bytes);
    case PICKLE_SHORT_BINSTRING: /* PySpark loads Python 2's strings as bytes. */
    case PICKLE_BINSTRING:
    case PICKLE_SHORT_BINBYTES:
    case PICKLE_BINBYTES:
    case PICKLE_BINBYTES8:
    case PICKLE_BYTEARRAY8:
        return push_bytes(loader, PY_BYTES, next.bytes);
    default:
        return build(loader, next);
    }
}

static inline bool execute(struct loader *loader, struct pickle_instruction next, size_t left)
{
    struct py_items popped = {NULL, 0};
    switch (next.opcode) {
    case PICKLE_FRAME:
        return next.number <= left || flawed(loader, "starts a frame that is cut short");
    case PICKLE_MARK:
        return push_mark(loader);
    case PICKLE_POP:
        return loader->stack.count > loader->floor ? pop(loader, 1, &popped)
                                                   : pop_to_mark(loader, &popped);
    case PICKLE_POP_MARK:
        return pop_to_mark(loader, &popped);
    case PICKLE_MEMOIZE:
        return memoize(loader, loader->memo.count);
    case PICKLE_BINPUT:
    case PICKLE_LONG_BINPUT:
        return memoize(loader, next.number);
    case PICKLE_BINGET:
    case PICKLE_LONG_BINGET:
        return recall(loader, next.number);
    default:
        return push_literal(loader, next);
    }
}

static bool finish(struct loader *loader, size_t left)
{
    if (left > 0 || loader->floor > 0 || loader->stack.count != 1)
        return flawed(loader, "stops it too soon");
    loader->tree->root = *top(loader);
    return true;
}

/*
 * The items of the root wait above it on the stack, with or without a mark between. A pair that is
 * built in an item's place may yet become a part of that item, and the item's end then replaces
 * its.
 */
static bool note_pair(struct loader *loader, uint32_t end)
{
    const struct py_value *root = loader->stack.at;
    size_t first = MAX(loader->floor, 1);
    if (first > 2 || loader->stack.count <= first || root->kind != PY_LIST)
        return true;
    struct builder *ends = loader->pair_ends;
    size_t place = (root->list->count + (loader->stack.count - 1 - first)) * sizeof end;
    if (place > ends->size)
        put_repeated(ends, 0, place - ends->size);
    ends->size = MIN(ends->size, place);
    put_bytes(ends, &end, sizeof end);
    return !ends->has_failed;
}

/* Leaves the offset of the last instruction that it tried. */
static bool run(struct loader *loader, struct bytes pickle, size_t *offset)
{
    struct cursor in = cursor_over(pickle);
    take_bytes(&in, 2); /* PROTO */
    for (;;) {
        *offset = pickle.size - in.rest.size;
        struct pickle_instruction next = pickle_take_instruction(&in);
        if (in.has_failed)
            return flawed(loader, "is cut short");
        if (next.opcode == PICKLE_STOP)
            return finish(loader, in.rest.size);
        if (!execute(loader, next, in.rest.size))
            return false;
        if (next.opcode == PICKLE_TUPLE2 && loader->pair_ends &&
            !note_pair(loader, (uint32_t)*offset + 1))
            return false;
    }
}

int pickle_load(struct pickle_tree *tree, struct bytes pickle, size_t memory_limit,
                struct builder *pair_ends)
{
    uint64_t fair = LEAST_ALLOWANCE + ((uint64_t)pickle.size * ALLOWANCE_PER_BYTE);
    bool is_limited = memory_limit > 0 && memory_limit < fair;
    *tree = (struct pickle_tree){.allowance = is_limited ? memory_limit : fair};
    if (!pickle_has_header(pickle))
        return error_explain(-EBADMSG, "it does not start as a pickle of protocol 2 to 5 does");
    if (pickle.size > UINT32_MAX)
        return error_explain(-EBADMSG, "a pickle has 4 GiB or more");

    struct loader loader = {.tree = tree, .pair_ends = pair_ends};
    size_t offset;
    bool is_loaded = run(&loader, pickle, &offset);
    free(loader.stack.at);
    free(loader.memo.at);
    if (is_loaded)
        return 0;
    if (!loader.flaw && (is_limited || !tree->is_exhausted))
        return -ENOMEM;
    return error_explain(-EBADMSG, "the opcode at offset %zu of a pickle %s", offset,
                         loader.flaw ? loader.flaw : "repeats earlier values too often");
}
