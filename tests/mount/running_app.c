/* A mount of a running application: what it shows, and what it asks the application for. */
#include "tests/support/mock_application.h"
#include "tests/support/mount.h"

#include <signal.h>

#define ZSTD FIXTURES_DIR "/spark/zstd/blockmgr"
#define CACHE FIXTURES_DIR "/spark/cache/blockmgr"
#define QUERY "sqlite3 -readonly mnt.store/catalog.db "
#define RDD "mnt/rdd/app-1-executor-1/"
#define SHUFFLE "mnt/shuffle/app-1-executor-1/"

static struct mock *serve(const char *order)
{
    struct mock *mock = mock_start();
    mock_order(mock, "%s", order);
    return mock;
}

static struct mount *mount_app(const struct mock *mock, const char *more_options)
{
    return mount_new("mnt", text("app=%s%s", mock->url, more_options));
}

static int count_transfers(const struct mock *mock)
{
    return mock_count(mock, "* fetch *") + mock_count(mock, "* open *");
}

MountTest(running_app, lists_without_fetching)
{
    struct mock *mock = serve("blocks '" ZSTD "'");
    mock_order(mock, "partitions 1 2 level=MEMORY_AND_DISK_SER on=1,2");
    mock_order(mock, "partitions 2 1 level=MEMORY_AND_DISK held=disk");
    mount_app(mock, "");
    assert_text(sh("ls mnt/rdd | xargs"), "app-1-executor-1 app-1-executor-2");
    assert_text(sh("ls mnt/views/apps/app-1/shuffle/*2 | xargs"),
                "shuffle_1_7_0.data shuffle_1_7_0.index");
    sh("ls -lR mnt mnt/views; du -s mnt; ls -l " SHUFFLE "shuffle_1_8_{2,1_3}");
    sh_fails(1, "cat " RDD "rdd_1_2 " SHUFFLE "shuffle_1_{7_2,8_5,9_0.data}");
    assert_text(sh("cd " RDD "; for a in app app_name executor; do "
                   "getfattr --only-values -n user.blockfs.$a .; echo; done | xargs"),
                "app-1 mock 1");
    sh("sync mnt/local");
    assert_text(sh(QUERY "\"select name, level, tier, app from blocks where name like 'rdd%%0'"
                         " and manager = 'app-1-executor-1' order by 1\""),
                "rdd_1_0|MEMORY_AND_DISK_SER_2|memory|app-1\nrdd_2_0|MEMORY_AND_DISK|disk|app-1");
    assert_number(count_transfers(mock), 0);
    assert_text(sh("blockfs info --json " RDD "rdd_{1,2}_0 | jq -r '.level, .tier' | xargs"),
                "MEMORY_AND_DISK_SER_2 memory MEMORY_AND_DISK disk");
}

PathsTest(running_app, tools_copy_estimated_sizes_whole, "")
{
    const char *never_asks_the_size =
        "python3 -c 'import os, sys; f, t = os.open(sys.argv[1], 0), os.open(\"got\", 65)\n"
        "while os.sendfile(t, f, None, 1 << 20): pass' $f";
    const char *const tools[] = {
        "cp $f got", "rsync $f got", "tar cf - $f | tar xOf - > got",
        "python3 -c 'import shutil, sys; shutil.copy(sys.argv[1], \"got\")' $f",
        never_asks_the_size};
    struct mock *mock = serve("partitions 1 5 size=70000 on=1 level=MEMORY_ONLY");
    sh("mkdir wide; for m in 0 2 4 6 8; do python3 -c \"import struct\n"
       "open('wide/shuffle_0_${m}_0.index', 'wb').write("
       "struct.pack('>2002q', 0, *range(30000, 32001)))\"; seq 9000 > n;"
       "head -c 32000 n > wide/shuffle_0_${m}_0.data; done");
    mock_order(mock, "blocks wide");
    mount->options = text("%s,app=%s,fetch_objects", mount->options, mock->url);
    mount_again(mount);
    for (int i = 0; i < 5; i++) {
        assert_number(sh_number("stat -c %%s " RDD "rdd_1_%d", i), 210000);
        assert_number(sh_number("f=" RDD "rdd_1_%d; rm -f got; %s; wc -c < got", i, tools[i]),
                      70000);
        cr_assert_lt(sh_number("stat -c %%s " SHUFFLE "shuffle_0_%d_0", 2 * i), 30000);
        sh("f=" SHUFFLE "shuffle_0_%d_0; rm -f got; %s; head -c 30000 n | cmp - got", 2 * i,
           tools[i]);
    }
}

MountTest(running_app, a_copy_of_the_shuffle_is_sound)
{
    struct mock *mock = serve("blocks '" ZSTD "'");
    struct mount *mount = mount_app(mock, "");
    sh("rsync -aX mnt/shuffle/ archive/; blockfs verify archive");
    sh("for f in " ZSTD "/*/shuffle_[12]*.{data,index}; do cmp $f archive/*/${f##*/}; done");
    sh("cat mnt/shuffle/*/* mnt/views/reducers/*/*/*/* mnt/views/decoded/shuffle/*/*.data > all");
    assert_number(count_transfers(mock), 5);
    mount_again(mount);
    assert_text(sh("blockfs verify mnt/shuffle"), sh("blockfs verify archive"));
    assert_number(mock_count(mock, "ERROR *"), 0);
}

MountTest(running_app, a_range_fetches_only_its_segments)
{
    struct mock *mock = serve("blocks '" ZSTD "'");
    mount_app(mock, "");
    for (int again = 0; again < 2; again++) {
        sh("blockfs cat " ZSTD " shuffle_1_8_1_3 | cmp - " SHUFFLE "shuffle_1_8_1_3");
        sh("blockfs rows " ZSTD
           " shuffle_1_8_4 | cmp - mnt/views/apps/app-1/rows/1/4/shuffle_1_8_4");
        sh("blockfs cat --decode " ZSTD " shuffle_1_8_0 |"
           "cmp - mnt/views/decoded/shuffle/app-1-executor-1/shuffle_1_8_0");
    }
    assert_text(sh("awk '$2 == \"fetch\" { print $4 }' %s | xargs", mock->log), "1,2 4 0");
}

MountTest(running_app, opens_share_a_fetch_that_holds_up_nothing_else)
{
    struct mock *mock = serve("partitions 1 2 on=1");
    mount_app(mock, "");
    mock_order(mock, "fault hang '1 open rdd_1_0'");
    sh("for i in 1 2 3 4; do (wc -c < " RDD "rdd_1_0 > size$i) &> /dev/null & done");
    sh_eventually("grep -q 'open rdd_1_0' %s", mock->log);
    mock_order(mock, "fault hang 'ui *'");
    sh("sleep 1; ls -l " RDD " mnt/rdd; cat " RDD
       "rdd_1_1; echo x > mnt/rdd/rdd_0_0; blockfs status mnt");
    mock_order(mock, "heal");
    sh_eventually("test \"$(cat size? | xargs)\" = '100 100 100 100'");
    assert_number(mock_count(mock, "1 open rdd_1_0"), 1);
}

MountTest(running_app, what_is_not_open_gives_way)
{
    struct mock *mock = serve("partitions 1 4 on=1 size=400000");
    mock_order(mock, "partitions 2 1 size=2000000");
    struct mount *mount = mount_app(mock, ",disk=1M,reserve=0");
    assert_contains(sh_fails(1, "cat " RDD "rdd_2_0"), "No space left");
    sh("cd " RDD "; exec 3< rdd_1_0; for i in 1 2 3 0; do cmp rdd_1_$i rdd_1_0; done");
    assert_number(mock_count(mock, "1 open rdd_1_0"), 1);
    assert_number(count_transfers(mock), 4);
    assert_contains(sh_fails(1, "cd " RDD "; cat rdd_1_1 3< rdd_1_0 4< rdd_1_3"), "No space left");
    sh_eventually("head -c 900000 /dev/zero > mnt/rdd/rdd_0_0");
    cr_assert_leq(mount_count(mount, "disk_used"), 1 << 20);
}

MountTest(running_app, failures_have_their_errors)
{
    struct mock *mock = serve("partitions 1 2 on=1");
    mock_order(mock, "partitions 2 1 level=MEMORY_ONLY");
    struct mount *mount = mount_app(mock, "");
    assert_contains(sh_fails(1, "cat " RDD "rdd_2_0"), "Operation not permitted");
    assert_contains(mount_log(mount), "fetch_objects");
    mock_order(mock, "drop rdd_1_0");
    assert_contains(sh_fails(1, "cat " RDD "rdd_1_0"), "No such file");
    assert_number(count_transfers(mock), 0);
    mock_order(mock, "fault cut '1 open rdd_1_1'");
    assert_contains(sh_fails(1, "cat " RDD "rdd_1_1"), "Input/output error");
    mock_order(mock, "heal");
    assert_number(sh_number("wc -c < " RDD "rdd_1_1"), 100);

    mock_order(mock, "stop ui");
    assert_contains(sh_fails(1, "mkdir b; blockfs mount b.store b -o app=$URL"), "nothing answers");
}

MountTest(running_app, fetched_blocks_outlive_their_application)
{
    struct mock *mock = serve("partitions 1 2 on=1");
    mock_order(mock, "shuffles 0 maps=4");
    struct mount *mount = mount_app(mock, ",keep=1h");
    sh("cat " RDD "rdd_1_0 " SHUFFLE "shuffle_0_0_0.data " SHUFFLE
       "shuffle_0_2_1; ! ls mnt/rdd/app-1-executor-2");
    mock_order(mock, "partitions 2 1 on=2");
    sh_eventually("cat mnt/rdd/app-1-executor-2/rdd_2_0");
    mock_order(mock, "stop ui rpc driver 1 2");
    sh_eventually("blockfs status mnt | grep 'problem: .*nothing answers'");
    mount->options = "";
    for (int again = 0; again < 2; again++) {
        assert_text(sh("find mnt/views/apps/app-1/{rdd,shuffle} -type f -printf '%%f %%s\\n' | "
                       "sort | xargs"),
                    "rdd_1_0 100 rdd_2_0 100 shuffle_0_0_0.data 30 shuffle_0_0_0.index 32");
        assert_text(read_file(SHUFFLE "shuffle_0_0_1"), "bbbbbbbbbb");
        mount_stop(mount);
        sh("blockfs fsck mnt.store");
        mount_start(mount);
    }
}

/* A second attempt has the same id, and numbers its blocks from the start. */
MountTest(running_app, a_listed_block_only_hides_its_kept_namesake)
{
    const char *segment = "mnt/views/apps/app-1/reducers/0/1/shuffle_0_0_1";
    struct mount *mount = mount_app(serve("shuffles 0 maps=1 size=2"), ",keep=1h");
    sh("cat " SHUFFLE "*.data");
    mount->options = text("keep=1h,app=%s", serve("shuffles 0 maps=1 size=3")->url);
    const char *with_second = mount->options;
    mount_again(mount);
    assert_text(read_file(segment), "bbb");
    assert_number(sh_number("find " SHUFFLE " mnt/views/apps/app-1/reducers/0/1 -type f | wc -l"),
                  3);
    sh("sync mnt/local");
    mount_signal(mount, SIGKILL);
    sh("blockfs fsck mnt.store");
    mount->options = "";
    mount_start(mount);
    assert_text(read_file(segment), "bb");

    mount->options = with_second;
    mount_again(mount);
    assert_text(sh("cat " SHUFFLE "*.data"), "aaabbbccc");
    mount->options = "";
    mount_again(mount);
    assert_text(read_file(segment), "bbb");
    assert_number(mount_count(mount, "kept_blocks"), 2);
}

MountTest(running_app, a_partition_that_was_cached_again_is_fetched_again)
{
    struct mock *mock = serve("partitions 1 1 level=MEMORY_ONLY");
    mount_app(mock, ",fetch_objects");
    assert_number(sh_number("cat " RDD "rdd_1_0 | wc -c"), 100);
    mock_order(mock, "partitions 1 1 level=MEMORY_ONLY size=500");
    sh_eventually("test $(cat " RDD "rdd_1_0 | wc -c) = 500");
}

MountTest(running_app, commands_go_by_the_real_sizes)
{
    sh("cp -r " ZSTD " job; printf XXXX | dd of=job/23/shuffle_1_8_0.data bs=1 conv=notrunc");
    struct mount *mount = mount_app(serve("blocks job"), "");
    assert_contains(sh_try("blockfs verify mnt/shuffle").out, "1 problem");
    mount_again(mount);
    sh("blockfs cat mnt/shuffle shuffle_1_7_0.data | cmp - job/3c/shuffle_1_7_0.data");
    mount_new("other", "");
    sh("blockfs import mnt/shuffle other; cmp $(find other -name *_14_0.data) job/31/*.data");
}

MountTest(running_app, a_store_opens_whole_after_a_kill)
{
    struct mock *mock = serve("partitions 1 2");
    struct mount *mount = mount_app(mock, "");
    const char *const next_options[] = {mount->options, ""};
    for (int i = 0; i < 2; i++) {
        sh("cat " RDD "rdd_1_0; echo own > mnt/rdd/rdd_0_0; sync mnt/rdd/rdd_0_0");
        mount_signal(mount, SIGKILL);
        sh("blockfs fsck mnt.store");
        mount->options = next_options[i];
        mount_start(mount);
    }
    assert_text(sh("ls mnt/rdd; cat mnt/rdd/*"), "rdd_0_0\nown");
    mount_stop(mount);
    sh("blockfs fsck mnt.store");
    assert_number(sh_number("find mnt.store/payloads -type f | wc -l"), 1);
    assert_number(sh_number(QUERY "'select count(*) from blocks'"), 1);
}

MountTest(running_app, others_learn_nothing_and_nobody_the_password)
{
    require_root();
    struct mock *mock = serve("partitions 1 1");
    mock_order(mock, "login ann:hunter2");
    const char *address = mock->url + strlen("http://");
    struct mount *mount = mount_new("mnt", text("allow_other,app=http://ann:hunter2@%s", address));
    sh("chmod a+x .; cat " RDD "rdd_1_0; sync mnt/local");
    assert_contains(sh("blockfs status mnt"), mock->url);
    sh_fails(1, "grep -r hunter2 mnt/.blockfs mnt.store /proc/mounts %s", mount->log);
    sh_fails(1, AS_NOBODY "cat " RDD "rdd_1_0");
    const char *seen = sh(AS_NOBODY "sh -c 'ls -R mnt/rdd mnt/views; cat mnt/.blockfs/*'");
    cr_assert(!strstr(seen, "app-1") && !strstr(seen, address), "%s", seen);
}
