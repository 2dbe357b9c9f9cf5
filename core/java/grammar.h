/* The constants of the Java Object Serialization Specification, chapter 6. */
#pragma once

#include <stdint.h>

#define STREAM_HEADER UINT32_C(0xaced0005)

enum type_code {
    TC_NULL = 0x70,
    TC_REFERENCE,
    TC_CLASSDESC,
    TC_OBJECT,
    TC_STRING,
    TC_ARRAY,
    TC_CLASS,
    TC_BLOCKDATA,
    TC_ENDBLOCKDATA,
    TC_RESET,
    TC_BLOCKDATALONG,
    TC_EXCEPTION,
    TC_LONGSTRING,
    TC_PROXYCLASSDESC,
    TC_ENUM
};

enum {
    SC_WRITE_METHOD = 0x01,
    SC_EXTERNALIZABLE = 0x04,
    SC_BLOCK_DATA = 0x08,
    FIRST_HANDLE = 0x7e0000
};

/* By the letter of a field's type. Zero for an object. */
static inline uint8_t primitive_size(uint8_t type)
{
    static const uint8_t sizes[UINT8_MAX + 1] = {
        ['B'] = 1, ['Z'] = 1, ['C'] = 2, ['S'] = 2, ['I'] = 4, ['F'] = 4, ['J'] = 8, ['D'] = 8};
    return sizes[type];
}
