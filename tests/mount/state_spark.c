/*
 * Checkpoints of Spark's streaming queries. That their entries equal Spark's own reading is tested
 * with Spark, in tests/engines/spark/streaming.py.
 */
#include "tests/mount/state_spark.h"
#include "tests/support/dice.h"

StateTest(state_spark, list_gives_schemas_partitions_and_growth)
{
    assert_text(sh("blockfs state list --json --state default " WINDOWS
                   " | jq -c '[.operator_name, .state, .key_type, .value_type]'"),
                "[\"stateStoreSave\",\"default\",\"window STRUCT<start: TIMESTAMP, end: "
                "TIMESTAMP>, item STRING\",\"count BIGINT\"]\n"
                "[\"dedupe\",\"default\",\"amount BIGINT, time TIMESTAMP\",\"__dummy__ VOID\"]");
    assert_text(
        sh("blockfs state list --json --operator 0 " AGGREGATE
           " | jq -c '[.partitions[].entries]'"),
        sh("blockfs state dump " AGGREGATE " | jq -sc 'group_by(.partition) | map(length)'"));
    assert_text(sh("blockfs state list --json --operator 0 --batch 0 --later-batch 3 " AGGREGATE
                   " | jq .growth"),
                sh("for n in 3 0; do blockfs state list --json --operator 0 --batch $n " AGGREGATE
                   "; done | jq -s '.[0].bytes - .[1].bytes | select(. > 0)'"));
    assert_text(sh("blockfs state list --json --top 1 --state payments " VARIABLES " | jq -c .key"),
                sh("blockfs state dump --state payments " VARIABLES
                   " | jq -sc 'group_by(.key) | max_by(length)[0].key'"));
}

StateTest(state_spark, each_value_of_a_buffer_has_a_name_of_its_own)
{
    assert_text(sh("blockfs state dump --key alice " AGGREGATE " | jq -c '.value | keys_unsorted'"),
                "[\"count\",\"sum\",\"isEmpty\",\"sum_2\",\"count_2\",\"max\",\"buf\"]");
}

/* The fixture's README has the query and its input. buf_5 is that of percentile(). */
StateTest(state_spark, collected_values_stand_beside_their_buffers)
{
    const char *values = "map_values([(.guessed_type | gsub(\"[|][A-Z]+\"; \"\")), .values])";
    const char *first =
        "{\"buf\":[\"ARRAY<STRING>\",[\"n1\",\"n-7\"]],\"buf_2\":[\"ARRAY<INT>\",[1,-7]],"
        "\"buf_3\":[\"ARRAY<DOUBLE>\",[1.5,-10.5]],"
        "\"buf_4\":[\"ARRAY<STRUCT<_c0: STRING, _c1: INT>>\","
        "[{\"_c0\":\"alice\",\"_c1\":1},{\"_c0\":\"alice\",\"_c1\":-7}]],"
        "\"buf_6\":[\"ARRAY<BIGINT>\",[1709200800000000,1709200800000000]]}";
    assert_text(sh("blockfs state dump --batch 0 --key alice " COLLECTED
                   " | jq -c '.collected | %s'",
                   values),
                first);
    assert_text(sh("blockfs state diff --batch 0 --later-batch 1 " COLLECTED
                   " | jq -c 'select(.key.k == \"alice\").old_collected | %s'",
                   values),
                first);
    assert_text(sh("blockfs state dump --key bob " COLLECTED
                   " | jq -c '[.value.buf, .collected.buf.values]'"),
                "[\"AAAAAAAAAAAIAAAAEAAAAAAAAAAAAAAA\",[]]");
    assert_text(sh("blockfs state dump " WINDOWS " | jq 'has(\"collected\")' | uniq"), "false");
}

/* The keys 0 and 1 have one element each, which alone would fit many types. */
StateTest(state_spark, a_collected_column_has_one_type_and_names_the_others_that_fit)
{
    const char *types = CHECKPOINTS "collected-types";
    assert_text(
        sh("blockfs state dump %s | jq -c '.collected | map(.guessed_type)' | uniq | wc -l", types),
        "1");
    assert_text(sh("blockfs state dump --key 0 %s | jq -r '.collected | .buf_3, .buf_4, .buf_5, "
                   ".buf_9, .buf_13, .buf_15"
                   " | \"\\(.guessed_type) \\(.values)\"'",
                   types),
                "ARRAY<BIGINT|DECIMAL|TIMESTAMP> [50]\n"
                "ARRAY<BINARY|DECIMAL> [{\"@hex\":\"32\"}]\n"
                "ARRAY<BOOLEAN|TINYINT> [false]\n"
                "ARRAY<FLOAT|INT> [0.5]\n"
                "ARRAY<BIGINT|DOUBLE|DECIMAL|TIMESTAMP> [0]\n"
                "ARRAY<SMALLINT> [0]");
}

StateTest(state_spark, top_adds_up_all_entries_of_what_was_grouped_by)
{
    const char *top = "blockfs state list --json --top 100";
    assert_text(sh("%s " SESSIONS " | jq -c .key | sort", top),
                sh("blockfs state dump " SESSIONS " | jq -c '.key | {user}' | sort -u"));
    assert_text(
        sh("%s --state 'by/item é' " VARIABLES " | jq -s 'length, (map(.bytes) | add)'", top),
        text("6\n%s",
             sh("blockfs state list --json --state 'by/item é' " VARIABLES " | jq .bytes")));
}

StateTest(state_spark, key_finds_each_key_that_top_prints)
{
    for (const char *const *job = (const char *[]){AGGREGATE, "--operator 0 " WINDOWS, NULL}; *job;
         job++) {
        const char *each = text("xargs -d '\\n' -n 1 blockfs state dump %s --key | sort", *job);
        const char *top = text("blockfs state list --top 1000 %s", *job);
        const char *whole = sh("blockfs state dump %s | sort", *job);
        assert_text(sh("%s --json | jq -r .file | %s", top, each), whole);
        assert_text(sh("%s | sed -E '1d; s/.* default +//' | %s", top, each), whole);
    }
}

StateTest(state_spark, threads_keep_the_order_and_report_a_full_disk)
{
    assert_text(sh("blockfs state dump " VARIABLES),
                sh("taskset -c 0 blockfs state dump " VARIABLES));
    assert_text(sh_fails(1, "blockfs state dump " VARIABLES " > /dev/full"),
                "blockfs: cannot write to standard output: No space left on device");
}

StateTest(state_spark, diff_gives_what_a_batch_changed)
{
    const char *totals = "blockfs state dump --state total " VARIABLES " --batch";
    sh("for n in 1 2; do %s $n | jq -c '[.key, .value]' | sort > $n; done", totals);
    sh("blockfs state diff --state total --batch 1 --later-batch 2 " VARIABLES " > changes");
    assert_text(sh("jq -c 'select(.change != \"removed\") | [.key, .value]' changes | sort"),
                sh("comm -13 1 2 | grep ."));
    assert_text(sh("jq -c 'select(.change != \"added\") | [.key, .old_value // .value]' changes"
                   " | sort"),
                sh("comm -23 1 2 | grep ."));
}

StateTest(state_spark, a_key_is_a_bare_value_or_some_columns)
{
    const char *keys = "jq -c .key | sort -u";
    assert_text(sh("blockfs state dump --key 42 " AGGREGATE " | %s", keys), "{\"user\":\"42\"}");
    assert_text(sh("blockfs state dump --key '' " AGGREGATE " | %s", keys), "{\"user\":\"\"}");
    assert_text(sh("blockfs state dump --key '\"bob\"' " AGGREGATE " | %s", keys),
                "{\"user\":\"bob\"}");
    assert_text(sh("blockfs state dump --key ' { \"user\": null }' " AGGREGATE " | %s", keys),
                "{\"user\":null}");
    assert_text(sh("blockfs state dump --key 2024-02-29T10:31:00.000Z " WINDOWS " | %s", keys),
                "{\"amount\":301,\"time\":\"2024-02-29T10:31:00.000Z\"}");
    assert_text(sh("blockfs state dump --key '{\"amount\": 301}' " WINDOWS " | %s", keys),
                "{\"amount\":301,\"time\":\"2024-02-29T10:31:00.000Z\"}");
    assert_contains(sh_try("blockfs state dump --key nobody " SESSIONS).err,
                    "no entry has the key");
}

StateTest(state_spark, a_key_is_understood_in_other_spellings_or_refused)
{
    static const char *const understood[] = {
        "2024-02-29 10:31:00", "2024-02-29T11:31+01:00", " 301.0", "{\"amount\": \"301\"}",
        "{\"time\": \"2024-02-29T10:31:00Z\", \"amount\": 301}"};
    static const char *const refused[][2] = {
        {"abc", "its keys are (amount BIGINT, time TIMESTAMP)"},
        {"{\"amonut\": 301}", "\"amonut\" is no column's"},
        {"{\"amount\": 301.5}", "the value for amount"},
        {"{amount: 301}", "no JSON object"},
        {"{}", "no JSON object"},
    };
    const char *dump = "blockfs state dump --operator dedupe " WINDOWS " --key";
    for (size_t i = 0; i < sizeof understood / sizeof *understood; i++)
        assert_text(sh("%s '%s' | jq .key.amount", dump, understood[i]), "301");
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        assert_contains(sh_fails(2, "%s '%s'", dump, refused[i][0]), refused[i][1]);
    assert_contains(sh_fails(2, "blockfs state dump --key '{\"usr\": \"bob\"}' " AGGREGATE),
                    "\"usr\" is no column's");
}

StateTest(state_spark, a_window_is_found_by_its_start_and_columns_by_an_array)
{
    const char *dump = "blockfs state dump --operator 0 " WINDOWS;
    sh("%s > all; head -1 all | jq .key > key", dump);
    const char *by_start = sh("grep -F \"\\\"start\\\":$(jq .window.start key)\" all");
    assert_text(sh("%s --key \"$(jq -r '.window.start[:19]' key | tr T ' ')\"", dump), by_start);
    assert_text(sh("%s --key \"$(jq '{window: {start: .window.start}}' key)\"", dump), by_start);
    assert_text(sh("%s --key \"$(jq '[.window.start, .item]' key)\"", dump), sh("head -1 all"));
    assert_text(sh("%s --key \"$(jq '[.item]' key)\"", dump),
                sh("grep -F \"\\\"item\\\":$(jq .item key)}\" all"));
    assert_contains(sh_fails(2, "%s --key '[1, 2, 3]'", dump), "a value for each column");
    assert_contains(sh_fails(2, "%s --key '{\"window\": {}}'", dump), "the value for window");
    assert_contains(sh_fails(2, "blockfs state dump --key '[\"bob\"]' " AGGREGATE), "given bare");
}

StateTest(state_spark, a_key_is_sought_everywhere_unless_its_hash_is_sure)
{
    copy_without_checksums(AGGREGATE);
    sh("cd copy; sed -i 's/Distribution\":\"true/Distribution\":\"false/' offsets/3;"
       "cd state/0; mv 0/_metadata 1; mv 0 2; mv 1 0; mv 2 1");
    const char *bob = sh("blockfs state dump copy | grep bob");
    assert_text(sh("blockfs state dump --key bob copy"), bob);
    assert_text(sh("cat %s/*/*/keys/bob", state_mount("copy")), bob);
    state_unmount();
}

StateTest(state_spark, a_key_with_all_its_columns_needs_one_partition)
{
    for (const char *const *job = (const char *[]){WINDOWS, SESSIONS, NULL}; *job; job++) {
        copy(*job);
        sh("blockfs state dump copy | jq -c 'select(.partition == 0 and .operator_id == \"0\")'"
           " > rows; test -s rows; rm -r copy/state/0/1");
        assert_text(sh("jq -c .key rows | xargs -d '\\n' -n 1 blockfs state dump --operator 0 copy"
                       " --key | jq -c ."),
                    sh("cat rows"));
    }
}

/* So is one whose bounds have microseconds, as its hash is not that of the text. */
StateTest(state_spark, a_window_that_is_not_where_it_is_likely_is_still_found)
{
    copy(WINDOWS);
    sh("cd copy/state/0; mv 0/_metadata 1; mv 0 2; mv 1 0; mv 2 1");
    sh("blockfs state dump --operator 0 copy | sed -n 1p > row");
    assert_text(sh("blockfs state dump --operator 0 copy --key \"$(jq .key row)\""), sh("cat row"));
}

StateTest(state_spark, a_damaged_table_is_named_where_it_lies_and_not_in_the_scratch_folder)
{
    copy_without_checksums(VARIABLES);
    sh("for table in copy/state/0/0/SSTs/*; do"
       " printf XXXXXXXX | dd of=$table bs=1 seek=20 conv=notrunc status=none; done");
    const char *message = sh_try("blockfs state dump --state total copy").err;
    assert_contains(message, "copy/state/0/0/SSTs/0000");
    assert_contains(message, " in ./0000");
}

StateTest(state_spark, only_committed_batches_count)
{
    copy(AGGREGATE);
    sh("rm copy/commits/3 copy/commits/0");
    assert_text(sh("blockfs state dump copy"), sh("blockfs state dump --batch 2 " AGGREGATE));
    assert_contains(sh_fails(1, "blockfs state dump --batch 3 copy"), "its last is batch-2");
    sh("rm copy/commits/? copy/offsets/[1-3]");
    assert_contains(sh_fails(1, "blockfs state dump copy"), "unfinished");
}

StateTest(state_spark, a_folder_above_or_below_the_checkpoint)
{
    const char *whole = sh("blockfs state dump " SESSIONS);
    sh("mkdir above; cp -r " SESSIONS " above/one; chmod -R u+w above");
    assert_text(sh("blockfs state dump above"), whole);
    struct outcome below = sh_try("blockfs state dump above/one/state/0/1");
    assert_text(below.out, whole);
    assert_contains(below.err, "is a part of the checkpoint");
    sh("cp -r above/one above/two; cp -r above/one/state lone");
    assert_contains(sh_fails(1, "blockfs state list above"), "holds 2 checkpoints");
    for (const char *const *part = (const char *[]){"", "/0", "/0/0", "/0/1", NULL}; *part; part++)
        assert_contains(sh_fails(1, "blockfs state list lone%s", *part), "only a part of a Spark");
}

/* The other task's files have the same version, and would be taken if only that counted. */
StateTest(state_spark, the_files_of_a_task_that_lost_are_passed_over)
{
    copy(VARIABLES);
    sh("cd copy/state/0; for v in 3 4; do cp 1/${v}_*.changelog 0/${v}_00000000.changelog; done;"
       "echo > 0/4_00000000.zip");
    assert_text(sh("blockfs state dump copy"), sh("blockfs state dump " VARIABLES));
}

StateTest(state_spark, a_missing_file_is_named)
{
    static const char *const cases[][2] = {
        {AGGREGATE, "state/0/1/3.delta"},
        {AGGREGATE, "offsets/3"},
        {SESSIONS, "state/0/1/4.changelog"},
        {VARIABLES, "state/0/_stateSchema/default/0_*"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        copy(cases[i][0]);
        assert_refused(
            text("%s is missing", sh("cd copy; echo %s; rm %s", cases[i][1], cases[i][1])));
    }
    copy(WINDOWS);
    sh("rm -r copy/state/0");
    assert_refused("state/0/0/4.delta is missing");
    copy(AGGREGATE);
    sh("rm -r copy/state/0/1");
    assert_refused("state/0/1/4.delta is missing");
    copy(SESSIONS);
    sh("rm copy/state/0/*/SSTs/*");
    assert_refused(".sst is missing");
}

/* A file that the last batch does not need may be harmed freely, and so may a zip's unused bytes.
 */
static void assert_whole_or_named(const char *whole, const char *file)
{
    struct outcome dump = sh_try("blockfs state dump copy");
    if (dump.status == 0)
        assert_text(dump.out, whole);
    else
        assert_contains(dump.err, basename(file));
}

StateTest(state_spark, a_cut_or_changed_file_never_gives_another_answer)
{
    static const char *const checkpoints[] = {AGGREGATE, VARIABLES, SESSIONS, WINDOWS};
    for (size_t round = 0; round < 48; round++) {
        bool cuts = round % 8 < 4;
        (cuts ? copy_without_checksums : copy)(checkpoints[round % 4]);
        const char *whole = sh("blockfs state dump copy");
        const char *file =
            sh("find copy/state -name '[2-4]*.[cdsz][hnei]*' ! -name '*.crc' -o"
               " -name '0*.sst' | sort | awk '{f[NR]=$0} END {print f[%zu %% NR + 1]}'",
               dice_between(0, 1000));
        size_t at = dice_between(0, (size_t)stat_of(file).st_size - 1);
        if (cuts)
            sh("truncate -s %zu %s", at, file);
        else
            sh("printf '\\252' | dd of=%s bs=1 seek=%zu conv=notrunc", file, at);
        assert_whole_or_named(whole, file);
    }
}

StateTest(state_spark, check_names_each_file_that_fails_its_checksum)
{
    copy(AGGREGATE);
    assert_contains(sh("blockfs state check copy"), "whole");
    sh("cd copy; for f in state/0/0/3.delta state/0/1/4.delta; do"
       " printf x | dd of=$f bs=1 seek=40 conv=notrunc; done; sed -i 's/1709/1708/' commits/3");
    assert_text(sh("{ blockfs state check --json copy || test $? = 1; }"
                   " | jq -r .message | sed 's|.*/copy/||'"),
                "commits/3 is damaged: it does not match its checksum in .3.crc\n"
                "state/0/0/3.delta is damaged: it does not match its checksum in 3.delta.crc\n"
                "state/0/1/4.delta is damaged: it does not match its checksum in 4.delta.crc");
}

/* Writes state/0/0/4.zip, with all that the newest real one has, and then runs more Python. */
static void rewrite_zip(const char *python)
{
    copy_without_checksums(SESSIONS);
    sh("cd copy/state/0/0; python3 - $(ls *.zip | tail -n 1) <<'END'\n"
       "import sys, zipfile\n"
       "old = zipfile.ZipFile(sys.argv[1])\n"
       "files = {name: old.read(name) for name in old.namelist()}\n"
       "%s\n"
       "with zipfile.ZipFile('4.zip', 'w', zipfile.ZIP_DEFLATED) as new:\n"
       "    for name, data in files.items(): new.writestr(name, data)\n"
       "END",
       python);
}

StateTest(state_spark, a_zip_stays_in_the_scratch_folder_and_within_its_limits)
{
    rewrite_zip("files['../../../escaped'] = b'x'");
    assert_refused("4.zip is damaged: it holds a name that no RocksDB file has");
    assert_text(sh("find . -name escaped"), "");
    rewrite_zip(
        "files['metadata'] = files['metadata'].replace(b'FileName\":\"', b'FileName\":\"../')");
    assert_refused("4.zip is damaged: it lists a name that no RocksDB file has");
    rewrite_zip("files['metadata'] += bytes(65 << 20)");
    assert_refused("4.zip unpacks to more than the limit");
    rewrite_zip("files |= {f'{n}.log': b'' for n in range(2000)}");
    assert_refused("4.zip holds more files than the limit");
}

StateTest(state_spark, what_it_cannot_read_is_refused_by_name)
{
    copy_without_checksums(VARIABLES);
    sh("sed -i s/unsaferow/avro/ copy/offsets/3");
    assert_contains(sh_fails(1, "blockfs state dump copy"), "the Avro encoding");
    assert_contains(sh_fails(1, "blockfs state list copy"), "the Avro encoding");
    sh("sed -i s/org.apache.spark.sql.execution/com.example/ copy/offsets/3");
    assert_refused("the provider com.example.streaming.state.RocksDBStateStoreProvider");
    sh("sed -i 1s/v2/v3/ copy/commits/3");
    assert_refused("commits/3 is in format v3");
}

StateTest(state_spark, the_mount_follows_a_running_query)
{
    copy(VARIABLES);
    sh("mv copy/commits/3 next");
    const char *total = text("%s/transformWithStateExec/total", state_mount("copy"));
    assert_text(sh("ls state; readlink state/latest"),
                "batch-0\nbatch-1\nbatch-2\nlatest\nbatch-2");
    sh("mv next copy/commits/3; rm copy/commits/0");
    sh_eventually("test \"$(ls state | xargs; readlink state/latest)\" ="
                  " $'batch-1 batch-2 batch-3 latest\\nbatch-3'");
    assert_text(sh("cat %s/entries.jsonl", total), sh("blockfs state dump --state total copy"));
    assert_text(sh("cat %s/keys/alice", total),
                sh("blockfs state dump --state total --key alice copy"));
    assert_text(sh("jq .entries %s/info.json; LC_ALL=C ls %s/keys", total, total),
                "6\n%\n42\na user whose name is long\nalice\nbob\né%2F😀");
    state_unmount();
}

StateTest(state_spark, every_entry_is_in_the_file_of_one_key)
{
    static const char *const checkpoints[] = {AGGREGATE, VARIABLES, SESSIONS, WINDOWS};
    for (size_t i = 0; i < sizeof checkpoints / sizeof *checkpoints; i++) {
        assert_text(sh("cat %s/*/*/keys/* | sort", state_mount(checkpoints[i])),
                    sh("blockfs state dump %s | sort", checkpoints[i]));
        state_unmount();
    }
}
