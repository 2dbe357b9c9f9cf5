/* What a restore of Flink needs. tests/engines/flink/backends.py compares with real restores. */
#include "tests/mount/state.h"

#define SEQUENCE "\"$STATES\"/sequence-2.2"
#define FILES "\"$STATES\"/files-2.2"

static const char *findings(const char *arguments)
{
    sh_try("blockfs state check --json %s > found", arguments);
    return sh("jq -r '\"\\(.severity) \\(.problem)\"' found | sort | xargs");
}

StateTest(state_restores, a_source_cannot_become_another_connector)
{
    assert_text(findings(SEQUENCE " --for " FILES), "error source_changed");
    assert_text(findings(FILES " --for " SEQUENCE), "error source_changed");
    assert_text(findings(UNKEYED " --for " UNKEYED_LATER), "");
}

StateTest(state_restores, a_source_of_an_unknown_connector_is_not_vouched_for)
{
    /* This gives the sequence's split another version. */
    sh("mkdir unknown; LC_ALL=C sed "
       "'s/\\x01\\(\\x00\\x00\\x00\\x13\\x00\\x011\\)/\\x07\\1/' " SEQUENCE
       "/_metadata > unknown/_metadata");
    assert_text(findings("unknown --for " SEQUENCE), "warning source_changed");
    assert_text(findings("unknown --for unknown"), "");
}

StateTest(state_restores, flink_1_cannot_read_a_snapshot_of_flink_2)
{
    /* The warning is for the two versions of Kryo. */
    assert_text(findings(NATIVE " --for " FLINK_1), "error flink_older warning value_type_changed");
    assert_text(findings(FLINK_1 " --for " NATIVE), "warning value_type_changed");
}

StateTest(state_restores, metadata_without_its_end_is_read_but_not_whole)
{
    sh("cp -r " SEQUENCE " copy; chmod -R u+w copy; truncate -s -20 copy/_metadata");
    assert_text(findings("copy"), "error unreadable");
    assert_text(sh("blockfs state diff copy " SEQUENCE), "");
}

StateTest(state_restores, files_are_found_in_a_copy_of_another_jobs_folder)
{
    sh("mkdir -p copy/new/job; cp -r " INCREMENTAL " copy/checkpoints; chmod -R u+w copy");
    sh("mv copy/checkpoints/*/chk-3 copy/new/job");
    assert_text(findings("copy/new"), "");
    assert_text(sh("blockfs state diff copy/new " INCREMENTAL), "");
    sh("rm copy/checkpoints/*/shared/00f0edef*");
    assert_text(findings("copy/new"), "error unreadable");
}
