/* What reads each shuffle, by the event log and by the UI of one real application. */
#include "spark/events/facts.h"
#include "spark/events/log_lines.h"
#include "spark/events/plan_text.h"
#include "tests/core/live_app.h"
#include "tests/support/recorded_ui.h"

#include <inttypes.h>

#define LOG FIXTURES_DIR "/spark-readers/4.1/events.zstd"

/* The shuffles of make.py, by id. */
static const struct {
    const char *readers, *consumer;
    uint32_t reducers;
    int64_t output_rows;
} shuffles[] = {
    {"4", "inner left of 1", 4, 1900}, /* join */
    {"4", "inner right of 0", 4, 1900},
    {"9", "outer left of 3, condition", 4, 2000}, /* outer join */
    {"9", "outer right of 2, condition", 4, 2000},
    {"13", "inner right of 5, broadcast, local", 4, 1900}, /* broadcast */
    {"15", "inner left of 4, broadcast, local", 4, 1900},
    {"20", "inner left of 7, split", 4, 1900}, /* split */
    {"20", "inner right of 6", 4, 1900},
    {"23", "inner left of 8", 4, 50},  /* self join */
    {"28", "inner right of -1", 4, 1}, /* join of totals */
    {"28", "aggregate", 4, -1},
    {"31", "aggregate, grows", 4, -1}, /* lists */
    {"34 36", "window", 4, -1},        /* window and sort, which first takes a sample */
    {"39", "sort", 4, -1},
    {"42", "write, requested", 4, -1},
    {"45", "repartition, requested", 3, -1},
    {"48", "aggregate", 4, -1},
    {"51", "inner left of 18", 4, 1900}, /* fixed */
    {"51", "inner right of 17", 4, 1900},
    {"52", "aggregate", 4, -1},
    {"55", "aggregate", 4, -1}, /* cache, which stages 57 and 61 then read in its place */
    {"61", "inner right of -1", 4, 1},
    {"64 67", "unknown", 2, -1}, /* RDD read twice */
    {"63", "unknown", 3, -1},
    {"69 73", "unknown", 3, -1}, /* RDD shuffled twice */
    {"71", "unknown", 5, -1},
    {"77", "stateful", 4, -1}, /* stream */
    {"79", "stateful", 4, -1},
    {"81", "unknown", 3, -1}, /* retry */
};

enum {
    COUNT = sizeof shuffles / sizeof *shuffles,
    MOST_MAPS = 4
};

static json_t *recording;
static struct history logged, asked;

static void begin(void)
{
    live_test_begin();
    recording = recording_read(FIXTURES_DIR "/spark-readers/4.1/replies.zst");
}

static void end(void)
{
    json_decref(recording);
    arena_free(&logged.arena);
    arena_free(&asked.arena);
    live_test_end();
}

TestSuite(readers, .init = begin, .fini = end);

/* The tasks of the stage that wrote the shuffle's first map. */
static const json_t *maps_of(size_t shuffle)
{
    const json_t *first = json_array_get(json_object_get(recording, "maps"), shuffle);
    const char *path;
    const json_t *tasks;
    json_object_foreach(json_object_get(recording, "end"), path, tasks)
        if (json_equal(json_object_get(json_array_get(tasks, 0), "taskId"),
                       json_array_get(first, 1)))
            return tasks;
    cr_assert_fail("no stage wrote shuffle %zu", shuffle);
    return NULL;
}

static void start_history(struct history *history)
{
    history->wants_readers = true;
    history->shuffles = arena_array(&history->arena, COUNT, sizeof *history->shuffles);
    for (; history->shuffle_count < COUNT; history->shuffle_count++) {
        const json_t *tasks = maps_of(history->shuffle_count);
        struct logged_map *maps = arena_array(&history->arena, MOST_MAPS, sizeof *maps);
        for (size_t i = 0; i < json_array_size(tasks); i++)
            maps[i] = (struct logged_map){field_number(json_array_get(tasks, i), "taskId"),
                                          .bytes = UINT64_MAX};
        history->shuffles[history->shuffle_count] = (struct logged_shuffle){
            maps, json_array_size(tasks), .id = (int32_t)history->shuffle_count};
    }
}

static void read_log(const char *path)
{
    struct event_logs logs = {.first = NULL};
    start_history(&logged);
    assert_number(event_logs_find(path, &logs), 0);
    assert_number(facts_read_history(&logged, &logs), 0);
    arena_free(&logs.arena);
}

/* Asks about one shuffle, or with LIVE_ALL about all. */
static void ask_ui(int32_t only)
{
    start_history(&asked);
    for (struct logged_shuffle *each = asked.shuffles; each < asked.shuffles + COUNT; each++) {
        each->is_unwanted = only != LIVE_ALL && each->id != only;
        mock_order(mock, "map %d %" PRId64 " %u", each->id, each->maps[0].id,
                   shuffles[each->id].reducers);
    }
    recording_replay(recording, "end", mock);
    asked.live = open_app(mock->url);
    list_app(SHUFFLES, LIVE_ALL);
    assert_number(facts_read_history(&asked, NULL), 0);
}

static const char *readers_of(const struct logged_shuffle *shuffle)
{
    const char *all = "";
    for (size_t i = 0; i < shuffle->reader_count; i++)
        all = text("%s%s%" PRId64, all, i > 0 ? " " : "", shuffle->readers[i].stage);
    return all;
}

static const char *consumer_of(const struct logged_shuffle *shuffle)
{
    static const char *const kinds[] = {"unknown",  "join",   "aggregate", "window", "sort",
                                        "stateful", "groups", "limit",     "write",  "repartition"};
    static const char *const types[JOIN_LEFT_ANTI + 1] = {
        [JOIN_INNER] = "inner", [JOIN_LEFT_OUTER] = "outer"};
    const struct consumer *consumer = &shuffle->consumer;
    const struct consuming_join *join = &consumer->join;
    const char *kind = kinds[consumer->kind];
    if (consumer->kind == CONSUMER_JOIN)
        kind = text("%s %s of %d%s%s", types[join->type], join->is_right ? "right" : "left",
                    join->partner, join->has_condition ? ", condition" : "",
                    join->is_broadcast ? ", broadcast" : "");
    return text("%s%s%s%s%s", kind, consumer->has_growing_buffers ? ", grows" : "",
                consumer->is_requested ? ", requested" : "", consumer->is_split ? ", split" : "",
                consumer->is_read_locally ? ", local" : "");
}

static const char *figures_of(const struct logged_reader *reader)
{
    return text("%" PRId64 " tasks, %.4f s, median %.4f s, %" PRId64 " B%s", reader->tasks,
                reader->slowest_seconds, reader->median_seconds, reader->spilled_bytes,
                reader->is_running ? ", runs" : "");
}

Test(readers, are_in_the_log_with_their_consumers)
{
    read_log(LOG);
    for (size_t i = 0; i < COUNT; i++) {
        const struct logged_shuffle *shuffle = &logged.shuffles[i];
        assert_text(readers_of(shuffle), shuffles[i].readers);
        assert_text(consumer_of(shuffle), shuffles[i].consumer);
        assert_number(shuffle->consumer.join.output_rows, shuffles[i].output_rows);
        assert_number(shuffle->all_maps, shuffle->map_count);
    }
    assert_text(logged.shuffles[22].job, "RDD read twice");
    assert_text(logged.shuffles[0].columns.all[1].name, "amount");
    assert_text(logged.shuffles[0].exchange.zone, "Asia/Tokyo");
    assert_text(logged.shuffles[11].exchange.zone, "Europe/Oslo");

    /* Stages 2 and 3 were skipped, and the last two ran twice. */
    const struct logged_stage *stages = logged.stages;
    cr_assert(stages[1].id == 1 && !stages[1].reads_shuffle);
    cr_assert(stages[2].id == 4 && stages[2].reads_shuffle);
    assert_number(stages[logged.stage_count - 2].id, 80);
}

Test(readers, are_the_same_in_the_ui)
{
    read_log(LOG);
    mock_order(mock, "set spark.sql.session.timeZone Asia/Tokyo");
    ask_ui(LIVE_ALL);
    for (size_t i = 0; i < COUNT; i++) {
        const struct logged_shuffle *shuffle = &asked.shuffles[i];
        /* The UI does not tell which of an RDD's two shuffles a later job has skipped. */
        assert_text(readers_of(shuffle), i == 24 ? "69" : shuffles[i].readers);
        assert_text(consumer_of(shuffle), shuffles[i].consumer);
        assert_text(figures_of(shuffle->readers), figures_of(logged.shuffles[i].readers));
        assert_text(shuffle->job, logged.shuffles[i].job);
        assert_number(shuffle->all_maps, shuffle->map_count);
        assert_number(shuffle->columns.count, logged.shuffles[i].columns.count);
    }
    assert_number(asked.stage_count, logged.stage_count);
    assert_text(asked.shuffles[0].exchange.zone, "Asia/Tokyo");
    cr_assert_null(asked.shuffles[13].exchange.zone, "no hash could confirm it");
}

Test(readers, of_one_shuffle_bring_only_its_partner)
{
    ask_ui(2);
    assert_number(asked.shuffles[2].readers->cores, 8);
    assert_text(consumer_of(&asked.shuffles[2]), shuffles[2].consumer);
    assert_text(readers_of(&asked.shuffles[3]), "9");
    assert_number(mock_count(mock, "ui */sql/*"), 1);
    assert_number(mock_count(mock, "ui */taskList\\?length=*"), 1);
}

Test(readers, may_have_counted_no_records_under_a_limit)
{
    size_t i;
    json_t *stage;
    json_array_foreach(json_object_get(json_object_get(recording, "end"), "stages"), i, stage)
        json_object_set_new(stage, "shuffleReadRecords", json_integer(0));
    ask_ui(LIVE_ALL);
    assert_text(readers_of(&asked.shuffles[0]), "4");
    assert_text(readers_of(&asked.shuffles[16]), "48");
    assert_text(readers_of(&asked.shuffles[15]), "45");
    assert_text(readers_of(&asked.shuffles[20]), "55");
    assert_text(readers_of(&asked.shuffles[18]), ""); /* Its job has two stages that could. */
}

/* Copies the log until stage 51 ends, but for the end of its first task. The others spill. */
static int copy_with_a_straggler(void *file, struct bytes line)
{
    bool is_of_stage = event_number(line, "Stage ID") == 51;
    if (is_of_stage && event_is(line, "SparkListenerStageCompleted"))
        return LOG_ENOUGH;
    if (is_of_stage && event_is(line, "SparkListenerTaskEnd")) {
        if (event_number(line, "Index") == 0)
            return 0;
        struct bytes head = text_take_until(&line, "\"Disk Bytes Spilled\":0");
        fprintf(file, "%.*s\"Disk Bytes Spilled\":1000", (int)head.size, head.start);
    }
    fprintf(file, "%.*s\n", (int)line.size, line.start);
    return 0;
}

Test(readers, count_a_task_that_still_runs)
{
    const char *path = scratch_path("log.inprogress");
    FILE *file = fopen(path, "w");
    struct event_logs logs = {.first = NULL};
    cr_assert(file && event_logs_find(LOG, &logs) == 0);
    struct log_reading reading = {logs.first, copy_with_a_straggler, .context = file};
    assert_number(log_read(&reading), 0);
    must(fclose(file));
    arena_free(&logs.arena);
    read_log(path);
    assert_text(figures_of(logged.shuffles[17].readers),
                "4 tasks, 0.2600 s, median 0.0620 s, 3000 B, runs");
}
