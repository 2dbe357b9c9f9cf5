/* What gc and verify do, and leave undone, in watched directories. */
#include "tests/mount/cli_rows.h"
#include "tests/mount/cli_verify_files.h"
#include "tests/support/process.h"
#include "tests/support/watching.h"

#include <signal.h>

#define KEEPING "watch=spark,keep=1h,reserve=0"
#define LINKS "/.blockfs-kept/0123456789abcdef"

#define TEMP_BLOCK "temp_local_9b48c03e-abf7-48d3-a354-a366f17079e5"

/* It writes two blocks that no shuffle service on this machine can serve, and lives until killed.
 */
static pid_t start_executor(void)
{
    pid_t pid = executor_start("mkdir -p spark/blockmgr-a/0e; ls mnt/rdd;"
                               ": > spark/blockmgr-a/0e/" TEMP_BLOCK
                               "; : > spark/blockmgr-a/0e/broadcast_0");
    sh_eventually("test -e mnt/broadcast/blockmgr-a/broadcast_0 && grep '\"alive\":true' "
                  "mnt/.blockfs/status.json");
    return pid;
}

MountTest(gc_watched, removes_only_on_request_and_only_what_the_dead_left)
{
    sh("mkdir -p spark/blockmgr-unknown/0e; touch spark/blockmgr-unknown/0e/" TEMP_BLOCK);
    mount_new("mnt", "watch=spark");
    pid_t executor = start_executor();
    assert_contains(sh("blockfs gc --watched --older-than 0 mnt"), "Removed 0 files");
    must(kill(executor, SIGKILL));
    process_wait(executor);
    assert_contains(sh("blockfs gc --older-than 0 mnt"), "Removed 0 files");
    assert_contains(sh("blockfs gc --watched --older-than 0 -n mnt"), "Would remove 2 files");
    assert_contains(sh("blockfs gc --watched --older-than 1h mnt"), "Removed 1 file");
    assert_text(sh("ls spark/blockmgr-a/0e"), "broadcast_0");
    sh("blockfs gc --watched --older-than 0 mnt");
    assert_text(sh("find spark -type f; ls spark mnt/broadcast -1 | grep blockmgr"),
                "spark/blockmgr-unknown/0e/" TEMP_BLOCK "\nblockmgr-unknown");
}

MountTest(gc_watched, is_suggested_where_the_mount_watches)
{
    sh("mkdir spark");
    mount_new("mnt", "watch=spark");
    assert_contains(sh("blockfs gc --older-than 1s mnt 2>&1 >out"), "--watched clears them too");
    assert_text(sh("blockfs gc --watched mnt 2>&1 >out"), "");
}

MountTest(gc_watched, says_what_is_still_kept_and_how_to_free_it)
{
    sh("mkdir spark");
    mount_new("mnt", KEEPING);
    pid_t executor = start_executor();
    sh("echo cached > spark/blockmgr-a/0e/broadcast_1");
    watch_await_links("spark", 2);
    must(kill(executor, SIGKILL));
    process_wait(executor);
    assert_text(sh("blockfs gc --watched --older-than 0 -n mnt 2>&1 >out"), "");
    assert_contains(sh("blockfs gc --watched --older-than 0 mnt 2>&1"),
                    "keep= still holds 2 of them (7B); to free that now: rm -rf MNT/*/MANAGER");
    sh("rm -rf mnt/*/blockmgr-a");
    watch_await_links("spark", 0);
}

MountTest(gc_kept, blocks_of_local_are_told_of_too)
{
    mount_new("mnt", "keep=1h,reserve=0");
    sh("mkdir -p mnt/local/blockmgr-a/0e; echo cached > mnt/local/blockmgr-a/0e/broadcast_1");
    assert_contains(sh("blockfs gc --older-than 0 mnt 2>&1"), "keep= still holds 1 of them (7B)");
    sh("mkdir -p mnt/local/blockmgr-b/0e; touch mnt/local/blockmgr-b/0e/" TEMP_BLOCK);
    assert_text(sh("blockfs gc --older-than 0 mnt 2>&1 >out"), "");
}

MountTest(gc_watched, has_only_the_rights_of_the_caller)
{
    require_root();
    sh("mkdir spark; cp $(command -v blockfs) program");
    mount_new("mnt", "watch=spark,allow_other");
    pid_t executor = start_executor();
    must(kill(executor, SIGKILL));
    process_wait(executor);
    sh("chmod a+rx .; chmod -R a+rX,go-w spark");
    assert_contains(sh_fails(1, AS_NOBODY "./program gc --watched --older-than 0 mnt"),
                    "Permission denied");
    assert_number(sh_number("find spark -type f | wc -l"), 2);
}

static struct mount *keep_one_block(void)
{
    sh("mkdir -p spark/blockmgr-a/0c; cd spark/blockmgr-a/0c; echo live > rdd_0_0; echo deleted > "
       "rdd_0_1");
    struct mount *mount = mount_new("mnt", KEEPING);
    sh("ls mnt/rdd/blockmgr-a");
    assert_text(sh("rm spark/blockmgr-a/0c/rdd_0_1; cat mnt/rdd/blockmgr-a/rdd_0_1"), "deleted");
    return mount;
}

MountTest(gc_kept, frees_what_a_stopped_daemon_kept)
{
    struct mount *mount = keep_one_block();
    mount_stop(mount);
    assert_text(fields_of(sh("blockfs gc --kept --dry-run --json spark"), "files bytes removed"),
                "1 8 false");
    assert_contains(sh("blockfs gc --kept spark/"), "Removed 1 file (8B)");
    assert_text(sh("ls -A spark"), "blockmgr-a");
    assert_contains(sh("blockfs gc --kept spark"), "Removed 0 files");
    assert_contains(sh("blockfs gc --kept . 2>&1"), "takes the directories of watch=");
    mount_start(mount);
    assert_text(watch_field("evictions"), "1");
    assert_text(watch_missed(), "");
    assert_text(sh("cat mnt/rdd/blockmgr-a/*"), "live");
}

MountTest(gc_kept, spares_a_running_daemon_even_a_stopped_one_and_clears_after_a_killed_one)
{
    struct mount *mount = keep_one_block();
    sh("mkdir spark" LINKS "; echo old > spark" LINKS "/16");
    mount_pause(mount);
    assert_contains(sh_fails(1, "blockfs gc --kept spark"),
                    text("its daemon is running (pid %d)", mount->pid));
    mount_resume(mount);
    sh("test ! -e spark" LINKS);
    assert_text(watch_field("kept_blocks"), "1");
    watch_await_links("spark", 2);
    mount_crash(mount);
    assert_contains(sh("blockfs gc --kept spark"), "Removed 2 files (8B)");
    assert_text(sh("ls -A spark"), "blockmgr-a");
}

MountTest(gc_kept, takes_the_directories_from_a_store_and_removes_only_its_links)
{
    struct mount *mount = keep_one_block();
    sh("mkdir spark" LINKS "; echo other > spark" LINKS "/16; echo own > mnt/rdd/rdd_1_0");
    assert_contains(sh_fails(1, "blockfs gc --kept mnt.store"), "is in use");
    mount_stop(mount);
    assert_contains(sh("blockfs gc --kept mnt.store"), "Removed 1 file (8B)");
    assert_text(sh("ls -A spark/.blockfs-kept; cat spark" LINKS "/16"), "0123456789abcdef\nother");
    assert_contains(sh("blockfs gc --kept mnt.store"), "Removed 0 files");
    mount_start(mount);
    assert_text(sh("cat mnt/rdd/rdd_1_0 mnt/rdd/blockmgr-a/*"), "own\nlive");
}

MountTest(gc_kept, spares_a_daemon_that_it_cannot_see)
{
    require_root();
    keep_one_block();
    assert_contains(sh_fails(1, "unshare --pid --fork --mount-proc blockfs gc --kept spark"),
                    "may be running in another pid namespace");
    watch_await_links("spark", 2);
}

MountTest(gc_kept, follows_no_link_and_removes_only_what_a_daemon_makes)
{
    sh("mkdir -p other" LINKS " a b/.blockfs-kept c" LINKS "; touch other" LINKS "/16 c" LINKS
       "/notes;"
       "ln -s ../other/.blockfs-kept a; ln -s $PWD/other" LINKS " b/.blockfs-kept");
    const char *before = sh("find . | sort");
    assert_contains(sh_fails(1, "blockfs gc --kept a"), "not a folder");
    assert_contains(sh("blockfs gc --kept b c"), "Removed 0 files");
    assert_text(sh("find . | sort"), before);
}

MountTest(gc_kept, takes_the_directories_from_mount_options)
{
    sh("for d in 'a, b = c' c; do mkdir -p \"$d\"" LINKS "; touch \"$d\"" LINKS "/16; done");
    assert_contains(sh("blockfs gc --kept --mount-options allow_other"), "Removed 0 files");
    assert_contains(
        sh_fails(1,
                 "blockfs gc --kept --mount-options 'watch=a\\, b = c,watch=gone,keep=1h,watch=c'"),
        "gone: No such file");
    assert_text(sh("find 'a, b = c' c -mindepth 1"), "");
    assert_contains(sh_fails(2, "blockfs gc --kept"), "needs either");
    assert_contains(sh_fails(2, "blockfs gc --kept --older-than 1h c"), "takes no --older-than");
}

MountTest(gc_kept, other_commands_stay_out_of_the_folder)
{
    copy_hashed("lz4", "spark/blockmgr-a");
    copy_hashed("lz4", "spark/.blockfs-kept/blockmgr-b");
    flip_byte("spark/.blockfs-kept/blockmgr-b/" MAP_DATA, 100);
    sh("blockfs verify spark");
    sh_fails(1, "blockfs verify --quarantine spark/.blockfs-kept");
    assert_contains(sh("blockfs gc --lost-and-found spark"), "Removed 0 files");
}

MountTest(verify_watched, a_kept_index_whose_data_has_made_room_is_no_problem)
{
    copy_hashed("lz4", "spark/blockmgr-a");
    mount_new("mnt", KEEPING);
    sh("rm -r spark/blockmgr-a; rm mnt/shuffle/blockmgr-a/*.data");
    assert_contains(sh("blockfs verify mnt"), "incomplete block");
    assert_contains(sh("blockfs skew mnt"), "Shuffle 0");
}

MountTest(verify_watched, a_kept_block_that_is_cut_short_is_not_called_damaged)
{
    sh("mkdir -p spark/blockmgr-a/0c");
    sh("head -c 5000 $SAMPLES/lz4/blockmgr/" MAP_DATA " > spark/blockmgr-a/0c/rdd_0_0");
    mount_new("mnt", KEEPING);
    assert_text(problems_in("mnt", "damaged"), "true");
    sh("rm -r spark/blockmgr-a");
    assert_text(problems_in("mnt", "damaged"), "false");
}

MountTest(quarantine_watched, moves_the_files_on_the_disk)
{
    copy_hashed("lz4", "spark/blockmgr-a");
    flip_byte("spark/blockmgr-a/" MAP_DATA, 100);
    mount_new("mnt", KEEPING);
    assert_text(problems_in("--quarantine mnt", "quarantined"), "true");
    assert_number(sh_number("ls spark/blockmgr-a/lost+found | wc -l"), 3);
    sh("test ! -e spark/blockmgr-a/" MAP_DATA "; blockfs verify mnt");
    assert_contains(sh("blockfs gc --lost-and-found spark"), "Removed 3 files");
}

MountTest(quarantine_watched, leaves_a_kept_block_and_follows_no_link)
{
    copy_hashed("lz4", "spark/blockmgr-a");
    flip_byte("spark/blockmgr-a/" MAP_DATA, 100);
    sh("mkdir elsewhere; ln -s $PWD/elsewhere spark/blockmgr-a/lost+found");
    mount_new("mnt", KEEPING);
    assert_contains(sh_fails(1, "blockfs verify --quarantine mnt"), "cannot move");
    assert_contains(sh_fails(1, "blockfs verify --quarantine spark"), "cannot move");
    assert_text(sh("ls elsewhere"), "");
    sh("rm spark/blockmgr-a/" MAP_DATA);
    assert_contains(sh_fails(1, "blockfs verify --quarantine mnt"), "Spark has deleted");
}

MountTest(quarantine_watched, has_only_the_rights_of_the_caller)
{
    require_root();
    copy_hashed("lz4", "spark/blockmgr-a");
    flip_byte("spark/blockmgr-a/" MAP_DATA, 100);
    must(set_attribute("spark/blockmgr-a", "app", "app-1"));
    sh("chmod a+rx .; chmod -R a+rX,go-w spark; cp $(command -v blockfs) program");
    mount_new("mnt", "watch=spark,allow_other");
    assert_contains(sh_fails(1, AS_NOBODY "./program verify --quarantine mnt/shuffle"),
                    "lost+found: Permission denied");
    sh("test -e spark/blockmgr-a/" MAP_DATA "; chown -R 65534 spark");
    assert_text(problems_in("--quarantine mnt/views/apps/app-1/shuffle", "quarantined"), "true");
    sh(AS_NOBODY "rm -r spark/blockmgr-a");
}
