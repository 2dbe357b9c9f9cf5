/*
 * The instructions of Python's pickles, as `pickletools` documents them for protocols 2 to 5. Each
 * is a byte and at most one operand. Numbers are little-endian, except for BINFLOAT's.
 */
#pragma once

#include "base/cursor.h"

/* Those that Python or the JVM's pickler writes when a pickle needs nothing from outside. */
enum pickle_opcode {
    PICKLE_MARK = '(',
    PICKLE_EMPTY_TUPLE = ')',
    PICKLE_STOP = '.',
    PICKLE_POP = '0',
    PICKLE_POP_MARK = '1',
    PICKLE_BINBYTES = 'B',
    PICKLE_SHORT_BINBYTES = 'C',
    PICKLE_BINFLOAT = 'G',
    PICKLE_INT = 'I',
    PICKLE_BININT = 'J',
    PICKLE_BININT1 = 'K',
    PICKLE_BININT2 = 'M',
    PICKLE_NONE = 'N',
    PICKLE_REDUCE = 'R',
    PICKLE_BINSTRING = 'T',
    PICKLE_SHORT_BINSTRING = 'U',
    PICKLE_BINUNICODE = 'X',
    PICKLE_EMPTY_LIST = ']',
    PICKLE_APPEND = 'a',
    PICKLE_BUILD = 'b',
    PICKLE_GLOBAL = 'c',
    PICKLE_APPENDS = 'e',
    PICKLE_BINGET = 'h',
    PICKLE_LONG_BINGET = 'j',
    PICKLE_BINPUT = 'q',
    PICKLE_LONG_BINPUT = 'r',
    PICKLE_SETITEM = 's',
    PICKLE_TUPLE = 't',
    PICKLE_SETITEMS = 'u',
    PICKLE_EMPTY_DICT = '}',
    PICKLE_PROTO = 0x80,
    PICKLE_NEWOBJ = 0x81,
    PICKLE_TUPLE1 = 0x85,
    PICKLE_TUPLE2 = 0x86,
    PICKLE_TUPLE3 = 0x87,
    PICKLE_NEWTRUE = 0x88,
    PICKLE_NEWFALSE = 0x89,
    PICKLE_LONG1 = 0x8a,
    PICKLE_LONG4 = 0x8b,
    PICKLE_SHORT_BINUNICODE = 0x8c,
    PICKLE_BINUNICODE8 = 0x8d,
    PICKLE_BINBYTES8 = 0x8e,
    PICKLE_EMPTY_SET = 0x8f,
    PICKLE_ADDITEMS = 0x90,
    PICKLE_FROZENSET = 0x91,
    PICKLE_NEWOBJ_EX = 0x92,
    PICKLE_STACK_GLOBAL = 0x93,
    PICKLE_MEMOIZE = 0x94,
    PICKLE_FRAME = 0x95,
    PICKLE_BYTEARRAY8 = 0x96,
};

struct pickle_shape {
    bool is_known;
    uint8_t width; /* of the number that follows the opcode */
    bool is_sized; /* that many bytes follow the number */
    uint8_t lines; /* that follow the opcode */
};

extern const struct pickle_shape pickle_shapes[UINT8_MAX + 1];

struct pickle_instruction {
    uint8_t opcode;
    uint64_t number;
    struct bytes bytes; /* sized ones, or lines without the last newline */
};

static inline bool pickle_is_protocol(uint64_t number)
{
    return number >= 2 && number <= 5;
}

static inline bool pickle_has_header(struct bytes head)
{
    return head.size >= 2 && head.start[0] == PICKLE_PROTO && pickle_is_protocol(head.start[1]);
}

/* Returns how many bytes that many lines have, or more than `text.size` if they do not end. */
size_t pickle_size_of_lines(struct bytes text, unsigned count);

/* The cursor fails if the instruction is cut. An unknown opcode has no operand. */
static inline struct pickle_instruction pickle_take_instruction(struct cursor *in)
{
    struct pickle_instruction next = {.opcode = take_u8(in)};
    struct pickle_shape shape = pickle_shapes[next.opcode];
    if (shape.width > 0) {
        struct bytes number = take_bytes(in, shape.width);
        for (size_t i = number.size; i-- > 0;)
            next.number = next.number << 8 | number.start[i];
        if (shape.is_sized)
            next.bytes = take_bytes(in, next.number);
    } else if (shape.lines > 0) {
        next.bytes = take_bytes(in, pickle_size_of_lines(in->rest, shape.lines));
        next.bytes.size -= next.bytes.size > 0;
    }
    return next;
}
