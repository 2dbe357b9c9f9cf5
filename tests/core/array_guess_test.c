/* The arrays are little-endian words. The first six are from buffers that Spark 3.5.5 wrote. */
#include "spark/sql/array_guess.h"
#include "spark/sql/row_json.h"
#include "tests/support/dice.h"

#include <stdlib.h>

#define WORDS(...) {__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})
#define SLOT(offset, size) ((uint64_t)(offset) << 32 | (size))

static const struct sample {
    const char *expected;
    uint64_t words[16];
    size_t size;
} samples[] = {
    {"ARRAY<FLOAT|INT> [0.0,0.5,1.0]", WORDS(3, 0, 0x3f00000000000000, 0x3f800000)},
    {"ARRAY<BOOLEAN|TINYINT|SMALLINT> [false,true,false]", WORDS(3, 0, 0x100)},
    {"ARRAY<SMALLINT> [300,301,302]", WORDS(3, 0, 0x012e012d012c)},
    {"ARRAY<BIGINT|INT|FLOAT|DECIMAL|TIMESTAMP> [3000000000]", WORDS(1, 0, 3000000000)},
    /* These two are cut down to one element. */
    {"ARRAY<MAP<STRING|DECIMAL|BINARY, ARRAY<DOUBLE|BIGINT>|STRUCT>|STRUCT> [{\"k0\":[1.5]}]",
     WORDS(1, 0, SLOT(24, 88), 32, 1, 0, SLOT(24, 2), 0x306b, 1, 0, SLOT(24, 24), 1, 0,
           0x3ff8000000000000)},
    {"ARRAY<STRUCT<_c0: ARRAY<STRING|DECIMAL|BINARY>|STRUCT, "
     "_c1: STRUCT<_c0: BIGINT|TINYINT|SMALLINT|INT|DECIMAL|DATE|TIMESTAMP>>> "
     "[{\"_c0\":[\"a\"],\"_c1\":{\"_c0\":2}}]",
     WORDS(1, 0, SLOT(24, 72), 0, SLOT(24, 32), SLOT(56, 16), 1, 0, SLOT(24, 1), 'a', 0, 2)},
    {"ARRAY<BOOLEAN|TINYINT|SMALLINT|INT|DATE> [true,true]", WORDS(2, 0, 0x101)},
    {"ARRAY<DOUBLE|BIGINT> [1.5,1.0E-40]", WORDS(2, 0, 0x3ff8000000000000, 0x37a16c262777579c)},
    /* 3.50 as a wide decimal is valid UTF-8. */
    {"ARRAY<BINARY|DECIMAL|STRING> [{\"@hex\":\"015e\"}]", WORDS(1, 0, SLOT(24, 2), 0x5e01)},
    /* A wide decimal is never empty, and a struct would keep 16 bytes for one. */
    {"ARRAY<STRING|BINARY> [\"\",\"a\"]", WORDS(2, 0, SLOT(32, 0), SLOT(32, 1), 'a')},
    {"ARRAY<STRUCT<_c0: STRING|BINARY>> [{\"_c0\":\"2\"}]",
     WORDS(1, 0, SLOT(24, 24), 0, SLOT(16, 1), '2')},
    /* Its null bits would do for the count of an array of two zeros. */
    {"ARRAY<STRUCT<_c0: DOUBLE|BIGINT, _c1: VOID>> [{\"_c0\":1.5,\"_c1\":null}]",
     WORDS(1, 0, SLOT(24, 24), 2, 0x3ff8000000000000, 0)},
};

enum {
    SAMPLE_COUNT = sizeof samples / sizeof *samples
};

/* Appends the type and the values, if there is a guess. */
static void put_guess(struct builder *out, struct bytes array)
{
    struct arena arena = {.allocations = NULL};
    const struct sql_type *type = guess_array_type(&array, 1, &arena);
    if (type) {
        put_guessed_type(out, type);
        put_byte(out, ' ');
        holds(sql_put_value(out, type, &(struct sql_value){.bytes = array}) == 0);
    }
    arena_free(&arena);
}

Test(array_guess, finds_widths_and_nested_types)
{
    for (const struct sample *sample = samples; sample < samples + SAMPLE_COUNT; sample++) {
        struct builder text = {.start = NULL};
        put_guess(&text, (struct bytes){(const uint8_t *)sample->words, sample->size});
        cr_assert_str_eq(builder_string(&text), sample->expected);
        builder_free(&text);
    }
}

Test(array_guess, gives_damaged_bytes_a_type_that_they_fit_or_none)
{
    for (int i = 0; i < 20000; i++) {
        const struct sample *sample = &samples[dice_between(0, SAMPLE_COUNT - 1)];
        struct builder text = {.start = NULL};
        uint8_t *bytes = malloc(sample->size);
        holds(bytes);
        memcpy(bytes, sample->words, sample->size);
        for (size_t left = dice_between(1, 3); left > 0; left--)
            bytes[dice_between(0, sample->size - 1)] = (uint8_t)dice_size(0, 255);
        put_guess(&text, (struct bytes){bytes, sample->size});
        builder_free(&text);
        free(bytes);
    }
}
