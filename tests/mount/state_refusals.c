/* Snapshots that cannot be read, and commands that are wrong. */
#include "tests/mount/state.h"

#define METADATA "copy/*/chk-3/_metadata"

static void copy_incremental(void)
{
    sh("rm -rf copy; cp -r " INCREMENTAL " copy; chmod -R u+w copy");
}

static void overwrite(const char *file, int offset, const char *bytes)
{
    sh("printf '%s' | dd of=\"$(echo %s)\" bs=1 seek=%d conv=notrunc", bytes, file, offset);
}

static void assert_refused(const char *snapshot, const char *cause)
{
    assert_contains(sh_fails(1, "blockfs state list %s", snapshot), cause);
    assert_contains(sh_fails(1, "blockfs state dump %s", snapshot), cause);
    assert_contains(sh_fails(1, "blockfs state diff " CANONICAL " %s", snapshot), cause);
    struct outcome check = sh_try("blockfs state check %s", snapshot);
    assert_number(check.status, 1);
    assert_contains(check.out, cause);
    require_mounts();
    assert_contains(sh_fails(1, "mkdir -p state; blockfs state mount %s state", snapshot), cause);
}

StateTest(state_refusals, an_unfinished_checkpoint)
{
    copy_incremental();
    sh("rm " METADATA);
    assert_refused("copy/*/chk-3", "unfinished");
}

StateTest(state_refusals, a_missing_or_shortened_file_is_named)
{
    copy_incremental();
    sh("truncate -s -1 copy/*/shared/00f0edef*");
    assert_refused("copy", "00f0edef-e548-4b6b-9149-4f85d7591a8e is damaged");
    sh("rm copy/*/shared/00f0edef*");
    assert_refused("copy", "00f0edef-e548-4b6b-9149-4f85d7591a8e");
}

StateTest(state_refusals, metadata_that_is_newer_cut_short_or_none)
{
    copy_incremental();
    sh("truncate -s 5000 " METADATA);
    assert_refused("copy", "cut short");
    overwrite(METADATA, 7, "\\007");
    assert_refused("copy", "newer format");
    overwrite(METADATA, 0, "text");
    assert_refused("copy", "not Flink's metadata");
}

StateTest(state_refusals, a_damaged_table_is_named_and_hides_no_other_state)
{
    copy_incremental();
    const char *table = sh("ls copy/*/shared/054cd66a*");
    overwrite(table, 20, "damage");
    struct outcome dump = sh_try("blockfs state dump copy > entries");
    assert_number(dump.status, 1);
    assert_contains(dump.err, strrchr(table, '/'));
    assert_contains(dump.err, "checksum");
    assert_text(sh("jq -r .operator entries | sort -u | xargs"), "customers orders per-minute");
    assert_contains(sh_fails(1, "cat %s/*/*/entries.jsonl", state_mount("copy")), "Input/output");
    assert_contains(sh_fails(23, "rsync -rR state/latest/*/*/entries.jsonl out"), "Input/output");
    state_unmount();
}

StateTest(state_refusals, a_damaged_compressed_group_is_named)
{
    sh("cp -r " FLINK_1 " copy; chmod -R u+w copy");
    overwrite("copy/*/43cd0000*", (int)sh_number("stat -c %%s copy/*/43cd0000*") - 9, "damage");
    assert_contains(sh_fails(1, "blockfs state dump copy"), "43cd0000");
}

StateTest(state_refusals, a_name_in_a_snapshot_leads_to_no_write_outside)
{
    copy_incremental();
    sh("LC_ALL=C sed -i 's|CURRENT|../../x|g' " METADATA);
    assert_refused("copy", "no RocksDB file is called \"../../x\"");
    assert_text(sh("find . -name x"), "");
}

StateTest(state_refusals, places_that_are_no_one_snapshot)
{
    sh("mkdir two empty; cp -r " CANONICAL "/save* " NATIVE "/save* two");
    assert_refused("two", "holds 2 jobs or savepoints");
    assert_refused("empty", "no _metadata");
    assert_refused("missing", "No such file");
    assert_refused("ftp://host/job", "blockfs reads paths, and URLs of");
}

StateTest(state_refusals, names_and_options_that_are_wrong)
{
    assert_contains(sh_fails(1, "blockfs state dump --operator nobody " NATIVE),
                    "no operator 'nobody'");
    assert_contains(sh_fails(1, "blockfs state dump --state nothing " NATIVE),
                    "no state 'nothing'");
    assert_contains(sh_fails(2, "blockfs state dump --ttl test " NATIVE), "STATE=DURATION");
    assert_contains(sh_fails(2, "blockfs state list --top 0 " NATIVE), "from 1 to");
    assert_contains(sh_fails(2, "blockfs state diff " NATIVE), "two snapshots");
}

StateTest(state_refusals, a_closed_pipe_leaves_no_scratch_folder)
{
    assert_text(sh("{ blockfs state dump " NATIVE " 2>errors || true; } | head -c 1; cat errors"),
                "{");
}
