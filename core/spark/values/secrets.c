#include "spark/values/secrets.h"

/* Libraries copy these wrappers into their own packages, so the package does not count. */
static const char *const wrappers[] = {"SerializableConfiguration", "SerializableJobConf",
                                       "SerializableWritable", "SerializableHadoopConfiguration"};

static const char *const carried[] = {
    "org.apache.hadoop.conf.Configuration", "org.apache.hadoop.mapred.JobConf",
    "org.apache.hadoop.hive.conf.HiveConf", "org.apache.hadoop.security.Credentials"};

bool is_configuration_class(struct bytes name)
{
    for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++)
        if (name.size > 0 && memmem(name.start, name.size, wrappers[i], strlen(wrappers[i])))
            return true;
    for (size_t i = 0; i < sizeof carried / sizeof *carried; i++)
        if (bytes_equal(name, bytes_of(carried[i])))
            return true;
    return false;
}

bool is_task_binary(struct bytes head)
{
    /* The stream's header, a new object of a new class, and that class's name. */
    static const uint8_t start[TASK_BINARY_HEAD_SIZE + 1] = "\xac\xed\0\5\x73\x72\0\14scala.Tuple2";
    return bytes_start_with(head, (struct bytes){start, TASK_BINARY_HEAD_SIZE});
}
