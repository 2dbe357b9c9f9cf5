/*
 * URLs, and what rclone is told. It runs only where there is no network but loopback. The tests
 * against a real server are in tests/engines/store.
 */
#include "tests/mount/sql_samples.h"
#include "tests/mount/state_spark.h"

#define WITH_STORE "unshare --net " FIXTURES_DIR "/../support/mock_store.py "
#define SKEW "blockfs skew --keys " SQL_BLOCKS " --events "

StateTest(remote, says_how_to_install_rclone)
{
    assert_contains(
        sh_fails(1, "env PATH=/nowhere \"$(command -v blockfs)\" state list s3://bucket/job"),
        "apt install rclone");
}

StateTest(remote, refuses_a_bad_url_and_repeats_no_credentials)
{
    static const char *const cases[][2] = {
        {"s3://key:hunter2@bucket/job", "credentials"},
        {"s3a://key:hun/hunter2@bucket/job", "credentials"},
        {"s3://bucket/job?X-Amz-Signature=hunter2", "credentials"},
        {"abfss://c@a.dfs.core.windows.net/job?sv=1&sig=hunter2", "credentials"},
        {"s3://bucket/job?X-Amz-Security-Token=hunter2", "credentials"},
        {"s3a://bucket/job?fs.s3a.secret.key=hunter2", "credentials"},
        {"gs://bucket/job?alt=media&access_token=hunter2", "credentials"},
        {"hdfs://host/job?delegation=hunter2", "credentials"},
        {"file://user:hunter2@host/job", "is not on this machine"},
        {"ftp://user:hunter2@host/job", "blockfs reads paths, and URLs of"},
        {"s3://bucket,endpoint=elsewhere/job", "bucket's name"},
        {"s3:/bucket/job", "two slashes"},
        {"s3://bucket/job\r", "control character"},
        {"abfss://c@a.example.com/job", "of Azure's hosts"},
        {"hdfs:///job", "NameNode"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *message =
            sh_fails(1, "env PATH=/nowhere \"$(command -v blockfs)\" state list '%s'", cases[i][0]);
        assert_contains(message, cases[i][1]);
        cr_assert_null(strstr(message, "hunter2"), "%s", message);
    }
}

StateTest(remote, a_url_is_no_store_of_blocks)
{
    const char *message =
        sh_fails(2, "mkdir point; blockfs mount s3://key:hunter2@bucket/job point");
    assert_contains(message, "blockfs state mount");
    cr_assert_null(strstr(message, "hunter2"), "%s", message);
}

StateTest(remote, a_url_is_no_folder_of_blocks)
{
    const char *message = sh_fails(1, "blockfs skew s3://key:hunter2@bucket/blocks");
    assert_contains(message, "only --events");
    cr_assert_null(strstr(message, "hunter2"), "%s", message);
}

StateTest(remote, takes_the_endpoint_from_a_profile_and_nothing_from_rclones_settings)
{
    require_root();
    sh("mkdir bucket .aws; cp -r " AGGREGATE
       " 'bucket/-a b=%%41'; touch 'bucket/-a b=%%41'/$'x\\ny';"
       "printf '%%s\\r\\n' '[default]' 'endpoint_url = http://127.0.0.1:1' '[profile mine]'"
       " 'services = near' '[services near]' 'sts =' '  endpoint_url = http://127.0.0.1:2' 's3 ='"
       " '  endpoint_url = http://127.0.0.1:9000 # ours' > .aws/config");
    assert_text(
        sh(WITH_STORE
           "env -u AWS_ENDPOINT_URL AWS_PROFILE=mine RCLONE_EXCLUDE='*' RCLONE_LOG_FILE=written"
           " blockfs state dump 'S3A://bucket//x/../-a b=%%41/' | sort"),
        sh("blockfs state dump " AGGREGATE " | sort"));
    sh("test ! -e written; printf '[mine]\\nendpoint_url=http://127.0.0.1:9000' > "
       ".aws/credentials; rm .aws/config;" WITH_STORE
       "env -u AWS_ENDPOINT_URL AWS_PROFILE=mine blockfs state list 's3://bucket/-a b=%%41'");
}

StateTest(remote, takes_credentials_from_a_file_of_variables_with_windows_line_ends)
{
    require_root();
    sh("mkdir bucket; cp -r " AGGREGATE " bucket/job;" WITH_STORE
       "env AWS_ACCESS_KEY_ID=$'tester\\r' blockfs state list --unneeded s3://bucket/job");
}

StateTest(remote, a_schema_that_is_removed_in_mid_fetch_is_not_called_missing)
{
    require_root();
    sh("mkdir bucket; cp -r " AGGREGATE " bucket/job;"
       "install -D /dev/null removed/job/state/0/0/_metadata/schema");
    const char *message = sh_fails(1, WITH_STORE "blockfs state list --unneeded s3://bucket/job");
    assert_contains(message, "schema was removed while");
    cr_assert_null(strstr(message, "missing"), "%s", message);
}

StateTest(remote, says_how_to_reach_a_store_without_tls_and_nothing_of_the_snapshot)
{
    require_root();
    const char *message =
        sh_fails(1, WITH_STORE
                 "env AWS_ENDPOINT_URL=127.0.0.1:9000 blockfs state check s3://bucket/job >&2");
    assert_contains(message, "start its endpoint with http://");
    cr_assert_null(strstr(message, "snapshot"), "%s", message);
    message = sh_fails(1, "env PATH=/nowhere \"$(command -v blockfs)\" state check " AGGREGATE
                          " --for s3://bucket/job >&2");
    assert_contains(message, "apt install rclone");
    cr_assert_null(strstr(message, "snapshot"), "%s", message);
}

StateTest(remote, names_a_full_scratch_folder)
{
    require_root();
    sh("mkdir bucket; cp -r " AGGREGATE " bucket/job");
    assert_contains(
        sh_fails(1, "unshare --mount sh -c 'mount -t tmpfs -o size=8k small tmp;" WITH_STORE
                    "blockfs state dump s3://bucket/job'"),
        "$TMPDIR has no room");
}

StateTest(remote, fetches_one_log_of_many_though_it_has_grown_since_the_listing)
{
    require_root();
    sh("mkdir bucket later; cp -r " SQL_EVENTS " bucket/logs; cp -r " SQL_EVENTS
       " later/logs; chmod -R u+w bucket later;"
       "truncate -s 100 bucket/logs/*/events_*; for i in {1..120}; do echo > "
       "bucket/logs/local-1798521997634$i; done;"
       "cp -r " SQL_BLOCKS " blocks; chmod u+w blocks");
    assert_contains(sh_fails(1, WITH_STORE SKEW "s3://bucket/logs"),
                    "has 121 logs, too many to fetch");
    sh("setfattr -n user.blockfs.app -v local-1798521997634 blocks");
    assert_text(sh(WITH_STORE "blockfs skew --keys blocks --events s3://bucket/logs"),
                sh("blockfs skew --keys blocks --events " SQL_EVENTS));
    assert_number(sh_number("grep -c logs/local- requests || true"), 0);
}
