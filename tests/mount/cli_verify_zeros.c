/* blockfs verify, on zeros that no checksum covers, and on blocks that are still being written. */
#include "tests/mount/cli_verify_files.h"

#define JAVA_PARTITION "rdd_1_0"
#define PYTHON_PARTITION "rdd_3_0"
#define CANNOT_TELL "Cannot tell whether the zeros in 1 block"

enum {
    PAGE = 4096
};

enum place {
    START,
    MIDDLE,
    END,
    EVERYWHERE,
    PLACE_COUNT
};

static void put_zeros(const char *path, enum place place)
{
    long long size = stat_of(path).st_size;
    long long count = place == EVERYWHERE ? size : PAGE;
    long long offset = place == MIDDLE ? size / 2 : place == END ? size - count : 0;
    sh("head -c %lld /dev/zero | dd of=%s oflag=seek_bytes seek=%lld conv=notrunc", count, path,
       offset);
}

/* What verify says of the folder d while one of its files has zeros. */
static const char *with_zeros(const char *name, enum place place, const char *fields)
{
    sh("cp d/%s sound", name);
    put_zeros(text("d/%s", name), place);
    const char *problems = problems_in("d", fields);
    sh("mv sound d/%s", name);
    return problems;
}

MountTest(verify_zeros, in_a_cached_partition_or_a_broadcast)
{
    copy_flat("cache", "d");
    for (enum place place = START; place < PLACE_COUNT; place++) {
        assert_text(with_zeros(JAVA_PARTITION, place, "block damaged"), "rdd_1_0 true");
        assert_text(with_zeros(PYTHON_PARTITION, place, "block damaged"), "rdd_3_0 false");
        assert_text(with_zeros("broadcast_0", place, "block damaged"), "broadcast_0 true");
        assert_text(with_zeros("broadcast_0_piece0", place, "block damaged"), "broadcast_0 true");
    }
    assert_text(with_zeros("rdd_1_1", EVERYWHERE, "block damaged"), "rdd_1_1 true");
    must(unlink("d/broadcast_0_piece0"));
    assert_text(with_zeros("broadcast_0_piece1", MIDDLE, "block"), "broadcast_0_piece1");
}

/* The last shuffle of each sample has incompressible bytes, which a codec stores as they are. */
MountTest(verify_zeros, in_a_shuffle_without_checksums)
{
    const char *codecs[] = {"lz4", "zstd", "snappy", "lzf"};
    for (size_t i = 0; i < sizeof codecs / sizeof *codecs; i++) {
        copy_flat(codecs[i], "d");
        sh("rm d/*.checksum.*");
        for (enum place place = START; place < PLACE_COUNT; place++) {
            assert_contains(with_zeros("shuffle_0_0_0.data", place, "block"), "shuffle_0_0_");
            assert_contains(with_zeros("shuffle_2_14_0.data", place, "block"), "shuffle_2_14_");
        }
        assert_contains(with_zeros("shuffle_0_2_0.data", EVERYWHERE, "damaged"), "true");
        assert_text(with_zeros("shuffle_0_0_0.index", EVERYWHERE, "damaged"), "true");
    }
}

MountTest(verify_zeros, that_may_be_nulls_are_named_and_no_problem)
{
    copy_flat("cache", "d");
    sh("head -c 1000 /dev/zero > d/rdd_7_0; printf '\\3\\1a\\342' > d/rdd_7_1");
    struct outcome outcome = sh_try("blockfs verify d");
    assert_number(outcome.status, 0);
    assert_contains(outcome.out, CANNOT_TELL);
    assert_contains(outcome.err, "d/rdd_7_0");
}

MountTest(verify_zeros, are_not_judged_by_another_jobs_blocks)
{
    copy_flat("cache", "a");
    sh("mkdir b; head -c 1000 /dev/zero > b/" JAVA_PARTITION);
    assert_contains(sh("blockfs verify a b"), CANNOT_TELL);
    must(unlink("a/" JAVA_PARTITION));
    assert_text(problems_in("a b", "path damaged"), "b/rdd_1_0 false");
}

/* The class has a long field, which its writeObject() leaves out for a block of 20 zeros. */
MountTest(verify_zeros, may_be_what_a_class_writes_for_itself)
{
    sh("{ printf '\\xac\\xed\\0\\5sr\\0\\1A12345678\\3\\0\\1J\\0\\1fxpw\\x14';"
       "head -c 20 /dev/zero; printf x; } > rdd_0_0");
    assert_text(problems_in(".", "block"), "");
    sh("head -c 20 /dev/zero | { printf '\\xac\\xed\\0\\5'; cat; } > rdd_0_0");
    assert_contains(problems_in(".", "problem"), "Java's serializer writes none, at offset 4");
}

static void assert_waits_for_writer(const char *folder, const char *given)
{
    sh("mkdir -p %s; head -c 40000 \"$SAMPLES\"/cache/*/*/broadcast_0 > part", folder);
    int fd = start_file(text("%s/rdd_0_0", folder), "");
    sh("cat part >> %s/rdd_0_0", folder);
    assert_contains(sh("blockfs verify %s", given), "Passed over 1 temporary");
    must(close(fd));
    assert_text(problems_in(given, "block damaged"), "rdd_0_0 true");
}

MountTest(verify_writers, of_a_cached_partition_are_waited_for)
{
    assert_waits_for_writer("plain/blockmgr-a/0e", "plain");
    sh("mkdir spark");
    mount_new("mnt", "watch=spark");
    assert_waits_for_writer("spark/blockmgr-a/0e", "mnt/rdd");
}

MountTest(verify_writers, that_another_user_cannot_see_leave_a_doubt)
{
    require_root();
    sh("mkdir d; head -c 40000 \"$SAMPLES\"/cache/*/*/broadcast_0 > d/rdd_0_0;"
       "cp \"$(command -v blockfs)\" .; chmod -R a+rX .");
    assert_contains(sh_try(AS_NOBODY "./blockfs verify d").out, "may still be writing");
}
