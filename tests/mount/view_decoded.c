/* views/decoded, against what Spark's own decoder gave. */
#include "tests/support/mount.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <zstd.h>

#define DECODED "mnt/views/decoded"
#define JOINED_SUM "sed -n 's/^joined.*decoded_sha256=//p' \"$SAMPLES/cache/case.txt\""

static const char *sum_of(const char *path)
{
    return sh("sha256sum < %s | cut -c-64", path);
}

PathsTest(decoded, every_row_of_the_samples_matches, "")
{
    sh("for table in \"$SAMPLES\"/*/expected.tsv; do case=$(basename \"$(dirname \"$table\")\");"
       "  blockfs import \"$SAMPLES/$case\" mnt --manager $case;"
       "  awk -v c=$case 'NR > 1 && $4 != \"-\" { split($1, t, /[_A-Z]/);"
       "    print \"" DECODED "/\" t[1] \"/\" c \"/\" $1, $4, $5 }' \"$table\" >> expected; done");
    sh("cut -d' ' -f1 expected > paths; paste -d' ' <(xargs stat -c '%%n %%s' < paths)"
       " <(xargs sha256sum < paths | cut -c-64) | diff expected -");
    cr_assert_gt(sh_number("wc -l < paths"), 350);
}

MountTest(decoded, lists_what_the_type_directories_list)
{
    mount_new("mnt", "");
    sh("blockfs import \"$SAMPLES/zstd\" mnt; cp -r \"$SAMPLES/lzf/blockmgr\" "
       "mnt/local/blockmgr-a");
    assert_text(sh("ls " DECODED " | xargs"),
                "broadcast other rdd shuffle stream taskresult temp test");
    sh("(cd mnt; find shuffle) | sort > names; (cd " DECODED
       "; find shuffle) | sort | diff names -");
    sh("cp -r " DECODED "/shuffle copy; mkdir unpacked; tar -C " DECODED
       " -cS shuffle | tar -C unpacked -x;"
       "diff -r copy unpacked/shuffle; cmp copy/shuffle_0_0_0.index "
       "mnt/shuffle/shuffle_0_0_0.index");
    must_fail(EROFS, open(DECODED "/shuffle/shuffle_0_0_0.data", O_WRONLY));
}

MountTest(decoded, joins_a_broadcast_in_numeric_order)
{
    struct mount *mount = mount_new("mnt", "");
    sh("blockfs import \"$SAMPLES/cache\" mnt; cd mnt/broadcast; split -d -b 3000 broadcast_0 part;"
       "for part in part*; do mv $part broadcast_1_piece$((10#${part#part})); done");
    assert_text(sh("ls " DECODED "/broadcast | xargs"), "broadcast_0 broadcast_1");
    must(unlink("mnt/broadcast/broadcast_0"));
    assert_text(sh("ls " DECODED "/broadcast | xargs"), "broadcast_0 broadcast_1");
    assert_text(sum_of(DECODED "/broadcast/broadcast_0"), sh(JOINED_SUM));
    assert_text(sum_of(DECODED "/broadcast/broadcast_1"), sh(JOINED_SUM));
    must_fail(ENOENT, access(DECODED "/broadcast/broadcast_0_piece1", F_OK));

    must(unlink("mnt/broadcast/broadcast_1_piece11"));
    must_fail(EIO, access(DECODED "/broadcast/broadcast_1", F_OK));
    assert_contains(mount_log(mount),
                    "a piece is missing, at offset 33000, in broadcast_1_piece11");
    must(unlink("mnt/broadcast/broadcast_0_piece2"));
    must_fail(EIO, access(DECODED "/broadcast/broadcast_0", F_OK));
}

static void flip_bit(const char *path, off_t offset)
{
    int fd = must(open(path, O_RDWR));
    char byte;
    must(pread(fd, &byte, 1, offset));
    byte ^= 4;
    must(pwrite(fd, &byte, 1, offset));
    must(close(fd));
}

MountTest(decoded, gives_eio_for_a_changed_bit_in_any_codec)
{
    static const char *const codecs[] = {"lz4", "zstd", "snappy", "lzf", "plain"};
    struct mount *mount = mount_new("mnt", "");
    for (size_t i = 0; i < sizeof codecs / sizeof *codecs; i++) {
        const char *codec = codecs[i];
        sh("blockfs import \"$SAMPLES/%s\" mnt --manager %s", codec, codec);
        const char *good = sum_of(text(DECODED "/shuffle/%s/shuffle_0_0_1", codec));
        flip_bit(text("mnt/shuffle/%s/shuffle_0_0_0.data", codec), 1000);
        assert_contains(sh_fails(1, "cat " DECODED "/shuffle/%s/shuffle_0_0_0", codec),
                        "Input/output");
        sh_fails(1, "cat " DECODED "/shuffle/%s/shuffle_0_0_0.data", codec);
        assert_contains(mount_log(mount), text("%s/shuffle_0_0_0: cannot decode it", codec));
        assert_text(sum_of(text(DECODED "/shuffle/%s/shuffle_0_0_1", codec)), good);

        sh("cd mnt/shuffle/%s; head -c -1 shuffle_0_0_1 > ../../test/test_cut", codec);
        if (strcmp(codec, "plain") != 0)
            must_fail(EIO, access(DECODED "/test/test_cut", F_OK));
    }
}

MountTest(decoded, follows_its_source)
{
    mount_new("mnt", "");
    sh("blockfs import \"$SAMPLES/lz4\" mnt; cp mnt/shuffle/shuffle_0_0_1 mnt/rdd/rdd_0_0");
    char byte;
    int fd = must(open(DECODED "/rdd/rdd_0_0", O_RDONLY));
    must(rename("mnt/rdd/rdd_0_0", "mnt/rdd/rdd_0_1"));
    assert_number(pread(fd, &byte, 1, 0), 1);
    must(chmod("mnt/rdd/rdd_0_1", 0644));
    write_file("mnt/rdd/rdd_0_1", "not compressed");
    must_fail(ESTALE, pread(fd, &byte, 1, 0));
    must(close(fd));
    assert_text(read_file(DECODED "/rdd/rdd_0_1"), "not compressed");
}

static void assert_reads_backwards(const char *path, const char *plain, size_t size)
{
    enum {
        STEP = 100003
    };
    int fd = must(open(path, O_RDONLY));
    assert_number(stat_of(path).st_size, size);
    char *bytes = until_test_ends(malloc(STEP));
    for (size_t end = size; end >= STEP; end -= STEP) {
        assert_number(pread(fd, bytes, STEP, (off_t)(end - STEP)), STEP);
        cr_assert(memcmp(bytes, plain + end - STEP, STEP) == 0, "%s before %zu", path, end);
    }
    char *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    cr_assert(mapped != MAP_FAILED && memcmp(mapped, plain, size) == 0);
    must(munmap(mapped, size));
    must(close(fd));
}

static long long bytes_read_by(const struct mount *mount)
{
    return sh_number("awk '$1 == \"rchar:\" { print $2 }' /proc/%d/io", mount->pid);
}

MountTest(decoded, reads_one_long_frame_at_any_offset_without_starting_again)
{
    enum {
        SIZE = 24 << 20
    };
    struct mount *mount = mount_new("mnt", "");
    uint32_t *plain = until_test_ends(malloc(SIZE));
    for (uint32_t i = 0; i < SIZE / sizeof *plain; i++)
        plain[i] = i * i >> 7;
    char *stored = until_test_ends(malloc(ZSTD_compressBound(SIZE)));
    size_t size = ZSTD_compress(stored, ZSTD_compressBound(SIZE), plain, SIZE, 1);
    int fd = start_file("mnt/test/test_long", "");
    assert_number(write(fd, stored, size), size);
    must(close(fd));

    long long before = bytes_read_by(mount);
    assert_reads_backwards(DECODED "/test/test_long", (char *)plain, SIZE);
    cr_assert_lt(bytes_read_by(mount) - before, 8LL * SIZE);
}

MountTest(decoded, reads_streams_set_end_to_end_at_any_offset)
{
    static const char *const codecs[] = {"lz4", "zstd", "snappy", "lzf", "plain"};
    mount_new("mnt", "");
    for (size_t i = 0; i < sizeof codecs / sizeof *codecs; i++) {
        sh("blockfs import \"$SAMPLES/%s\" mnt --manager %s", codecs[i], codecs[i]);
        sh("repeat() { cat $1/shuffle/%s/shuffle_0_0_0.data > one; cat $(yes one | head -40); };"
           "repeat mnt > mnt/test/test_many; repeat " DECODED " > plain",
           codecs[i]);
        size_t size = (size_t)stat_of("plain").st_size;
        int fd = must(open("plain", O_RDONLY));
        char *plain = until_test_ends(malloc(size));
        assert_number(read(fd, plain, size), size);
        must(close(fd));
        assert_reads_backwards(DECODED "/test/test_many", plain, size);
    }
}
