/* blockfs gc on lost+found, and the commands on a bind mount. owners.c has the rest of gc. */
#include "tests/mount/cli_rows.h"
#include "tests/mount/cli_verify_files.h"

#define TEMP_BLOCK "0e/temp_local_9b48c03e-abf7-48d3-a354-a366f17079e5"

MountTest(gc, clears_lost_and_found_on_request)
{
    mount_new("mnt", "");
    cr_assert_null(strstr(sh("blockfs status mnt"), "lost+found"));
    sh("mkdir -p mnt/local/blockmgr-dead/0e mnt/test/tree; cd mnt; touch "
       "local/blockmgr-dead/" TEMP_BLOCK ";"
       "echo old > test/tree/old; echo newer > test/new; touch -d '3 days ago' test/tree/old;"
       "mv test/* lost+found");
    sh_eventually("blockfs status mnt | grep -F 'lost+found 2 files'");
    assert_contains(sh("blockfs gc --lost-and-found --dry-run mnt"), "Would remove 2 files (10B)");
    assert_text(fields_of(sh("blockfs gc --json --lost-and-found --older-than 2d mnt"),
                          "manager bytes removed"),
                "null 4 true");
    assert_text(sh("ls mnt/lost+found"), "new");
    sh("test -e mnt/local/blockmgr-dead/" TEMP_BLOCK "; blockfs gc --older-than 0 mnt");
    assert_text(sh("ls mnt/lost+found"), "new");
    assert_contains(sh("blockfs gc --lost-and-found mnt"), "Removed 1 file (6B)");
    assert_text(sh("ls mnt/lost+found"), "");
}

MountTest(gc, clears_only_what_quarantine_left_in_a_plain_folder)
{
    for (int i = 0; i < 2; i++) {
        copy_hashed("lz4", "disk/blockmgr-a");
        flip_byte("disk/blockmgr-a/" MAP_DATA, 100);
        sh_fails(1, "blockfs verify --quarantine disk");
    }
    sh("mkdir disk/lost+found; touch 'disk/lost+found/#12'");
    const char *others = sh("find disk -type f ! -path '*-a/lost+found/*' | sort");
    assert_contains(sh("blockfs gc --lost-and-found --older-than 1h disk"), "Removed 0 files");
    assert_contains(sh("blockfs gc --lost-and-found -n disk/*/lost+found/"),
                    "Would remove 6 files");
    assert_contains(sh("blockfs gc --lost-and-found disk"), "Removed 6 files");
    assert_text(sh("find disk -type f | sort"), others);
}

MountTest(gc, an_age_without_a_unit_removes_nothing)
{
    mount_new("mnt", "");
    sh("mkdir mnt/local/blockmgr-dead; touch -d '1 minute ago' mnt/local/blockmgr-dead");
    assert_contains(sh_fails(2, "blockfs gc --older-than 2 mnt"), "'2' needs a unit");
    assert_text(sh("ls mnt/local"), "blockmgr-dead");
    assert_text(sh("blockfs gc --older-than 2s mnt 2>&1 >out"), "");
    assert_text(sh("ls mnt/local"), "");
}

/* Runs a command where `bound` is a bind mount of a part of mnt, after `then`. */
static const char *with_bound(const char *part, const char *then, const char *command)
{
    return text("mkdir -p bound; unshare --mount sh -ec 'mount --bind mnt/%s bound; %s; %s'", part,
                then, command);
}

MountTest(bind_mount, of_local_serves_status_and_gc)
{
    require_root();
    struct mount *mount = mount_new("mnt", "");
    const char *settings[] = {"true", "umount -l mnt"}; /* the second is a container's */
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        sh("mkdir -p mnt/local/blockmgr-dead/0e; touch mnt/local/blockmgr-dead/" TEMP_BLOCK);
        assert_contains(
            sh("%s", with_bound("local", settings[i], "blockfs status bound/blockmgr-dead")),
            text("pid %d", mount->pid));
        assert_contains(sh("%s", with_bound("local", settings[i], "blockfs gc bound")),
                        "/bound/blockmgr-dead/" TEMP_BLOCK);
        sh("%s", with_bound("local", settings[i], "blockfs gc --older-than 0 bound"));
        assert_text(sh("ls -A mnt/local"), "");
    }
    sh("%s", with_bound("rdd", "true", "blockfs status bound"));
    assert_contains(sh_fails(1, "%s", with_bound("rdd", "umount -l mnt", "blockfs status bound")),
                    "bind its root or local/");
    assert_contains(sh_fails(1, "%s", with_bound("local", "true", "blockfs import $SAMPLES bound")),
                    "only a part");
}

MountTest(bind_mount, of_local_serves_quarantine)
{
    require_root();
    mount_new("mnt", "");
    copy_hashed("lz4", "mnt/local/blockmgr-a");
    flip_byte("mnt/local/blockmgr-a/" MAP_DATA, 100);
    sh_fails(1, "%s", with_bound("local", "true", "blockfs verify --quarantine bound"));
    assert_number(sh_number("ls mnt/local/blockmgr-a/lost+found | wc -l"), 3);
    assert_contains(
        sh_fails(1, "%s",
                 with_bound("local", "umount -l mnt", "blockfs gc -n --lost-and-found bound")),
        "out of reach");
    assert_contains(sh("%s", with_bound("local", "true", "blockfs gc --lost-and-found bound")),
                    "Removed 3 files");
}
