#include "spark/values/pickle_opcodes.h"

const struct pickle_shape pickle_shapes[UINT8_MAX + 1] = {
    [PICKLE_MARK] = {.is_known = true},
    [PICKLE_EMPTY_TUPLE] = {.is_known = true},
    [PICKLE_STOP] = {.is_known = true},
    [PICKLE_POP] = {.is_known = true},
    [PICKLE_POP_MARK] = {.is_known = true},
    [PICKLE_NONE] = {.is_known = true},
    [PICKLE_REDUCE] = {.is_known = true},
    [PICKLE_EMPTY_LIST] = {.is_known = true},
    [PICKLE_APPEND] = {.is_known = true},
    [PICKLE_BUILD] = {.is_known = true},
    [PICKLE_APPENDS] = {.is_known = true},
    [PICKLE_SETITEM] = {.is_known = true},
    [PICKLE_TUPLE] = {.is_known = true},
    [PICKLE_SETITEMS] = {.is_known = true},
    [PICKLE_EMPTY_DICT] = {.is_known = true},
    [PICKLE_NEWOBJ] = {.is_known = true},
    [PICKLE_TUPLE1] = {.is_known = true},
    [PICKLE_TUPLE2] = {.is_known = true},
    [PICKLE_TUPLE3] = {.is_known = true},
    [PICKLE_NEWTRUE] = {.is_known = true},
    [PICKLE_NEWFALSE] = {.is_known = true},
    [PICKLE_EMPTY_SET] = {.is_known = true},
    [PICKLE_ADDITEMS] = {.is_known = true},
    [PICKLE_FROZENSET] = {.is_known = true},
    [PICKLE_NEWOBJ_EX] = {.is_known = true},
    [PICKLE_STACK_GLOBAL] = {.is_known = true},
    [PICKLE_MEMOIZE] = {.is_known = true},
    [PICKLE_PROTO] = {true, .width = 1},
    [PICKLE_BININT1] = {true, .width = 1},
    [PICKLE_BINGET] = {true, .width = 1},
    [PICKLE_BINPUT] = {true, .width = 1},
    [PICKLE_BININT2] = {true, .width = 2},
    [PICKLE_BININT] = {true, .width = 4},
    [PICKLE_LONG_BINGET] = {true, .width = 4},
    [PICKLE_LONG_BINPUT] = {true, .width = 4},
    [PICKLE_BINFLOAT] = {true, .width = 8},
    [PICKLE_FRAME] = {true, .width = 8},
    [PICKLE_SHORT_BINBYTES] = {true, .width = 1, .is_sized = true},
    [PICKLE_SHORT_BINSTRING] = {true, .width = 1, .is_sized = true},
    [PICKLE_SHORT_BINUNICODE] = {true, .width = 1, .is_sized = true},
    [PICKLE_LONG1] = {true, .width = 1, .is_sized = true},
    [PICKLE_BINBYTES] = {true, .width = 4, .is_sized = true},
    [PICKLE_BINSTRING] = {true, .width = 4, .is_sized = true},
    [PICKLE_BINUNICODE] = {true, .width = 4, .is_sized = true},
    [PICKLE_LONG4] = {true, .width = 4, .is_sized = true},
    [PICKLE_BINBYTES8] = {true, .width = 8, .is_sized = true},
    [PICKLE_BINUNICODE8] = {true, .width = 8, .is_sized = true},
    [PICKLE_BYTEARRAY8] = {true, .width = 8, .is_sized = true},
    [PICKLE_INT] = {true, .lines = 1},
    [PICKLE_GLOBAL] = {true, .lines = 2},
};

size_t pickle_size_of_lines(struct bytes text, unsigned count)
{
    size_t size = 0;
    for (unsigned i = 0; i < count; i++) {
        const uint8_t *end = memchr(text.start + size, '\n', text.size - size);
        if (!end)
            return text.size + 1;
        size = (size_t)(end - text.start) + 1;
    }
    return size;
}
