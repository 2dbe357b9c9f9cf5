/* Applications: joins between their managers, and views/apps. */
#include "tests/support/mount.h"

#define APPS "mnt/views/apps"

/* The samples' shuffles have these segments, by reducer. */
#define EXPECTED(sample)                                                                  \
    "awk -F'\\t' '$1 ~ /^shuffle_[0-9]+_[0-9]+_[0-9]+$/ && $2 > 0 { split($1, n, \"_\");" \
    "  print $3 \"  \" n[2] \"/\" n[4] \"/\" $1 }' \"$SAMPLES/" sample "/expected.tsv\" | sort"

static const char *segments_in(const char *reducers)
{
    return sh("cd %s; find * -type f | xargs sha256sum | sort", reducers);
}

/* Lays a sample out as three disks could hold it, with no index beside its data file. */
static void spread(const char *sample, const char *top, const char *app)
{
    sh("for k in index data checksum; do m=%s/blockmgr-%s-$k; mkdir -p $m/00;"
       "  cp \"$SAMPLES\"/%s/blockmgr/*/*.$k* $m/00; setfattr -n user.blockfs.app -v %s $m; done",
       top, app, sample, app);
}

static struct mount *mount_watching(const char *more_options)
{
    sh("mkdir disk");
    return mount_new("mnt", text("watch=%s/disk,reserve=0%s", sh("pwd"), more_options));
}

/* Two tests. The body gets the folder in which to make managers. */
#define SourcesTest(suite, name)                                                              \
    static void suite##_##name##_body(struct mount *mount, const char *top);                  \
    MOUNT_CASE(suite, name##_local, suite##_##name##_body(mount_new("mnt", ""), "mnt/local")) \
    MOUNT_CASE(suite, name##_watched, suite##_##name##_body(mount_watching(""), "disk"))      \
    static void suite##_##name##_body(struct mount *mount __attribute__((unused)), const char *top)

/* A map with one reducer, whose index states `size` bytes, from 0 to 9. */
static void write_index(const char *manager, int size)
{
    sh("mkdir -p %s/00; { head -c 15 /dev/zero; printf '\\x0%d'; } > %s/00/shuffle_0_0_0.index",
       manager, size, manager);
}

static void write_data(const char *manager, const char *bytes)
{
    sh("mkdir -p %s/00; printf %s > %s/00/shuffle_0_0_0.data", manager, bytes, manager);
}

static void label(const char *app, const char *managers)
{
    sh("setfattr -n user.blockfs.app -v %s %s", app, managers);
}

SourcesTest(apps, join_disks_and_never_mix_two_runs)
{
    spread("lz4", top, "one");
    spread("zstd", top, "two");
    assert_text(sh("ls " APPS " | xargs; ls " APPS "/one | xargs; ls " APPS "/two/shuffle | xargs"),
                "one two\nreducers rows shuffle\n"
                "blockmgr-two-checksum blockmgr-two-data blockmgr-two-index");
    assert_text(segments_in(APPS "/one/reducers"), sh(EXPECTED("lz4")));
    assert_text(segments_in("mnt/views/reducers/blockmgr-two-index"), sh(EXPECTED("zstd")));
    sh("blockfs cat --decode \"$SAMPLES/lz4\" shuffle_0_0_1 > plain;"
       "cmp plain mnt/views/decoded/shuffle/blockmgr-one-index/shuffle_0_0_1");
    must_fail(ENOENT, access(APPS "/one/shuffle/blockmgr-two-data", F_OK));
    mount_again(mount);
    assert_text(segments_in(APPS "/two/reducers"), sh(EXPECTED("zstd")));
}

SourcesTest(apps, join_only_the_one_file_of_the_stated_size)
{
    const char *range = "mnt/shuffle/blockmgr-i/shuffle_0_0_0";
    write_index(text("%s/blockmgr-i", top), 3);
    write_data(text("%s/blockmgr-a", top), "long");
    write_data(text("%s/blockmgr-b", top), "one");
    write_data(text("%s/blockmgr-c", top), "two");
    label("job", text("%s/blockmgr-i", top));
    label("other", text("%s/blockmgr-[abc]", top));
    must_fail(ENOENT, access(range, F_OK));
    label("job", text("%s/blockmgr-a", top));
    must_fail(EIO, access(range, F_OK));
    label("job", text("%s/blockmgr-b", top));
    assert_text(read_file(range), "one");
    label("job", text("%s/blockmgr-c", top));
    must_fail(EIO, access(range, F_OK));
    assert_contains(sh_fails(1, "cat " APPS "/job/reducers/0/0/*"), "Input/output");
    sh("rm %s/blockmgr-b/00/*", top);
    assert_text(sh("cat " APPS "/job/reducers/0/0/*"), "two");

    write_index(text("%s/blockmgr-c", top), 3);
    must_fail(EIO, access(range, F_OK));
    assert_text(sh("ls " APPS "/job/reducers/0/0"), "shuffle_0_0_0");
    must_fail(EIO, access(APPS "/job/reducers/0/0/shuffle_0_0_0", F_OK));
    assert_text(read_file(APPS "/job/shuffle/blockmgr-c/shuffle_0_0_0"), "two");
}

MountTest(apps, take_a_process_for_one_and_prefer_its_own_data)
{
    mount_new("mnt", "");
    must(mkdir("mnt/local/blockmgr-i", 0755));
    must(mkdir("mnt/local/blockmgr-d", 0755));
    write_index("mnt/local/blockmgr-i", 3);
    write_data("mnt/local/blockmgr-d", "own");
    const char *app = sh("ls " APPS);
    assert_contains(app, text("pid-%d-", getpid()));
    assert_text(read_file(text(APPS "/%s/reducers/0/0/shuffle_0_0_0", app)), "own");
    assert_text(attribute(text(APPS "/%s/shuffle/blockmgr-i", app), "app"), app);

    write_data("mnt/local/blockmgr-e", "not");
    label("job", "mnt/local/blockmgr-*");
    assert_text(sh("ls " APPS), "job");
    assert_text(read_file(APPS "/job/reducers/0/0/shuffle_0_0_0"), "own");
}

SourcesTest(apps, keep_users_apart)
{
    require_root();
    mount->options = text("%s%sallow_other", mount->options, mount->options[0] ? "," : "");
    mount_again(mount);
    write_index(text("%s/blockmgr-i", top), 3);
    write_data(text("%s/blockmgr-d", top), "one");
    label("job", text("%s/blockmgr-*", top));
    sh("chmod 755 .; chmod 700 %s/blockmgr-d/00", top);
    const char *range = "mnt/shuffle/blockmgr-i/shuffle_0_0_0";
    assert_contains(sh_fails(1, AS_NOBODY "cat %s", range), "Permission denied");
    sh("chmod 755 %s/blockmgr-d/00; chmod 600 %s/blockmgr-d/00/*", top, top);
    assert_contains(sh_fails(1, AS_NOBODY "cat %s", range), "Permission denied");
    sh("chmod 644 %s/blockmgr-d/00/*", top);
    assert_text(sh(AS_NOBODY "cat %s", range), "one");

    sh("chown 65534 %s/blockmgr-d; chmod 700 %s/blockmgr-i", top, top);
    must_fail(ENOENT, access(range, F_OK));
    assert_text(sh("cd " APPS "; echo */shuffle/*"),
                "job/shuffle/blockmgr-i job@65534/shuffle/blockmgr-d");
    assert_text(sh("cd " APPS ";" AS_NOBODY "sh -c 'echo */shuffle/*'"), "job/shuffle/blockmgr-d");
    assert_text(sh(AS_NOBODY "cat mnt/.blockfs/status.json | jq -c '[.apps[].managers]'"),
                "[[\"blockmgr-d\"]]");
    assert_number(sh_number(AS_NOBODY "grep -c ^blockfs_app_blocks mnt/.blockfs/metrics"), 1);
}

static const char *skew_of(const char *folder)
{
    return sh("blockfs skew --json %s | jq -ce '[.shuffle, .maps, .bytes]'", folder);
}

MountTest(apps, give_a_copy_that_verifies_and_joins_again)
{
    mount_watching("");
    spread("lz4", "mnt/local", "one");
    spread("zstd", "mnt/local", "two");
    const char *expected = skew_of("\"$SAMPLES/lz4\"");
    assert_text(skew_of(APPS "/one"), expected);
    sh("rsync -aX " APPS "/one/shuffle/ archive/");
    assert_text(skew_of("archive"), expected);
    assert_text(sh("blockfs verify " APPS "/one 2>&1"), sh("blockfs verify archive 2>&1"));
    sh("blockfs cat \"$SAMPLES/lz4\" shuffle_0_0_1 > segment;"
       "blockfs cat " APPS "/one shuffle_0_0_1 | cmp - segment;"
       "blockfs cat " APPS "/one/shuffle/blockmgr-one-index/shuffle_0_0_1 | cmp - segment;"
       "blockfs cat mnt/shuffle/blockmgr-one-index/shuffle_0_0_1 | cmp - segment");
    sh("rm -r mnt/local/*; mv archive disk");
    assert_text(sh("ls " APPS), "one");
    assert_text(segments_in(APPS "/one/reducers"), sh(EXPECTED("lz4")));
}

MountTest(apps, last_as_long_as_their_kept_blocks)
{
    struct mount *mount = mount_watching(",keep=1h");
    spread("lz4", "disk", "one");
    assert_text(sh("ls " APPS "; rm -r disk/blockmgr-*"), "one");
    assert_text(segments_in(APPS "/one/reducers"), sh(EXPECTED("lz4")));
    mount_again(mount);
    assert_text(segments_in(APPS "/one/reducers"), sh(EXPECTED("lz4")));
}

MountTest(apps, show_a_block_read_only)
{
    mount_new("mnt", "");
    sh("mkdir mnt/rdd/m; printf abc > mnt/rdd/m/rdd_0_0");
    label("job", "mnt/rdd/m");
    const char *block = APPS "/job/rdd/m/rdd_0_0";
    assert_text(read_file(block), "abc");
    must_fail(EROFS, open(block, O_WRONLY));
    must_fail(EROFS, unlink(block));
    must_fail(EROFS, chmod(block, 0600));
    sh("printf def >> mnt/rdd/m/rdd_0_0");
    assert_text(read_file(block), "abcdef");
}

MountTest(apps, have_a_folder_whatever_their_id)
{
    const char *ids[] = {
        "..", "a/b", "a%2Fb", "x@0\n\"", sh("printf %%0300d 1"), sh("printf %%0300d 2"), "\xff"};
    mount_new("mnt", "");
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) {
        write_data(text("mnt/local/blockmgr-%zu", i), "x");
        must(set_attribute(text("mnt/local/blockmgr-%zu", i), "app", ids[i]));
    }
    assert_text(sh("ls " APPS " | LC_ALL=C grep '^[%%ax]' | LC_ALL=C sort | paste -sd\" \""),
                "%2E. %FF a%252Fb a%2Fb x%400%0A\"");
    assert_number(sh_number("cat " APPS "/*/shuffle/*/* | wc -c"), 7);
    assert_text(attribute(APPS "/a%2Fb/shuffle/blockmgr-1", "app"), "a/b");
    assert_number(sh_number("blockfs status --json mnt | jq -r '.apps[].folder' |"
                            "  while read -r f; do ls -d " APPS "/\"$f\"; done | wc -l"),
                  7);
}

SourcesTest(apps, move_their_times_with_their_listings)
{
    const char *times = "stat -c %y " APPS "/job/{,shuffle,reducers/0/0} "
                        "mnt/views/reducers/blockmgr-i/0/0 " APPS;
    write_index(text("%s/blockmgr-i", top), 3);
    label("job", text("%s/blockmgr-i", top));
    sh("%s > before", times);
    write_data(text("%s/blockmgr-d", top), "one");
    label("job", text("%s/blockmgr-d", top));
    sh("%s > after", times);
    assert_text(sh("paste before after | awk -F'\\t' '$1 < $2' | wc -l"), "5");
    assert_text(sh("ls " APPS "/job/reducers/0/0"), "shuffle_0_0_0");
}

MountTest(apps, lead_the_status)
{
    mount_watching(",events=inotify,keep=1h");
    write_index("disk/blockmgr-i", 3);
    write_data("disk/blockmgr-d", "one");
    label("job", "disk/blockmgr-*");
    sh("setfattr -n user.blockfs.app_name -v 'Word count' disk/blockmgr-d;"
       "ls mnt/shuffle; rm disk/blockmgr-d/00/*");
    assert_text(sh("blockfs status --json mnt | jq -c '.apps[] |"
                   "  [.folder, .app, .app_name, (.managers | sort), .blocks, .disk_bytes,"
                   "   .kept.blocks, .types.shuffle.blocks]'"),
                "[\"job\",\"job\",\"Word count\",[\"blockmgr-d\",\"blockmgr-i\"],2,19,1,2]");
    const char *screen = sh("blockfs status mnt | tr -s ' '");
    assert_contains(screen, "\n\nAPP MANAGERS BLOCKS MEMORY DISK KEPT NAME\n"
                            "job 2 2 0B 19B 3B Word count\n\n");
    assert_contains(screen, text("Watching %s/disk by inotify, 1 kept (", sh("pwd")));
    const char *metrics = sh("sed 's/mount=\"[^\"]*\",//' mnt/.blockfs/metrics");
    assert_contains(metrics, "\nblockfs_app_bytes{app=\"job\"} 19\n");
    assert_contains(metrics,
                    text("\nblockfs_watched_kept_blocks{directory=\"%s/disk\"} 1\n", sh("pwd")));
}

MountTest(apps, have_a_bounded_number_of_series)
{
    mount_new("mnt", "");
    for (int i = 1; i <= 25; i++) {
        must(mkdir(text("mnt/rdd/m%d", i), 0755));
        must(set_attribute(text("mnt/rdd/m%d", i), "app", text("app%d", i)));
        write_file(text("mnt/rdd/m%d/rdd_0_0", i), text("%*d", i, 0));
    }
    sh_eventually("grep -q '^blockfs_app_bytes.*app=\"app25\"} 25' mnt/.blockfs/metrics");
    assert_number(sh_number("grep -c ^blockfs_app_bytes mnt/.blockfs/metrics"), 21);
    assert_contains(sh("grep ^blockfs_app_bytes mnt/.blockfs/metrics"), "app=\"@others\"} 15");
    assert_between(sh_number("blockfs status mnt | wc -l"), 1, 22);
    assert_contains(sh("blockfs status mnt | grep -A1 ^APP"), "\napp25 ");
}
