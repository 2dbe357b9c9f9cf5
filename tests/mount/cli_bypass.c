/* The commands read a watched manager on Spark's disk, and answer as if through the mount. */
#include "tests/mount/cli_rows.h"
#include "tests/mount/cli_verify_files.h"
#include "tests/mount/sql_samples.h"
#include "tests/support/watching.h"

#include "spark/managers/block_scan.h"
#include "spark/managers/inventory.h"

#include <blockfs/buffer.h>

#define KEEPING "watch=spark,keep=1h,reserve=0"
#define MANAGER "mnt/shuffle/blockmgr-a"

enum {
    MAPS = 600,        /* whose inventory takes more than one read */
    FEW_REQUESTS = 400 /* far fewer than one for each file */
};

/* Map N has one segment, of N + 1 bytes. */
static void write_maps(const char *folder)
{
    sh("mkdir -p %s", folder);
    for (unsigned map = 0; map < MAPS; map++) {
        write_numbers(text("%s/shuffle_0_%u_0.index", folder, map), NUMBERS(0, map + 1));
        write_file(text("%s/shuffle_0_%u_0.data", folder, map), text("%*s", (int)map + 1, ""));
    }
}

static const char *run_with_few_requests(const struct mount *mount, const char *command)
{
    int64_t before = mount_count(mount, "requests");
    const char *output = sh("%s", command);
    assert_between(mount_count(mount, "requests") - before, 1, FEW_REQUESTS);
    return output;
}

static void assert_all_maps_cost_little(const struct mount *mount, const char *operand)
{
    const char *skew = run_with_few_requests(mount, text("blockfs skew --json %s", operand));
    assert_text(fields_of(skew, "maps bytes"), text("%d %d", MAPS, MAPS * (MAPS + 1) / 2));
    assert_contains(run_with_few_requests(mount, text("blockfs verify %s", operand)),
                    text("0 problems in %d files", 2 * MAPS));
    assert_text(run_with_few_requests(mount, text("blockfs cat %s shuffle_0_9_0 | wc -c", operand)),
                "10");
}

MountTest(bypass, makes_no_request_for_each_file)
{
    write_maps("spark/blockmgr-a/00");
    must(set_attribute("spark/blockmgr-a", "app", "app-1"));
    struct mount *mount = mount_new("mnt", "watch=spark");
    assert_all_maps_cost_little(mount, "mnt");
    assert_all_maps_cost_little(mount, MANAGER "/");
    assert_all_maps_cost_little(mount, "mnt/views/apps/app-1");
    assert_all_maps_cost_little(mount, "mnt/shuffle " MANAGER);
}

MountTest(bypass, reads_kept_blocks_by_their_links)
{
    write_maps("spark/blockmgr-a");
    struct mount *mount = mount_new("mnt", KEEPING);
    sh("rm spark/blockmgr-a/shuffle_0_1*");
    assert_all_maps_cost_little(mount, "mnt/shuffle");
    sh("rm -r spark/blockmgr-a");
    assert_all_maps_cost_little(mount, "mnt/shuffle");
}

MountTest(bypass, takes_a_second_look_on_the_disk)
{
    write_maps("spark/blockmgr-a/00");
    sh("cd spark/blockmgr-a/00; rm *[0-4]_0.data; truncate -s +1 *.data");
    struct mount *mount = mount_new("mnt", "watch=spark");
    assert_contains(run_with_few_requests(mount, "blockfs verify mnt 2>&1 || true"),
                    text("%d problems", MAPS));
}

MountTest(bypass, gives_the_same_rows_and_keys)
{
    sh("mkdir spark; cp -r " SQL_BLOCKS " spark/blockmgr-a");
    struct mount *mount = mount_new("mnt", "watch=spark");
    assert_text(run_with_few_requests(mount, "blockfs rows --shuffle 0 mnt | cksum"),
                sh("blockfs rows --shuffle 0 spark > rows; test -s rows; cksum < rows"));
    assert_text(run_with_few_requests(mount, "blockfs skew --keys --json " MANAGER),
                sh("blockfs skew --keys --json spark | sed 's,spark/blockmgr-a," MANAGER ",'"));
}

MountTest(bypass, names_the_paths_of_the_mount)
{
    copy_hashed("lz4", "spark/blockmgr-a");
    flip_byte("spark/blockmgr-a/" MAP_DATA, 100);
    mount_new("mnt", "watch=spark");
    assert_text(problems_in("mnt", "path"), MANAGER "/shuffle_0_0_0.data");
    assert_text(problems_in(MANAGER "/", "path"), MANAGER "/shuffle_0_0_0.data");
    assert_text(sh("ls -A " MANAGER " | sed /^shuffle_/d"), "");
}

MountTest(bypass, a_block_that_is_deleted_after_the_listing_still_reads)
{
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 first");
    mount_new("mnt", KEEPING);
    struct block_scan scan = {.sought = NULL};
    must(block_scan_run(&scan, (char *[]){"mnt/rdd"}, 1));
    assert_number(scan.list.count, 1);
    const struct found_block *block = scan.list.blocks;
    assert_number(block_is_kept(block), false);

    sh("rm spark/blockmgr-a/0c/rdd_0_0; ls mnt/rdd/blockmgr-a");
    struct bfs_buffer *buffer;
    char bytes[sizeof "first"] = "";
    must(block_open(block, &buffer));
    must(bfs_buffer_read(buffer, bytes, sizeof bytes, 0));
    bfs_buffer_free(buffer);
    assert_text(bytes, "first");
    assert_number(block_is_kept(block), true);
    block_scan_free(&scan);
}

MountTest(bypass, is_not_misled_in_another_mount_namespace)
{
    require_root();
    sh(WITH_PUT "put spark/blockmgr-a/0c/rdd_0_0 right; put other/blockmgr-a/0c/rdd_0_0 wrong;"
                "touch -r spark/blockmgr-a/0c/rdd_0_0 other/blockmgr-a/0c/rdd_0_0; mkdir empty");
    mount_new("mnt", "watch=spark");
    assert_text(sh("unshare -m sh -c 'mount --bind other spark && blockfs cat mnt rdd_0_0'"),
                "right");
    assert_text(sh("unshare -m sh -c 'mount --bind empty spark && blockfs cat mnt rdd_0_0'"),
                "right");
}

MountTest(bypass, shows_another_user_what_the_mount_does)
{
    require_root();
    sh(WITH_PUT
       "mkdir -p spark/blockmgr-a; cd spark/blockmgr-a; put 00/rdd_0_0 kept; put 01/rdd_0_1 group;"
       "put 02/rdd_0_2 secret");
    sh("chmod a+rx .; chmod -R a+rX spark; cp $(command -v blockfs) program; cd spark/blockmgr-a;"
       "chgrp 4321 01; chmod 750 01 02");
    mount_new("mnt", KEEPING ",allow_other");
    sh("rm spark/blockmgr-a/00/rdd_0_0");
    assert_text(sh(AS_NOBODY "./program cat mnt/rdd rdd_0_0"), "kept");
    assert_text(
        sh("setpriv --reuid 65534 --regid 65534 --groups 4321 ./program cat mnt/rdd rdd_0_1"),
        "group");
    assert_text(
        sh(AS_NOBODY "grep -ao -e 'rdd_0_.' -e blockfs-kept mnt/rdd/blockmgr-a/" INVENTORY_FILE),
        "rdd_0_0");
}

MountTest(bypass, takes_no_stored_file_for_an_inventory)
{
    sh(WITH_PUT "put spark/blockmgr-a/rdd_0_0 watched");
    mount_new("mnt", "watch=spark");
    sh(WITH_PUT "put mnt/rdd/blockmgr-b/rdd_0_0 stored;"
                "cat mnt/rdd/blockmgr-a/" INVENTORY_FILE " > mnt/rdd/blockmgr-b/" INVENTORY_FILE);
    assert_text(sh("blockfs cat mnt/rdd/blockmgr-b rdd_0_0"), "stored");
}
