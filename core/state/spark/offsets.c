/*
 * offsets/N, which Spark writes before it runs batch N.
 *
 *     v1
 *     {"conf":{SETTING:VALUE,…},…}
 *     a line for each source: where the batch ends in it, in a form of its own, or "-"
 */
#include "state/spark/batch.h"

#include "base/error.h"

#include <bsd/string.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#define STORE_SETTING "spark.sql.streaming.stateStore."
#define PROVIDER_PACKAGE "org.apache.spark.sql.execution.streaming.state."

int offsets_read(const char *checkpoint, int64_t batch, struct offsets *offsets)
{
    *offsets = (struct offsets){.path = log_path_of(checkpoint, "offsets", batch)};
    const char *path = offsets->path.text;
    int error = file_read_verified(path, &offsets->text);
    if (error)
        return error;
    offsets->sources = built(&offsets->text);
    error = take_version(path, &offsets->sources, 1);
    if (error)
        return error;
    if (offsets->sources.size == 0)
        return file_is_damaged(path, "it is cut short");
    struct bytes header = take_line(&offsets->sources);
    return header.size > 0 ? json_object_parse(path, header, &offsets->header) : 0;
}

void offsets_free(struct offsets *offsets)
{
    json_decref(offsets->header);
    builder_free(&offsets->text);
}

size_t offsets_source_count(const struct offsets *offsets)
{
    size_t count = 0;
    for (struct bytes rest = offsets->sources; rest.size > 0; count++)
        take_line(&rest);
    return count;
}

static const char *setting(const struct offsets *offsets, const char *name, const char *otherwise)
{
    const char *value =
        json_string_value(json_object_get(json_object_get(offsets->header, "conf"), name));
    return value ? value : otherwise;
}

static const char *refusal_of(const struct offsets *offsets)
{
    const char *format = setting(offsets, STORE_SETTING "encodingFormat", "unsaferow");
    if (strcasecmp(format, "avro") == 0)
        return "blockfs does not read the Avro encoding (" STORE_SETTING "encodingFormat=avro)";
    if (strcasecmp(format, "unsaferow") != 0)
        return "blockfs does not know its " STORE_SETTING "encodingFormat";
    if (strcasecmp(setting(offsets, STORE_SETTING "rowChecksum.enabled", "false"), "false") != 0)
        return "blockfs does not read rows with checksums (" STORE_SETTING "rowChecksum.enabled)";
    if (strcmp(setting(offsets, STORE_SETTING "rocksdb.mergeOperatorVersion", "1"), "1") != 0)
        return "blockfs does not know its " STORE_SETTING "rocksdb.mergeOperatorVersion";
    return NULL;
}

int offsets_settings(const struct offsets *offsets, struct state_settings *settings)
{
    static const char default_class[] = PROVIDER_PACKAGE "HDFSBackedStateStoreProvider";
    const char *class = setting(offsets, STORE_SETTING "providerClass", default_class);
    settings->provider = PROVIDER_DEFAULT;
    if (strcmp(class, PROVIDER_PACKAGE "RocksDBStateStoreProvider") == 0)
        settings->provider = PROVIDER_ROCKSDB;
    else if (strcmp(class, default_class) != 0)
        return error_explain(-ENOTSUP,
                             "%s names the provider %s, and blockfs reads only Spark's own",
                             offsets->path.text, class);
    settings->partition_count =
        (uint32_t)strtoul(setting(offsets, "spark.sql.shuffle.partitions", "0"), NULL, 10);
    const char *strictness =
        setting(offsets, "spark.sql.streaming.statefulOperator.useStrictDistribution", "false");
    settings->is_strictly_hashed = strcasecmp(strictness, "true") == 0;
    strlcpy(settings->codec, setting(offsets, STORE_SETTING "compression.codec", "lz4"),
            sizeof settings->codec);
    settings->refusal = refusal_of(offsets);
    return 0;
}
