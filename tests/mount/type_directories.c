/* The fixed root, and which files in it are blocks. */
#include "tests/support/mount.h"

#include <stdio.h>
#include <sys/xattr.h>

#define UUID "9b48c03e-abf7-48d3-a354-a366f17079e5"

static const struct {
    const char *type;
    const char *name;
} blocks[] = {
    {"rdd", "rdd_1_2"},
    {"broadcast", "broadcast_1_piece0"},
    {"taskresult", "taskresult_1"},
    {"shuffle", "shuffle_1_2_0.data"},
    {"shuffle", "shuffle_1_2_0.checksum.CRC32"},
    {"shuffle", "shuffleMerged_app-1-2_0_0_0.meta"},
    {"shuffle", "shufflePush_1_2_3_4"},
    {"stream", "input-1-2"},
    {"stream", "python-stream-1-2"},
    {"temp", "temp_local_" UUID},
    {"temp", "temp_shuffle_" UUID},
    {"test", "test_a"},
    {"other", "python_worker_log_1_a_b_c"},
    {"other", "cache_a_b"},
};

MountTest(type_directories, take_their_own_blocks_and_send_others_on)
{
    struct mount *mount = mount_new("mnt", "");
    const size_t count = sizeof blocks / sizeof *blocks;
    for (size_t i = 0; i < count; i++) {
        const char *right = text("mnt/%s/%s", blocks[i].type, blocks[i].name);
        const char *wrong = text("mnt/%s/%s", i == 0 ? "test" : "rdd", blocks[i].name);
        write_file(right, "bytes");
        assert_text(attribute(right, "type"), blocks[i].type);
        assert_text(attribute(right, "manager"), "default");
        must_fail(EPERM, open(wrong, O_WRONLY | O_CREAT, 0644));
        assert_contains(sh("grep -F %s mnt.log", blocks[i].name), text("%s/", blocks[i].type));
        must_fail(EPERM, link(right, wrong));
        must_fail(EPERM, rename(right, wrong));
        assert_text(read_file(right), "bytes");
    }
    assert_number(mount_count(mount, "blocks"), count);
    must(mkdir("mnt/test/manager", 0755));
    must_fail(EPERM, rename("mnt/rdd/rdd_1_2", "mnt/test/manager/rdd_1_2"));
}

MountTest(type_directories, any_other_name_is_an_ordinary_file)
{
    struct mount *mount = mount_new("mnt", "");
    sh("cd mnt/rdd; for name in notes.txt .rdd_0_0.Xy12ab rdd_0_0~ rdd_00_1 RDD_0_0 "
       "shuffle_0_0_0.data." UUID "; do echo $name > $name; done");
    mount_again(mount);
    assert_number(sh_number("ls -A mnt/rdd | wc -l"), 6);
    assert_number(mount_count(mount, "blocks"), 0);

    must(rename("mnt/rdd/.rdd_0_0.Xy12ab", "mnt/rdd/rdd_0_0"));
    must(link("mnt/rdd/notes.txt", "mnt/rdd/rdd_0_1"));
    assert_number(mount_count(mount, "blocks"), 2);
    must(rename("mnt/rdd/rdd_0_0", "mnt/rdd/rdd_0_0.old"));
    must(unlink("mnt/rdd/rdd_0_1"));
    assert_number(mount_count(mount, "blocks"), 0);
    must_fail(ENODATA, getxattr("mnt/rdd/notes.txt", "user.blockfs.type", NULL, 0));
}

MountTest(type_directories, each_folder_is_a_manager)
{
    struct mount *mount = mount_new("mnt", "");
    sh("cd mnt/rdd; mkdir -p a/deeper 'b é'; for d in . a a/deeper 'b é'; do "
       "echo \"$d\" > \"$d/rdd_0_0\"; done");
    assert_number(mount_count(mount, "blocks"), 3);
    assert_text(attribute("mnt/rdd/b é/rdd_0_0", "manager"), "b é");
    must(rename("mnt/rdd/a", "mnt/rdd/c"));
    assert_text(attribute("mnt/rdd/c/rdd_0_0", "manager"), "c");
    must_fail(EPERM, rename("mnt/rdd/c", "mnt/shuffle/c"));
    mount_again(mount);
    assert_text(sh("blockfs status --json mnt | jq -r '.managers[].name' | sort"),
                "b é\nc\ndefault");
    assert_text(sh("cat mnt/rdd/{.,c,b*}/rdd_0_0"), ".\na\nb é");

    must(rename("mnt/rdd/c", "mnt/local/c"));
    assert_number(mount_count(mount, "blocks"), 2);
}

MountTest(type_directories, local_takes_any_name_at_any_depth)
{
    struct mount *mount = mount_new("mnt", "");
    sh("for d in {plain,mnt/local}/{.,rdd,spark-1/blockmgr-a/0e}; do mkdir -p $d;"
       "echo bytes | tee $d/{rdd_0_0,shuffle_0_0_0.data,broadcast_0,notes}; done");
    mount_again(mount);
    sh("diff -r plain mnt/local");
    must_fail(ENODATA, getxattr("mnt/local/rdd/rdd_0_0", "user.blockfs.type", NULL, 0));
}

MountTest(type_directories, the_root_is_fixed)
{
    mount_new("mnt", "");
    write_file("mnt/local/file", "");
    must_fail(EPERM, open("mnt/file", O_WRONLY | O_CREAT, 0644));
    must_fail(EPERM, mkdir("mnt/folder", 0755));
    must_fail(EPERM, symlink("rdd", "mnt/link"));
    must_fail(EPERM, rename("mnt/local/file", "mnt/file"));
    must_fail(EPERM, rmdir("mnt/rdd"));
    must_fail(EPERM, rename("mnt/rdd", "mnt/local/rdd"));
    must(mkdir("mnt/local/folder", 0755));
    must_fail(EPERM, rename("mnt/local/folder", "mnt/rdd"));
    assert_text(sh("ls mnt | xargs"),
                "broadcast local lost+found other rdd shuffle stream taskresult temp test");
    assert_number(stat_of("mnt/local").st_mode, S_IFDIR | 01777);
}

MountTest(type_directories, views_opens_by_name_but_is_not_listed)
{
    mount_new("mnt", "");
    cr_assert(S_ISDIR(stat_of("mnt/views").st_mode));
    sh("ls mnt/views");
    assert_text(sh("find mnt -name views"), "");
    sh_fails(1, "touch mnt/views/file");
    sh_fails(1, "rmdir mnt/views");
    sh_fails(1, "echo > mnt/.blockfs/status.json");
}

/* fts, as in the commands, passes over the directories that a link count leaves out. */
MountTest(type_directories, the_root_counts_each_directory_that_it_lists)
{
    mount_new("mnt", "");
    assert_number(stat_of("mnt").st_nlink, sh_number("ls -a mnt | wc -l"));
    write_file("mnt/broadcast/broadcast_9", "value");
    assert_text(sh("blockfs cat mnt broadcast_9"), "value");
}
