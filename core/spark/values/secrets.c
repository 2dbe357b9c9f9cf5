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

#define HOLDS(bytes, literal) \
    ((bytes).size > 0 && memmem((bytes).start, (bytes).size, literal, sizeof(literal) - 1))

enum secret secret_within(struct bytes objects)
{
    /* A Java stream's header, a new object of a new class, and that class's name. */
    if (HOLDS(objects, "\xac\xed\0\5\x73\x72\0\14scala.Tuple2"))
        return SECRET_TASK_BINARY;
    /*
     * Configuration.write() puts each key after its length. Hadoop's defaults have both of these,
     * and a nested stream's framing can split only one.
     */
    if (HOLDS(objects, "\23io.file.buffer.size") || HOLDS(objects, "\16hadoop.tmp.dir"))
        return SECRET_HADOOP_CONFIGURATION;
    return SECRET_NONE;
}
