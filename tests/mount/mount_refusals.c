/* What `blockfs mount` and `blockfs umount` refuse: each names the cause and changes nothing. */
#include "tests/support/mount.h"

static const char *fingerprint(const char *folder)
{
    return sh("find %s -printf '%%p %%M\\n' -type f -exec sha256sum {} + | sort", folder);
}

static void assert_not_mounted(const char *point)
{
    sh_fails(1, "findmnt %s", point);
}

MountTest(mount_refusals, a_mount_point_that_is_missing_or_a_file)
{
    require_mounts();
    assert_contains(sh_fails(2, "blockfs mount store absent"), "absent");
    sh_fails(2, "blockfs mount store absent 2> error");
    sh("grep -Ei 'no such|not exist' error");
    assert_contains(sh_fails(2, "touch file; blockfs mount store file"), "not a directory");
    must_fail(ENOENT, access("store", F_OK));
}

MountTest(mount_refusals, a_mount_point_that_is_busy)
{
    struct mount *mount = mount_new("mnt", "");
    assert_contains(sh_fails(1, "blockfs mount second mnt"), "already");
    assert_number(mount_count(mount, "pid"), mount->pid);
    must_fail(ENOENT, access("second", F_OK));
}

MountTest(mount_refusals, a_store_in_use)
{
    struct mount *mount = mount_new("mnt", "");
    write_file("mnt/rdd/rdd_0_0", "bytes");
    sh("mkdir second; ln -s mnt.store link");
    assert_contains(sh_fails(1, "blockfs mount mnt.store second"), "in use");
    assert_contains(sh_fails(1, "blockfs mount -f link second"), "in use");
    assert_not_mounted("second");
    mount_again(mount);
    assert_text(read_file("mnt/rdd/rdd_0_0"), "bytes");
}

MountTest(mount_refusals, a_folder_that_is_not_a_store)
{
    require_mounts();
    sh("mkdir mnt papers foreign junk; echo mine > papers/letter; seq 1000 > junk/catalog.db;"
       "sqlite3 foreign/catalog.db 'create table books(title)'");
    const char *before = fingerprint("papers foreign junk");
    assert_contains(sh_fails(2, "blockfs mount papers mnt"), "not a");
    assert_contains(sh_fails(2, "blockfs mount foreign mnt"), "foreign");
    assert_contains(sh_fails(2, "blockfs mount junk mnt"), "junk");
    assert_contains(sh_fails(2, "blockfs mount papers/letter mnt"), "not a directory");
    assert_text(fingerprint("papers foreign junk"), before);
    assert_not_mounted("mnt");
}

MountTest(mount_refusals, a_store_that_its_own_mount_would_hide)
{
    require_mounts();
    must(mkdir("mnt", 0755));
    assert_contains(sh_fails(2, "blockfs mount mnt mnt"), "store");
    assert_contains(sh_fails(2, "blockfs mount mnt/store mnt"), "store");
    assert_text(sh("ls -A mnt"), "");
}

MountTest(mount_refusals, arguments_that_are_swapped)
{
    struct mount *mount = mount_new("mnt", "");
    assert_contains(sh_fails(2, "blockfs mount mnt mnt.store"), "swapped");
    mount_stop(mount);
    assert_contains(sh_fails(2, "blockfs mount mnt mnt.store"), "swapped");
    assert_contains(sh_fails(2, "blockfs mount mnt new.store"), "comes first");
    assert_text(sh("ls -A mnt"), "");
}

MountTest(mount_refusals, a_store_of_a_newer_format)
{
    struct mount *mount = mount_new("mnt", "");
    write_file("mnt/rdd/rdd_0_0", "bytes");
    mount_stop(mount);
    long long version = sh_number("sqlite3 mnt.store/catalog.db 'pragma user_version'");
    sh("sqlite3 mnt.store/catalog.db 'pragma user_version = %lld'", version + 1);
    const char *before = fingerprint("mnt.store");
    assert_contains(sh_fails(1, "blockfs mount mnt.store mnt"), "newer");
    assert_text(fingerprint("mnt.store"), before);

    sh("sqlite3 mnt.store/catalog.db 'pragma user_version = %lld'", version);
    mount_start(mount);
    assert_text(read_file("mnt/rdd/rdd_0_0"), "bytes");
}

MountTest(mount_refusals, a_user_with_no_right_to_the_device)
{
    require_root();
    require_mounts();
    if (sh_try(AS_NOBODY "test -w /dev/fuse").status == 0)
        cr_skip_test("every user may open /dev/fuse here");
    sh("cp \"$(command -v blockfs)\" .; mkdir mnt; chown 65534 . mnt");
    const char *message = sh_fails(1, AS_NOBODY "./blockfs mount store mnt");
    assert_contains(message, "/dev/fuse");
    assert_contains(message, "permission");
    assert_not_mounted("mnt");
}

MountTest(mount_refusals, root_without_the_capability)
{
    require_root();
    const char *as_in_a_pod = "setpriv --bounding-set=-sys_admin --inh-caps=-sys_admin blockfs";
    mount_new("mnt", "");
    assert_contains(sh_fails(1, "mkdir other; %s mount store other", as_in_a_pod), "CAP_SYS_ADMIN");
    assert_contains(sh_fails(1, "%s umount mnt", as_in_a_pod), "CAP_SYS_ADMIN");
}

MountTest(mount_refusals, wrong_usage)
{
    must(mkdir("mnt", 0755));
    const char *mistakes[][2] = {
        {"-o memroy=1G", "memroy"},   {"-o ro,nonsense", "nonsense"}, {"--nonsense", "nonsense"},
        {"-o memory=lots", "lots"},   {"-o memory=", "memory"},       {"-o memory=-1", "-1"},
        {"-o disk=1.2.3G", "1.2.3G"}, {"-o disk=512Q", "512Q"},       {"-o memory=99E", "99E"},
        {"third", "mount"},
    };
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
        assert_contains(sh_fails(2, "blockfs mount store mnt %s", mistakes[i][0]), mistakes[i][1]);
    assert_contains(sh_fails(2, "blockfs mount store"), "mount");
    assert_contains(sh_fails(2, "blockfs umount"), "umount");
    must_fail(ENOENT, access("store", F_OK));
}

MountTest(mount_refusals, unmounting_what_is_busy)
{
    struct mount *mount = mount_new("mnt", "");
    int fd = start_file("mnt/rdd/rdd_0_0", "before");
    assert_contains(sh_fails(1, "blockfs umount mnt"), "busy");
    write_text(fd, " after");
    must(close(fd));
    mount_again(mount);
    assert_text(read_file("mnt/rdd/rdd_0_0"), "before after");
}

MountTest(mount_refusals, unmounting_what_is_no_mount_of_ours)
{
    assert_contains(sh_fails(1, "mkdir plain; blockfs umount plain"), "plain");
    assert_contains(sh_fails(1, "blockfs umount absent"), "absent");
    require_root();
    require_mounts();
    sh("mount -t tmpfs none plain; touch plain/file");
    assert_contains(sh_fails(1, "blockfs umount plain"), "not");
    sh("test -e plain/file; umount plain");
}
