/* blockfs rows and views/rows, on what Spark wrote. */
#include "tests/mount/sql_samples.h"

#include <endian.h>
#include <stdio.h>
#include <sys/xattr.h>

#define ROWS_OF_2 "blockfs rows " SCHEMA_OF(2) " "
#define VIEW "mnt/views/rows/blockmgr-a"

MountTest(rows, equal_sparks_own_json_for_every_type)
{
    const char *schemas[] = {SCHEMA_OF(4), "--schema @" SQL "/4.schema.json",
                             "--schema \"$(sed 's/,`/,\\r\\n`/g' " SQL "/4.ddl.txt)\""};
    for (size_t i = 0; i < sizeof schemas / sizeof *schemas; i++)
        sh("blockfs rows %s --shuffle 4 " SQL_BLOCKS " | LC_ALL=C sort | cmp - " SQL "/4.jsonl",
           schemas[i]);
}

MountTest(rows, come_reducer_by_reducer)
{
    sh(ROWS_OF_2 "--shuffle 2 " SQL_BLOCKS " > all;"
                 "for r in 0-2 3 4-15; do " ROWS_OF_2 "--shuffle 2 --reducer $r " SQL_BLOCKS
                 "; done | cmp - all;"
                 "taskset -c 0 " ROWS_OF_2 "--shuffle 2 " SQL_BLOCKS " " SQL " | cmp - all");
    assert_text(sh("wc -l < all; grep -c '\"region\":null,\"day\":\"2024-02-29\"}$' all"),
                "1500\n1200");
    assert_contains(sh_fails(1, ROWS_OF_2 "--shuffle 2 --reducer 16 " SQL_BLOCKS),
                    "only the reducers 0 to 15");
    assert_contains(sh_fails(1, ROWS_OF_2 "--shuffle 9 " SQL_BLOCKS),
                    "no shuffle 9; there are 0 to 4");
    assert_contains(sh_fails(2, ROWS_OF_2 "--shuffle 2 --reducer 3-1 " SQL_BLOCKS),
                    "--reducer needs");
    assert_contains(sh_fails(2, ROWS_OF_2 SQL_BLOCKS), "needs --shuffle");
}

MountTest(rows, are_guessed_without_a_schema)
{
    struct outcome guessed =
        sh_try("blockfs rows --shuffle 0 --reducer 7 " SQL_BLOCKS " > guessed");
    assert_contains(guessed.err, "a guess");
    assert_contains(guessed.err, "_c0 BIGINT, _c1 STRING, _c2 BIGINT, _c3 BIGINT, _c4 BIGINT, "
                                 "_c5 DECIMAL(38,0), _c6 DOUBLE, _c7 STRING");
    assert_text(
        sh("grep -c '^{\"_c0\":7,\"_c1\":\"ACME <Corp.>\",\"_c2\":null,\"_c3\":19782,' guessed"),
        "1200");
    sh("blockfs rows --schema '%s' --shuffle 0 --reducer 7 " SQL_BLOCKS " | cmp - guessed",
       strstr(guessed.err, "_c0"));
    assert_contains(sh("blockfs rows --shuffle 4 " SQL_BLOCKS),
                    "\"_c28\":\"02000000000000000300000000000000");
}

MountTest(rows, come_from_ranges_batches_and_merged_files)
{
    sh(ROWS_OF_2 "--shuffle 2 --reducer 3 " SQL_BLOCKS " > expected; mkdir segments batches merged;"
                 "for map in 6 7 8; do"
                 "  blockfs cat " SQL_BLOCKS " shuffle_2_${map}_3 > segments/shuffle_2_${map}_3;"
                 "  blockfs cat " SQL_BLOCKS " shuffle_2_${map}_2_5 > batches/shuffle_2_${map}_2_5;"
                 "  " ROWS_OF_2 SQL_BLOCKS " shuffle_2_${map}_3; done | cmp - expected");
    sh(ROWS_OF_2 "--shuffle 2 segments | cmp - expected");
    sh(ROWS_OF_2 "--shuffle 2 --reducer 3 segments " SQL_BLOCKS " | cmp - expected");
    sh("cmp <(" ROWS_OF_2 "--shuffle 2 batches segments | sort) <(" ROWS_OF_2
       "--shuffle 2 --reducer 2-4 " SQL_BLOCKS " | sort)");
    assert_contains(sh_fails(1, ROWS_OF_2 "--shuffle 2 --reducer 3 batches"),
                    "holds other reducers too");

    /* The merger appends whole segments, and may have begun one that its index lacks. */
    sh("m=merged/shuffleMerged_app_1_2_0_3; cat segments/* > $m.data;"
       "printf %%016x 0 $(wc -c < segments/shuffle_2_6_3) $(wc -c < $m.data) | tr a-f A-F | basenc "
       "-d --base16 > $m.index;"
       "echo more >> $m.data;" ROWS_OF_2 "--shuffle 2 merged | cmp - expected;" ROWS_OF_2
       "--shuffle 2 --reducer 3 merged " SQL_BLOCKS " | cmp - expected;" ROWS_OF_2
       "merged shuffleChunk_2_0_3_0 | cmp - <(" ROWS_OF_2 "segments/shuffle_2_6_3)");
}

MountTest(rows, refuse_a_schema_that_does_not_fit)
{
    static const char *const cases[][2] = {
        {"a string, b int", "it has 2 columns, and they have 3"},
        {"a string, b int, c int, d int", "it has 4 columns, and they have 3"},
        {"a string, b string, c int", "`b` is not STRING"},
        {"a int, b int, c int", "`a` is not INT"},
        {"a string, b int, c boolean", "`c` is not BOOLEAN"},
        {"a array<int>, b int, c int", "`a` is not ARRAY"},
        {"a long, b int, c int", "left over"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct outcome outcome =
            sh_try("blockfs rows --schema '%s' --shuffle 2 " SQL_BLOCKS, cases[i][0]);
        cr_assert(outcome.status == 1 && !outcome.out[0], "%s", cases[i][0]);
        assert_contains(outcome.err, "the schema does not fit the rows");
        assert_contains(outcome.err, cases[i][1]);
    }
    assert_contains(sh_fails(2, "blockfs rows --schema 'a strng' --shuffle 2 ."), "found 'strng'");
}

MountTest(rows, name_what_is_wrong_with_a_block)
{
    assert_contains(sh_fails(1, "blockfs rows --shuffle 0 " ENCRYPTED), "encrypted");

    sh("mkdir d; blockfs cat -d " SQL_BLOCKS " shuffle_2_6_3 > plain");
    static const char *const cases[][2] = {
        {"head -c 700 plain", "a row is cut short, at decoded offset 680"},
        {"head -c 680 plain; printf '\\0\\0\\0\\3'", "a row's length is damaged"},
        {"head -c 680 plain; printf '\\177\\0\\0\\0'", "the limit of 256 MiB"},
        {"head -c 20416 plain; printf '\\177'; tail -c +20418 plain", "a row is damaged"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        sh("(%s) > d/shuffle_2_6_3", cases[i][0]);
        assert_contains(sh_fails(1, ROWS_OF_2 "--shuffle 2 d"), cases[i][1]);
        assert_contains(sh_fails(1, "blockfs rows --shuffle 2 d"), cases[i][1]);
    }
    sh("cp -r " SQL_BLOCKS " flipped; printf X | dd of=$(echo flipped/*/shuffle_2_7_0.data) bs=1 "
       "seek=3000 conv=notrunc");
    assert_contains(sh_fails(1, ROWS_OF_2 "--shuffle 2 flipped"),
                    "shuffle_2_7_3: a segment fails Spark's checksum");
    assert_contains(sh_fails(1, "blockfs skew --keys --shuffle 2 flipped"),
                    "fails Spark's checksum");
    assert_contains(sh_fails(1, "blockfs rows --shuffle 0 \"$SAMPLES/sql\" " SQL_BLOCKS),
                    "application");
}

MountTest(rows, name_the_kind_of_a_sound_block)
{
    static const char *const cases[][2] = {
        {SQL_BLOCKS " shuffle_2_7_0.index", "an index"},
        {SQL_BLOCKS "/*/shuffle_2_7_0.checksum.*", "checksums"},
        {"--schema 'a int' --shuffle 0 \"$SAMPLES/lz4\"", "only for rows of Spark SQL"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *message = sh_fails(1, "blockfs rows %s", cases[i][0]);
        assert_contains(message, cases[i][1]);
        cr_assert_null(strstr(message, "damage"), "%s", message);
    }
}

static struct mount *mount_samples(const char *options)
{
    struct mount *mount = mount_new("mnt", options);
    sh("cp -r " SQL_BLOCKS " mnt/local/blockmgr-a");
    return mount;
}

MountTest(rows, view_is_laid_out_as_the_reducers_are)
{
    mount_samples("");
    assert_text(sh("cd mnt/views/rows; find ."), sh("cd mnt/views/reducers; find ."));
    assert_text(sh("cat " VIEW "/0/7/* | grep -c '\"_c1\":\"ACME <Corp.>\"'"), "1200");
    assert_contains(sh_fails(1, "blockfs skew --keys mnt/views/decoded"), "as they are stored");
    assert_contains(sh_fails(1, "blockfs rows --shuffle 2 " VIEW "/2"), "as they are stored");
}

MountTest(rows, view_takes_a_schema)
{
    struct mount *mount = mount_samples("");
    const char *ddl = sh("cat " SQL "/4.ddl.txt");
    must(set_attribute(VIEW "/4", "schema", ddl));
    sh("cat " VIEW "/4/*/* | LC_ALL=C sort | cmp - " SQL "/4.jsonl");
    assert_text(sh("getfattr --only-values -n user.blockfs.schema " VIEW "/4"), ddl);

    must_fail(EINVAL, set_attribute(VIEW "/2", "schema", "a strng"));
    must_fail(EROFS, set_attribute(VIEW "/2", "other", "a int"));
    must_fail(EROFS, set_attribute(VIEW "/2/3", "schema", "a int"));
    must(set_attribute(VIEW "/2", "schema", "a int"));
    must_fail(EIO, open(VIEW "/2/3/shuffle_2_6_3", O_RDONLY));
    assert_contains(mount_log(mount),
                    "shuffle_2_6_3: cannot show its rows: the schema does not fit");
    must(removexattr(VIEW "/2", "user.blockfs.schema"));
    assert_contains(sh("head -1 " VIEW "/2/3/shuffle_2_6_3"), "\"_c2\":19782");
    must_fail(ENODATA, removexattr(VIEW "/2", "user.blockfs.schema"));
}

MountTest(rows, view_takes_a_schema_only_from_the_owner)
{
    require_root();
    mount_samples("allow_other");
    must(set_attribute("mnt/local/blockmgr-a", "app", "job"));
    sh("chmod 755 .; " AS_NOBODY "ls " VIEW "/2");
    assert_contains(sh_fails(1, AS_NOBODY "setfattr -n user.blockfs.schema -v 'a int' " VIEW "/2"),
                    "denied");
    assert_contains(
        sh_fails(1, AS_NOBODY "setfattr -n user.blockfs.schema -v 'a int' mnt/views/apps/*/rows/2"),
        "denied");
}

#define APP_VIEW "mnt/views/apps/job/rows"

MountTest(rows, view_of_an_application_joins_its_disks)
{
    sh("mkdir disk");
    mount_new("mnt", text("watch=%s", scratch_path("disk")));
    sh("for app in job other; do for kind in index data; do m=disk/blockmgr-$app-$kind;"
       "  mkdir -p $m/00; cp " SQL_BLOCKS "/*/*.$kind $m/00;"
       "  setfattr -n user.blockfs.app -v $app $m; done; done");
    assert_text(sh("cd " APP_VIEW "; find ."), sh("cd " APP_VIEW "/../reducers; find ."));
    must(set_attribute(APP_VIEW "/4", "schema", sh("cat " SQL "/4.ddl.txt")));
    must(set_attribute(APP_VIEW "/2", "schema", "note string, region int, day date"));
    sh("cat " APP_VIEW "/4/*/* | LC_ALL=C sort | cmp - " SQL "/4.jsonl");
    assert_text(sh("cat " APP_VIEW "/2/3/* | grep -c 2024-02-29"), "1200");
    assert_text(sh("cat mnt/views/apps/other/rows/2/3/* | grep -c :19782}"), "1200");
    must_fail(EROFS, set_attribute("mnt/views/apps/job/reducers/2", "schema", "a int"));
    assert_text(sh(ROWS_OF_2 "--shuffle 2 mnt/views/apps/job | wc -l"), "1500");
    assert_contains(sh_fails(1, "blockfs rows --shuffle 2 " APP_VIEW "/2"), "as they are stored");
}

/* Shuffle 9 gets one map and one reducer, with the bytes of the file "data". */
static void add_shuffle(void)
{
    sh("mv data mnt/shuffle/shuffle_9_0_0.data; printf %%016X 0 $(wc -c < "
       "mnt/shuffle/shuffle_9_0_0.data)"
       " | basenc -d --base16 > mnt/shuffle/shuffle_9_0_0.index");
}

#define FILE_OF_9 "mnt/views/rows/default/9/0/shuffle_9_0_0"

MountTest(rows, view_reads_at_any_offset)
{
    mount_new("mnt", "");
    sh("for i in {1..40}; do cat " SQL_BLOCKS "/*/shuffle_2_*.data; done > data");
    add_shuffle();
    sh("blockfs rows --shuffle 9 mnt > expected; test $(stat -c %%s " FILE_OF_9
       ") = $(wc -c < expected);"
       "for skip in 700 3 350 349 0; do"
       "  cmp <(dd if=" FILE_OF_9
       " bs=4099 skip=$skip count=3) <(dd if=expected bs=4099 skip=$skip count=3);"
       "done; cmp <(tac " FILE_OF_9 ") <(tac expected); cmp " FILE_OF_9 " expected");
}

/* Each case has two rows, as words of 64 bits. The second comes where no sample reaches. */
MountTest(rows, get_types_that_fit_every_row)
{
    static const struct {
        size_t words;
        uint64_t early[4], late[4];
        const char *first, *last;
    } cases[] = {
        {2, {0, 0}, {0, 0x3ff8000000000000}, "0.0", "1.5"},
        {2, {1, 0}, {0, 0x3ff8000000000000}, "null", "1.5"},
        {2, {0, 7}, {0, 0xffffffff}, "7", "-1"},
        {2, {0, 0xffffffff}, {0, 0x100000000}, "4294967295", "4294967296"},
        {2, {0, 0x4000000000000000}, {0, 3}, "4611686018427387904", "3"},
        {2, {0, 0x3ff8000000000000}, {0, 0x7fefffffffffffff}, "1.5", "1.7976931348623157E308"},
        {3, {0, 0x1000000001, 'a'}, {0, 0x1000000001, 0xff}, "\"61\"", "\"ff\""},
        /* These have a number that looks like the offset of a string. */
        {3, {0, 0x1000000001, 'a'}, {0, 5, 6}, "68719476737,\"_c1\":97", "5,\"_c1\":6"},
        {4,
         {0, 5, 0x1800000001, 'a'},
         {0, 0x1800000002, 0x1800000001, 'b'},
         "5,\"_c1\":\"a\"",
         "103079215106,\"_c1\":\"b\""},
    };
    mount_new("mnt", "");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        FILE *data = fopen("data", "w");
        cr_assert(data);
        for (int row = 0; row < 2000; row++) {
            fwrite(&(uint32_t){htobe32(8 * (uint32_t)cases[i].words)}, 4, 1, data);
            for (size_t at = 0; at < cases[i].words; at++)
                fwrite(&(uint64_t){htole64((row < 1990 ? cases[i].early : cases[i].late)[at])}, 8,
                       1, data);
        }
        must(fclose(data));
        add_shuffle();
        const char *expected = text("{\"_c0\":%s}\n{\"_c0\":%s}", cases[i].first, cases[i].last);
        assert_text(sh("blockfs rows --shuffle 9 mnt | uniq"), expected);
        assert_text(sh("uniq " FILE_OF_9), expected);
        sh("rm mnt/shuffle/shuffle_9_0_0.*");
    }
}

MountTest(rows, view_keeps_within_the_memory)
{
    mount_new("mnt", "memory=1M");
    /* One row with a string of 16 MiB, each byte of which takes six in JSON. */
    sh("(printf 01000010%%016X0000000110000000 0 | basenc -d --base16; head -c 16M /dev/zero | tr "
       "'\\0' '\\1') > data");
    add_shuffle();
    must_fail(ENOMEM, open(FILE_OF_9, O_RDONLY));
    assert_number(sh_number("blockfs rows --shuffle 9 mnt | wc -c"),
                  (96 << 20) + strlen("{'_c0':''}\n"));
    assert_contains(
        sh("cp -r " SQL_BLOCKS " mnt/local/blockmgr-a; head -1 " VIEW "/2/3/shuffle_2_6_3"),
        "19782");
}
