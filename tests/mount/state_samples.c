/* Flink's own samples, through each way of reading them. */
#include "tests/mount/state.h"

/*
 * Fields by jq, so that only values count and not their spelling. Of mallory's list, the rows from
 * her first object of a user's class on must come as one, whose bytes start with that object's.
 */
#define AS_ROW                                                                                     \
    "[.operator_id,.subtask,.key_group,.state,.kind,.key,.namespace,.item,.value,.ttl_timestamp,." \
    "value_hex]"

static const char expected_rows[] =
    "def json: if . == \"\" then null else fromjson end; def text: select(. != \"\") // null;"
    "[inputs | split(\"\\t\")][1:] | map([.[0], (.[2,3] | json), .[4], .[5], (.[6,7,8,9,10] | "
    "json), (.[11] | text)])"
    "| def hers: .[3] == \"test\" and .[5] == \"mallory\";"
    "(map(select(hers and (.[10] | startswith(\"01\"))) | .[7]) | min) as $first"
    "| .[] | select(hers and .[7] > $first | not)"
    "| if hers and .[7] == $first then .[8] = null | .[10] |= .[:24] else . end";

static const char actual_rows[] =
    AS_ROW " | if .[8] == null and .[10] != null then .[10] |= .[:24] else . end";

static void assert_rows(const char *sample, const char *command, long long count)
{
    sh("jq -nRcS '%s' \"$STATES/%s/expected.tsv\" | sort > expected", expected_rows, sample);
    sh("%s | jq -cS '%s' | sort > actual", command, actual_rows);
    assert_text(sh("diff expected actual | head -c 2000 || true"), "");
    assert_number(sh_number("wc -l < actual"), count);
}

static void check_sample(const char *sample, long long count)
{
    const char *sums = "find sample -printf '%p %s %T@\\n' -type f -exec sha256sum {} + | sort";
    sh("cp -r \"$STATES/%s\" sample", sample);
    const char *before = sh("%s", sums);
    assert_rows(sample, "blockfs state dump sample", count);
    assert_contains(sh("blockfs state dump sample 2>&1 >/dev/null"),
                    text("1 of %lld entries", count));

    const char *root = state_mount("sample");
    assert_rows(sample, text("cat %s/*/*/entries.jsonl", root), count);
    assert_rows(sample, text("cat %s/*/*/keys/*", root), count);
    assert_text(sh("jq -rs '[.[].entries], [.[].undecoded] | add' %s/*/*/info.json | xargs", root),
                text("%lld 1", count));
    state_unmount();
    assert_text(sh("%s", sums), before);
}

StateTest(state_samples, incremental)
{
    check_sample("incremental-2.2", 1163);
}

StateTest(state_samples, canonical)
{
    check_sample("canonical-2.2", 1163);
}

StateTest(state_samples, native)
{
    check_sample("native-2.2", 975);
}

StateTest(state_samples, compressed_from_flink_1)
{
    check_sample("canonical-snappy-1.20", 896);
}

StateTest(state_samples, two_formats_of_one_state_do_not_differ)
{
    assert_text(sh("blockfs state diff " INCREMENTAL " " CANONICAL), "");
    sh("blockfs state diff " INCREMENTAL " " NATIVE " > changes");
    assert_text(sh("jq -r .change changes | sort -u | xargs"), "added changed removed");
    assert_number(sh_number("jq -s 'map({added: 1, removed: -1}[.change]) | add' changes"),
                  975 - 1163);
}

StateTest(state_samples, every_way_to_name_a_snapshot_means_the_same)
{
    const char *expected = sh("blockfs state dump " INCREMENTAL " | sha256sum");
    sh("cp -r " INCREMENTAL " 'a b'; mkdir \"$(echo 'a b'/*/)chk-4\"");
    static const char *const names[] = {"/", "/*/", "/*/chk-3", "/*/chk-3/", "/*/chk-3/_metadata"};
    static const char *const schemes[] = {"", "file:", "file://"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        for (size_t j = 0; j < sizeof schemes / sizeof *schemes; j++)
            assert_text(sh("blockfs state dump \"%s$(echo \"$PWD/a b\"%s)\" | sha256sum",
                           schemes[j], names[i]),
                        expected);
}

StateTest(state_samples, a_snapshot_on_a_read_only_filesystem_is_read)
{
    require_root();
    require_mounts();
    sh("mkdir ro; mount --bind -o ro " INCREMENTAL " ro");
    assert_contains(sh_fails(1, "touch ro/new"), "Read-only");
    assert_number(sh_number("blockfs state dump ro | wc -l"), 1163);
    sh("umount ro");
}

StateTest(state_samples, a_copy_from_s3_is_read)
{
    sh("cp -r " INCREMENTAL " copy; grep -qa file:/ copy/*/chk-3/_metadata");
    sh("LC_ALL=C sed -i 's|file:/|s3a://|g' copy/*/chk-3/_metadata");
    assert_number(sh_number("blockfs state dump copy | wc -l"), 1163);
    /* The store is not asked for what the copy lacks, or this would complain of having no rclone.
     */
    sh("rm copy/*/shared/00f0edef*");
    assert_contains(
        sh_fails(1, "program=$(command -v blockfs); PATH=/none $program state dump copy"),
        "is missing: s3a://");
}

StateTest(state_samples, selections_agree_with_the_whole_dump)
{
    static const struct {
        const char *options, *filter;
    } cases[] = {
        {"--operator orders", ".operator_id == $orders"},
        {"--state visits", ".state == \"visits\""},
        {"--key carol", ".key == \"carol\""},
        {"--key '\"carol\"'", ".key == \"carol\""},
        {"--key ''", ".key == \"\""},
        {"--key emoji😀 --state cart", ".key == \"emoji😀\" and .state == \"cart\""},
        {"--operator per-minute --key 3", ".key == 3"},
    };
    static const char *const snapshots[] = {INCREMENTAL, FLINK_1};
    const char *orders = sh("awk '$2 == \"orders\" {print $1; exit}' " NATIVE "/expected.tsv");
    for (size_t i = 0; i < 2; i++) {
        sh("blockfs state dump %s > all", snapshots[i]);
        for (size_t j = 0; j < sizeof cases / sizeof *cases; j++) {
            const char *expected =
                sh("jq -c --arg orders %s 'select(%s)' all | sort", orders, cases[j].filter);
            cr_assert(expected[0], "nothing has %s", cases[j].filter);
            assert_text(
                sh("blockfs state dump %s %s | jq -c . | sort", cases[j].options, snapshots[i]),
                expected);
        }
    }
}

StateTest(state_samples, a_ttl_marks_what_has_expired)
{
    const char *written = sh(
        "awk -F'\t' '$5 == \"expired\" {print int($11 / 1000); exit}' " CANONICAL "/expected.tsv");
    const char *age = sh("echo $(($(date +%%s) - %s))", written);
    const char *marks = "blockfs state dump --state expired " CANONICAL " --ttl expired=";
    assert_text(sh("%s$((%s + 3600))s | jq .expired | sort -u", marks, age), "false");
    assert_text(sh("%s1ms | jq .expired | sort -u", marks), age[0] == '-' ? "false" : "true");
    assert_contains(sh_fails(1, "blockfs state dump --ttl cart=1h " CANONICAL),
                    "for Flink's states with a TTL, and none is named 'cart'");
}

StateTest(state_samples, list_gives_types_and_the_largest_keys)
{
    assert_text(
        sh("blockfs state list --json --state history " NATIVE
           " | jq -c '[.operator, .kind, .key_type, .item_type, .value_type, .ttl, .table_files]'"),
        "[\"orders\",\"MAP\",\"Long\",\"Long\",\"String\",true,4]");
    assert_contains(sh("blockfs state list " NATIVE " | grep SourceReaderState"), "OPERATOR");
    sh("blockfs state list --json --top 1000 " CANONICAL " > all");
    sh("jq -se 'map(.bytes) | . == (sort | reverse)' all");
    assert_text(sh("blockfs state list --json --top 3 " CANONICAL), sh("head -3 all"));
}

StateTest(state_samples, keys_have_the_names_that_people_would_try)
{
    const char *keys = text("%s/customers/test/keys", state_mount(INCREMENTAL "/*/chk-3"));
    assert_text(sh("cd %s; for name in carol %% %%2E a%%2Fb 张三; do jq -cs '.[0].key' $name; done "
                   "| xargs -d'\n'",
                   keys),
                "\"carol\" \"\" \".\" \"a/b\" \"张三\"");
    assert_number(sh_number("wc -c < %s/carol", keys), stat_of(text("%s/carol", keys)).st_size);
    assert_contains(sh_fails(1, "cat %s/nobody", keys), "No such file");
    assert_contains(sh_fails(1, "touch %s/carol", keys), "Read-only");
    state_unmount();
}

StateTest(state_samples, a_uid_opens_where_only_its_hash_is_stored)
{
    const char *root = state_mount(FLINK_1);
    assert_text(sh("ls %s | grep -cx '[0-9a-f]\\{32\\}'", root), "4");
    assert_text(sh("jq -r .key %s/customers/visits/keys/carol", root), "carol");
    state_unmount();
}

StateTest(state_samples, the_block_daemon_does_not_load_rocksdb)
{
    assert_text(sh("grep -c rocksdb /proc/%d/maps || true", mount_new("mnt", "")->pid), "0");
}
