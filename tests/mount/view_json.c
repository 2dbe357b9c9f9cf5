/* views/json, and the names that event_log= gives to columns there and in views/rows. */
#include "tests/mount/sql_samples.h"

#define VALUES "\"$SAMPLES-values\""
#define SHUFFLES "mnt/views/json/shuffle/blockmgr-a"

static struct mount *mount_shuffles(const char *options)
{
    struct mount *mount = mount_new("mnt", options);
    sh("cp -r " SQL_BLOCKS " mnt/local/blockmgr-a");
    return mount;
}

MountTest(view_json, lists_only_what_can_have_rows)
{
    mount_shuffles("");
    assert_text(sh("ls mnt/views/json"), "broadcast\nrdd\nshuffle");
    assert_text(sh("ls " SHUFFLES), sh("ls mnt/shuffle/blockmgr-a | grep data$"));
    must_fail(ENOENT, open(SHUFFLES "/shuffle_2_6_0.index", O_RDONLY));
}

MountTest(view_json, has_what_the_command_prints)
{
    mount_shuffles("");
    sh("tar -cf - -C " SHUFFLES " . | tar -xf - --one-top-level=copy;"
       "cp " SHUFFLES "/shuffle_2_6_3 " SHUFFLES "/shuffle_2_7_2_5 copy;"
       "for name in $(ls copy); do blockfs rows " SQL_BLOCKS " $name | cmp - copy/$name; done");
    must(set_attribute("mnt/views/rows/blockmgr-a/2", "schema", "a string, b int, day date"));
    assert_contains(sh("head -1 " SHUFFLES "/shuffle_2_6_3"), "\"day\":\"2024-02-29\"");
}

/* Each sample is a manager. The command refuses those blocks that the view does not show. */
MountTest(view_json, has_what_the_command_prints_for_every_kind)
{
    mount_new("mnt", "");
    sh("for sample in " VALUES "/4.1-*-{types,joins,python,objects,checkpoint}; do"
       "  cp -r $sample/blockmgr mnt/local/blockmgr-${sample##*/}; done;"
       "for file in mnt/views/json/*/*/*; do"
       "  if blockfs rows mnt/${file#mnt/views/json/} > rows 2> why; then"
       "    cmp rows $file; echo $file >> compared;"
       "  else test -z \"$(grep -sv @withheld $file)\"; fi; done");
    cr_assert_gt(sh_number("grep -c /rdd_ compared"), 10);
    cr_assert_gt(sh_number("grep -c /broadcast_ compared"), 10);
}

MountTest(view_json, names_a_block_with_credentials)
{
    mount_new("mnt", "");
    sh("blockfs import " VALUES "/4.1-java-secrets/blockmgr mnt; cp -r mnt/views/json/broadcast .");
    assert_text(sh("cat broadcast/broadcast_{1,2} | sort"),
                "{\"@withheld\":\"Hadoop configuration\"}\n{\"@withheld\":\"task binary\"}");
    assert_text(sh("blockfs info --json mnt/broadcast/*_{1,2}_piece0 | jq -r .content | sort"),
                "Hadoop configuration\ntask binary");
}

/* A later piece could be the middle of a secret, with nothing in it to say so. */
MountTest(view_json, the_command_refuses_one_of_several_pieces)
{
    sh("mkdir -p blockmgr-a/00; printf '\\3\\1secre\\364' > blockmgr-a/00/broadcast_8_piece1");
    assert_contains(sh("! blockfs rows blockmgr-a broadcast_8_piece1 2>&1"), "several pieces");
}

#define TABLE VALUES "/4.1-java-table"
#define PARTITION "mnt/views/json/rdd/blockmgr-a/rdd_4_0"

/* The log is as yet without its queries, and "whole" has all of it. */
static void watch_cached_table(void)
{
    sh("mkdir disk logs; cp -r " TABLE "/blockmgr disk/blockmgr-a; chmod -R a+rX .;"
       "setfattr -n user.blockfs.app -v local-1798866330137 disk/blockmgr-a;"
       "cp " TABLE "/events/* test_log; blockfs cat --decode ./test_log > whole;"
       " head -2 whole > logs/local-1798866330137.inprogress");
    mount_new("mnt", "watch=disk,event_log=logs/,allow_other");
}

MountTest(view_json, gets_names_once_the_log_has_them)
{
    require_root();
    watch_cached_table();
    assert_contains(sh("head -1 " PARTITION), "{\"_c0\":");
    sh("tail -n +3 whole >> logs/*.inprogress; blockfs rows --events logs disk rdd_4_0 > named;"
       "! grep _c0 named");
    sh_eventually("cmp named " PARTITION);
    sh("test $(stat -c %%s " PARTITION ") = $(wc -c < named)");
    sh("rm logs/*; blockfs rows --events whole disk rdd_4_2 | cmp - mnt/views/json/rdd/*/rdd_4_2");
}

MountTest(view_json, gives_no_names_from_a_log_that_the_user_may_not_read)
{
    require_root();
    watch_cached_table();
    sh("cat whole > logs/*.inprogress; chmod 600 logs/*; ! grep _c0 " PARTITION);
    assert_contains(sh(AS_NOBODY "head -1 " PARTITION), "{\"_c0\":");
    cr_assert_null(strstr(sh(AS_NOBODY "cat mnt/.blockfs/status.json"), "event_log"));
    sh("chmod 644 logs/*");
    sh_eventually(AS_NOBODY "grep -v _c0 " PARTITION);
}

MountTest(view_json, is_no_input_for_the_commands)
{
    mount_shuffles("");
    assert_contains(sh_fails(1, "blockfs rows --shuffle 2 " SHUFFLES), "as they are stored");
    assert_contains(sh_fails(1, "blockfs verify mnt/views/json"), "as they are stored");
}

/* It is long enough to be spelled on all cores, and the small limit leaves no room for that. */
MountTest(view_json, reads_a_large_block_in_any_order)
{
    sh("for i in {1..100}; do cat " SQL_BLOCKS "/*/shuffle_2_*.data; done > shuffle_9_0_0;"
       "blockfs rows ./shuffle_9_0_0 > expected");
    mount_new("mnt", "memory=1M");
    sh("cp shuffle_9_0_0 mnt/shuffle; f=mnt/views/json/shuffle/shuffle_9_0_0;"
       "for reader in {1..6}; do exec {fd}< $f; cmp -n 3000000 - expected <&$fd; done;"
       "cmp $f expected; cmp <(tail -n 9000 $f) <(tail -n 9000 expected)");
}

/* Java's stream refers back to classes and objects, so reading can start only after a reset. */
MountTest(view_json, seeks_in_a_stream_of_objects)
{
    mount_new("mnt", "");
    sh("block=$(echo " VALUES "/4.1-java-objects/blockmgr/*/rdd_19_0);"
       "cat $(for i in {1..184}; do echo $block; done) > mnt/rdd/rdd_0_0;"
       "blockfs rows mnt/rdd/rdd_0_0 > expected; f=mnt/views/json/rdd/rdd_0_0;"
       "for skip in 500000 140000 300001 0; do cmp -i $skip -n 50000 $f expected; done");
    cr_assert_gt(sh_number("wc -c < expected"), 1 << 19);
}

MountTest(view_json, tells_nothing_of_a_block_that_the_user_may_not_read)
{
    require_root();
    mount_shuffles("allow_other");
    sh("chmod 755 .; chmod 600 mnt/local/blockmgr-a/*/shuffle_2_6_0.data;" AS_NOBODY "cat " SHUFFLES
       "/shuffle_2_7_3");
    assert_contains(sh_fails(1, AS_NOBODY "stat " SHUFFLES "/shuffle_2_6_3"), "denied");
}

MountTest(view_json, needs_an_event_log_that_exists)
{
    must(mkdir("mnt", 0755));
    assert_contains(sh_fails(2, "blockfs mount store mnt -o event_log="), "needs a log");
    assert_contains(sh_fails(2, "blockfs mount store mnt -o event_log=lost"), "No such file");
    assert_contains(sh_fails(2, "blockfs mount store mnt -o event_log=ftp://node/logs"),
                    "blockfs reads paths, and URLs of");
}
