/* The heap backend, ForSt, and state without keys. The samples' jobs were fed 0 to 19. */
#include "tests/mount/state.h"

#define KRYO_KEYS "\"$STATES\"/kryo-keys-2.2"
#define KRYO_KEYS_HEAP "\"$STATES\"/kryo-keys-heap-2.2"
#define ZERO_TO_19 "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19"

static const char *values(const char *state, const char *snapshot, const char *filter)
{
    return sh(
        "blockfs state dump --state '%s' %s > rows; jq -cr '%s' rows | sort -n | paste -sd ' '",
        state, snapshot, filter);
}

StateTest(state_backends, the_heap_gives_the_states_beside_those_that_it_cannot_step_over)
{
    static const char *const snapshots[] = {HEAP, HEAP_1};
    for (size_t i = 0; i < 2; i++) {
        const char *heap = snapshots[i];
        assert_text(values("last", heap, ".value"), "10 11 12 13 14 15 16 17 18 19");
        assert_text(values("numbers", heap, ".value"), ZERO_TO_19);
        assert_text(values("names", heap, "select(.value == \"#\\(.item)\") | .item"), ZERO_TO_19);
        assert_text(values("_timer_state/event_user-timers", heap, ".value"), ZERO_TO_19);
        assert_text(values("empty", heap, ".value"), "");
        assert_text(
            sh("blockfs state dump --state numbers --key 'key 3' %s | jq .value | xargs", heap),
            "3 13");
        assert_text(sh("blockfs state check %s", heap), "The snapshot is whole.");
    }
    assert_text(sh("jq .value %s/mixed/last/keys/'key 7'", state_mount(HEAP)), "17");
    state_unmount();
}

StateTest(state_backends, the_heap_tells_values_that_it_cannot_step_over_apart_by_their_keys)
{
    /* Kryo sets the top bit of the last character, so that "secret 1N" ends in 31 bN. */
    const char *own_value = ".key[-1:] as $n | select(.value_hex | endswith(\"31b\" + $n)) | $n";
    assert_text(values("secret", HEAP, own_value), "0 1 2 3 4 5 6 7 8 9");
    assert_text(values("second secret", HEAP, own_value), "0 1 2 3 4 5 6 7 8 9");
    assert_text(values("secret", HEAP_1, own_value), "0 1 2 3 4 5 6 7 8 9");
}

StateTest(state_backends, sizes_that_the_heap_does_not_show_are_marked)
{
    struct outcome list = sh_try("blockfs state list --json " KRYO_KEYS_HEAP " > rows");
    assert_contains(list.err, "not exact");
    assert_text(sh("jq -r 'select(.bytes_exact == false) | .state' rows | xargs"),
                "count large medium small overhead");
    assert_text(sh("blockfs state list --json --state small " KRYO_KEYS_HEAP " " KRYO_KEYS
                   " | jq .bytes_exact"),
                "false");
    assert_text(sh("blockfs state list --json " HEAP " | jq -s 'any(has(\"bytes_exact\"))'"),
                "false");
}

StateTest(state_backends, a_key_that_cannot_be_decoded_is_found_by_its_bytes)
{
    const char *row = sh("blockfs state dump --state count " KRYO_KEYS " | tail -1 | tee row");
    const char *key = sh("jq -r .key_hex row");
    assert_text(sh("blockfs state dump --state count --key %s " KRYO_KEYS, key), row);
    assert_contains(sh_fails(2, "blockfs state dump --key user-3 " KRYO_KEYS), "Kryo<Visits$Id>");
    assert_text(sh("cat %s/visits/count/keys/%s", state_mount(KRYO_KEYS), key), row);
    state_unmount();
}

StateTest(state_backends, the_rest_of_a_list_is_not_called_expired)
{
    assert_text(sh("blockfs state dump --state test --key mallory --ttl test=1ms " CANONICAL
                   " | jq -c 'select(.value == null) | .expired == true' | sort -u"),
                "false");
}

StateTest(state_backends, forst_with_the_asynchronous_api_and_timers_on_the_heap)
{
    assert_text(values("last", FORST, ".value"), "15 16 17 18 19");
    assert_text(values("numbers", FORST, ".value"), ZERO_TO_19);
    assert_text(values("squares", FORST, "select(.item == \"#\\(.value | sqrt)\") | .value | sqrt"),
                ZERO_TO_19);
    assert_text(
        values("_timer_state/event_user-timers", FORST, "select(.key == .value % 5) | .value"),
        ZERO_TO_19);
}

StateTest(state_backends, operator_union_and_broadcast_state)
{
    static const char *const snapshots[] = {UNKEYED, UNKEYED_1};
    for (size_t i = 0; i < 2; i++) {
        const char *unkeyed = snapshots[i];
        assert_text(
            values("seen", unkeyed, "select(.subtask == .value % 2 and .key == null) | .value"),
            ZERO_TO_19);
        assert_text(values("words", unkeyed, "select(.item == 0) | .value"), "é18 é19");
        assert_text(values("last", unkeyed, "select(.subtask == 1) | [.item, .value]"),
                    "[\"rule 0\",18] [\"rule 1\",19] [\"rule 2\",17]");
        assert_text(values("topic-partition-offset-states", unkeyed, ".value | map(.)"),
                    "[\"orders\",0,18] [\"orders\",1,19]");
        assert_text(values("SourceReaderState", unkeyed, ".value | select(.topic?) | map(.)"),
                    "[\"orders\",0,18,null] [\"orders\",1,19,null]");
        assert_text(
            sh("blockfs state dump --all --operator files %s | jq -r '.value | "
               "(.pending_splits // [.])[] | \"\\(.path[-11:]) \\(.length)\"' | sort | xargs",
               unkeyed),
            "lines/a.txt 500000 lines/b.txt 500000");
    }
}

StateTest(state_backends, unkeyed_state_is_read_only_when_asked_for)
{
    struct outcome dump = sh_try("blockfs state dump " UNKEYED);
    assert_text(dump.out, "");
    assert_contains(dump.err, "--all");
    assert_text(sh("blockfs state diff --all --operator Keeper " UNKEYED " " UNKEYED_LATER
                   " | jq -c 'select(.state == \"SourceReaderState\" or .state == \"seen\") | "
                   "[.change, .old_value.offset, (.value | .offset? // .)]'"),
                "[\"changed\",18,20]\n[\"added\",null,20]");
}

StateTest(state_backends, the_mount_names_an_operator_that_has_no_uid)
{
    const char *root = state_mount(UNKEYED);
    const char *id = sh("jq -r .operator_id %s/Keeper/unkeyed/seen/info.json", root);
    assert_text(sh("cat %s/%s/unkeyed/seen/entries.jsonl", root, id),
                sh("blockfs state dump --state seen " UNKEYED));
    assert_text(sh("ls %s/files/unkeyed/coordinator | xargs", root), "entries.jsonl info.json");
    assert_contains(sh("blockfs state list --state seen " UNKEYED), "Keeper");
    state_unmount();
}

StateTest(state_backends, list_gives_each_partition_and_the_growth_of_unkeyed_state)
{
    assert_text(sh("blockfs state list --json --state seen " UNKEYED " " UNKEYED_LATER
                   " | jq -c '[.growth, .partitions]'"),
                "[8,[{\"subtask\":0,\"bytes\":88},{\"subtask\":1,\"bytes\":80}]]");
}

StateTest(state_backends, a_batch_is_a_numbered_checkpoint)
{
    sh("mkdir job; cp -r " UNKEYED " job/chk-0; cp -r " UNKEYED_LATER " job/chk-2");
    assert_text(sh("blockfs state dump --state seen --batch 0 job | wc -l"), "20");
    assert_text(sh("blockfs state diff --state seen --batch 0 --later-batch 2 job | jq .value"),
                "20");
    assert_text(
        sh("blockfs state list --json --state seen --batch 0 --later-batch 2 job | jq .growth"),
        "8");
    assert_contains(sh_fails(1, "blockfs state dump --batch 1 job"),
                    "no chk-1; its first is chk-0");
    assert_contains(sh_fails(1, "blockfs state dump --batch 0 " UNKEYED),
                    "no numbered checkpoints");
    assert_contains(sh_fails(2, "blockfs state diff --batch 0 job"), "--later-batch");
    assert_contains(sh_fails(2, "blockfs state dump --batch -1 job"), "from 0 up");
}

StateTest(state_backends, check_names_every_missing_file_and_a_damaged_table)
{
    assert_text(sh("blockfs state check --json " INCREMENTAL " --for " CANONICAL), "");
    sh("cp -r " INCREMENTAL " copy; chmod -R u+w copy");
    sh("printf damage | dd of=\"$(echo copy/*/shared/054cd66a*)\" bs=1 seek=20 conv=notrunc");
    assert_contains(sh_try("blockfs state check copy").out, "054cd66a");
    long files = sh_number("ls copy/*/shared | wc -l");
    sh("rm copy/*/shared/*");
    assert_number(sh_try("blockfs state check --json copy > found").status, 1);
    assert_number(sh_number("grep -c 'is missing' found"), files);
}

StateTest(state_backends, check_says_what_stops_a_restore)
{
    assert_number(
        sh_try("blockfs state check --json " CANONICAL " --for " NATIVE " > found").status, 1);
    assert_text(sh("jq -r .problem found | sort -u"), "max_parallelism_changed");
    assert_contains(sh_try("blockfs state check " HEAP " --for " FORST).out,
                    "no operator with its id");
}
