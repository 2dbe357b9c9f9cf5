/* The arrays are from buffers of collect_list() that Spark 3.5.5 wrote, as little-endian words. */
#include "spark/sql/array_guess.h"
#include "spark/sql/ddl.h"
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
    {"ARRAY<FLOAT> [0.0,0.5,1.0]", WORDS(3, 0, 0x3f00000000000000, 0x3f800000)},
    {"ARRAY<BOOLEAN> [false,true,false]", WORDS(3, 0, 0x100)},
    {"ARRAY<SMALLINT> [300,301,302]", WORDS(3, 0, 0x012e012d012c)},
    {"ARRAY<BIGINT> [3000000000]", WORDS(1, 0, 3000000000)},
    /* These two are cut down to one element. */
    {"ARRAY<MAP<STRING, ARRAY<DOUBLE>>> [{\"k0\":[1.5]}]",
     WORDS(1, 0, SLOT(24, 88), 32, 1, 0, SLOT(24, 2), 0x306b, 1, 0, SLOT(24, 24), 1, 0,
           0x3ff8000000000000)},
    {"ARRAY<STRUCT<_c0: ARRAY<STRING>, _c1: STRUCT<_c0: BIGINT>>> "
     "[{\"_c0\":[\"a\"],\"_c1\":{\"_c0\":2}}]",
     WORDS(1, 0, SLOT(24, 72), 0, SLOT(24, 32), SLOT(56, 16), 1, 0, SLOT(24, 1), 'a', 0, 2)},
};

enum {
    SAMPLE_COUNT = sizeof samples / sizeof *samples
};

/* Appends the type and the values, if there is a guess. */
static void put_guess(struct builder *out, struct bytes array)
{
    struct arena arena = {.allocations = NULL};
    const struct sql_type *type = guess_array_type(array, &arena);
    if (type) {
        sql_put_type(out, type);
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
