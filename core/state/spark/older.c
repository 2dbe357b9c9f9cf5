/* What the files of an older Spark leave open about an operator, and its entries tell. */
#include "state/spark/version.h"

#include <sys/param.h>

static const uint8_t null_row[16] = {1}; /* one field, which is null */

static struct bytes row_in(const struct batch *batch, struct bytes stored)
{
    size_t version_size = batch->settings.provider == PROVIDER_ROCKSDB && stored.size > 0;
    return (struct bytes){stored.start + version_size, stored.size - version_size};
}

static bool is_null_row(struct bytes row)
{
    return bytes_equal(row, (struct bytes){null_row, sizeof null_row});
}

struct sample {
    bool has_no_key; /* its key has no column, or just a null */
    bool has_null_value;
};

/*
 * Returns 1 with a sample, or 0 if the partition has none. An entry whose value is its key tells
 * nothing, since an aggregation can have that too when the key is null.
 */
static int take_sample(const struct batch *batch, const struct stored_operator *op,
                       uint32_t partition, struct sample *sample)
{
    struct version version;
    struct records *entries = NULL;
    struct record entry = {.kind = RECORD_PUT};
    int result = version_find(&version, batch, op, partition, 0);
    if (result == 0 && (result = version_open(&version, bytes_of(""), &entries)) == 0)
        while ((result = records_next(entries, &entry)) > 0 && bytes_equal(entry.key, entry.value))
            continue;
    if (result > 0) {
        struct bytes key = row_in(batch, entry.key);
        *sample = (struct sample){key.size < sizeof null_row || is_null_row(key),
                                  is_null_row(row_in(batch, entry.value))};
    }
    records_close(entries);
    version_free(&version);
    return result;
}

/* An operator that groups by nothing runs as one task, and without a schema only its key shows it.
 */
static void settle_task_count(const struct batch *batch, struct stored_operator *op)
{
    struct sample sample;
    op->has_one_task = newest_in(op->folder.text, INT64_MAX) == 0 &&
                       take_sample(batch, op, 0, &sample) > 0 && sample.has_no_key;
    if (op->has_one_task)
        op->partition_count = 1;
}

static bool has_column(const struct sql_type *schema, const struct sql_field *column)
{
    for (size_t i = 0; i < schema->field_count; i++)
        if (bytes_equal(schema->fields[i].name, column->name))
            return true;
    return false;
}

struct sampling {
    const struct batch *batch;
    const struct stored_operator *op;
    uint32_t first; /* partition */
};

/* Most partitions may be empty, so each fetch takes as many as all those before it. */
static void want_samples(struct fetch *fetch, const void *context)
{
    const struct sampling *next = context;
    for (uint32_t i = next->first; i < 2 * next->first && i < next->op->partition_count; i++)
        version_want(fetch, next->batch, next->op, i, 0, VERSION_SCANNED);
}

/* Spark 3.3 recorded the input's columns as a deduplication's value, though it stored a null. */
static void settle_name(const struct batch *batch, struct stored_operator *op)
{
    const struct stored_schema *schema = &op->states[0].schema;
    for (size_t i = 0; i < schema->key->field_count; i++)
        if (!has_column(schema->value, &schema->key->fields[i]))
            return;
    struct sample sample = {.has_null_value = false};
    int result = 0;
    for (uint32_t partition = 0; partition < op->partition_count && result == 0; partition++) {
        if (powerof2(partition))
            result = fetch_in_rounds(batch->folder.text, want_samples,
                                     &(struct sampling){batch, op, partition});
        if (result == 0)
            result = take_sample(batch, op, partition, &sample);
    }
    if (result <= 0)
        op->name = UNKNOWN_OPERATOR;
    else if (sample.has_null_value)
        op->name = "dedupe";
}

/* A later Spark that takes the query over records the name, and leaves the schema as it was. */
static const struct sql_type *value_of_deduplication(void)
{
    static const struct sql_type nothing = {.kind = SQL_VOID};
    static struct sql_field dummy = {
        {(const uint8_t *)"__dummy__", sizeof "__dummy__" - 1},
        {(const uint8_t *)"\"__dummy__\":", sizeof "\"__dummy__\":" - 1},
        &nothing};
    static const struct sql_type value = {SQL_STRUCT, .field_count = 1, .fields = &dummy};
    return &value;
}

void older_operator_settle(const struct batch *batch, struct stored_operator *op)
{
    if (op->declared_in >= 0 || op->store_count > 1)
        return;
    struct stored_schema *schema = &op->states[0].schema;
    if (!schema->key && op->partition_count > 1)
        settle_task_count(batch, op);
    if (schema->key && schema->key->field_count > 0 && !op->is_name_recorded &&
        strcmp(op->name, "stateStoreSave") == 0)
        settle_name(batch, op);
    if (strcmp(op->name, "dedupe") == 0)
        schema->value = value_of_deduplication();
}
