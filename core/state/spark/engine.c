#include "state/spark/engine.h"

#include "state/spark/folders.h"
#include "state/spark/key.h"
#include "state/spark/restart.h"
#include "state/spark/scan.h"
#include "state/spark/snapshot.h"
#include "state/spark/verify.h"

const struct state_engine spark_engine = {
    .partition_word = "partition",
    .has_large_groups = true,
    .dumps_in_parallel = true,

    .find_place = spark_find_place,
    .next_checkpoint = batch_next,
    .last_checkpoint = batch_last,
    .job_changed = spark_batches_changed,
    .checkpoint_prefix = "batch-",

    .open_checkpoint = spark_open_batch,
    .close = spark_close,
    .exists = spark_exists,

    .load_operator = spark_load_operator,
    .describe = spark_describe,
    .measure = spark_measure,

    .verify = spark_verify,
    .verify_unfinished = restart_verify_first_batch,

    .select_key = spark_select_key,
    .key_json = spark_key_json,
    .refuses_key = spark_refuses_key,

    .start_scan = spark_start_scan,
    .end_scan = spark_end_scan,
    .next_entry = spark_next_entry,
    .entry_key = spark_entry_key,
    .key_matches = spark_key_matches,
    .start_rows = spark_start_rows,
    .next_row = spark_next_row,
};
