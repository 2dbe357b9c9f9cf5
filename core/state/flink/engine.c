#include "state/flink/engine.h"

#include "state/flink/folders.h"
#include "state/flink/handle.h"
#include "state/flink/keys.h"
#include "state/flink/operators.h"
#include "state/flink/restore.h"
#include "state/flink/states.h"
#include "state/flink/verify.h"

const struct state_engine flink_engine = {
    .partition_word = "subtask",
    .group_word = "key_group",

    .find_place = flink_find_place,
    .next_checkpoint = flink_next_checkpoint,
    .last_checkpoint = flink_last_checkpoint,
    .job_changed = flink_job_changed,
    .checkpoint_prefix = CHECKPOINT_PREFIX,
    .find_database = flink_find_database,

    .open = flink_open,
    .open_checkpoint = flink_open_checkpoint,
    .close = flink_close,
    .exists = flink_exists,

    .id_matches = flink_id_matches,
    .load_operator = flink_load_operator,
    .check_partition = flink_check_partition,
    .describe = flink_describe,
    .measure = flink_measure,

    .verify = flink_verify,
    .compare = flink_compare,

    .select_key = flink_select_key,
    .key_json = flink_key_json,
    .refuses_key = flink_refuses_key,

    .start_scan = flink_start_scan,
    .end_scan = flink_end_scan,
    .next_entry = flink_next_entry,
    .entry_key = flink_entry_key,
    .key_matches = flink_key_matches,
    .start_rows = flink_start_rows,
    .next_row = flink_next_row,
};
