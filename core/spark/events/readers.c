/*
 * Finds the stages that read each shuffle, and sums up their tasks.
 *
 * A stage names its parent stages, but that is the writer only within one job. A later job, as each
 * one is under adaptive execution, gets a twin of the writer with a new number, and skips it. So
 * readers are found by the RDD that the writer computed, which one of their RDDs has as a parent.
 *
 * A query makes that RDD for one shuffle. Other code can shuffle one RDD twice, but there only one
 * RDD ever reads each shuffle, and the writer's own job shows which.
 */
#include "spark/events/lineage.h"
#include "spark/events/passes.h"
#include "spark/events/plan_text.h"
#include "spark/events/shuffle_index.h"
#include "spark/events/task_times.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

/* Each of these four starts with its id, by which a tree has it. */
struct reading_stage {
    int64_t id;
    struct task_times times;
    bool has_read;       /* any record of any shuffle */
    bool has_one_source; /* if it reads at all, it reads each shuffle in its lineage */
    bool has_written;    /* any byte of a shuffle */
    bool is_rerun;       /* of some of its partitions */
    const char *query;
    struct reading_stage *next;
};

struct query {
    int64_t execution;
    const char *description;
};

struct running_task {
    int64_t id;
    int64_t launched_ms;
    struct reading_stage *stage;
};

struct written {
    int64_t rdd;
    int64_t reading_rdd; /* or -1 */
    struct logged_shuffle *shuffle;
    struct written *of_same_rdd;
    struct link *links; /* the newest first */
};

struct link {
    struct reading_stage *stage;
    bool may_use_cache; /* which an earlier reader has filled */
    struct link *next;
};

struct pass {
    struct history *history;
    struct shuffle_index by_writer, by_join;
    struct written *written; /* one for each of the history's shuffles */
    void *by_rdd, *stages, *tasks, *queries;
    struct reading_stage *first_stage;
    struct lineage lineage; /* of the stage that the line submits */
    struct builder listed;  /* of struct logged_stage */
    int64_t latest_ms;
    int64_t executors, cores_of_each;
    struct arena arena;
};

static int compare_ids(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static void *find(void *const *tree, int64_t id)
{
    void *const *found = tfind(&id, tree, compare_ids);
    return found ? *found : NULL;
}

/* Returns the item that the tree then has with that id, or NULL without memory. */
static void *insert(struct pass *pass, void **tree, void *item)
{
    void *const *found = tsearch(item, tree, compare_ids);
    pass->arena.has_failed |= !found;
    return found ? *found : NULL;
}

static struct written *written_of(const struct pass *pass, const struct logged_shuffle *shuffle)
{
    return &pass->written[shuffle - pass->history->shuffles];
}

/* ---- Stages ---- */

static const char *job_of(struct pass *pass, struct bytes submission)
{
    const char *job = event_string(submission, "spark.job.description", &pass->history->arena);
    return job ? job : event_string(submission, "Stage Name", &pass->history->arena);
}

static void note_writer(struct pass *pass, struct logged_shuffle *shuffle, struct bytes line)
{
    struct written *written = written_of(pass, shuffle);
    if (written->shuffle)
        return;
    *written = (struct written){pass->lineage.rdds[0].id, .reading_rdd = -1, .shuffle = shuffle};
    struct written *first = insert(pass, &pass->by_rdd, written);
    if (first && first != written) {
        written->of_same_rdd = first->of_same_rdd;
        first->of_same_rdd = written;
    }
    shuffle->all_maps = pass->lineage.partitions;
    shuffle->job = job_of(pass, line);
}

static struct reading_stage *reading_stage(struct pass *pass, int64_t id)
{
    struct reading_stage *stage = find(&pass->stages, id);
    if (stage || !(stage = arena_array(&pass->arena, 1, sizeof *stage)))
        return stage;
    const struct lineage *lineage = &pass->lineage;
    *stage = (struct reading_stage){id, .times.reader.stage = id,
                                    .has_one_source =
                                        lineage->shuffles == 1 ||
                                        (lineage->needed_shuffles == 0 && lineage->caches == 1),
                                    .next = pass->first_stage};
    pass->first_stage = stage;
    return insert(pass, &pass->stages, stage);
}

static void link_reader(struct pass *pass, struct written *written, int64_t id, bool is_needed)
{
    struct link *last = written->links;
    if (last && last->stage->id == id) {
        last->may_use_cache &= !is_needed;
        return;
    }
    struct link *link = arena_array(&pass->arena, 1, sizeof *link);
    struct reading_stage *stage = reading_stage(pass, id);
    if (!link || !stage)
        return;
    *link = (struct link){stage, .may_use_cache = last && !is_needed, .next = last};
    written->links = link;
}

/* The stage's only RDD that has this parent, or NULL. */
static const struct stage_rdd *only_child(const struct lineage *lineage, int64_t parent)
{
    const struct stage_rdd *found = NULL;
    for (const struct stage_rdd *rdd = lineage->rdds; rdd < lineage->rdds + lineage->count; rdd++) {
        struct bytes parents = rdd->parents;
        for (int64_t id; (id = take_listed_id(&parents)) >= 0;) {
            if (id == parent && found && found != rdd)
                return NULL;
            found = id == parent ? rdd : found;
        }
    }
    return found;
}

static void link_by_stages(struct pass *pass, int64_t stage)
{
    struct bytes parents = pass->lineage.parent_stages;
    for (int64_t parent; (parent = take_listed_id(&parents)) >= 0;) {
        const struct logged_shuffle *shuffle = shuffle_with(pass->by_writer, parent);
        struct written *written = shuffle ? written_of(pass, shuffle) : NULL;
        if (!written || !written->shuffle || (written->links && written->links->stage->id == stage))
            continue;
        const struct stage_rdd *child = only_child(&pass->lineage, written->rdd);
        if (child)
            written->reading_rdd = child->id;
        link_reader(pass, written, stage, child ? child->is_needed : pass->lineage.caches == 0);
    }
}

static void link_by_rdd(struct pass *pass, int64_t stage, const struct stage_rdd *rdd)
{
    struct bytes parents = rdd->parents;
    for (int64_t parent; (parent = take_listed_id(&parents)) >= 0;)
        for (struct written *each = find(&pass->by_rdd, parent); each; each = each->of_same_rdd)
            if (rdd->reads_sql_shuffle || each->reading_rdd == rdd->id)
                link_reader(pass, each, stage, rdd->is_needed);
}

/* A side that is partitioned already has no shuffle. An RDD that is joined with itself has two. */
static void pair_sides(struct pass *pass, const struct stage_rdd *join)
{
    struct logged_shuffle *sides[2] = {NULL, NULL};
    struct bytes parents = join->parents;
    for (int i = 0; i < 2; i++)
        for (const struct written *each = find(&pass->by_rdd, take_listed_id(&parents));
             each && !sides[i]; each = each->of_same_rdd)
            if (each->reading_rdd == join->id && each->shuffle != sides[0])
                sides[i] = each->shuffle;
    for (int i = 0; i < 2; i++)
        if (sides[i])
            sides[i]->consumer =
                (struct consumer){CONSUMER_JOIN, .join = {join->join, .is_right = i == 1,
                                                          .partner = sides[!i] ? sides[!i]->id : -1,
                                                          .output_rows = -1}};
}

static void take_query(struct pass *pass, struct bytes line)
{
    struct query *query = arena_array(&pass->arena, 1, sizeof *query);
    if (!query)
        return;
    *query = (struct query){event_number(line, "executionId"),
                            event_string(line, "description", &pass->history->arena)};
    insert(pass, &pass->queries, query);
}

static const char *query_of(struct pass *pass, struct bytes submission)
{
    struct bytes execution = event_field(submission, "spark.sql.execution.id");
    const struct query *query =
        text_take(&execution, "\"") ? find(&pass->queries, text_take_number(&execution)) : NULL;
    return query ? query->description : job_of(pass, submission);
}

static void take_submission(struct pass *pass, struct bytes line)
{
    const struct lineage *lineage = &pass->lineage;
    int64_t id = event_number(line, "Stage ID");
    pass->arena.has_failed |= !lineage_read(&pass->lineage, line);
    if (id < 0 || id > INT32_MAX || lineage->count == 0)
        return;
    struct bytes parents = lineage->parent_stages;
    struct logged_stage listed = {(int32_t)id, .reads_shuffle = take_listed_id(&parents) >= 0};
    put_bytes(&pass->listed, &listed, sizeof listed);

    struct logged_shuffle *shuffle = shuffle_with(pass->by_writer, id);
    if (shuffle)
        note_writer(pass, shuffle, line);
    if (!find(&pass->stages, id)) { /* Otherwise this is another attempt. */
        for (size_t i = 0; i < lineage->count; i++)
            link_by_rdd(pass, id, &lineage->rdds[i]);
        link_by_stages(pass, id);
        for (size_t i = 0; i < lineage->count; i++)
            if (lineage->rdds[i].join != JOIN_UNKNOWN)
                pair_sides(pass, &lineage->rdds[i]);
    }
    struct reading_stage *stage = reading_stage(pass, id);
    if (stage && !stage->query) {
        stage->query = query_of(pass, line);
        stage->is_rerun = event_number(line, "Number of Tasks") < lineage->partitions;
    }
    if (stage) {
        struct logged_reader *reader = &stage->times.reader;
        reader->tasks = MAX(reader->tasks, event_number(line, "Number of Tasks"));
        reader->is_running = true;
    }
}

/* Among a stage's accumulables is {"ID":7,"Name":"number of output rows","Value":"80",...}. */
static void take_joins_rows(const struct pass *pass, struct bytes line)
{
    struct bytes rest = event_field(event_field(line, "Accumulables"), "ID");
    for (; rest.size > 0; rest = event_field(rest, "ID")) {
        struct shuffle_index sides = shuffles_with(pass->by_join, text_take_number(&rest));
        struct bytes value = sides.count > 0 ? event_field(rest, "Value") : bytes_of("");
        text_take(&value, "\"");
        int64_t rows = text_take_number(&value);
        /* A sort runs the join twice, first for a sample, and the accumulator sums both. */
        for (size_t i = 0; i < sides.count; i++)
            if (sides.all[i].shuffle->consumer.join.output_rows < 0)
                sides.all[i].shuffle->consumer.join.output_rows = rows;
    }
}

static void take_completion(struct pass *pass, struct bytes line)
{
    struct reading_stage *stage = find(&pass->stages, event_number(line, "Stage ID"));
    if (!stage)
        return;
    stage->times.reader.is_running = false;
    if (event_field(line, "Failure Reason").size > 0)
        return;
    pass->arena.has_failed |= !task_times_settle(&stage->times);
    take_joins_rows(pass, line);
}

/* ---- Tasks ---- */

static void start_task(struct pass *pass, struct reading_stage *stage, struct bytes line)
{
    struct logged_reader *reader = &stage->times.reader;
    reader->cores = MAX(reader->cores, pass->executors * pass->cores_of_each);
    struct running_task *task = malloc(sizeof *task);
    pass->arena.has_failed |= !task;
    if (!task)
        return;
    *task = (struct running_task){event_number(line, "Task ID"), event_number(line, "Launch Time"),
                                  stage};
    if (task->launched_ms < 0 || insert(pass, &pass->tasks, task) != task)
        free(task);
}

/* These ends say nothing of how long the task's rows take. */
static bool is_beside_the_point(struct bytes line, struct bytes reason)
{
    return text_take(&reason, "\"Resubmitted\"") || text_take(&reason, "\"FetchFailed\"") ||
           (text_take(&reason, "\"TaskKilled\"") && text_has(line, LOST_TO_SPECULATION));
}

static void end_task(struct pass *pass, struct reading_stage *stage, struct bytes line)
{
    int64_t launched = event_number(line, "Launch Time");
    int64_t finished = event_number(line, "Finish Time");
    struct running_task *task = find(&pass->tasks, event_number(line, "Task ID"));
    if (task)
        tdelete(task, &pass->tasks, compare_ids);
    free(task);
    struct bytes reason = event_field(line, "Reason");
    if (launched < 0 || finished < launched || is_beside_the_point(line, reason))
        return;
    struct bytes metrics = event_field(line, "Task Metrics");
    int64_t records = event_number(metrics, "Total Records Read");
    int64_t spilled = event_number(metrics, "Disk Bytes Spilled");
    int64_t *sum = &stage->times.reader.spilled_bytes;
    *sum += MIN(MAX(spilled, 0), INT64_MAX - *sum);
    stage->has_written |= event_number(metrics, "Shuffle Bytes Written") > 0;
    stage->has_read |= records > 0;
    task_times_add(&stage->times, finished - launched);
    if (text_take(&reason, "\"Success\""))
        task_times_add_success(&stage->times, finished - launched);
}

static int visit(void *context, struct bytes line)
{
    struct pass *pass = context;
    bool is_end = event_is(line, "SparkListenerTaskEnd");
    if (is_end || event_is(line, "SparkListenerTaskStart")) {
        int64_t now = event_number(line, is_end ? "Finish Time" : "Launch Time");
        pass->latest_ms = MAX(pass->latest_ms, now);
        struct reading_stage *stage = find(&pass->stages, event_number(line, "Stage ID"));
        if (stage)
            (is_end ? end_task : start_task)(pass, stage, line);
    } else if (event_is(line, "SparkListenerStageSubmitted")) {
        take_submission(pass, line);
    } else if (event_is(line, "SparkListenerStageCompleted")) {
        take_completion(pass, line);
    } else if (event_is(line, "SQLExecutionStart")) {
        take_query(pass, line);
    } else if (event_is(line, "SparkListenerExecutorAdded")) {
        int64_t cores = event_number(line, "Total Cores");
        pass->cores_of_each = MIN(cores, UINT16_MAX);
        pass->executors++;
    } else if (event_is(line, "SparkListenerExecutorRemoved")) {
        pass->executors -= pass->executors > 0;
    }
    return pass->arena.has_failed || pass->listed.has_failed ? -ENOMEM : 0;
}

/* ---- Results ---- */

/* A task that has not ended has taken at least until the log's last. */
static void end_running_tasks(struct pass *pass)
{
    while (pass->tasks) {
        struct running_task *task = *(struct running_task **)pass->tasks;
        if (task->stage->times.reader.is_running)
            task_times_add(&task->stage->times, pass->latest_ms - task->launched_ms);
        tdelete(task, &pass->tasks, compare_ids);
        free(task);
    }
}

static void list_readers(const struct written *written, struct arena *arena)
{
    struct logged_shuffle *shuffle = written->shuffle;
    size_t count = 0;
    for (const struct link *link = written->links; link; link = link->next)
        count++;
    if (count == 0 || !(shuffle->readers = arena_array(arena, count, sizeof *shuffle->readers)))
        return;
    for (const struct link *link = written->links; link; link = link->next)
        if (!link->may_use_cache || (link->stage->has_read && link->stage->has_one_source))
            shuffle->readers[shuffle->reader_count++] = link->stage->times.reader;
    qsort(shuffle->readers, shuffle->reader_count, sizeof *shuffle->readers, compare_ids);
}

static int compare_stages(const void *a, const void *b)
{
    return ORDER(((const struct logged_stage *)a)->id, ((const struct logged_stage *)b)->id);
}

/* Each attempt of a stage was listed. */
static void list_stages(const struct pass *pass)
{
    struct history *history = pass->history;
    size_t count = pass->listed.size / sizeof *history->stages;
    struct logged_stage *all = count > 0 ? arena_array(&history->arena, count, sizeof *all) : NULL;
    if (!(history->stages = all))
        return;
    memcpy(all, pass->listed.start, pass->listed.size);
    qsort(all, count, sizeof *all, compare_stages);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || all[i].id != all[history->stage_count - 1].id)
            all[history->stage_count++] = all[i];
    for (struct logged_stage *listed = all; listed < all + history->stage_count; listed++) {
        const struct reading_stage *stage = find(&pass->stages, listed->id);
        if (!stage)
            continue;
        listed->wrote_shuffle = stage->has_written && !stage->is_rerun;
        listed->query = stage->query;
        listed->times = stage->times.reader;
    }
}

static void keep_item(void *item)
{
    (void)item;
}

int read_readers(struct history *history, struct log_reading *reading)
{
    struct pass pass = {
        history,
        .by_writer = index_shuffles(history, offsetof(struct logged_shuffle, stage)),
        .by_join = index_shuffles(history, offsetof(struct logged_shuffle, ties.output_rows)),
    };
    pass.written = arena_array(&pass.arena, history->shuffle_count, sizeof *pass.written);
    reading->visit = visit;
    reading->context = &pass;
    int error = pass.written ? log_read(reading) : 0;
    end_running_tasks(&pass);
    for (struct reading_stage *stage = pass.first_stage; stage; stage = stage->next)
        pass.arena.has_failed |= !task_times_settle(&stage->times);
    for (size_t i = 0; pass.written && i < history->shuffle_count; i++)
        list_readers(&pass.written[i], &history->arena);
    list_stages(&pass);
    history->arena.has_failed |= pass.arena.has_failed;
    tdestroy(pass.by_rdd, keep_item);
    tdestroy(pass.stages, keep_item);
    tdestroy(pass.queries, keep_item);
    builder_free(&pass.lineage.room);
    builder_free(&pass.listed);
    arena_free(&pass.arena);
    return error;
}
