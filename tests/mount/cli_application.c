/* The commands on a running application's URL: what they print, and what they ask it for. */
#include "tests/mount/cli_rows.h"
#include "tests/mount/sql_samples.h"
#include "tests/support/mock_application.h"

#include <stdio.h>

#define LZ4 FIXTURES_DIR "/spark/lz4/blockmgr"
#define ZSTD FIXTURES_DIR "/spark/zstd/blockmgr"
#define CACHE FIXTURES_DIR "/spark/cache/blockmgr"

static struct mock *serve(const char *folder, const char *words)
{
    struct mock *mock = mock_start();
    mock_order(mock, "blocks %s %s", sh("printf %%q %s", folder), words);
    return mock;
}

static int count_transfers(const struct mock *mock)
{
    return mock_count(mock, "* fetch *") + mock_count(mock, "* open *");
}

static void assert_nothing_was_fetched_twice(const struct mock *mock)
{
    assert_text(sh("awk '$2 == \"open\" { print $1, $3 } $2 == \"fetch\" { n = split($4, r, \",\");"
                   "for (i = 1; i <= n; i++) print $3, r[i] }' %s | sort | uniq -d",
                   mock->log),
                "");
}

/* A map whose segments have 10 bytes, but for that of reducer 7. */
static void write_wide_map(int map, int hot_size)
{
    sh("mkdir -p wide; python3 -c \"import itertools, struct\n"
       "sizes = [0] + [%d if r == 7 else 10 for r in range(2001)]\n"
       "open('wide/shuffle_0_%d_0.data', 'wb').write(b'x' * sum(sizes))\n"
       "open('wide/shuffle_0_%d_0.index', 'wb').write("
       "struct.pack('>2002q', *itertools.accumulate(sizes)))\"",
       hot_size, map, map);
}

MountTest(url, cat_fetches_only_what_is_named)
{
    struct mock *mock = serve(ZSTD, "");
    const char *const cases[][2] = {{"shuffle_1_7_2", "2"},
                                    {"shuffle_1_7_1_3", "1,2"},
                                    {"shuffle_1_7_0.data", "0,1,2,3,4"},
                                    {"shuffle_1_7_0.index", "0,1,2,3,4"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mock_clear_log(mock);
        sh("blockfs cat -d $URL %s > got; blockfs cat -d " ZSTD " %s | cmp - got", cases[i][0],
           cases[i][0]);
        assert_number(mock_count(mock, text("2 fetch shuffle_1_7 %s", cases[i][1])), 1);
        assert_number(count_transfers(mock), 1);
        assert_number(mock_count(mock, "rpc statuses [02]") + mock_count(mock, "ui *storage*"), 0);
    }
    assert_contains(sh_fails(1, "blockfs cat $URL shuffle_1_7_5"), "no such range");
    assert_number(count_transfers(mock), 1);
}

MountTest(url, cat_takes_one_copy_and_each_piece_once)
{
    struct mock *mock = serve(CACHE, "on=1,driver");
    sh("blockfs cat -d $URL broadcast_0 | sha256sum | grep ^6d477ba4c3dc4a37");
    assert_number(mock_count(mock, "driver open broadcast_0_piece?"), 3);
    sh("blockfs cat $URL rdd_1_2 | cmp - " CACHE "/*/rdd_1_2");
    assert_number(count_transfers(mock), 4);
}

MountTest(url, cat_spools_a_large_map_from_several_transfers)
{
    struct mock *mock = mock_start();
    mock_order(mock, "shuffles 0 maps=1 reducers=3 size=12000001");
    sh("mkdir tmp; TMPDIR=tmp blockfs cat $URL shuffle_0_0_0.data | cmp - <(for c in a b c; do "
       "head -c 12000001 /dev/zero | tr '\\0' $c; done); rmdir tmp");
    assert_number(count_transfers(mock), 2);
    assert_contains(sh_fails(1, "TMPDIR=tmp blockfs cat $URL shuffle_0_0_1"), "$TMPDIR names");
}

MountTest(url, a_signal_lets_a_transfer_end)
{
    struct mock *mock = serve(CACHE, "only=rdd_1_*");
    mock_order(mock, "fault hang '1 open rdd_1_0'");
    sh("(blockfs cat $URL rdd_1_0 & echo $! > pid; wait $! || echo $? > status) &> out &");
    sh_eventually("grep 'open rdd_1_0' %s; test -s pid", mock->log);
    sh("kill $(< pid)");
    sh_eventually("test /proc/$(< pid)/fd/1 -ef /dev/null");
    sh("test ! -e status");
    mock_order(mock, "heal");
    sh_eventually("grep -x 143 status");
}

MountTest(url, options_reach_the_client_and_no_message_has_the_password)
{
    struct mock *mock = serve(CACHE, "only=rdd_1_* level=MEMORY_ONLY");
    mock_order(mock, "secret sesame");
    mock_order(mock, "login me:hunter2");
    const char *start = "echo sesame > secret; U=${URL/\\/\\//\\/\\/me:hunter2@}; blockfs";
    assert_contains(sh_fails(1, "%s cat --secret-file secret $U rdd_1_0", start),
                    "--fetch-objects");
    sh("%s cat --secret-file secret --fetch-objects $U rdd_1_0 | cmp - " CACHE "/*/rdd_1_0", start);
    const char *const failing[] = {
        "cat $U",      "cat $U rdd_9_9", "cat $U/rdd_1_0",         "rows $U",
        "import . $U", "skew $U $U",     "verify --quarantine $U", "verify $U"};
    for (size_t i = 0; i < sizeof failing / sizeof *failing; i++) {
        struct outcome result = sh_try("%s %s --secret-file secret 2>&1", start, failing[i]);
        cr_assert(result.status != 0 && !strstr(result.out, "hunter2"), "%s", result.out);
    }
}

MountTest(url, without_a_scheme_gets_a_hint)
{
    mock_start();
    assert_contains(sh_fails(1, "blockfs skew ${URL#http://}"), "write http://127.0.0.1:");
}

MountTest(url, rows_are_those_of_the_files_and_are_fetched_once)
{
    struct mock *mock = serve(SQL_BLOCKS, "");
    mock_order(mock, "blocks " CACHE " only=rdd_*");
    sh("blockfs rows --shuffle 2 $URL > got; blockfs rows --shuffle 2 " SQL_BLOCKS " | cmp - got");
    sh("blockfs rows --rdd 3 $URL > got; blockfs rows --rdd 3 " CACHE " | cmp - got");
    assert_nothing_was_fetched_twice(mock);

    mock_clear_log(mock);
    sh("blockfs rows --shuffle 2 --reducer 3 $URL");
    assert_number(count_transfers(mock), 3);
    assert_number(mock_count(mock, "* fetch shuffle_2_* 3"), 3);
}

MountTest(url, a_few_rows_take_one_transfer)
{
    struct mock *mock = serve(SQL_BLOCKS, "");
    mock_order(mock, "blocks " CACHE " only=rdd_*");
    assert_number(sh_number("blockfs rows --shuffle 0 --limit 2 $URL | wc -l"), 2);
    assert_number(sh_number("blockfs rows --rdd 3 --limit 10 $URL | wc -l"), 10);
    assert_number(count_transfers(mock), 2);
    assert_number(mock_count(mock, "* fetch * *,*"), 0);
}

MountTest(url, rows_name_a_failed_transfer)
{
    struct mock *mock = serve(SQL_BLOCKS, "");
    mock_order(mock, "fault miss '2 fetch *'");
    assert_contains(sh_fails(1, "blockfs rows --shuffle 2 $URL"), "no longer has it");
    assert_nothing_was_fetched_twice(mock);
}

MountTest(url, skew_fetches_nothing_and_says_that_it_estimates)
{
    struct mock *mock = serve(SQL_BLOCKS, "");
    const char *fields = "shuffle maps hot_reducers empty_reducers";
    const char *out = sh("blockfs skew --json --svg picture $URL");
    assert_text(fields_of(out, fields), fields_of(sh("blockfs skew --json " SQL_BLOCKS), fields));
    assert_contains(out, "\"sizes_are_estimates\":true,\"may_hide_skew\":false");
    assert_contains(read_file("picture"), "sizes are estimates");
    assert_contains(sh("blockfs skew --shuffle 2 $URL"), "the driver's estimates");
    assert_number(count_transfers(mock), 0);
    assert_contains(sh("blockfs skew --json " SQL_BLOCKS), "\"sizes_are_estimates\":false");
}

MountTest(url, skew_finds_the_keys_of_the_files)
{
    struct mock *mock = serve(SQL_BLOCKS, "");
    const char *command = "blockfs skew --json --keys --shuffle 2";
    const char *keys = sh("%s %s | jq -c .hot_keys", command, "$URL");
    assert_contains(keys, "\"rows\":1200");
    assert_text(keys, sh("%s %s | jq -c .hot_keys", command, SQL_BLOCKS));
    assert_nothing_was_fetched_twice(mock);
}

MountTest(url, twin_maps_are_no_sign_of_a_rerun)
{
    sh("mkdir d; for kind in data index; do cp " SQL_BLOCKS "/*/shuffle_2_7_0.$kind d;"
       "cp d/shuffle_2_7_0.$kind d/shuffle_2_9_0.$kind; done");
    assert_contains(sh_fails(1, "blockfs skew d"), "computed again");
    serve("$PWD/d", "");
    assert_text(fields_of(sh("blockfs skew --json --shuffle 2 $URL"), "maps may_repeat_maps"),
                "2 false");
    sh("blockfs rows --shuffle 2 $URL");
}

MountTest(url, averages_are_never_called_even)
{
    write_wide_map(0, 5000);
    sh("cd wide; for map in {1..19}; do for kind in data index; do "
       "ln shuffle_0_0_0.$kind shuffle_0_${map}_0.$kind; done; done");
    struct mock *mock = serve("$PWD/wide", "");
    const char *out = sh("blockfs skew --svg picture $URL");
    assert_contains(out, "cannot tell whether a reducer is hot");
    sh_fails(1, "grep '0 hot' picture");
    assert_number(count_transfers(mock), 0);

    out = sh_try("blockfs skew --keys --json $URL").out;
    assert_text(fields_of(out, "hot_reducers may_hide_skew"), "[7] true");
    long long hot = sh_number("echo '%s' | jq .max", out);
    cr_assert(hot > 95000 && hot < 105000, "%lld", hot);
    assert_number(mock_count(mock, "* fetch * 0,1,2,*"), 16);
}

MountTest(url, a_shuffle_that_cannot_be_listed_does_not_pass)
{
    struct mock *mock = mock_start();
    mock_order(mock, "shuffles 0 maps=1 reducers=2001");
    sh("echo [] > none");
    mock_order(mock, "reply stages %s", sh("realpath none"));
    assert_contains(sh_fails(1, "blockfs skew --shuffle 0 $URL"), "is left out");
}

MountTest(url, verify_finds_damage_by_decoding)
{
    sh("mkdir d; cp " LZ4 "/*/*.{data,index} d; chmod u+w d/*;"
       "printf XXXX | dd of=d/shuffle_0_0_0.data bs=1 seek=100 conv=notrunc");
    struct mock *mock = serve("$PWD/d", "");
    mock_order(mock, "blocks " CACHE " level=MEMORY_AND_DISK held=disk");
    struct outcome result = sh_try("blockfs verify --json $URL");
    assert_number(result.status, 1);
    assert_text(fields_of(result.out, "block path"),
                text("shuffle_0_0_0 %s/app-1-executor-1/shuffle_0_0_0.data", mock->url));
    assert_nothing_was_fetched_twice(mock);
    assert_contains(sh_fails(2, "blockfs verify --quarantine $URL"), "moves files");
}

MountTest(url, verify_takes_no_failed_transfer_for_damage)
{
    struct mock *mock = serve(LZ4, "");
    mock_order(mock, "blocks " CACHE " only=broadcast*");
    sh("blockfs verify $URL | grep '^0 problems.* 0B not checked'");
    mock_order(mock, "fault miss '* broadcast_0_piece1'");
    assert_contains(sh("blockfs verify $URL"), "Passed over 1 ");
    mock_order(mock, "heal");
    mock_order(mock, "fault miss '* open broadcast_0_piece1'");
    assert_contains(sh_fails(1, "blockfs verify $URL"), "though the driver lists");

    mock_order(mock, "heal");
    mock_order(mock, "fault cut '* open broadcast_0_piece2'");
    mock_order(mock, "fault refuse '* fetch shuffle_1_7 *'");
    mock_order(mock, "partitions 5 1 level=MEMORY_ONLY");
    struct outcome result = sh_try("blockfs verify --json $URL");
    assert_number(result.status, 1);
    assert_text(result.out, "");
    assert_contains(result.err, "Could not fetch 3 blocks");
    assert_contains(result.err, "--fetch-objects");
}

MountTest(url, import_makes_a_manager_of_each_executor)
{
    mount_new("mnt", "");
    struct mock *mock = serve(LZ4, "");
    mock_order(mock, "blocks " CACHE " only=rdd_3_* level=MEMORY_ONLY 'name=In-memory table t'");
    mock_order(mock, "partitions 5 1 level=MEMORY_ONLY");
    assert_contains(sh_fails(1, "blockfs import $URL mnt"), "/app-1-executor-1/rdd_5_0: ");
    assert_nothing_was_fetched_twice(mock);
    sh("for file in " LZ4 "/*/*.data " CACHE
       "/*/rdd_3_*; do cmp $file mnt/[rs]*/app-1-*/${file##*/};"
       "done; cmp {" LZ4
       "/*,mnt/shuffle/app-1-executor-2}/shuffle_1_7_0.index; blockfs verify mnt");
    assert_text(sh("for name in app app_name executor; do getfattr --only-values -n "
                   "user.blockfs.$name mnt/shuffle/app-1-executor-2; echo; done | xargs"),
                "app-1 mock 2");
    assert_number(sh_number("stat -c %%a mnt/rdd/*/rdd_3_0"), 600);
    assert_contains(sh_try("blockfs import $URL mnt").out, "Imported 0 blocks (0B); 12 already");
}

MountTest(url, import_does_not_take_a_shown_block_for_a_stored_one)
{
    struct mock *mock = serve(CACHE, "only=rdd_1_*");
    mount_new("mnt", text("app=%s", mock->url));
    assert_contains(sh_fails(1, "blockfs import $URL mnt"), "only shown by the mount");
    assert_contains(sh("blockfs import $URL mnt --manager saved"), "Imported 3 blocks");
}

MountTest(url, a_login_leaves_the_arguments_that_other_users_can_read)
{
    struct mock *mock = serve(CACHE, "only=rdd_1_*");
    mock_order(mock, "login ann:hunter2");
    struct mount *mount =
        mount_new("mnt", text("app=http://ann:hunter2@%s", mock->url + strlen("http://")));
    assert_number(sh_number("ls mnt/rdd/* | grep -c ^rdd_"), 3);
    assert_contains(sh("tr '\\0' ' ' < /proc/%d/cmdline", mount->pid), "app=http://***********@");
}
