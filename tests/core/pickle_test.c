#include "base/error.h"
#include "base/json.h"
#include "java/shortest.h"
#include "spark/values/pickle.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>

#define PICKLE(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

/* The lines, or else the cause of the error. They last until the next call. */
static const char *spelled(struct bytes pickle)
{
    static struct builder out;
    struct error_catch refusal = {.visit = NULL};
    out.size = 0;
    error_catch(&refusal);
    int error = pickle_put_items(&out, pickle);
    error_release(&refusal);
    cr_assert(error == 0 || (error == -EBADMSG && out.size == 0));
    put_string(&out, refusal.first.cause);
    return builder_string(&out);
}

static struct builder content_of(const char *path)
{
    struct builder content = {.start = NULL};
    FILE *file = fopen(path, "rbe");
    cr_assert_not_null(file, "%s", path);
    for (int byte; (byte = getc(file)) != EOF;)
        put_byte(&content, (unsigned)byte);
    fclose(file);
    return content;
}

Test(pickle, batches_of_pyspark_are_spelled_whole_or_not_at_all)
{
    glob_t found;
    cr_assert_eq(glob(FIXTURES_DIR "/pickles/*.pickle", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        struct builder pickle = content_of(path);
        memcpy(strrchr(path, '.'), ".jsonl", sizeof ".jsonl");
        struct builder lines = content_of(path);
        cr_expect_str_eq(spelled(built(&pickle)), builder_string(&lines), "%s", path);
        cr_expect_not(pickle_holds_function(built(&pickle)));
        for (size_t size = 2; size < pickle.size; size++) {
            struct bytes head = {pickle.start, size};
            cr_assert(pickle_starts(head, pickle.size));
            cr_assert_not_null(strstr(spelled(head), "cut short"), "%s at %zu", path, size);
        }
        builder_free(&pickle);
        builder_free(&lines);
    }
    globfree(&found);
}

Test(pickle, damage_has_its_offset)
{
    cr_expect_str_eq(spelled(PICKLE("\x80\2]h\5a.")),
                     "the opcode at offset 3 of a pickle refers to nothing");
    cr_expect_str_eq(spelled(PICKLE("\x80\2N(\x85.")),
                     "the opcode at offset 4 of a pickle lacks an operand");
    cr_expect_str_eq(spelled(PICKLE("\x80\2].Na.")),
                     "the opcode at offset 3 of a pickle stops it too soon");
    cr_expect_str_eq(spelled(PICKLE("\x80\4\x8c\2z\xff\x85.")),
                     "the text at offset 5 of a pickle is malformed");
}

Test(pickle, a_function_shows_nothing_of_itself)
{
    cr_expect_str_eq(
        spelled(PICKLE("\x80\2cpyspark.cloudpickle.cloudpickle\n_make_function\nU\3key\x85R\x85.")),
        "{\"@callable\":\"pyspark.cloudpickle.cloudpickle._make_function\"}\n");
}

Test(pickle, nesting_has_a_limit)
{
    for (size_t depth = 1000; depth <= 1001; depth++) {
        struct builder pickle = {.start = NULL};
        put_string(&pickle, "\x80\2N");
        put_repeated(&pickle, 0x85, depth + 1); /* The outermost tuple is the batch. */
        put_byte(&pickle, '.');
        cr_expect_eq(strstr(spelled(built(&pickle)), "more than 1000 deep") != NULL, depth > 1000);
        builder_free(&pickle);
    }
}

Test(pickle, other_bytes_with_its_header_are_not_one)
{
    cr_expect_not(pickle_starts(PICKLE("\x80\3\1\2\3\4"), 6));
    cr_expect_not(pickle_starts(PICKLE("\x80\2Xabcdefg"), 10));
    cr_expect(pickle_starts(PICKLE("\x80\5]\x94."), 5));
}

Test(pickle, the_fast_way_to_spell_a_double_gives_the_same_text)
{
    struct builder fast = {.start = NULL};
    struct builder slow = {.start = NULL};
    uint64_t dice = 24;
    for (unsigned i = 0; i < 20000; i++, fast.size = slow.size = 0) {
        dice = (dice * UINT64_C(6364136223846793005)) + 1;
        uint64_t fraction = dice >> 12 >> i % 53 << i % 53;
        uint64_t bits = (uint64_t)(i % 2) << 63 | (uint64_t)(1010 + (i % 67)) << 52 | fraction;
        put_shortest_double(&fast, bits);
        json_put_double(&slow, bits);
        cr_assert_str_eq(builder_string(&fast), builder_string(&slow));
    }
    builder_free(&fast);
    builder_free(&slow);
}
