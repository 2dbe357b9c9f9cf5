/* What a changed query of Spark's needs. tests/engines/spark/restarts.py compares with restarts. */
#include "tests/mount/state.h"

#define CHANGES "\"$STATES\"/../spark-changes/"

static const char *findings(const char *old, const char *new)
{
    sh("ln -sfn " CHANGES " changes");
    int status = sh_try("blockfs state check --json %s --for %s > found", old, new).status;
    const char *found = sh("jq -r '\"\\(.severity) \\(.problem)\"' found | sort -u | xargs");
    cr_assert_eq(status, strstr(found, "error") != NULL);
    return found;
}

/* The findings if the two queries' only source had these offsets. */
static const char *with_offsets(const char *old, const char *new)
{
    sh("rm -rf old new; cp -r " CHANGES "sums-4.1 old; cp -r old new; "
       "sed -i '3c %s' old/offsets/0; sed -i '3c %s' new/offsets/0",
       old, new);
    return findings("old", "new");
}

StateTest(state_spark_changes, a_schema_may_change_its_names_and_lose_its_nulls)
{
    assert_text(findings("changes/sums-4.1", "changes/sums-4.1"), "");
    assert_text(findings("changes/sums-4.1", "changes/swapped-4.1"), "warning value_renamed");
    assert_text(findings("changes/sums-4.1", "changes/never-null-4.1"), "warning key_renamed");
    assert_text(findings("changes/never-null-4.1", "changes/sums-4.1"), "error key_type_changed");
    assert_contains(sh("jq -r .message found"), "the column `user` of its key may now be null.");
}

StateTest(state_spark_changes, a_restart_keeps_the_old_format)
{
    assert_text(findings("changes/format-1-4.1", "changes/sums-4.1"), "warning setting_ignored");
    assert_text(findings("changes/swapped-4.1", "changes/format-1-4.1"),
                "warning setting_ignored warning value_renamed");
}

StateTest(state_spark_changes, only_spark_4_misses_an_operator_and_only_if_it_was_recorded)
{
    assert_text(findings("changes/distinct-sums-4.1", "changes/sums-4.1"), "error operator_gone");
    assert_text(findings("changes/distinct-sums-3.5", "changes/sums-4.1"), "warning operator_gone");
    assert_text(findings("changes/distinct-sums-4.1", "changes/sums-3.5"),
                "warning operator_gone warning spark_older");
    assert_text(findings("changes/sums-3.5", "changes/distinct-sums-3.5"), "error operator_added");
}

StateTest(state_spark_changes, a_variable_keeps_its_kind)
{
    assert_contains(findings("changes/variables-4.1", "changes/variables-list-4.1"),
                    "error kind_changed");
    assert_text(sh("jq -r 'select(.severity == \"error\").state' found"), "total");
}

StateTest(state_spark_changes, sources_keep_their_number_and_kind)
{
    const char *kafka = "{\"orders\":{\"0\":7}}";
    assert_text(findings("changes/sums-4.1", "changes/two-sources-4.1"), "error source_changed");
    assert_text(with_offsets(kafka, "{\"orders\":{\"0\":1,\"1\":2}}"), "");
    assert_text(with_offsets(kafka, "{\"logOffset\":0}"), "error source_changed");
    assert_text(with_offsets(kafka, "{\"refunds\":{\"0\":1}}"), "warning source_changed");
    assert_text(with_offsets(kafka, "{\"shard\":\"a\"}"), "warning source_changed");
    assert_text(with_offsets(kafka, "-"), "warning source_changed");
    assert_text(with_offsets("-", kafka), "");
}
