/*
 *     partition      utf topic, i32 number
 *     split          version 0: partition, i64 next offset, i64 stopping offset
 *     enumerator     version 0: i32 version of splits, n x (i32 subtask, n x blob of a split)
 *                    1: n x partition
 *                    2: n x (partition, i32 status), bool
 *                    3: i32 n, i32 version of splits, n times (blob of a split, i32 status), bool
 *
 * FlinkKafkaConsumer kept a tuple of a KafkaTopicPartition, written by Kryo, and an i64 offset.
 */
#include "java/kryo.h"
#include "state/flink_types/layouts.h"

#include <ctype.h>

enum {
    MAX_TOPIC = 249,
    STATUS_UNASSIGNED = 1,
};

/* Kafka allows only characters that need no escape in JSON. */
static bool is_topic(struct bytes topic)
{
    for (size_t i = 0; i < topic.size; i++)
        if (!isascii(topic.start[i]) || topic.start[i] == 0 ||
            !(isalnum(topic.start[i]) || strchr("._-", topic.start[i])))
            return false;
    return topic.size > 0 && topic.size <= MAX_TOPIC;
}

/* Opens an object, and leaves it open. */
static bool put_partition(struct bytes topic, int32_t number, struct builder *out,
                          struct builder *id)
{
    put_string(out, "{\"topic\":\"");
    put_bytes(out, topic.start, topic.size);
    put_byte(out, '"');
    put_number_field(out, "partition", number);
    put_bytes(id, topic.start, topic.size);
    put_big_endian(id, (uint32_t)number, 5);
    return is_topic(topic) && number >= 0;
}

static bool take_partition(struct cursor *in, struct builder *out, struct builder *id)
{
    struct bytes topic = take_utf(in);
    return put_partition(topic, take_i32(in), out, id);
}

static void put_offset(struct builder *out, const char *label, int64_t offset)
{
    put_string(out, label);
    if (offset == INT64_MIN)
        put_string(out, "null");
    else
        put_decimal(out, offset);
}

static bool take_split(int32_t version, struct cursor *in, struct builder *out, struct builder *id)
{
    if (version != 0 || !take_partition(in, out, id))
        return false;
    put_offset(out, ",\"offset\":", take_i64(in));
    put_offset(out, ",\"stopping_offset\":", take_i64(in));
    return true;
}

bool kafka_split(int32_t version, struct cursor *in, struct builder *out, struct builder *id)
{
    bool is_split = take_split(version, in, out, id);
    put_byte(out, '}');
    return is_split;
}

static bool take_split_blob(int32_t version, struct cursor *in, struct builder *out,
                            struct builder *id)
{
    struct cursor split = cursor_over(take_blob(in));
    return take_split(version, &split, out, id) && cursor_is_done(&split);
}

/* Each is followed by a comma. */
static bool close_partition(struct builder *out, uint64_t status)
{
    put_string(out, status == STATUS_UNASSIGNED ? ",\"assigned\":false}," : ",\"assigned\":true},");
    return status <= STATUS_UNASSIGNED;
}

static bool take_assignments(struct cursor *in, struct builder *out, struct builder *id)
{
    int32_t split_version = take_i32(in);
    for (size_t subtasks = take_count(in, 8); subtasks > 0; subtasks--) {
        take_i32(in);
        for (size_t splits = take_count(in, 4); splits > 0; splits--)
            if (!take_split_blob(split_version, in, out, id) || !close_partition(out, 0))
                return false;
    }
    return true;
}

static bool take_partitions(int32_t version, struct cursor *in, struct builder *out,
                            struct builder *id)
{
    size_t count = take_count(in, 7);
    int32_t split_version = version == 3 ? take_i32(in) : 0;
    for (; count > 0; count--) {
        bool is_known = version == 3 ? take_split_blob(split_version, in, out, id)
                                     : take_partition(in, out, id);
        if (!is_known || !close_partition(out, version > 1 ? take_unsigned(in, 4) : 0))
            return false;
    }
    return true;
}

/* With no partition the bytes are a few zeros, which any source could have written. */
bool kafka_enumerator(int32_t version, struct cursor *in, struct builder *out, struct builder *id)
{
    put_string(out, "{\"partitions\":[");
    size_t start = out->size;
    if (version < 0 || version > 3 ||
        !(version == 0 ? take_assignments(in, out, id) : take_partitions(version, in, out, id)) ||
        out->size == start)
        return false;
    out->start[out->size - 1] = ']';
    if (version > 1)
        put_string(out, take_bool(in) ? ",\"initial_discovery_finished\":true"
                                      : ",\"initial_discovery_finished\":false");
    put_byte(out, '}');
    return true;
}

/* ---- FlinkKafkaConsumer ---- */

/* Kryo writes fields in the order of their names. The first is a hash of the other two. */
bool kafka_consumer_offset(int32_t version, struct cursor *in, struct builder *out,
                           struct builder *id)
{
    (void)version;
    struct builder topic = {.start = NULL};
    if (take_var(in) == KRYO_BY_NAME) {
        take_var(in);
        kryo_read_string(in, &topic); /* the name of the class */
        topic.size = 0;
    }
    bool has_object = take_u8(in) == KRYO_NEW_OBJECT;
    uint32_t stored_hash = (uint32_t)kryo_take_int(in);
    int32_t number = kryo_take_int(in);
    bool is_good = has_object && take_u8(in) == KRYO_NEW_OBJECT && kryo_read_string(in, &topic);
    uint32_t hash = 0;
    for (size_t i = 0; i < topic.size; i++)
        hash = (31 * hash) + topic.start[i];
    is_good = is_good && (31 * hash) + (uint32_t)number == stored_hash &&
              put_partition(built(&topic), number, out, id);
    out->has_failed |= topic.has_failed;
    builder_free(&topic);
    if (!is_good)
        return false;
    put_number_field(out, "last_offset", take_i64(in));
    put_byte(out, '}');
    return true;
}
