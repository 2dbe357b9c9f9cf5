/* The keys and sizes of an RDD's pairs, in layouts that the real samples do not have. */
#include "java/grammar.h"
#include "spark/skew/record_keys.h"
#include "spark/values/pickle.h"
#include "tests/support/java_rows.h"

#include <criterion/criterion.h>
#include <stdio.h>

#define BYTES(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

static void describe(void *lines, const struct pair *pair)
{
    char numbers[64];
    snprintf(numbers, sizeof numbers, " %zu %zu %d\n", pair->size, pair->listed, pair->tag);
    put_bytes(lines, pair->key.start, pair->key.size);
    put_string(lines, numbers);
}

/* A line for each pair, and then the cause of any error. They last until the next call. */
static const char *pairs_in(struct bytes pickle)
{
    static struct builder lines;
    struct pair_visitor visitor = {describe, &lines, .keys.start = NULL};
    struct error_catch refusal = {.visit = NULL};
    lines.size = 0;
    error_catch(&refusal);
    pickle_visit_pairs(pickle, &visitor);
    error_release(&refusal);
    builder_free(&visitor.keys);
    put_string(&lines, refusal.first.cause);
    return builder_string(&lines);
}

Test(pairs, of_a_pickle_are_told_from_the_pairs_within_them)
{
    cr_expect_str_eq(pairs_in(BYTES("\x80\x05](K\1K\2\x86K\3K\4\x86\x86"
                                    "(K\1K\2K\3K\4t](K\2N\x86K\2N\x86"
                                    "e\x86"
                                    "N](K\1N\x86K\2N\x86"
                                    "e\x86"
                                    "e.")),
                     "[1,2] 15 0 -1\n[1,2,3,4] 22 2 2\nnull 15 2 -1\n");
}

/* Python appends a thousand items at a time, and a single one without a mark. */
Test(pairs, of_a_pickle_are_found_in_each_batch)
{
    cr_expect_str_eq(pairs_in(BYTES("\x80\x05](K\1N\x86K\2N\x86"
                                    "e(K\3N\x86"
                                    "e(NNNK\4N\x86t]K\1N\x86"
                                    "a\x86"
                                    "a.")),
                     "1 8 0 -1\n2 4 0 -1\n3 6 0 -1\n[null,null,null,[4,null]] 19 1 1\n");
}

Test(pairs, are_not_made_up)
{
    const char *refusal = "a pickle is no list of keys and values";
    cr_expect_str_eq(pairs_in(BYTES("\x80\x05K\1K\2\x86.")), refusal);
    cr_expect_str_eq(pairs_in(BYTES("\x80\x05](K\5K\1N\x86"
                                    "e.")),
                     refusal);
    cr_expect_str_eq(pairs_in(BYTES("\x80\x05](K\1N\x86K\5"
                                    "e.")),
                     refusal);
}

/* As with spark.serializer.objectStreamReset=-1, where the reader spells whole pairs itself. */
Test(pairs, of_a_java_stream_without_resets_have_their_keys)
{
    enum {
        REPEATS = 3000
    };
    struct builder stream = {.start = NULL};
    struct builder expected = {.start = NULL};
    struct bytes array = BYTES("ur\0\2[IM\xba`&v\xea\xb2\xa5\2\0\0xp\0\0\0\2\0\0\0\1\0\0\0\2p");
    struct bytes more = BYTES("t\0\4\",]\\t\0\1,"
                              "q\0\x7e\0\1p");
    put_big_endian(&stream, STREAM_HEADER, sizeof(uint32_t));
    put_bytes(&stream, array.start, array.size);
    put_string(&expected, "[1,2] 32 0 -1\n");
    for (int i = 0; i < REPEATS; i++) {
        put_bytes(&stream, more.start, more.size);
        put_string(&expected, "\"\\\",]\\\\\" 11 0 -1\n[1,2] 6 0 -1\n");
    }

    struct java_rows source = {built(&stream), .piece_size = stream.size};
    struct row_reader reader = {java_rows_fetch, &source, BFS_KIND_SHUFFLE,
                                .reach = ROWS_BUT_NO_SECRETS};
    struct builder lines = {.start = NULL};
    struct pair_visitor visitor = {describe, &lines, .keys.start = NULL};
    int result;
    while ((result = record_keys_visit_next(&reader, &visitor)) > 0)
        ;
    cr_expect_eq(result, 0, "%s", reader.flaw);
    cr_expect(bytes_equal(built(&lines), built(&expected)), "%.200s", builder_string(&lines));
    row_reader_free(&reader);
    builder_free(&visitor.keys);
    builder_free(&lines);
    builder_free(&expected);
    builder_free(&stream);
}
