/* Blocks in Java serialization: Spark's own, cut anywhere, and streams made here for the limits. */
#include "java/grammar.h"
#include "tests/support/files.h"
#include "tests/support/java_rows.h"

#include <stdlib.h>

#define SAMPLES FIXTURES_DIR "/spark-java/"
#define HEADER "\xac\xed\0\5"
#define PUT(out, literal) put_bytes(out, literal, sizeof(literal) - 1)

static struct java_rows rows;
static struct builder made;

static void finish(void)
{
    builder_free(&rows.lines);
    builder_free(&made);
}

TestSuite(java_rows, .fini = finish);

static int read_as(enum bfs_block_kind kind, enum row_reach reach, size_t size, size_t limit)
{
    builder_free(&rows.lines);
    rows = (struct java_rows){{made.start, size}, kind, reach, .piece_size = 61, limit};
    return java_rows_read(&rows);
}

static int read_made(enum bfs_block_kind kind)
{
    return read_as(kind, ROWS_BUT_NO_SECRETS, made.size, 0);
}

static void load(const char *path)
{
    int fd = must(open(path, O_RDONLY));
    made.size = 0;
    cr_assert(builder_grow(&made, (size_t)stat_of(path).st_size));
    made.size = (size_t)must(read(fd, made.start, made.capacity));
    close(fd);
}

static void put_utf(const char *text)
{
    put_big_endian(&made, strlen(text), 2);
    put_string(&made, text);
}

static void put_text(const char *text)
{
    put_byte(&made, TC_STRING);
    put_utf(text);
}

/* An object or an array of a new class without fields. It takes two handles. */
static void put_start(enum type_code code, const char *class)
{
    put_byte(&made, code);
    put_byte(&made, TC_CLASSDESC);
    put_utf(class);
    PUT(&made, "12345678\2\0\0\x78\x70");
}

static void put_reference(unsigned handle)
{
    put_byte(&made, TC_REFERENCE);
    put_big_endian(&made, FIRST_HANDLE + handle, 4);
}

static void put_byte_array(struct bytes bytes)
{
    put_start(TC_ARRAY, "[B");
    put_big_endian(&made, bytes.size, 4);
    put_bytes(&made, bytes.start, bytes.size);
}

/* Arrays of `width` elements, each array the first element of the one before. */
static void put_nested_arrays(unsigned depth, unsigned width)
{
    made.size = 0;
    PUT(&made, HEADER);
    put_start(TC_ARRAY, "[Ljava.lang.Object;");
    for (unsigned i = 1; i < depth; i++) {
        put_big_endian(&made, width, 4);
        put_byte(&made, TC_ARRAY);
        put_reference(0);
    }
    put_big_endian(&made, 0, 4);
}

Test(java_rows, spell_the_classes_of_both_scalas)
{
    load(SAMPLES "3.5.ser");
    assert_number(read_made(BFS_KIND_RDD), 0);
    assert_text(builder_string(&rows.lines), read_file(SAMPLES "3.5.jsonl"));
    load(SAMPLES "4.1.ser");
    assert_number(read_made(BFS_KIND_RDD), 0);
    assert_text(builder_string(&rows.lines), read_file(SAMPLES "4.1.jsonl"));
}

Test(java_rows, give_the_rows_before_a_cut)
{
    struct bytes whole = bytes_of(read_file(SAMPLES "4.1.jsonl"));
    size_t before = 0;
    load(SAMPLES "4.1.ser");
    for (size_t size = sizeof HEADER - 1; size < made.size; size += 13) {
        int error = read_as(BFS_KIND_RDD, ROWS_BUT_NO_SECRETS, size, 0);
        cr_assert(bytes_start_with(whole, built(&rows.lines)) && rows.lines.size >= before);
        if (error)
            assert_contains(rows.reader.flaw, "cut short");
        else
            cr_assert(rows.lines.size > before || before == 0 || made.start[size - 1] == TC_RESET);
        before = rows.lines.size;
    }
    cr_assert(before > whole.size * 9 / 10);
}

/* The view counts records to find its place again, so they must not depend on when it must wait. */
Test(java_rows, give_half_a_record_only_before_damage)
{
    load(SAMPLES "4.1.ser");
    rows = (struct java_rows){
        {made.start, 3000}, BFS_KIND_RDD, .reach = ROWS_BUT_NO_SECRETS, 61, .last_result = -EAGAIN};
    struct java_rows waiting = rows;
    assert_number(java_rows_read(&waiting), -EAGAIN);
    assert_number(waiting.records, 0);
    rows.last_result = -EIO;
    assert_number(java_rows_read(&rows), -EIO);
    assert_number(rows.records, 1);
}

Test(java_rows, take_a_header_alone_for_no_rows_but_for_a_cut_broadcast)
{
    PUT(&made, HEADER);
    assert_number(read_made(BFS_KIND_RDD), 0);
    assert_number(rows.records, 0);
    cr_assert_null(rows.reader.kind->content);
    assert_number(read_made(BFS_KIND_BROADCAST), -EBADMSG);
}

Test(java_rows, pair_keys_and_values_across_resets_and_segments)
{
    PUT(&made, HEADER "\x74\0\1a\x79\x74\0\1b" HEADER HEADER "\x74\0\1c");
    assert_number(read_made(BFS_KIND_SHUFFLE), -EBADMSG);
    put_reference(0);
    assert_number(read_made(BFS_KIND_SHUFFLE), 0);
    assert_text(builder_string(&rows.lines), "[\"a\",\"b\"]\n[\"c\",\"c\"]\n");
}

Test(java_rows, cut_a_stream_without_resets_into_records)
{
    PUT(&made, HEADER);
    put_text("a");
    for (int i = 1; i < 10000; i++)
        put_reference(0);
    assert_number(read_made(BFS_KIND_RDD), 0);
    assert_number(rows.lines.size, 10000 * strlen("\"a\"\n"));
    assert_between(rows.records, 2, 10);
}

Test(java_rows, hold_few_pickles_at_a_time)
{
    struct builder pickle = {.start = NULL};
    PUT(&pickle, "\x80\2]K\7a");
    for (int i = 0; i < 20000; i++)
        PUT(&pickle, "N0");
    put_byte(&pickle, '.');
    PUT(&made, HEADER);
    for (int i = 0; i < 100; i++) {
        put_text("reducer");
        put_byte_array(built(&pickle));
    }
    builder_free(&pickle);
    assert_number(read_as(BFS_KIND_SHUFFLE, ROWS_BUT_NO_SECRETS, made.size, 2 << 20), 0);
    assert_number(rows.lines.size, 100 * strlen("7\n"));
}

Test(java_rows, spell_the_pickles_of_a_zipped_rdd)
{
    PUT(&made, HEADER "\x73\x72\0\14scala.Tuple2"
                      "12345678\2\0\2L\0\2_1\x70L\0\2_2\x70\x78\x70");
    put_byte_array(bytes_of("\x80\2]K\7a."));
    put_byte_array(bytes_of("raw"));
    assert_number(read_made(BFS_KIND_RDD), 0);
    assert_text(builder_string(&rows.lines), "[[7],\"cmF3\"]\n");
}

Test(java_rows, bound_depth_and_shared_objects)
{
    put_nested_arrays(1900, 1);
    assert_number(read_made(BFS_KIND_RDD), 0);
    put_nested_arrays(100000, 1);
    assert_number(read_made(BFS_KIND_RDD), -EBADMSG);
    assert_contains(rows.reader.flaw, "limit of 2000");
    put_nested_arrays(60, 2);
    for (unsigned handle = 60; handle > 1; handle--)
        put_reference(handle);
    assert_number(read_made(BFS_KIND_RDD), -EBADMSG);
    assert_contains(rows.errors.first.cause, "shared objects");
}

static void assert_withheld(enum secret secret)
{
    assert_number(read_made(BFS_KIND_BROADCAST), -EPERM);
    assert_number(rows.reader.secret, secret);
    assert_number(rows.records, 0);
    read_as(BFS_KIND_BROADCAST, ROWS_AND_SECRETS, made.size, 0);
    assert_number(rows.records, 1);
}

Test(java_rows, withhold_a_configuration_at_any_depth)
{
    put_nested_arrays(5, 1);
    made.start[made.size - 1] = 2;
    put_text("before it");
    put_start(TC_OBJECT, "org.apache.spark.util.SerializableJobConf");
    assert_withheld(SECRET_HADOOP_CONFIGURATION);
}

Test(java_rows, withhold_a_task_binary)
{
    static const uint8_t task[] = HEADER "\x73\x72\0\14scala.Tuple2";
    PUT(&made, HEADER);
    put_byte_array((struct bytes){task, sizeof task});
    assert_withheld(SECRET_TASK_BINARY);
}

Test(java_rows, withhold_a_task_binary_within_another_object)
{
    static const uint8_t task[] = HEADER "\x73\x72\0\14scala.Tuple2";
    put_nested_arrays(2, 1);
    made.start[made.size - 1] = 1;
    put_byte_array((struct bytes){task, sizeof task});
    assert_withheld(SECRET_TASK_BINARY);
}

Test(java_rows, withhold_a_configuration_in_a_wrapper_of_the_users)
{
    PUT(&made, HEADER "\x73\x72\0\7Wrapper"
                      "12345678\3\0\0\x78\x70\x77\x17\1\x13io.file.buffer.size\1"
                      "8\x78");
    assert_withheld(SECRET_HADOOP_CONFIGURATION);
}

Test(java_rows, withhold_a_python_task_in_an_array_of_bytes)
{
    PUT(&made, HEADER);
    put_byte_array(bytes_of("\x80\2U\x1a"
                            "cloudpickle _make_function."));
    assert_withheld(SECRET_PYTHON_TASK);
}

Test(java_rows, show_text_that_only_names_a_setting)
{
    PUT(&made, HEADER);
    put_text("io.file.buffer.size");
    assert_number(read_made(BFS_KIND_BROADCAST), 0);
}
