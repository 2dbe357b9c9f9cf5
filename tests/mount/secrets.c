/* A second user learns nothing from the mount that the disk hides from them. */
#include "tests/support/watching.h"

#define STATUS "mnt/.blockfs/status.json"
#define LOOK                                                                        \
    "bash -c 'cat mnt/.blockfs/*; find mnt/{shuffle,views/apps}; getfattr -d mnt/{" \
    "shuffle,views/rows}/blockmgr-*{,/0}; true' 2> /dev/null"

static void open_to_others(void)
{
    require_root();
    must(chmod(".", 0755));
}

static void assert_only_root_sees(const char *word)
{
    assert_contains(sh(LOOK), word);
    const char *seen = sh(AS_NOBODY LOOK);
    cr_assert(!strstr(seen, word), "%s", seen);
}

MountTest(secrets, a_watched_path_shows_only_to_those_who_could_find_and_enter_it)
{
    open_to_others();
    sh(WITH_PUT "mkdir -p open closed/secret,a,secret secret-b; chmod 700 closed secret-b;"
                "map unlisted/secret-c/blockmgr-a/0c; chmod 711 unlisted");
    mount_new("mnt", "watch=open,allow_other,watch=closed/secret\\,a\\,secret,keep=1h,"
                     "watch=secret-b,watch=unlisted/secret-c");
    assert_only_root_sees("secret,a");
    assert_only_root_sees("secret-b");
    assert_only_root_sees("secret-c");
    assert_text(sh(AS_NOBODY "jq -r '.options, (.watched[].path | split(\"/\")[-1])' " STATUS),
                "allow_other,keep=1h\nopen");
    assert_contains(sh(AS_NOBODY "grep watched_up mnt/.blockfs/metrics"), "/open\"");
    sh("chown 65534 unlisted/secret-c");
    assert_contains(sh(AS_NOBODY "jq '.managers[].source' " STATUS), "secret-c/blockmgr-a");
}

MountTest(secrets, a_closed_manager_tells_neither_its_application_nor_its_owner)
{
    open_to_others();
    watch_new("spark", "inotify", "allow_other");
    sh(WITH_PUT "for m in spark/blockmgr-w mnt/local/blockmgr-l; do map $m/0c; chmod 700 $m;"
                " for a in app app_name executor; do setfattr -n user.blockfs.$a -v hidden $m;"
                " done; done");
    assert_only_root_sees("hidden");
    assert_text(sh(AS_NOBODY "jq -c '[.managers[].pid]' " STATUS), "[null,null,null]");
}

MountTest(secrets, nor_does_the_name_of_an_open_one_with_the_same_id)
{
    open_to_others();
    sh(WITH_PUT
       "for m in spark/blockmgr-{a,b}; do map $m/0c; setfattr -n user.blockfs.app -v id $m;"
       "done; chown 1 spark/blockmgr-b; chmod 700 spark/blockmgr-b");
    watch_new("spark", "inotify", "allow_other");
    assert_text(sh("ls mnt/views/apps"), "id\nid@1");
    assert_text(sh(AS_NOBODY "ls mnt/views/apps mnt/views/apps/id/shuffle | grep -v :"),
                "id\n\nblockmgr-a");
}

MountTest(secrets, an_acl_closes_a_managers_attributes_too)
{
    open_to_others();
    sh(WITH_PUT "map spark/blockmgr-a/0c; cd spark; setfattr -n user.blockfs.app -v hidden *;"
                "setfacl -m u:65534:- *");
    watch_new("spark", "inotify", "allow_other");
    assert_only_root_sees("hidden");
}

MountTest(secrets, closed_files_in_an_open_folder_tell_neither_sizes_nor_schema)
{
    open_to_others();
    sh(WITH_PUT "map spark/blockmgr-a/0c; chmod 600 spark/*/0c/*.data");
    watch_new("spark", "inotify", "allow_other");
    sh("setfattr -n user.blockfs.schema -v 'hidden long' mnt/views/rows/blockmgr-a/0");
    assert_only_root_sees("hidden");
    const char *stat = AS_NOBODY "stat -c %s mnt";
    assert_contains(sh_fails(1, "%s/views/decoded/shuffle/blockmgr-a/shuffle_0_0_1", stat),
                    "denied");
    assert_text(sh("%s/shuffle/blockmgr-a/shuffle_0_0_1", stat), "6");
    sh("chmod 600 spark/*/0c/*.index");
    assert_contains(sh_fails(1, "%s/shuffle/blockmgr-a/shuffle_0_0_1", stat), "denied");
}

MountTest(secrets, a_store_that_has_lost_its_mode_is_closed_again)
{
    struct mount *mount = mount_new("mnt", "");
    must(chmod("mnt.store", 0755));
    mount_again(mount);
    assert_number(stat_of("mnt.store").st_mode & ALLPERMS, 0700);
}
