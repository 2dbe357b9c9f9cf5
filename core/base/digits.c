#include "base/digits.h"

const uint64_t powers_of_ten[20] = {1,
                                    10,
                                    100,
                                    1000,
                                    10000,
                                    100000,
                                    1000000,
                                    10000000,
                                    100000000,
                                    1000000000,
                                    10000000000,
                                    100000000000,
                                    1000000000000,
                                    10000000000000,
                                    100000000000000,
                                    1000000000000000,
                                    10000000000000000,
                                    100000000000000000,
                                    1000000000000000000,
                                    10000000000000000000U};

const char digit_pairs[201] = "0001020304050607080910111213141516171819"
                              "2021222324252627282930313233343536373839"
                              "4041424344454647484950515253545556575859"
                              "6061626364656667686970717273747576777879"
                              "8081828384858687888990919293949596979899";

/* Each macro appends every digit to those before it. */
#define FOURTH(n)                                                                        \
    (n) | 0x0000000, (n) | 0x1000000, (n) | 0x2000000, (n) | 0x3000000, (n) | 0x4000000, \
        (n) | 0x5000000, (n) | 0x6000000, (n) | 0x7000000, (n) | 0x8000000, (n) | 0x9000000
#define THIRD(n)                                                                                \
    FOURTH((n) | 0x00000), FOURTH((n) | 0x10000), FOURTH((n) | 0x20000), FOURTH((n) | 0x30000), \
        FOURTH((n) | 0x40000), FOURTH((n) | 0x50000), FOURTH((n) | 0x60000),                    \
        FOURTH((n) | 0x70000), FOURTH((n) | 0x80000), FOURTH((n) | 0x90000)
#define SECOND(n)                                                                       \
    THIRD((n) | 0x000), THIRD((n) | 0x100), THIRD((n) | 0x200), THIRD((n) | 0x300),     \
        THIRD((n) | 0x400), THIRD((n) | 0x500), THIRD((n) | 0x600), THIRD((n) | 0x700), \
        THIRD((n) | 0x800), THIRD((n) | 0x900)

const uint32_t four_digits[10000] = {SECOND(0), SECOND(1), SECOND(2), SECOND(3), SECOND(4),
                                     SECOND(5), SECOND(6), SECOND(7), SECOND(8), SECOND(9)};
