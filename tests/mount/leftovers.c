/* The folders that jobs left in a watched directory before the mount, in status and gc. */
#include "tests/support/watching.h"

#define UUID "-9b48c03e-abf7-48d3-a354-a366f17079e"
#define MANAGER "blockmgr" UUID "1"
#define SCRATCH "spark" UUID "2"
#define WORKER "spark" UUID "3"
#define EXECUTOR WORKER "/executor" UUID "4/blockmgr" UUID "5"

/* What a killed driver leaves: three files of 30 bytes in all. */
static void leave_a_job(void)
{
    sh(WITH_PUT "put spark/" MANAGER "/0c/rdd_0_0 0123456789;"
                "put spark/" SCRATCH "/userFiles/a.jar 0123456789;"
                " put spark/" SCRATCH "/pyspark/spill 0123456789");
}

static void leave_other_names(void)
{
    sh(WITH_PUT "for name in spark-events spark-warehouse spark-3.5.1 blockmgr-a " MANAGER ".old"
                " my-" SCRATCH " spark" UUID " spark" UUID
                "G; do put spark/$name/0c/rdd_0_0 x; done;"
                "put spark/spark" UUID "6 x; put outside/0c/rdd_0_0 x;"
                "ln -s ../outside spark/blockmgr" UUID "7");
}

static void await_count(int folders, int bytes)
{
    sh_eventually("blockfs status --json mnt |"
                  " jq -e '.watched[0].leftovers | .folders == %d and .bytes == %d'",
                  folders, bytes);
}

EventsTest(leftovers, are_counted_by_their_exact_names_and_age)
{
    leave_a_job();
    leave_other_names();
    sh(WITH_PUT "put spark/deeper/" EXECUTOR "/0c/rdd_0_0 12345");
    watch_new("spark", events, "");
    sh(WITH_PUT "sleep 0.02; put spark/blockmgr" UUID "8/0c/rdd_0_0 later");
    await_count(3, 35);
    assert_contains(sh("blockfs status mnt"), "3 folders (35B) from before the mount");
    assert_text(sh("awk '/^blockfs_watched_leftover/ { print $NF }' mnt/.blockfs/metrics"),
                "3\n35");
    sh("printf 12 >> spark/" SCRATCH "/userFiles/a.jar");
    await_count(3, 37);
    sh("rm -r spark/" MANAGER);
    assert_text(watch_field("leftovers.folders"), "2");
    await_count(2, 27);
}
