/* What the offsets of two queries say of a restart: their settings, and their sources. */
#include "state/spark/change.h"

#include "base/json_tree.h"

#include <strings.h>

/* ---- Settings ---- */

/* Each with the value that Spark assumes for offsets from before it was recorded, if it has one. */
static const struct {
    const char *name;
    const char *assumed;
} pinned[] = {
    {"spark.sql.shuffle.partitions", NULL},
    {STREAMING_SETTING "stateStore.providerClass",
     "org.apache.spark.sql.execution.streaming.state.HDFSBackedStateStoreProvider"},
    {STREAMING_SETTING "stateStore.compression.codec", "lz4"},
    {STREAMING_SETTING "stateStore.encodingFormat", "unsaferow"},
    {STREAMING_SETTING "stateStore.rocksdb.formatVersion", NULL},
    {STREAMING_SETTING "aggregation.stateFormatVersion", "1"},
    {STREAMING_SETTING "flatMapGroupsWithState.stateFormatVersion", "1"},
    {STREAMING_SETTING "join.stateFormatVersion", "1"},
    {STREAMING_SETTING "multipleWatermarkPolicy", "min"},
    {STREAMING_SETTING "statefulOperator.useStrictDistribution", "false"},
};

static const char *recorded(const struct offsets *offsets, const char *name)
{
    return json_string_value(json_object_get(json_object_get(offsets->header, "conf"), name));
}

const char *pinned_setting(const struct offsets *offsets, const char *name)
{
    const char *value = recorded(offsets, name);
    for (size_t i = 0; !value && i < sizeof pinned / sizeof *pinned; i++)
        if (strcmp(pinned[i].name, name) == 0)
            value = pinned[i].assumed;
    return value;
}

/* No file names Spark's version, but 4.0 was the first to record this setting. */
bool is_written_by_spark_4(const struct offsets *offsets)
{
    return recorded(offsets, STREAMING_SETTING "stateStore.encodingFormat") != NULL;
}

void change_compare_settings(const struct query_change *change)
{
    for (size_t i = 0; i < sizeof pinned / sizeof *pinned; i++) {
        const char *old = pinned_setting(&change->before, pinned[i].name);
        const char *changed = recorded(&change->after, pinned[i].name);
        if (old && changed && strcasecmp(old, changed) != 0)
            findings_add(change->findings, SEVERITY_WARNING, "setting_ignored",
                         "a restart keeps %s at %s, and ignores the new query's %s", pinned[i].name,
                         old, changed);
    }
}

/* ---- Sources ---- */

enum source_kind {
    SOURCE_OTHER,
    SOURCE_FILES,
    SOURCE_COUNTER,
    SOURCE_RATE_BATCHES,
    SOURCE_KAFKA,
    SOURCE_DELTA
};

static const char *const source_nouns[] = {
    [SOURCE_OTHER] = "a source that blockfs does not know",
    [SOURCE_FILES] = "a source of files",
    [SOURCE_COUNTER] = "a source that counts, such as rate",
    [SOURCE_RATE_BATCHES] = "rate-micro-batch",
    [SOURCE_KAFKA] = "Kafka",
    [SOURCE_DELTA] = "a Delta table",
};

/* {TOPIC:{PARTITION:OFFSET,…},…} */
static bool is_kafka(json_t *offset)
{
    const char *topic;
    json_t *partitions;
    json_object_foreach(offset, topic, partitions)
        if (!json_is_integer(json_object_iter_value(json_object_iter(partitions))))
            return false;
    return json_object_size(offset) > 0;
}

/* A checkpoint does not name its sources, so only the shape of an offset tells them apart. */
static enum source_kind source_kind_of(json_t *offset)
{
    json_int_t number;
    if (json_is_integer(offset))
        return SOURCE_COUNTER;
    if (json_unpack(offset, "{sI!}", "logOffset", &number) == 0)
        return SOURCE_FILES;
    if (json_unpack(offset, "{sI sI!}", "offset", &number, "timestamp", &number) == 0)
        return SOURCE_RATE_BATCHES;
    if (json_object_get(offset, "reservoirId"))
        return SOURCE_DELTA;
    return is_kafka(offset) ? SOURCE_KAFKA : SOURCE_OTHER;
}

/* The first member of `before` that `after` lacks, or NULL. */
static const char *member_gone(json_t *before, const json_t *after)
{
    const char *name;
    json_t *value;
    json_object_foreach(before, name, value)
        if (!json_object_get(after, name))
            return name;
    return NULL;
}

/* These are only warnings, as a run on test data reads another topic or table anyway. */
static void compare_inputs(struct findings *findings, size_t number, json_t *before, json_t *after)
{
    enum source_kind kind = source_kind_of(before);
    if (kind == SOURCE_KAFKA && member_gone(before, after))
        findings_add(findings, SEVERITY_WARNING, "source_changed",
                     "source %zu no longer reads the topic %s; if that is so at the restart, Spark "
                     "fails unless failOnDataLoss is false",
                     number, member_gone(before, after));
    if (kind == SOURCE_DELTA &&
        !json_equal(json_object_get(before, "reservoirId"), json_object_get(after, "reservoirId")))
        findings_add(findings, SEVERITY_WARNING, "source_changed",
                     "source %zu reads another Delta table; if that is so at the restart, it fails",
                     number);
}

static bool have_one_shape(json_t *before, json_t *after)
{
    if (!before || !after)
        return before == after;
    return json_typeof(before) == json_typeof(after) && !member_gone(before, after);
}

static void compare_source(struct findings *findings, size_t number, struct bytes old_line,
                           struct bytes new_line)
{
    json_auto_t *before = NULL;
    json_auto_t *after = NULL;
    json_error_t cause;
    if (bytes_equal(old_line, bytes_of("-")))
        return; /* It has read nothing, so any source can take its place. */
    json_load_bounded(old_line, JSON_DECODE_ANY, &before, &cause);
    json_load_bounded(new_line, JSON_DECODE_ANY, &after, &cause);
    enum source_kind old = source_kind_of(before);
    enum source_kind changed = source_kind_of(after);
    if (bytes_equal(new_line, bytes_of("-")))
        findings_add(findings, SEVERITY_WARNING, "source_changed",
                     "source %zu of the new query has read nothing, so blockfs cannot tell whether "
                     "it is still %s",
                     number, source_nouns[old]);
    else if (old != changed && old != SOURCE_OTHER && changed != SOURCE_OTHER)
        findings_add(findings, SEVERITY_ERROR, "source_changed",
                     "source %zu was %s and is now %s, which cannot go on from its offset", number,
                     source_nouns[old], source_nouns[changed]);
    else if (old != changed || (old == SOURCE_OTHER && !have_one_shape(before, after)))
        findings_add(findings, SEVERITY_WARNING, "source_changed",
                     "the offset of source %zu has another form, and blockfs cannot tell whether "
                     "the new source reads the old one",
                     number);
    else
        compare_inputs(findings, number, before, after);
}

void change_compare_sources(const struct query_change *change)
{
    size_t count = offsets_source_count(&change->before);
    if (count != offsets_source_count(&change->after)) {
        findings_add(change->findings, SEVERITY_ERROR, "source_changed",
                     "the number of sources was %zu and is now %zu, which Spark refuses", count,
                     offsets_source_count(&change->after));
        return;
    }
    struct bytes before = change->before.sources;
    struct bytes after = change->after.sources;
    for (size_t i = 0; i < count; i++)
        compare_source(change->findings, i, take_line(&before), take_line(&after));
}
