#include "tests/mount/cli_rows.h"
#include "tests/support/watching.h"

static const char *info(const char *paths, const char *fields)
{
    return fields_of(sh("blockfs info --json %s", paths), fields);
}

MountTest(cli_info, describes_blocks_of_both_tiers)
{
    mount_new("mnt", "");
    sh("mkdir mnt/test/é; printf abc > mnt/rdd/rdd_1_2; printf abcde > mnt/test/é/test_x");
    assert_text(info("mnt/rdd/rdd_1_2 mnt/test/é/test_x",
                     "name type manager size level tier tell_master class_tag"),
                "rdd_1_2 rdd default 3 MEMORY_AND_DISK memory true null\n"
                "test_x test é 5 DISK_ONLY disk true null");
    assert_contains(sh("blockfs info mnt/rdd/rdd_1_2 | tr -s ' '"),
                    "mnt/rdd/rdd_1_2 rdd default 3B MEMORY_AND_DISK memory");
}

MountTest(cli_info, shows_what_the_writer_set)
{
    mount_new("mnt", "");
    write_file("mnt/rdd/rdd_1_2", "abc");
    must(set_attribute("mnt/rdd/rdd_1_2", "class_tag", "Array[\"byte\"]"));
    must(set_attribute("mnt/rdd/rdd_1_2", "tell_master", "false"));
    assert_text(info("mnt/rdd/rdd_1_2", "class_tag tell_master"), "Array[\"byte\"] false");
}

MountTest(cli_info, counts_open_files)
{
    mount_new("mnt", "");
    int writer = start_file("mnt/rdd/rdd_1_2", "abc");
    int reader = must(open("mnt/rdd/rdd_1_2", O_RDONLY));
    assert_text(info("mnt/rdd/rdd_1_2", "readers writer"), "1 true");
    must(close(reader));
    must(close(writer));
    sh_eventually("blockfs info --json mnt/rdd/rdd_1_2 | grep '\"readers\":0,\"writer\":false'");
}

MountTest(cli_info, describes_a_range)
{
    mount_new("mnt", "");
    sh("blockfs import \"$SAMPLES/lz4\" mnt");
    const char *size =
        sh("awk '$1 == \"shuffle_0_0_1\" { print $2 }' \"$SAMPLES/lz4/expected.tsv\"");
    assert_text(info("mnt/shuffle/shuffle_0_0_1", "type manager size"),
                text("shuffle default %s", size));
}

MountTest(cli_info, describes_a_managers_folder)
{
    mount_new("mnt", "");
    must(mkdir("mnt/rdd/etl", 0755));
    must(set_attribute("mnt/rdd/etl", "app", "app-1"));
    assert_text(info("mnt/rdd/etl", "type level app"), "null MEMORY_AND_DISK app-1");
}

MountTest(cli_info, reports_each_bad_path_and_goes_on)
{
    mount_new("mnt", "");
    sh("touch rdd_0_0 mnt/rdd/notes mnt/rdd/rdd_1_2");
    struct outcome outcome =
        sh_try("blockfs info --json rdd_0_0 mnt/rdd/rdd_9_9 mnt/rdd/notes mnt/rdd/rdd_1_2");
    cr_assert_eq(outcome.status, 1);
    assert_contains(outcome.err, "rdd_0_0 is not on a blockfs mount");
    assert_contains(outcome.err, "rdd_9_9: No such file");
    assert_contains(outcome.err, "notes is an ordinary file");
    assert_text(fields_of(outcome.out, "name type"), "notes null\nrdd_1_2 rdd");
}

MountTest(cli_info, a_watched_block_has_no_level_by_any_path)
{
    sh(WITH_PUT "map spark/blockmgr-a/0c; map spark/blockmgr-gone/0c");
    struct mount *mount = watch_new("spark", "inotify", "keep=1h");
    sh("rm -r spark/blockmgr-gone; echo > mnt/rdd/rdd_0_0");
    assert_text(
        sh("blockfs info --json mnt/shuffle/*{,/*.data} mnt/shuffle/blockmgr-a/shuffle_0_0_1"
           " mnt/views/spark/*/0c/*.index | jq .level | uniq -c | xargs"),
        "7 null");
    assert_text(sh("rsync -aX mnt/shuffle/ copy; getfattr -R -m level copy"), "");
    mount_stop(mount);
    assert_text(sh("sqlite3 mnt.store/catalog.db"
                   " 'select distinct type, quote(level) from blocks order by 1'"),
                "rdd|'MEMORY_AND_DISK'\nshuffle|NULL");
}

static void assert_kept_says_so(const char *folder)
{
    const char *paths = "mnt/shuffle/blockmgr-a/shuffle_0_0_{0.index,0.data,1}";
    sh(WITH_PUT "map %s/blockmgr-a/0c", folder);
    assert_text(info(paths, "kept kept_until"), "false null\nfalse null\nfalse null");
    sh("rm %s/blockmgr-a/0c/*.data", folder);
    assert_text(info(paths, "kept"), "false\ntrue\ntrue");
    const char *until = info("mnt/shuffle/blockmgr-a/shuffle_0_0_1", "kept_until");
    assert_between(sh_number("echo $(($(date -d %s +%%s) - $(date +%%s)))", until), 3000, 3602);
    assert_contains(sh("blockfs info mnt/views/spark/blockmgr-a/0c/*.data"), until);
    assert_text(sh("rsync -aX mnt/shuffle/ copy; getfattr -R -m kept copy"), "");
}

MountTest(cli_info, a_kept_block_and_its_ranges_say_so)
{
    mount_new("mnt", "keep=1h,reserve=0");
    assert_kept_says_so("mnt/local");
}

MountTest(cli_info, so_does_a_watched_one)
{
    watch_new("spark", "inotify", "keep=1h");
    assert_kept_says_so("spark");
}

MountTest(cli_info, says_what_a_block_holds)
{
    mount_new("mnt", "");
    sh("blockfs import \"$SAMPLES-sql/blockmgr\" mnt");
    assert_text(info("mnt/shuffle/shuffle_2_6_{0.data,0.index,3} mnt/shuffle", "content"),
                "SQL rows\nnull\nSQL rows\nnull");
    assert_text(sh("blockfs info mnt/shuffle/*.data | grep -c 'SQL rows'"),
                sh("find mnt/shuffle -name '*.data' -size +0 | wc -l"));
}
