/*
 * What a restart of Spark needs, and what older Sparks left out. That `check` agrees with real
 * restarts is tested in tests/engines/spark/streaming.py.
 */
#include "tests/mount/state_spark.h"

static void harm(const char *checkpoint, const char *command)
{
    copy_without_checksums(checkpoint);
    sh("cd copy; %s", command);
}

static void assert_check_fails(const char *cause)
{
    struct outcome check = sh_try("blockfs state check --json copy");
    assert_contains(check.out, cause);
    assert_number(check.status, 1);
}

StateTest(state_spark_restart, check_fails_what_stops_a_restart)
{
    static const char *const cases[][2] = {
        {"rm offsets/2", "offsets/2 is missing"},
        {"cp offsets/3 offsets/6", "offsets/5 is missing"},
        {"sed -i 3d offsets/3", "offsets/3 is damaged: it has no source's line"},
        {"truncate -s -4 offsets/2", "offsets/2 is damaged"},
        {"printf '\\n-' >> offsets/3", "one has 1 sources, and the other 2"},
        {"sed 's/\"lz4\"/\"lzf\"/' offsets/3 > offsets/4", "is in the codec lz4"},
        {"sed 's/HDFSBacked/RocksDB/' offsets/3 > offsets/4", "another provider"},
        {"sed -i 's/partitions\":\"2/partitions\":\"3/' offsets/3", "say 3 partitions"},
        {"echo {} > metadata", "metadata is damaged"},
        {"rm sources/0/1", "sources/0/1 is missing"},
        {": > sources/0/4", "sources/0/4 is damaged"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        harm(AGGREGATE, cases[i][0]);
        assert_check_fails(cases[i][1]);
    }
}

StateTest(state_spark_restart, check_passes_what_a_restart_does_without)
{
    static const char *const cases[] = {
        "rm metadata",
        "rm offsets/[01] commits/[012]",
        "sed -i '3s/.*/{\"shard\":123456789012345678901234567890}/' offsets/*",
        "sed -i '3s/.*/{0=5}/' offsets/*",
        "echo v1 > commits/3",
        ": > state/0/_metadata/metadata",
        "echo more >> state/0/0/4.delta",
        "mv sources/0/2 sources/0/2.compact; rm sources/0/[01]",
    };
    const char *whole = sh("blockfs state dump " AGGREGATE);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        harm(AGGREGATE, cases[i]);
        sh("blockfs state check copy");
        assert_text(sh("blockfs state dump copy 2> notes"), whole);
    }
}

/* Spark 4.1.2 failed to restart after each of these harms. */
StateTest(state_spark_restart, check_reads_the_files_of_each_source)
{
    static const char *const cases[][2] = {
        {"cp 0/2 0/4", "sources/0/3.compact is missing"},
        {"cp 0/2 0/3", "sources/0/3.compact is missing"},
        {"cp 0/1.compact 0/0.compact", "sources/0/2.compact is missing"},
        {"truncate -s -5 0/1.compact", "sources/0/1.compact is damaged"},
        {"sed -i 's/,.batchId.:2//' 0/2", "lacks its file's time or batch"},
        {"mkdir 1; head -c 7 0/0 > 1/0", "sources/1/0 is damaged"},
        {": > 2/0", "sources/2/0 is damaged: it is empty"},
        {"truncate -s 3 2/0", "sources/2/0 is damaged: it is cut short"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        harm(COLLECTED, text("cd sources; %s", cases[i][0]));
        assert_check_fails(cases[i][1]);
    }
    harm(COLLECTED, "rm sources/0/0; printf v1 > sources/0/2");
    assert_text(sh("blockfs state check --json copy"), "");
}

StateTest(state_spark_restart, kafkas_initial_offsets_are_needed_until_a_batch_has_finished)
{
    harm(AGGREGATE, "sed -i '3s/.*/{\"a\":{\"0\":7}}/' offsets/*; rm sources/0/*;"
                    " printf '\\0v1\\n{\"a\":{\"0\":5}}' > sources/0/0");
    assert_text(sh("blockfs state check --json copy"), "");
    sh("truncate -s -2 copy/sources/0/0");
    assert_text(sh("blockfs state check --json copy > found && jq -r .problem found"),
                "initial_offsets");
    sh("rm copy/commits/* copy/offsets/[1-3]");
    assert_check_fails("sources/0/0 is damaged");
}

StateTest(state_spark_restart, a_query_in_its_first_batch_passes_if_its_files_are_sound)
{
    const char *first_batch = "rm commits/* offsets/[1-3] sources/0/[1-3]";
    harm(AGGREGATE, first_batch);
    assert_text(sh("blockfs state check --json copy > found && jq -r .problem found"),
                "first_batch");
    sh("echo {} > copy/metadata");
    assert_check_fails("metadata is damaged");
    harm(AGGREGATE, text("%s; sed -i 3d offsets/0", first_batch));
    assert_check_fails("offsets/0 is damaged");
}

StateTest(state_spark_restart, only_a_query_without_state_may_skip_batches)
{
    harm(AGGREGATE, "rm offsets/2 commits/2");
    assert_check_fails("offsets/2 is missing");
    sh("rm -r copy/state");
    assert_text(sh("blockfs state check --json copy 2> notes | jq -r .problem"), "batches_skipped");
}

StateTest(state_spark_restart, a_damaged_schema_is_refused_by_name)
{
    copy(AGGREGATE);
    sh("LC_ALL=C sed -i 's/decimal(30,2)/decimal(30,3)/' copy/state/0/0/_metadata/schema");
    assert_refused("schema is damaged: it does not match its checksum");
    copy(AGGREGATE);
    sh("sed -i 's/Partitions\":2/Partitions\":1/' copy/state/0/_metadata/metadata");
    assert_refused("metadata is damaged: it does not match its checksum");
    for (int count = 0; count < 2; count++) {
        harm(VARIABLES, text("printf '\\%d' | dd of=$(ls state/0/_stateSchema/*/*) bs=1 seek=7"
                             " conv=notrunc",
                             count));
        assert_refused("its count of column families is wrong");
    }
    harm(VARIABLES, "LC_ALL=C sed -i s/total/tutal/ state/0/_stateSchema/*/*");
    assert_refused("it lacks the variable 'total'");
}

StateTest(state_spark_restart, json_of_too_many_values_is_refused)
{
    static const char *const files[] = {"commits/3", "offsets/3", "state/0/_metadata/v2/2"};
    sh("python3 -c 'print(\"v1\\n{\\\"a\\\":[\" + \"{},\" * 300000 + \"{}]}\")' > many");
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        harm(VARIABLES, text("cp ../many %s", files[i]));
        assert_refused(text("%s: it has more JSON values than the limit", files[i]));
    }
}

/* As Spark 2.1 left it. */
StateTest(state_spark_restart, without_commits_the_last_batch_is_run_again)
{
    harm(AGGREGATE, "rm -r commits state/0/_metadata state/0/*/4.delta;"
                    "sed -i 's/,\"conf\":.*/}/' offsets/*");
    assert_text(sh("blockfs state dump copy"), sh("blockfs state dump --batch 2 " AGGREGATE));
    sh("blockfs state check copy");
    assert_text(sh("cat %s/*/*/entries.jsonl", state_mount("copy")), sh("blockfs state dump copy"));
    assert_text(sh("ls state"), "batch-2\nlatest");
    state_unmount();
    sh("rm copy/state/0/1/3.delta");
    assert_check_fails("state/0/1/3.delta is missing");
}

/* As Spark 3.0 left it. */
StateTest(state_spark_restart, without_a_schema_entries_are_bytes)
{
    harm(AGGREGATE, "rm -r state/0/_metadata state/0/0/_metadata");
    sh("blockfs state check copy; blockfs state dump copy > entries");
    assert_text(
        sh("jq -c '[.partition, .key, .value, (.value_hex | type)]' entries"),
        sh("blockfs state dump " AGGREGATE " | jq -c '[.partition, null, null, \"string\"]'"));
    const char *bob = "00000000000000000300000010000000626f620000000000";
    assert_text(sh("blockfs state dump --key %s copy 2> notes", bob), sh("grep %s entries", bob));
    assert_contains(sh_fails(2, "blockfs state dump --key bob copy"), "give the key_hex");
    assert_text(sh("cat %s/unknown/*/keys/* | sort", state_mount("copy")), sh("sort entries"));
    state_unmount();
}

/* Gives an operator's value the columns of its key, as Spark 3.3 recorded a deduplication's. */
static void record_key_as_value(int operator_id)
{
    harm(WINDOWS, text("python3 - state/%d/0/_metadata/schema <<'END'\n"
                       "import sys\n"
                       "old = open(sys.argv[1], 'rb').read()\n"
                       "key = old[4:10 + int.from_bytes(old[8:10], 'big')]\n"
                       "open(sys.argv[1], 'wb').write(old[:4] + key + key)\n"
                       "END",
                       operator_id));
}

StateTest(state_spark_restart, an_old_deduplication_is_told_by_its_entries)
{
    record_key_as_value(1);
    assert_text(
        sh("blockfs state list --json --state default copy; blockfs state dump copy"),
        sh("blockfs state list --json --state default " WINDOWS "; blockfs state dump " WINDOWS));
    record_key_as_value(0);
    assert_text(sh("blockfs state list --json --state default copy | jq -r .operator_name"),
                "stateStoreSave\ndedupe");
}

StateTest(state_spark_restart, the_metadata_of_a_preview_is_not_called_damaged)
{
    harm(VARIABLES, "sed -i -E 's/FilePaths\":\\[([^]]*)]/FilePath\":\\1/' state/0/_metadata/v2/2");
    assert_refused("v2/2 is in the older format");
    assert_check_fails("not_checked");
}
