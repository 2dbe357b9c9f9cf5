/* blockfs verify, on files that Spark wrote. */
#include "tests/mount/cli_verify_files.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PENDING ".0b7e9a52-6c1d-4f3e-9a41-2d8c5e7f1a60"

enum {
    MAX_OFFSETS = 32
};

/*
 * Damages each segment of one map in turn. `stem` is its path before ".index". Gives their count.
 */
static int flip_each_segment(const char *folder, const char *stem, unsigned *seed)
{
    uint64_t offsets[MAX_OFFSETS];
    size_t count = read_numbers(text("%s.index", stem), offsets, MAX_OFFSETS);
    char *rest;
    long shuffle = strtol(strrchr(stem, '/') + strlen("/shuffle_"), &rest, 10);
    long map = strtol(rest + 1, NULL, 10);
    const char *data = text("%s.data", stem);
    int flipped = 0;
    for (size_t r = 0; r + 1 < count; r++) {
        if (offsets[r] == offsets[r + 1])
            continue;
        uint64_t places[] = {offsets[r], offsets[r + 1] - 1,
                             offsets[r] + (uint64_t)rand_r(seed) % (offsets[r + 1] - offsets[r])};
        uint64_t place = places[rand_r(seed) % 3];
        flip_byte(data, place);
        assert_text(
            problems_in(folder, "block path shuffle map reducer"),
            text("shuffle_%ld_%ld_%zu %s %ld %ld %zu", shuffle, map, r, data, shuffle, map, r));
        flip_byte(data, place);
        flipped++;
    }
    return flipped;
}

MountTest(verify, names_exactly_the_segment_of_a_flipped_byte)
{
    const char *samples[] = {"lz4", "zstd", "snappy", "lzf", "plain", "sql", "merged"};
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++)
        copy_flat(samples[i], samples[i]);
    glob_t sums;
    unsigned seed = 1;
    int flipped = 0;
    assert_number(glob("*/*.checksum.*", 0, NULL, &sums), 0);
    for (size_t i = 0; i < sums.gl_pathc; i++) {
        const char *path = sums.gl_pathv[i];
        flipped += flip_each_segment(text("%.*s", (int)strcspn(path, "/"), path),
                                     text("%.*s", (int)strcspn(path, "."), path), &seed);
    }
    globfree(&sums);
    assert_number(flipped,
                  sh_number("cat \"$SAMPLES\"/*/expected.tsv |"
                            " awk '$1 ~ /^shuffle_[0-9]+_[0-9]+_[0-9]+$/ && $2 > 0' | wc -l"));
}

/* Bit by bit, so that it shares nothing with the library that verify uses. */
static uint64_t crc_of(const char *path, uint64_t start, uint64_t end, uint32_t polynomial)
{
    int fd = must(open(path, O_RDONLY));
    const uint8_t *bytes = (const uint8_t *)map_shared(fd, PROT_READ);
    uint32_t crc = UINT32_MAX;
    for (uint64_t i = start; i < end; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
    }
    munmap((void *)bytes, (size_t)stat_of(path).st_size);
    must(close(fd));
    return ~crc;
}

static void check_crc(const char *algorithm, uint32_t polynomial)
{
    copy_flat("plain", algorithm);
    const char *stem = text("%s/shuffle_0_0_0", algorithm);
    uint64_t offsets[MAX_OFFSETS];
    uint64_t sums[MAX_OFFSETS];
    size_t count = read_numbers(text("%s.index", stem), offsets, MAX_OFFSETS) - 1;
    for (size_t i = 0; i < count; i++)
        sums[i] = crc_of(text("%s.data", stem), offsets[i], offsets[i + 1], polynomial);
    must(unlink(text("%s.checksum.ADLER32", stem)));
    write_numbers(text("%s.checksum.%s", stem, algorithm), sums, count);
    assert_text(problems_in(algorithm, "block"), "");
    assert_number(flip_each_segment(algorithm, stem, &(unsigned){2}), 3);
}

MountTest(verify, knows_both_crcs)
{
    check_crc("CRC32", 0xedb88320);
    check_crc("CRC32C", 0x82f63b78);
}

MountTest(verify, no_sample_has_a_problem)
{
    sh("for sample in \"$SAMPLES\"/*/ \"$SAMPLES\"; do blockfs verify \"$sample\"; done");
    sh("cp -r --no-preserve=mode \"$SAMPLES\" bare; rm bare/*/*/*/*.checksum.*;"
       "for sample in bare/*/ bare; do blockfs verify $sample; done");
}

MountTest(verify, without_checksums_it_asks_the_codec_and_says_so)
{
    const char *samples[] = {"lz4", "zstd", "snappy", "lzf", "plain"};
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++)
        copy_hashed(samples[i], samples[i]);
    assert_contains(sh("blockfs verify plain"), "0B only by decoding, 0B not checked");
    sh("rm */*/*.checksum.*");
    assert_contains(sh("blockfs verify lz4"),
                    "132K verified by checksum, 0B only by decoding, 0B not");
    assert_contains(sh("blockfs verify zstd"), ": 0B verified by checksum");
    assert_contains(sh("blockfs verify zstd"), "K only by decoding, 0B not checked");
    assert_contains(sh("blockfs verify plain"), ": 0B verified by checksum, 0B only by decoding");
    assert_contains(sh("blockfs verify plain"), "K not checked");
    for (size_t i = 0; i < 4; i++) {
        uint64_t offsets[MAX_OFFSETS];
        read_numbers(text("%s/" MAP_INDEX, samples[i]), offsets, MAX_OFFSETS);
        flip_byte(text("%s/" MAP_DATA, samples[i]), offsets[1] + (i == 0 ? 500 : 0));
        assert_text(problems_in(samples[i], "block"), "shuffle_0_0_1");
    }
}

MountTest(verify, finds_each_fault_of_an_index)
{
    const char *index = "shuffle_0_0_0.index";
    write_file("shuffle_0_0_0.data", "0123456789");
    write_numbers(index, NUMBERS(0, 4, 10));
    assert_text(problems_in(".", "block"), "");
    write_numbers("shuffle_0_0_0.checksum.CRC32", NUMBERS(0));
    assert_text(problems_in(".", "problem"), "it has 1 checksums, and the index 2 segments");
    must(unlink("shuffle_0_0_0.checksum.CRC32"));
    write_numbers(index, NUMBERS(0, 4, 11));
    assert_text(problems_in(".", "problem"), "it has 10 bytes, and its index says 11");
    write_numbers(index, NUMBERS(0, 4));
    assert_text(problems_in(".", "problem"), "it has 10 bytes, and its index says 4");

    const uint64_t faulty[][3] = {{1, 4, 10}, {0, 11, 10}, {0, 4, UINT64_MAX}};
    for (size_t i = 0; i < sizeof faulty / sizeof *faulty; i++) {
        write_numbers(index, faulty[i], 3);
        assert_text(problems_in(".", "block reducer"), "shuffle_0_0_0.index null");
    }
    const off_t sizes[] = {20, 0, (off_t)1 << 36};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        must(truncate(index, sizes[i]));
        assert_contains(problems_in(".", "problem"), i < 2 ? "cut short" : "limit");
    }
    assert_contains(sh_try("blockfs verify .").out, "10B not checked");
}

MountTest(verify, tells_an_orphan_from_a_commit_in_progress)
{
    copy_hashed("lz4", "d");
    must(rename("d/" MAP_DATA, "d/" MAP_DATA PENDING));
    assert_contains(sh("blockfs verify --quarantine d"), "Passed over 1 temporary");
    must(rename("d/" MAP_DATA PENDING, "data"));
    assert_text(problems_in("d", "block problem"), "shuffle_0_0_0.index its data file is missing");
    assert_contains(sh_try("blockfs verify d").out, "keep=");
    must(rename("data", "d/" MAP_DATA));
    must(unlink("d/" MAP_INDEX));
    assert_text(problems_in("d", "block problem"), "shuffle_0_0_0.data its index file is missing");
}

MountTest(verify, sees_a_commit_in_progress_through_a_view)
{
    mount_new("mnt", "");
    copy_hashed("lz4", "mnt/local/blockmgr-a");
    must(rename("mnt/local/blockmgr-a/" MAP_DATA, "mnt/local/blockmgr-a/" MAP_DATA PENDING));
    sh("for d in mnt mnt/local mnt/shuffle/blockmgr-a mnt/views/spark; do blockfs verify $d; done");
    must(unlink("mnt/local/blockmgr-a/" MAP_DATA PENDING));
    assert_text(problems_in("mnt/shuffle/blockmgr-a", "block"), "shuffle_0_0_0.index");
}

MountTest(verify, joins_an_executors_local_directories)
{
    copy_spread("zstd", "a");
    assert_contains(sh("blockfs verify a/*"), "0B only by decoding, 0B not checked");
    assert_contains(problems_in("a/index", "problem"), "its data file is missing");
    flip_byte("a/data/blockmgr-d/shuffle_0_0_0.data", 100);
    assert_text(problems_in("a/*", "block"), "shuffle_0_0_0");
}

MountTest(verify, keeps_two_applications_apart)
{
    copy_spread("zstd", "a");
    copy_spread("lz4", "b");
    assert_text(problems_in("a b", "block"), "");
    flip_byte("b/data/blockmgr-d/shuffle_0_0_0.data", 100);
    assert_text(problems_in("a b", "path"), "b/data/blockmgr-d/shuffle_0_0_0.data");

    flip_byte("a/data/blockmgr-d/shuffle_0_2_0.data", 100);
    sh("mv a application_1700000000000_0001; mv b application_1700000000000_0002");
    assert_text(problems_in(".", "block"), "shuffle_0_0_0\nshuffle_0_2_0");
    assert_contains(sh_try("blockfs verify .").out, "0B only by decoding, 0B not checked");
}

MountTest(verify, pairs_nothing_on_a_guess)
{
    copy_spread("zstd", "a");
    copy_spread("zstd", "b");
    const char *problems = problems_in("a b", "problem");
    assert_contains(problems, "its data file cannot be told from another run's");
    cr_assert_null(strstr(problems, "missing"));

    sh("echo longer >> a/data/blockmgr-d/shuffle_0_0_0.data");
    assert_contains(sh_fails(1, "blockfs cat a shuffle_0_0_1"), "the size that the index states");
}

MountTest(verify, counts_a_live_block_once)
{
    mount_new("mnt", "");
    copy_hashed("zstd", "mnt/local/blockmgr-a");
    assert_text(sh("blockfs verify mnt"), sh("blockfs verify \"$SAMPLES/zstd\""));
    assert_text(sh("blockfs verify mnt/shuffle mnt/local"), sh("blockfs verify mnt"));
    flip_byte("mnt/local/blockmgr-a/" MAP_DATA, 100);
    assert_text(problems_in("mnt", "path"), "mnt/local/blockmgr-a/" MAP_DATA);
}

MountTest(verify, refuses_the_decoded_view)
{
    mount_new("mnt", "");
    copy_flat("zstd", "mnt/shuffle");
    assert_contains(sh_fails(1, "blockfs verify mnt/views/decoded"), "shows blocks decompressed");
}

MountTest(verify, checks_merged_files)
{
    copy_flat("merged", "d");
    sh("echo not yet in the index >> d/shuffleMerged_app_1_0_0_0.data");
    assert_contains(sh("blockfs verify d"), "21B not checked");
    flip_byte("d/shuffleMerged_app_1_0_0_1.data", 5000);
    assert_text(problems_in("d", "block shuffle map reducer"), "shuffleChunk_0_0_1_1 0 null 1");
}

MountTest(verify, checks_cached_partitions_and_broadcasts)
{
    copy_flat("cache", "d");
    sh("head -c 40000 d/broadcast_0 > d/rdd_9_0");
    flip_byte("d/broadcast_0_piece1", 100);
    assert_text(problems_in("d", "block shuffle"), "rdd_9_0 null\nbroadcast_0 null");
    assert_contains(problems_in("d", "problem"), "cut short, at offset");
}

MountTest(verify, pieces_that_stayed_in_memory_are_no_damage)
{
    for (int piece = 0; piece < 3; piece++) {
        copy_flat("cache", "d");
        sh("rm d/rdd_* d/broadcast_0 d/broadcast_0_piece%d", piece);
        assert_contains(sh("blockfs verify d"), piece < 2 ? "34K not checked" : "64K not checked");
    }
    must(truncate("d/broadcast_0_piece1", 30000));
    assert_text(problems_in("d", "block"), "broadcast_0");
}

MountTest(verify, what_it_cannot_read_is_a_problem_but_not_damage)
{
    const char *user = geteuid() == 0 ? AS_NOBODY : "";
    copy_hashed("lz4", "d");
    sh("cp \"$(command -v blockfs)\" .; chmod -R a+rwX .; chmod 0 d/" MAP_DATA);
    struct outcome outcome = sh_try("%s./blockfs verify --quarantine d", user);
    assert_number(outcome.status, 1);
    assert_contains(outcome.out, "it cannot be read: Permission denied");
    assert_contains(outcome.out, "55K not checked");
    must(chmod("d/" MAP_DATA, 0644));

    must(mkdir("d/closed", 0));
    outcome = sh_try("%s./blockfs verify d", user);
    must(rmdir("d/closed"));
    assert_number(outcome.status, 1);
    assert_contains(outcome.err, "cannot read d/closed");
    assert_contains(outcome.out, "Could not look into 1 path");
}

MountTest(verify, names_stay_text)
{
    copy_hashed("lz4", "d");
    flip_byte("d/" MAP_DATA, 100);
    must(rename("d", "\"<&\x1b[2J\n"));
    assert_text(problems_in(".", "path"), "./\"<&\x1b[2J\n/" MAP_DATA);
    assert_contains(sh_try("blockfs verify .").out, "\"<&\\x1b[2J\\x0a/");
    must(rename("\"<&\x1b[2J\n", "\xff"));
    assert_text(problems_in(".", "path"), "./\\xff/" MAP_DATA);
}

#define MANY_FOLDERS "\"$SAMPLES\"/../spark-settings/1024-folders/blockmgr"

MountTest(verify, takes_any_number_of_sub_directories)
{
    mount_new("mnt", "");
    sh("cp -r --no-preserve=mode " MANY_FOLDERS " renamed; cp -r renamed mnt/local/blockmgr-a");
    const char *folders[] = {"renamed", "mnt", "mnt/local/blockmgr-a"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        assert_contains(sh("blockfs verify %s", folders[i]), "0 problems in 6 files");
        assert_text(sh("blockfs skew --json %s | jq .maps", folders[i]), "2");
        sh("blockfs cat %s shuffle_0_0_0_4 | cmp - renamed/1cc/shuffle_0_0_0.data", folders[i]);
    }
    sh("mv mnt/local/blockmgr-a/1cc/shuffle_0_0_0.data{," PENDING "}");
    assert_contains(sh("blockfs verify mnt/shuffle"), "Passed over 1 temporary");
    sh("truncate -s -1 renamed/1cc/*; blockfs verify --quarantine renamed || true");
    assert_number(sh_number("ls renamed/lost+found | wc -l"), 3);
}

MountTest(verify, a_folder_named_in_hex_is_not_always_sparks)
{
    copy_flat("lz4", "runs/20250101");
    copy_flat("zstd", "runs/bad");
    assert_text(problems_in("runs", "block"), "");
    assert_text(sh("blockfs skew --json --shuffle 0 runs | jq -r .path"),
                "runs/20250101\nruns/bad");
}

MountTest(verify, and_its_kin_refuse_a_store)
{
    mount_new("mnt", "");
    copy_flat("lz4", "mnt/shuffle");
    const char *commands[] = {"verify mnt.store",     "verify mnt mnt.store/",
                              "skew mnt.store",       "cat mnt.store shuffle_0_0_0",
                              "import mnt.store mnt", "gc --lost-and-found mnt.store"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        assert_contains(sh_fails(1, "blockfs %s", commands[i]), "is a store");
    assert_contains(sh_try("blockfs verify .").err, "mnt.store is passed over");
}

MountTest(verify, names_a_folder_that_has_no_blocks)
{
    copy_flat("lz4", "full");
    sh("mkdir empty");
    assert_text(sh("blockfs verify full empty 2>&1 >out"), "blockfs: found no blocks below empty");
    assert_text(sh("blockfs skew full empty 2>&1 >out"),
                "blockfs: found no index file below empty");
}
