/* blockfs verify --quarantine. */
#include "tests/mount/cli_verify_files.h"

#define MAP_FILES "shuffle_0_0_0.checksum.ADLER32 shuffle_0_0_0.data shuffle_0_0_0.index"

/* In the first segment of the zstd sample: a change to one stops it decoding, to the other not. */
enum {
    ZSTD_MAGIC_BYTE = 0,
    ZSTD_LITERAL_BYTE = 1000
};

static void damage_a_copy(const char *folder)
{
    copy_hashed("zstd", folder);
    flip_byte(text("%s/" MAP_DATA, folder), ZSTD_MAGIC_BYTE);
}

static void assert_moves_twice(const char *folder, const char *given, const char *lost)
{
    const char *arguments = text("--quarantine %s", given);
    damage_a_copy(folder);
    long long files = sh_number("find %s/?? -type f | wc -l", folder);
    sh("cp %s/" MAP_DATA " damaged", folder);
    assert_text(problems_in(arguments, "block quarantined"), "shuffle_0_0_0 true");
    assert_text(sh("ls %s | xargs", lost), MAP_FILES);
    assert_number(sh_number("find %s/?? -type f | wc -l", folder), files - 3);
    assert_text(problems_in(given, "block"), "");

    damage_a_copy(folder);
    flip_byte(text("%s/" MAP_DATA, folder), 101);
    assert_text(problems_in(arguments, "quarantined"), "true");
    assert_number(sh_number("ls %s | wc -l", lost), 6);
    sh("cmp damaged %s/shuffle_0_0_0.data; test -s %s/shuffle_0_0_0.data.2", lost, lost);
}

MountTest(quarantine, moves_a_map_aside_in_a_plain_folder)
{
    assert_moves_twice("node/blockmgr-a", "node", "node/blockmgr-a/lost+found");
}

MountTest(quarantine, moves_a_map_to_the_mounts_lost_and_found)
{
    mount_new("mnt", "");
    assert_moves_twice("mnt/local/blockmgr-a", "mnt", "mnt/lost+found");
    must_fail(ENOENT, access("mnt/shuffle/blockmgr-a/shuffle_0_0_0", F_OK));
}

MountTest(quarantine, collects_a_map_from_several_directories)
{
    copy_spread("zstd", "a");
    flip_byte("a/data/blockmgr-d/shuffle_0_0_0.data", ZSTD_MAGIC_BYTE);
    assert_text(problems_in("--quarantine a/*", "quarantined"), "true");
    assert_text(sh("find a -path '*/lost+found/*' -printf '%%f\\n' | sort | xargs"), MAP_FILES);
}

static void assert_redirects(const char *view, const char *source)
{
    assert_contains(sh_fails(1, "blockfs verify --quarantine mnt/%s", view),
                    text("/mnt/%s instead", source));
    assert_text(sh("ls mnt/lost+found"), "");
}

MountTest(quarantine, names_the_path_behind_a_live_managers_views)
{
    mount_new("mnt", "");
    copy_hashed("lz4", "mnt/local/spark-1/blockmgr-a");
    flip_byte("mnt/local/spark-1/blockmgr-a/" MAP_DATA, 100);
    assert_redirects("shuffle", "local/spark-1/blockmgr-a");
    assert_redirects("views/spark/blockmgr-a", "local/spark-1/blockmgr-a");
    assert_redirects("views/reducers/blockmgr-a/0/0", "local/spark-1/blockmgr-a");
}

MountTest(quarantine, moves_stored_blocks_but_not_through_their_view)
{
    mount_new("mnt", "");
    copy_flat("zstd", "mnt/shuffle/copy");
    flip_byte("mnt/shuffle/copy/shuffle_0_0_0.data", ZSTD_MAGIC_BYTE);
    assert_redirects("views/spark", "shuffle/copy");
    assert_text(problems_in("--quarantine mnt/shuffle/copy", "quarantined"), "true");
    assert_text(sh("ls mnt/lost+found | xargs"), MAP_FILES);
}

MountTest(quarantine, leaves_other_blocks)
{
    copy_flat("cache", "d");
    flip_byte("d/broadcast_0", 100);
    assert_contains(sh_fails(1, "blockfs verify --quarantine d"), "d/broadcast_0 stays");
    must(access("d/broadcast_0", F_OK));
}

/* The problem is reported with that cause, in both forms, and no file moves. */
static void assert_spared(const char *arguments, const char *cause)
{
    const char *files = sh("find . -type f -name 'shuffle_*' | sort");
    const char *rows = problems_in(text("--quarantine %s", arguments), "damaged quarantined");
    assert_contains(rows, "false false");
    cr_assert_null(strstr(rows, "true"), "%s", rows);
    assert_contains(problems_in(arguments, "possible_causes"), cause);
    assert_contains(sh_try("blockfs verify --quarantine %s", arguments).out, cause);
    assert_text(sh("find . -type f -name 'shuffle_*' | sort"), files);
}

MountTest(quarantine, spares_what_spark_encrypted_and_merged)
{
    sh("cp -r --no-preserve=mode \"$SAMPLES/../spark-settings/encrypted-spills\" d");
    assert_spared("d", "spark.io.encryption.enabled=true");

    /* Ciphertext can start with anything. */
    const char *starts[] = {"ZV\\0", "ZV\\1", "\\x28\\xb5\\x2f\\x01"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        sh("printf '%s' | dd of=d/blockmgr/" MAP_DATA " conv=notrunc", starts[i]);
        assert_spared("d", "spark.io.encryption.enabled=true");
    }
    sh("rm d/*/*/*.checksum.*; blockfs verify --quarantine d");
}

MountTest(quarantine, a_mismatch_alone_is_enough_only_with_trust)
{
    copy_hashed("zstd", "d");
    flip_byte("d/" MAP_DATA, ZSTD_LITERAL_BYTE);
    assert_spared("d", "fastMergeEnabled=false");
    assert_text(problems_in("--trust-checksums d", "damaged possible_causes"), "true null");
    assert_text(problems_in("--quarantine --trust-checksums d", "quarantined"), "true");
    assert_text(sh("ls d/lost+found | xargs"), MAP_FILES);
}

MountTest(quarantine, needs_both_the_checksum_and_the_codec_to_fail)
{
    const char *codecs[] = {"lz4", "zstd", "snappy", "lzf"};
    for (size_t i = 0; i < sizeof codecs / sizeof *codecs; i++) {
        const char *d = codecs[i];
        copy_hashed(d, d);
        flip_byte(text("%s/" MAP_SUMS, d), 7);
        assert_spared(d, "--trust-checksums");
        flip_byte(text("%s/" MAP_DATA, d), 0);
        sh("mv %s/" MAP_SUMS " sums", d);
        assert_spared(text("--trust-checksums %s", d), "another format");
        sh("mv sums %s/" MAP_SUMS, d);
        assert_text(problems_in(text("--quarantine %s", d), "damaged quarantined"), "true true");
    }
}

MountTest(quarantine, moves_a_map_whose_index_contradicts_its_data)
{
    copy_hashed("plain", "short");
    copy_hashed("plain", "disordered");
    copy_spread("plain", "spread");
    sh("truncate -s -1 short/" MAP_DATA " spread/data/*/shuffle_0_0_0.data");
    flip_byte("disordered/" MAP_INDEX, 12);
    const char *folders[] = {"short", "disordered", "spread"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        assert_text(problems_in(text("--quarantine %s", folders[i]), "quarantined"), "true");
        assert_number(sh_number("find %s -path '*/lost+found/*' | wc -l", folders[i]), 3);
    }
}

MountTest(quarantine, spares_files_whose_partners_are_on_another_disk)
{
    copy_spread("lz4", "a");
    copy_spread("zstd", "b");
    assert_spared("--trust-checksums a/index a/rest", "was not given");
    assert_spared("--trust-checksums a/data", "was not given");
    assert_spared("--trust-checksums a/index a/rest b/data", "two applications");
}

MountTest(quarantine, spares_a_map_whose_checksum_file_is_broken)
{
    copy_hashed("lz4", "d");
    for (off_t size = 8; size >= 7; size--) {
        must(truncate("d/" MAP_SUMS, size));
        assert_spared("d", "reads the map without it");
    }
}

MountTest(quarantine, spares_what_is_beyond_a_limit)
{
    copy_hashed("zstd", "d");
    sh("printf '\\x98' | dd of=d/" MAP_DATA " bs=1 seek=5 conv=notrunc"); /* a 512 MiB window */
    assert_spared("d", "--trust-checksums");
    must(truncate("d/" MAP_INDEX, (off_t)1 << 28));
    assert_spared("d", "merely large");
}

/* Comet starts a block with its length. These spell LZF's two headers, and most of zstd's. */
MountTest(quarantine, takes_a_native_engines_framing_for_no_codec)
{
    const uint64_t lengths[] = {0x565a, 0x1565a, 0x2fb528};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        write_numbers("shuffle_0_0_0.data", NUMBERS(__builtin_bswap64(lengths[i])));
        must(truncate("shuffle_0_0_0.data", (off_t)lengths[i] + 8));
        write_numbers("shuffle_0_0_0.index", NUMBERS(0, lengths[i] + 8));
        assert_contains(sh("blockfs verify --quarantine ."), "0B only by decoding");
        sh("blockfs cat --decode . shuffle_0_0_0 | cmp - shuffle_0_0_0.data");
    }
}

MountTest(quarantine, only_the_form_of_a_real_id_names_an_application)
{
    const char *names[] = {"application_data",
                           "application_2024_0001",
                           "app-01",
                           "app-2024-06-01",
                           "app-20240229120000-1",
                           "application_1700000000000_0001.old",
                           "application_1700000000000",
                           "application_1700000000000_12345",
                           "app-20240229120000-0001"};
    const size_t count = sizeof names / sizeof *names;
    for (size_t i = 0; i < count; i++)
        copy_hashed("lz4", text("disk/%s/blockmgr-%zu", names[i], i));
    mount_new("mnt", "watch=disk");
    const char *ids = text("%s %s", names[count - 1], names[count - 2]);
    const char *filter = "jq -r '.app // empty' | sort -u | xargs";
    assert_text(sh("blockfs skew --json disk | %s", filter), ids);
    assert_text(sh("blockfs status --json mnt | jq '.managers[]' | %s", filter), ids);
}

#define APP "application_1700000000000_0001"

MountTest(quarantine, spares_two_attempts_of_one_application)
{
    copy_spread("lz4", APP "/a");
    copy_spread("plain", APP "/b");
    assert_spared("--trust-checksums " APP "/a/index " APP "/b/data", "or attempts");
}

/* The runs agree in all maps but one. */
MountTest(quarantine, spares_a_map_that_differs_in_a_second_run)
{
    copy_spread("zstd", "a");
    sh("cp \"$SAMPLES\"/lz4/blockmgr/" MAP_DATA " a/data/blockmgr-d");
    assert_spared("a", "two applications");
    copy_spread("plain", "b");
    sh("truncate -s -1 b/data/*/shuffle_0_0_0.data; touch -d yesterday b/index/*/*");
    assert_spared("b", "two applications");
}

MountTest(quarantine, does_not_trust_checksums_that_are_zeros_or_another_jobs)
{
    copy_spread("zstd", "a");
    copy_spread("lz4", "b");
    assert_spared("--trust-checksums a/index a/data b/rest", "another application's");
    copy_hashed("zstd", "d");
    write_numbers("d/" MAP_SUMS, NUMBERS(0, 0, 0, 0));
    assert_spared("--trust-checksums d", "reads the map without it");
}

MountTest(quarantine, takes_no_other_jobs_files_along_with_a_damaged_index)
{
    copy_spread("zstd", "a");
    copy_spread("lz4", "b");
    flip_byte("a/index/blockmgr-i/shuffle_0_0_0.index", 0);
    assert_contains(sh_fails(1, "blockfs verify --quarantine a/index b/data b/rest"),
                    "another map's");
    assert_text(sh("find . -path '*/lost+found/*' -printf %%f"), "shuffle_0_0_0.index");
}

MountTest(quarantine, spares_a_map_that_is_being_committed_again_or_copied)
{
    copy_hashed("lz4", "d");
    const char *pending = "d/" MAP_DATA ".0b7e9a52-6c1d-4f3e-9a41-2d8c5e7f1a60";
    sh("mv d/" MAP_DATA " %s; cp \"$SAMPLES\"/zstd/blockmgr/" MAP_DATA " d/0c", pending);
    assert_contains(sh("blockfs verify --quarantine d"), "Passed over 1 temporary");
    sh("rm -f d/" MAP_DATA " %s", pending);
    int fd = start_file("d/" MAP_DATA, "LZ4");
    assert_contains(sh("blockfs verify --quarantine d"), "Passed over 1 temporary");
    must(close(fd));
    assert_text(problems_in("--quarantine d", "quarantined"), "true");
}
