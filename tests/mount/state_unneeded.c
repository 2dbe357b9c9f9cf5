/*
 * `state list --unneeded`. That the engines restart without those files is tested in
 * tests/engines/spark/streaming.py and tests/engines/flink/snapshots.py.
 */
#include "tests/mount/state_spark.h"

#define UUID "0a1b2c3d-0000-4000-8000-123456789abc"
#define OLD "touch -d '3 days ago' "
#define LIST "blockfs state list --unneeded --json copy 2> notes"
#define WITHOUT_PRIVILEGE "setpriv --bounding-set=-dac_override,-dac_read_search "
#define PATHS LIST " | cut -d'\"' -f4"

/* Each as "PATH REASON", from the job's folder, and without checksums. */
static const char *listed(void)
{
    return sh(LIST " | cut -d'\"' -f4,10 --output-delimiter=' ' | sed -E '/\\.crc /d; "
                   "s,.*/(state/0/|shared/|chk-),\\1,; s/[-_][-0-9a-f]{36}//'");
}

static void assert_lists_nothing(const char *cause)
{
    struct outcome outcome = sh_try("blockfs state list --unneeded copy");
    assert_text(outcome.out, "");
    assert_contains(outcome.err, "no file is listed");
    assert_contains(outcome.err, cause);
    assert_number(outcome.status, 1);
}

/* ---- Spark ---- */

static void retain_from_batch_2(const char *checkpoint)
{
    copy(checkpoint);
    sh("rm copy/{offsets,commits}/{[01],.[01].crc}");
}

StateTest(state_unneeded, spark_needs_every_retained_batch)
{
    const char *const checkpoints[] = {AGGREGATE, VARIABLES, SESSIONS, WINDOWS};
    for (size_t i = 0; i < sizeof checkpoints / sizeof *checkpoints; i++) {
        copy(checkpoints[i]);
        assert_text(sh("find copy -type f | xargs " OLD "; " LIST "; cat notes"),
                    "blockfs: unneeded: 0 files, 0B (0 bytes)");
        retain_from_batch_2(checkpoints[i]);
        const char *dumps = "for n in 2 3; do blockfs state check --batch $n copy 2> notes; "
                            "blockfs state dump --batch $n copy; done";
        const char *before = sh("%s", dumps);
        const char *bytes = sh(PATHS " | xargs cat | wc -c");
        assert_contains(sh("cat notes"), sh("echo '(%s bytes)'", bytes));
        sh(PATHS " | xargs rm");
        assert_text(sh("%s", dumps), before);
        assert_text(sh(LIST "; cat notes"), "blockfs: unneeded: 0 files, 0B (0 bytes)");
    }
}

StateTest(state_unneeded, spark_versions_before_the_oldest_snapshot_go_with_their_checksums)
{
    retain_from_batch_2(AGGREGATE);
    assert_text(sh(PATHS " | sed -n 's,.*/state/0/0/,,p'"), ".1.delta.crc\n1.delta\n1.delta.crc");
    retain_from_batch_2(SESSIONS);
    sh("rm copy/state/0/*/{2.zip,.2.zip.crc}");
    assert_text(listed(), "");
}

StateTest(state_unneeded, spark_attempts_go_once_another_is_committed)
{
    copy_without_checksums(VARIABLES);
    sh("cd copy/state/0/0; for v in 4 5; do cp 4_*.changelog ../$v; done; "
       "for v in 4 5; do mv ../$v ${v}_" UUID ".changelog; done");
    assert_text(listed(), "state/0/0/4.changelog abandoned");
    assert_contains(sh(PATHS), "4_" UUID);
    assert_contains(sh("cat notes"), "unknown kind: 1 file,");
}

StateTest(state_unneeded, spark_uploads_in_progress_stay)
{
    copy(SESSIONS);
    sh("cd copy/state/0/0; touch SSTs/0000{09,99}-" UUID ".sst .{4,5}.zip." UUID
       ".TID7.tmp SSTs/notes.txt");
    assert_text(listed(), "");
    sh("cd copy/state/0/0; " OLD "SSTs/*" UUID "* .*.tmp SSTs/notes.txt");
    assert_text(listed(), "state/0/0/.4.zip." UUID ".TID7.tmp temporary\n"
                          "state/0/0/SSTs/000009.sst orphan");
    assert_contains(sh("cat notes"), "unknown kind: 3 files,");
    sh("head -c 99 copy/state/0/0/2.zip > copy/state/0/0/5.zip");
    assert_text(listed(), "state/0/0/.4.zip." UUID ".TID7.tmp temporary");
}

StateTest(state_unneeded, spark_tables_of_an_uncommitted_zip_stay)
{
    copy_without_checksums(SESSIONS);
    sh("cd copy; rm {offsets,commits}/[123]; " OLD "state/0/*/SSTs/*");
    assert_text(listed(), "");
}

StateTest(state_unneeded, spark_damage_to_any_retained_batch_lists_nothing)
{
    static const char *const cases[][2] = {
        {"rm state/0/1/3.delta", "3.delta is missing"},
        {"truncate -s 30 state/0/1/2.snapshot", "2.snapshot"},
        {"truncate -s 30 state/0/1/4.delta", "4.delta"},
        {": > commits/2", "commits/2"},
        {"rm commits/* offsets/2", "no finished batch"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        retain_from_batch_2(AGGREGATE);
        sh("cd copy; %s", cases[i][0]);
        assert_lists_nothing(cases[i][1]);
    }
}

StateTest(state_unneeded, spark_may_clean_a_store_before_its_logs)
{
    copy(SESSIONS);
    sh("rm copy/state/0/*/{1.*,.1.*}");
    assert_text(listed(), "");
}

StateTest(state_unneeded, spark_warns_once_of_what_all_batches_lack)
{
    copy(AGGREGATE);
    sh("rm copy/state/0/0/_metadata/schema;" LIST);
    assert_number(sh_number("grep -c 'schema is missing' notes"), 1);
}

/* ---- Flink ---- */

/* "copy" is the first job's folder, with only its last checkpoint, and "later" the second's. */
static void unpack_jobs(void)
{
    sh("rm -rf jobs copy later; mkdir jobs; tar -C jobs -xmf \"$STATES\"/claimed-2.2.tar.xz; "
       "ln -s $(dirname jobs/*/chk-8) copy; ln -s $(ls -d jobs/* | grep -v $(readlink copy)) "
       "later; "
       "mkdir removed; mv copy/chk-[1-7] removed; " OLD "copy/shared/*");
}

static long long listed_count(void)
{
    return sh_number(LIST " | wc -l");
}

StateTest(state_unneeded, flink_orphans_go_and_both_jobs_stay_whole)
{
    unpack_jobs();
    long long orphans = listed_count();
    sh("mv $(readlink later) hidden");
    cr_assert_gt(listed_count(), orphans);
    sh("mv hidden $(readlink later); " PATHS " | xargs rm");
    sh("blockfs state check copy; blockfs state check later");
    assert_text(sh(LIST "; cat notes"), "blockfs: unneeded: 0 files, 0B (0 bytes)");
}

/* With create-subdir off, a job's folder has whatever name the user gave it. */
StateTest(state_unneeded, flink_broken_checkpoint_of_a_later_job_hides_none_of_its_others)
{
    unpack_jobs();
    long long orphans = listed_count();
    sh("mv $(readlink later) jobs/second; mkdir jobs/second/chk-1; : > "
       "jobs/second/chk-1/_metadata");
    assert_number(listed_count(), orphans);
}

StateTest(state_unneeded, flink_checkpoint_of_a_later_job_that_we_may_not_read_lists_nothing)
{
    require_root();
    unpack_jobs();
    sh("mv $(readlink later) jobs/second; mkdir -m 0 jobs/lost+found");
    sh(WITHOUT_PRIVILEGE LIST);
    const char *const closed[] = {"chk-*/_metadata", "chk-*"};
    for (size_t i = 0; i < sizeof closed / sizeof *closed; i++) {
        sh("chmod 0 jobs/second/%s", closed[i]);
        assert_contains(sh_fails(1, WITHOUT_PRIVILEGE "blockfs state list --unneeded copy"),
                        "a later job may use");
    }
}

StateTest(state_unneeded, flink_needs_every_retained_checkpoint)
{
    unpack_jobs();
    sh("mv removed/chk-[26] copy/; mv removed/chk-4 copy/kept; " PATHS " | xargs rm");
    sh("for kept in copy/{chk-*,kept}; do blockfs state check $kept; done");
}

StateTest(state_unneeded, flink_files_of_a_checkpoint_in_progress_stay)
{
    unpack_jobs();
    sh(PATHS " | xargs rm; cd copy; touch -d '5 hours ago' shared/" UUID);
    assert_text(listed(), "");
    sh("cd copy; mkdir -p chk-{7,9} taskowned shared/op_1/db; " OLD
       "{chk-7,chk-9,taskowned,shared,shared/op_1/db}/" UUID " shared/notes.txt");
    assert_text(listed(), "chk-7/" UUID " abandoned");
    assert_contains(sh("cat notes"), "has no _metadata yet");
    sh("rm -r copy/chk-9");
    assert_text(listed(), "chk-7/" UUID " abandoned\nshared/" UUID " orphan");
    assert_contains(sh("cat notes"), "unknown kind: 3 files,");
}

StateTest(state_unneeded, flink_changelog_backend_keeps_all_of_shared)
{
    sh("mkdir copy; tar -C copy -xmf \"$STATES\"/changelog-2.2.tar.xz; " OLD "copy/shared/*");
    assert_text(listed(), "");
    assert_contains(sh("cat notes"), "the changelog backend");
}

StateTest(state_unneeded, flink_times_of_a_copy_prove_nothing)
{
    unpack_jobs();
    const char *const times[] = {"now", "@0", "'3 days ago'"};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
        sh("find jobs -type f | xargs touch -d %s", times[i]);
        assert_text(listed(), "");
    }
    sh("touch -d '9 days' copy/chk-8/_metadata; touch copy/shared/*");
    assert_text(listed(), "");
}

StateTest(state_unneeded, flink_damage_to_any_retained_checkpoint_lists_nothing)
{
    static const char *const cases[][2] = {
        {"mv removed/chk-2 copy/; truncate -s -9 copy/chk-2/_metadata", "chk-2/_metadata"},
        {"rm copy/chk-8/[0-9a-f]*", "is missing"},
        {"truncate -s 99 later/chk-*/_metadata", "_metadata"},
        {"rm copy/chk-8/_metadata; mkdir copy/taskowned -p", "no finished checkpoint"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        unpack_jobs();
        sh("%s; rm -r removed", cases[i][0]);
        assert_lists_nothing(cases[i][1]);
    }
}

StateTest(state_unneeded, only_a_whole_job_is_taken)
{
    assert_contains(sh_fails(1, "blockfs state list --unneeded " INCREMENTAL "/*/chk-3"),
                    "all a job's checkpoints");
    assert_contains(sh_fails(2, "blockfs state list --unneeded --batch 3 " AGGREGATE), "whole job");
}
