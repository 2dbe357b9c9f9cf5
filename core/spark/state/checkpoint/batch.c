/*
 *     offsets/N    v1, {"conf":{SETTING:VALUE,…},…}, then a line for each source
 *     commits/N    v1, {"nextBatchWatermarkMs":T}
 *                  v2, {…,"stateUniqueIds":{OPERATOR:[[ID of each store] of each partition]}}
 */
#include "spark/state/checkpoint/batch.h"

#include "base/log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#define STORE_SETTING "spark.sql.streaming.stateStore."
#define PROVIDER_PACKAGE "org.apache.spark.sql.execution.streaming.state."

static const char *setting(const json_t *settings, const char *name, const char *otherwise)
{
    const char *value = json_string_value(json_object_get(settings, name));
    return value ? value : otherwise;
}

static const char *refusal_of(const json_t *settings)
{
    const char *format = setting(settings, STORE_SETTING "encodingFormat", "unsaferow");
    if (strcasecmp(format, "avro") == 0)
        return "blockfs does not read the Avro encoding (" STORE_SETTING "encodingFormat=avro)";
    if (strcasecmp(format, "unsaferow") != 0)
        return "blockfs does not know its " STORE_SETTING "encodingFormat";
    if (strcasecmp(setting(settings, STORE_SETTING "rowChecksum.enabled", "false"), "false") != 0)
        return "blockfs does not read rows with checksums (" STORE_SETTING "rowChecksum.enabled)";
    if (strcmp(setting(settings, STORE_SETTING "rocksdb.mergeOperatorVersion", "1"), "1") != 0)
        return "blockfs does not know its " STORE_SETTING "rocksdb.mergeOperatorVersion";
    return NULL;
}

static int read_settings(struct batch *batch, const char *path, const json_t *settings)
{
    static const char default_class[] = PROVIDER_PACKAGE "HDFSBackedStateStoreProvider";
    const char *class = setting(settings, STORE_SETTING "providerClass", default_class);
    if (strcmp(class, PROVIDER_PACKAGE "RocksDBStateStoreProvider") == 0)
        batch->provider = PROVIDER_ROCKSDB;
    else if (strcmp(class, default_class) != 0)
        return log_refusal(-ENOTSUP, "%s names the provider %s, and blockfs reads only Spark's own",
                           path, class);
    batch->partition_count =
        (uint32_t)strtoul(setting(settings, "spark.sql.shuffle.partitions", "0"), NULL, 10);
    batch->refusal = refusal_of(settings);
    return 0;
}

int batch_open(const char *folder, int64_t number, struct batch *batch)
{
    *batch = (struct batch){.folder = path_of("%s", folder), .number = number};
    struct path path = path_of("%s/commits/%" PRId64, folder, number);
    struct stat file;
    if (stat(path.text, &file) < 0)
        return log_failure(-errno, "cannot read %s", path.text);
    batch->time = file.st_mtim;
    int error = versioned_json_read(path.text, &batch->commit);
    if (error)
        return error;
    json_auto_t *offsets = NULL;
    path = path_of("%s/offsets/%" PRId64, folder, number);
    error = versioned_json_read(path.text, &offsets);
    return error ? error : read_settings(batch, path.text, json_object_get(offsets, "conf"));
}

void batch_close(struct batch *batch)
{
    json_decref(batch->commit);
    batch->commit = NULL;
}

static const json_t *ids_of(const struct batch *batch)
{
    return json_object_get(batch->commit, "stateUniqueIds");
}

size_t batch_operator_count(const struct batch *batch)
{
    return json_object_size(ids_of(batch));
}

const char *batch_store_id(const struct batch *batch, const char *operator_id, uint32_t partition,
                           size_t store)
{
    if (batch_operator_count(batch) == 0)
        return "";
    const json_t *partitions = json_object_get(ids_of(batch), operator_id);
    return json_string_value(json_array_get(json_array_get(partitions, partition), store));
}
