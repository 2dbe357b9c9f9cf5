#include "spark/live/driver.h"

#include "base/error.h"
#include "java/grammar.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define STORAGE "org.apache.spark.storage."
#define BLOCK_ID_TYPE "Lorg/apache/spark/storage/BlockId;"
#define STRING_TYPE "Ljava/lang/String;"
#define BLOCK_MASTER "BlockManagerMaster"

enum {
    MOST_PENDING = 32,
    MOST_REPLY_BYTES = 256 << 20,
    GRACE_MS = 100,
    SC_SERIALIZABLE = 2
};

/* ---- Messages ---- */

/*
 * Scala gives these classes no fixed serialVersionUID. Those of Spark 3.5 and 4.1 are listed, and
 * for any other build the driver's refusal names the right one. Each field is its type and its
 * name.
 */
static const struct rpc_class_facts {
    const char *name;
    int64_t scala_2_12, scala_2_13;
    const char *fields[2][2];
} classes[] = {
    [RPC_GET_STATUSES] = {"org.apache.spark.GetMapOutputStatuses",
                          -1938638778607203923,
                          4049641917113587095,
                          {{"I", "shuffleId"}}},
    [RPC_GET_LOCATIONS] = {STORAGE "BlockManagerMessages$GetLocationsMultipleBlockIds",
                           3595401651857756657,
                           -3454409380747844768,
                           {{"[" BLOCK_ID_TYPE, "blockIds"}}},
    [RPC_GET_LOCATIONS_AND_STATUS] = {STORAGE "BlockManagerMessages$GetLocationsAndStatus",
                                      1021115218703838024,
                                      7137155002644233542,
                                      {{BLOCK_ID_TYPE, "blockId"}, {STRING_TYPE, "requesterHost"}}},
    [RPC_BROADCAST_ID] = {STORAGE "BroadcastBlockId",
                          -2351997961637340488,
                          3780029165809992775,
                          {{"J", "broadcastId"}, {STRING_TYPE, "field"}}},
    [RPC_RDD_ID] = {STORAGE "RDDBlockId",
                    1819956721017392428,
                    -7629839697215886666,
                    {{"I", "rddId"}, {"I", "splitIndex"}}},
};

void driver_init(struct driver_rpc *driver, const char *scala)
{
    for (enum rpc_class class = 0; class < RPC_CLASS_COUNT; class ++)
        driver->serial_versions[class] =
            strstr(scala, " 2.12.") ? classes[class].scala_2_12 : classes[class].scala_2_13;
}

static bool learn_serial_version(struct driver_rpc *driver, struct builder *stack_trace)
{
    static const char mark[] = "local class serialVersionUID = ";
    const char *text = builder_string(stack_trace);
    for (enum rpc_class class = 0; class < RPC_CLASS_COUNT; class ++) {
        const char *name = strstr(text, classes[class].name);
        const char *number =
            name && name[strlen(classes[class].name)] == ';' ? strstr(name, mark) : NULL;
        if (number) {
            driver->serial_versions[class] = strtoll(number + strlen(mark), NULL, 10);
            return true;
        }
    }
    return false;
}

static void put_utf(struct builder *out, const char *ascii)
{
    put_big_endian(out, strlen(ascii), sizeof(uint16_t));
    put_string(out, ascii);
}

static void put_java_string(struct builder *out, const char *ascii)
{
    put_byte(out, TC_STRING);
    put_utf(out, ascii);
}

static void put_class(struct builder *out, const struct rpc_class_facts *class,
                      int64_t serial_version)
{
    size_t count = (class->fields[0][0] != NULL) + (class->fields[1][0] != NULL);
    put_byte(out, TC_CLASSDESC);
    put_utf(out, class->name);
    put_big_endian(out, (uint64_t)serial_version, sizeof serial_version);
    put_byte(out, SC_SERIALIZABLE);
    put_big_endian(out, count, sizeof(uint16_t));
    for (size_t i = 0; i < count; i++) {
        const char *type = class->fields[i][0];
        put_byte(out, (uint8_t)type[0]);
        put_utf(out, class->fields[i][1]);
        if (type[1])
            put_java_string(out, type);
    }
    put_byte(out, TC_ENDBLOCKDATA);
    put_byte(out, TC_NULL);
}

static void begin_object(struct builder *out, const struct driver_rpc *driver, enum rpc_class class)
{
    put_byte(out, TC_OBJECT);
    put_class(out, &classes[class], driver->serial_versions[class]);
}

/* It has neither a sender's address nor a receiver's. */
static void begin_message(struct builder *out, const struct driver_rpc *driver,
                          const char *endpoint, enum rpc_class class)
{
    put_big_endian(out, 0, 2);
    put_utf(out, endpoint);
    put_big_endian(out, STREAM_HEADER, sizeof(uint32_t));
    begin_object(out, driver, class);
}

static void put_piece_fields(struct builder *out, int64_t broadcast, int32_t piece)
{
    char field[24];
    snprintf(field, sizeof field, "piece%d", piece);
    put_big_endian(out, (uint64_t)broadcast, sizeof broadcast);
    put_java_string(out, field);
}

/* ---- Asking ---- */

struct questions {
    struct driver_rpc *driver;
    void (*put)(struct builder *out, const struct driver_rpc *driver, const void *all,
                size_t index);
    const void *all;
    size_t count;
    int silence_ms; /* zero if each is answered */
    reply_taker *take;
    void *context;

    struct connection *connection;
    struct response response;
    size_t sent, answered;
};

static void put_locate(struct builder *out, const struct driver_rpc *driver, const void *all,
                       size_t index)
{
    const struct live_block *block = (const struct live_block *)all + index;
    begin_message(out, driver, BLOCK_MASTER, RPC_GET_LOCATIONS_AND_STATUS);
    begin_object(out, driver, block->kind == BFS_KIND_RDD ? RPC_RDD_ID : RPC_BROADCAST_ID);
    if (block->kind == BFS_KIND_RDD) {
        put_big_endian(out, (uint64_t)block->id, sizeof(int32_t));
        put_big_endian(out, (uint64_t)block->part, sizeof block->part);
    } else {
        put_piece_fields(out, block->id, block->part);
    }
    put_java_string(out, "");
}

/* The question beyond the last is about no block. It only shows whether the driver answers. */
static int send_question(struct questions *questions, size_t index)
{
    static const struct live_block none = {BFS_KIND_RDD, .id = -1};
    struct builder message = {.start = NULL};
    if (index < questions->count)
        questions->put(&message, questions->driver, questions->all, index);
    else
        put_locate(&message, questions->driver, &none, 0);
    connection_put_request(questions->connection, index, built(&message));
    bool has_failed = message.has_failed;
    builder_free(&message);
    return has_failed ? error_explain(-ENOMEM, "out of memory") : 0;
}

/* Returns 1 for the answer to the question beyond the last. */
static int take_answer(struct questions *questions, unsigned *refusals)
{
    struct response *response = &questions->response;
    int error = connection_receive(questions->connection, PATIENCE_MS, response);
    if (error || response->id >= questions->count)
        return error ? error : 1;
    if (!response->has_failed) {
        questions->answered++;
        return questions->take(response->id, built(&response->body), questions->context);
    }
    if (++*refusals <= MOST_PENDING * RPC_CLASS_COUNT &&
        learn_serial_version(questions->driver, &response->body))
        return send_question(questions, response->id);
    return error_explain(-EPROTO, "%s refuses a question: %s",
                         connection_peer(questions->connection),
                         remote_cause_of(built(&response->body)).text);
}

/* A pause of the driver's, as for garbage, must not be taken for the lack of a shuffle. */
static int outwait_pause(struct questions *questions, unsigned *refusals)
{
    int result = send_question(questions, questions->count);
    while (result == 0)
        result = take_answer(questions, refusals);
    while (result >= 0 && questions->answered < questions->count &&
           connection_has_news(questions->connection, GRACE_MS))
        result = take_answer(questions, refusals);
    return result < 0 ? result : 0;
}

/* The first goes alone, so that a wrong serialVersionUID is logged only once. */
static int converse(struct questions *questions)
{
    unsigned refusals = 0;
    int error = 0;
    while (!error && questions->answered < questions->count) {
        size_t most_pending = questions->silence_ms ? questions->count
                              : questions->answered ? MOST_PENDING
                                                    : 1;
        if (questions->sent < questions->count &&
            questions->sent - questions->answered < most_pending)
            error = send_question(questions, questions->sent++);
        else if (questions->silence_ms &&
                 !connection_has_news(questions->connection, questions->silence_ms))
            return outwait_pause(questions, &refusals);
        else if ((error = take_answer(questions, &refusals)) > 0)
            error = error_explain(-EPROTO, "%s answers what was not asked",
                                  connection_peer(questions->connection));
    }
    return error;
}

static int ask(struct questions questions)
{
    struct lease lease = {.sasl_name = "sparkSaslUser"};
    if (questions.count == 0)
        return 0;
    int error = peers_take(questions.driver->peers, &questions.driver->location, &lease);
    if (error)
        return error;
    questions.connection = lease.connection;
    questions.response.body.limit = MOST_REPLY_BYTES;
    error = converse(&questions);
    builder_free(&questions.response.body);
    bool may_answer_late = questions.answered < questions.count;
    peers_give_back(questions.driver->peers, &lease, error || !may_answer_late ? error : -EAGAIN);
    return error;
}

int driver_locate(struct driver_rpc *driver, const struct live_block *blocks, size_t count,
                  reply_taker *take, void *context)
{
    return ask(
        (struct questions){driver, put_locate, blocks, count, .take = take, .context = context});
}

struct id_range {
    int64_t first;
    size_t count;
};

/* All but the first id refer to the class by its handle, which is the stream's sixth. */
static void put_locate_broadcasts(struct builder *out, const struct driver_rpc *driver,
                                  const void *all, size_t index)
{
    static const uint8_t next_id[] = {TC_OBJECT, TC_REFERENCE, 0x00, 0x7e, 0x00, 0x05};
    const struct id_range *ids = (const struct id_range *)all + index;
    begin_message(out, driver, BLOCK_MASTER, RPC_GET_LOCATIONS);
    put_byte(out, TC_ARRAY);
    put_class(out, &(struct rpc_class_facts){.name = "[L" STORAGE "BlockId;"}, 0);
    put_big_endian(out, ids->count, sizeof(int32_t));
    for (size_t i = 0; i < ids->count; i++) {
        if (i == 0)
            begin_object(out, driver, RPC_BROADCAST_ID);
        else
            put_bytes(out, next_id, sizeof next_id);
        put_piece_fields(out, ids->first + (int64_t)i, 0);
    }
}

int driver_locate_broadcasts(struct driver_rpc *driver, int64_t first, size_t count,
                             reply_taker *take, void *context)
{
    struct id_range ids = {first, count};
    return ask((struct questions){driver, put_locate_broadcasts, &ids, 1, .take = take,
                                  .context = context});
}

static void put_get_statuses(struct builder *out, const struct driver_rpc *driver, const void *all,
                             size_t index)
{
    begin_message(out, driver, "MapOutputTracker", RPC_GET_STATUSES);
    put_big_endian(out, (uint64_t)((const int32_t *)all)[index], sizeof(int32_t));
}

int driver_ask_statuses(struct driver_rpc *driver, const int32_t *shuffles, size_t count,
                        int silence_ms, reply_taker *take, void *context)
{
    return ask((struct questions){driver, put_get_statuses, shuffles, count, silence_ms,
                                  .take = take, .context = context});
}
