/*
 * Blocks in Spark's Kryo. Each line of the fixture has a name, what Spark's KryoSerializer wrote in
 * hex, and either the JSON or an exclamation mark and a part of the refusal.
 */
#include "base/error.h"
#include "spark/formats/codec.h"
#include "spark/rows/row_kind.h"
#include "spark/values/kryo_walk.h"
#include "tests/support/dice.h"
#include "tests/support/files.h"

#include <glob.h>
#include <stdio.h>
#include <sys/param.h>

#define BYTES(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})
#define TUPLE2 "\x48\x01"

struct source {
    struct bytes rest;
    int last_result;
};

struct outcome {
    struct builder lines;
    int error;
    char cause[ERROR_TEXT_SIZE];
    const char *content;
};

static int fetch(void *context, struct bytes *piece)
{
    struct source *source = context;
    struct cursor in = cursor_over(source->rest);
    size_t most = dice_size(1, 1 << 16);
    *piece = take_bytes(&in, MIN(most, in.rest.size));
    source->rest = in.rest;
    return piece->size > 0 ? 1 : source->last_result;
}

/* Replaces what the outcome held. */
static void read_source(struct outcome *outcome, struct source source, enum bfs_block_kind kind)
{
    struct row_reader reader = {fetch, &source, kind, .reach = ROWS_BUT_NO_SECRETS};
    struct error_catch caught = {.visit = NULL};
    struct bytes record;
    outcome->lines.size = 0;
    error_catch(&caught);
    while ((outcome->error = row_kind_read(&reader, &record, 1)) > 0 && !reader.kind->fit &&
           (outcome->error = row_kind_put_lines(reader.kind, NULL, &outcome->lines, record)) == 0)
        ;
    error_release(&caught);
    snprintf(outcome->cause, sizeof outcome->cause, "%s",
             reader.secret  ? secret_name(reader.secret)
             : *reader.flaw ? reader.flaw
                            : caught.first.cause);
    outcome->content = reader.kind ? reader.kind->content : NULL;
    row_reader_free(&reader);
}

static struct outcome last;

static const char *lines_of(struct bytes block, enum bfs_block_kind kind)
{
    read_source(&last, (struct source){.rest = block}, kind);
    return builder_string(&last.lines);
}

static void for_each_sample(void (*check)(const char *name, struct bytes block, const char *json))
{
    char *table = strdup(read_file(FIXTURES_DIR "/spark-kryo/objects.tsv"));
    struct builder block = {.start = NULL};
    for (char *rest = table, *line; *(line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, "\t");
        block.size = 0;
        for (const char *hex = strsep(&line, "\t"); *hex; hex += 2)
            put_byte(&block, (unsigned)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16));
        check(name, built(&block), line);
    }
    builder_free(&block);
    free(table);
}

static void check_sample(const char *name, struct bytes block, const char *json)
{
    const char *lines = lines_of(block, BFS_KIND_RDD);
    bool fits = json[0] == '!' ? last.error < 0 && !*lines && strstr(last.cause, json + 1)
                               : last.error == 0 && last.lines.size == strlen(json) + 1 &&
                                     strncmp(lines, json, strlen(json)) == 0;
    cr_expect(fits, "%s: wanted %s, got %s %s", name, json, lines, last.cause);
}

Test(kryo_blocks, objects_are_spelled_or_refused)
{
    for_each_sample(check_sample);
}

/* The whole objects before the cut also settle which line of Spark wrote them. */
static void check_cuts(const char *name, struct bytes object, const char *json)
{
    if (json[0] == '!' || object.size == 0)
        return;
    struct builder block = {.start = NULL};
    size_t whole = 3 + 32 / object.size;
    for (size_t i = 0; i <= whole; i++)
        put_bytes(&block, object.start, object.size);
    for (block.size--; block.size > whole * object.size; block.size--) {
        lines_of(built(&block), BFS_KIND_RDD);
        if (last.error != -EBADMSG || last.lines.size != whole * (strlen(json) + 1))
            cr_assert_fail("%s at %zu: %s %s", name, block.size, builder_string(&last.lines),
                           last.cause);
    }
    builder_free(&block);
}

Test(kryo_blocks, a_cut_gives_an_error_after_the_whole_objects)
{
    for_each_sample(check_cuts);
}

static void check_batch_cuts(const char *pattern)
{
    glob_t found;
    uint8_t block[1024];
    assert_number(glob(pattern, 0, NULL, &found), 0);
    int fd = must(open(found.gl_pathv[0], O_RDONLY));
    size_t size = (size_t)must(read(fd, block, sizeof block));
    close(fd);
    globfree(&found);
    lines_of((struct bytes){block, size}, BFS_KIND_RDD);
    assert_number(last.error, 1);
    assert_text(last.content, "cached DataFrame");
    while (--size > 0) {
        lines_of((struct bytes){block, size}, BFS_KIND_RDD);
        holds(last.error == -EBADMSG);
    }
}

/* Each of these blocks has one batch. */
Test(kryo_blocks, no_part_of_a_batch_passes_for_one)
{
    check_batch_cuts(FIXTURES_DIR "/spark-values/3.5-kryo-cache/blockmgr/*/rdd_18_0");
    check_batch_cuts(FIXTURES_DIR "/spark-values/4.1-kryo-encodings/blockmgr/*/rdd_18_0");
}

Test(kryo_blocks, the_objects_before_a_failed_read_are_given)
{
    read_source(&last, (struct source){BYTES("\x02\x07\0\0\0\x02\x08\0"), -EIO}, BFS_KIND_RDD);
    assert_text(builder_string(&last.lines), "7\n");
    assert_number(last.error, -EIO);
}

Test(kryo_blocks, runs_and_large_objects_join_up)
{
    struct builder block = {.start = NULL};
    struct builder wanted = {.start = NULL};
    for (size_t i = 0; i < 30000; i++) {
        size_t groups = i % 10000 == 9999 ? 50000 : dice_between(0, 4);
        put_string(&block, "\x15\x01");
        for (size_t length = 3 * groups + 1; length > 0; length >>= 7)
            put_byte(&block, (length & 0x7f) | (length > 0x7f ? 0x80 : 0));
        put_repeated(&block, 0, 3 * groups);
        put_byte(&wanted, '"');
        put_repeated(&wanted, 'A', 4 * groups);
        put_string(&wanted, "\"\n");
    }
    lines_of(built(&block), BFS_KIND_RDD);
    holds(last.error == 0 && bytes_equal(built(&last.lines), built(&wanted)));
    builder_free(&block);
    builder_free(&wanted);
}

Test(kryo_blocks, encrypted_bytes_give_no_rows)
{
    for (int i = 0; i < 3000; i++) {
        uint8_t block[200];
        size_t size = dice_between(40, sizeof block);
        dice_fill(block, size);
        block[0] %= 12; /* as the tags of numbers and strings are */
        holds(!*lines_of((struct bytes){block, size}, i % 2 ? BFS_KIND_RDD : BFS_KIND_SHUFFLE));
    }
}

Test(kryo_blocks, a_null_key_is_told_from_a_row_of_spark_sql)
{
    assert_text(lines_of(BYTES("\0\x02\x07\0\0\0"), BFS_KIND_SHUFFLE), "[null,7]\n");
    /* As Kryo, these rows would be nulls and a pair of nulls. */
    uint8_t row[4 + 0x48] = {0, 0, 0, 0x48, 1};
    lines_of((struct bytes){row, sizeof row}, BFS_KIND_SHUFFLE);
    assert_text(last.content, "SQL rows");
    for (size_t size = 0x20000; size <= 0x2000000; size *= size < 0x1000000 ? 128 : 2) {
        struct builder large = {.start = NULL};
        put_big_endian(&large, size, 4);
        put_repeated(&large, 0, size);
        lines_of(built(&large), BFS_KIND_SHUFFLE);
        assert_text(last.content, "SQL rows");
        builder_free(&large);
    }
}

/* With one registered class, a Tuple2 has the id that a Tuple3 has by default. */
Test(kryo_blocks, shifted_tuples_do_not_pass_for_longer_ones)
{
#define SHIFTED "\x49\x01\x06\x01\x06\x02"
#define WORD   \
    "\x03\x01" \
    "a\xe2"
    assert_text(lines_of(BYTES(SHIFTED WORD SHIFTED WORD), BFS_KIND_SHUFFLE), "");
    assert_text(
        lines_of(
            BYTES(WORD SHIFTED WORD SHIFTED WORD SHIFTED WORD SHIFTED WORD SHIFTED WORD SHIFTED),
            BFS_KIND_SHUFFLE),
        "");
    assert_text(lines_of(BYTES(SHIFTED WORD SHIFTED "\x06\x03"), BFS_KIND_SHUFFLE),
                "[[1,2,\"ab\"],[1,2,3]]\n");
}

Test(kryo_blocks, a_task_binary_is_withheld_even_when_cut)
{
    assert_text(
        lines_of(BYTES("\x15\x01\x7f\xac\xed\0\x05sr\0\x0cscala.Tuple2.."), BFS_KIND_BROADCAST),
        "");
    assert_number(last.error, -EPERM);
    assert_text(last.cause, "task binary");
}

Test(kryo_blocks, a_task_binary_is_withheld_within_another_object)
{
    lines_of(BYTES(TUPLE2 "\x06\x01\x15\x01\x15\xac\xed\0\x05sr\0\x0cscala.Tuple2"),
             BFS_KIND_BROADCAST);
    assert_number(last.error, -EPERM);
    assert_text(last.cause, "task binary");
}

Test(kryo_blocks, a_broadcast_without_bytes_is_cut)
{
    lines_of(BYTES(""), BFS_KIND_BROADCAST);
    assert_contains(last.cause, "cut short");
    lines_of(BYTES(""), BFS_KIND_RDD);
    assert_number(last.error, 0);
}

Test(kryo_blocks, python_batches_are_found_after_an_int_and_in_a_pair)
{
#define BATCH "\x15\x01\x15\x80\x05\x95\x09\0\0\0\0\0\0\0]\x94(K\x01K\x02\x65."
    assert_text(lines_of(BYTES("\x02\x07\0\0\0" BATCH), BFS_KIND_SHUFFLE), "1\n2\n");
    assert_text(lines_of(BYTES(TUPLE2 BATCH BATCH), BFS_KIND_RDD), "[[1,2],[1,2]]\n");
    assert_text(lines_of(BYTES(TUPLE2 TUPLE2 BATCH BATCH BATCH), BFS_KIND_RDD),
                "[[[1,2],[1,2]],[1,2]]\n");
}

/* Each pickle keeps within its own limit: it doubles a text of 100 bytes 16 times. */
Test(kryo_blocks, the_pickles_of_many_pairs_share_one_limit)
{
    struct builder block = {.start = NULL};
    for (int pair = 0; pair < 4; pair++) {
        put_string(&block, TUPLE2 "\x06\x01\x15\x01\xaa\x01\x80\x04\x8c\x64");
        put_repeated(&block, 'a', 100);
        for (unsigned level = 0; level < 16; level++) {
            put_string(&block, "\x94h");
            put_byte(&block, level);
            put_byte(&block, 0x86);
        }
        put_byte(&block, '.');
    }
    lines_of(built(&block), BFS_KIND_RDD);
    assert_contains(last.cause, "references repeat");
    builder_free(&block);
}

static const char *nested_pairs(unsigned levels, bool is_shared)
{
    struct builder block = {.start = NULL};
    for (unsigned i = 0; i < levels; i++)
        put_string(&block, TUPLE2);
    put_string(&block, "\x06\x01\x06\x01");
    for (unsigned inner = levels - 1; inner > 0; inner--) {
        put_byte(&block, is_shared ? 0x48 : 0x06);
        put_byte(&block, is_shared ? inner + 2 : 1);
    }
    const char *lines = lines_of(built(&block), BFS_KIND_BROADCAST);
    builder_free(&block);
    return lines;
}

Test(kryo_blocks, depth_and_repeats_are_limited)
{
    assert_number(strspn(nested_pairs(KRYO_MOST_LEVELS, false), "["), KRYO_MOST_LEVELS);
    assert_text(nested_pairs(KRYO_MOST_LEVELS + 1, false), "");
    assert_contains(last.cause, "nest deeper");
    assert_text(nested_pairs(3, true), "[[[1,1],[1,1]],[[1,1],[1,1]]]\n");
    assert_text(nested_pairs(60, true), "");
    assert_contains(last.cause, "references repeat");
}

Test(kryo_blocks, numbers_that_spell_a_magic_are_not_compressed)
{
    const struct bytes blocks[] = {BYTES("\x02\xb5\x2f\xfd\xff\x02\x01\0\0\0"),
                                   BYTES("\x02V\0\0\x05\x02\x01\0\0\0")};
    for (size_t i = 0; i < 2; i++) {
        struct bfs_buffer *stored;
        enum codec codec;
        assert_number(bfs_buffer_borrow(blocks[i].start, blocks[i].size, &stored), 0);
        assert_number(codec_detect(stored, &codec), 0);
        assert_number(codec, CODEC_NONE);
        bfs_buffer_free(stored);
    }
}
