/*
 * Finds the stages that read each shuffle. The REST API lists a job's stages, with a skipped twin
 * for each that an earlier job ran, but not which is whose parent. So a stage is taken to read
 * another's shuffle only if the records that it read add up in just one way, or if no other stage
 * of its job could.
 *
 * A task counts its records only once it has read them all, so under a limit it counts none.
 *
 * A stage computes the highest of its RDDs. Its twins share that, and its ancestors have lower
 * ones.
 */
#include "base/error.h"
#include "spark/events/shuffle_index.h"
#include "spark/events/ui_writers.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_TIMED = 32, /* stages whose shuffles are gone, since each takes a request */
    BUSY_MS = 1000,  /* of all of a stage's tasks */
};

struct job {
    int64_t id;
    struct stage **stages; /* by RDD */
    size_t count;
};

/* One attempt, until they are merged. */
struct stage {
    int64_t id, rdd;
    int64_t records_read, records_written;
    int64_t busy_ms;
    const char *query; /* only of the stage that is asked for */
    bool has_input;    /* from a source, or a cache */
    bool has_run;
    struct ui_tasks tasks;

    const struct job *job;    /* the first that lists it, or NULL */
    struct stage *original;   /* itself if it ran, or else its only twin that wrote; or NULL */
    struct stage *sources[2]; /* whose records make up those that it read; or NULLs */
    struct builder readers;   /* of struct stage *, by id */
    bool has_times;
};

struct search {
    struct ui *ui;
    struct history *history;
    struct shuffle_index by_writer;
    struct builder listed;
    struct stage *stages; /* by id */
    size_t count;
    struct arena arena;
};

/* ---- The list of stages ---- */

/* Small enough to add up. */
static int64_t count_of(const json_t *object, const char *name)
{
    return MIN(MAX(field_number(object, name), 0), INT64_MAX / 4);
}

static const char *description_of(const json_t *attempt, struct arena *arena)
{
    const char *job = field_text(attempt, "description");
    job = *job ? job : field_text(attempt, "name");
    return arena_copy(arena, job, strlen(job));
}

static void describe_writer(const struct search *search, const json_t *attempt)
{
    struct logged_shuffle *shuffle =
        shuffle_with(search->by_writer, field_number(attempt, "stageId"));
    if (!shuffle)
        return;
    shuffle->job = description_of(attempt, &search->history->arena);
    shuffle->all_maps = MAX(shuffle->all_maps, field_number(attempt, "numTasks"));
}

static int list_attempt(const json_t *attempt, void *context)
{
    struct search *search = context;
    const char *status = field_text(attempt, "status");
    struct stage stage = {
        .id = field_number(attempt, "stageId"),
        .rdd = -1,
        .records_read = count_of(attempt, "shuffleReadRecords"),
        .records_written = count_of(attempt, "shuffleWriteRecords"),
        .busy_ms = count_of(attempt, "executorRunTime"),
        .has_input =
            (field_number(attempt, "inputBytes") | field_number(attempt, "inputRecords")) != 0,
        .has_run = strcmp(status, "SKIPPED") != 0 && strcmp(status, "PENDING") != 0,
        .tasks = {field_number(attempt, "attemptId"), count_of(attempt, "numCompleteTasks"),
                  .reader = {.tasks = count_of(attempt, "numTasks"),
                             .spilled_bytes = count_of(attempt, "diskBytesSpilled"),
                             .is_running = strcmp(status, "ACTIVE") == 0}},
    };
    stage.tasks.reader.stage = stage.id;
    if (stage.id == search->history->asked_stage)
        stage.query = description_of(attempt, &search->history->arena);
    size_t i;
    const json_t *rdd;
    json_array_foreach(json_object_get(attempt, "rddIds"), i, rdd)
        stage.rdd = MAX(stage.rdd, json_integer_value(rdd));
    describe_writer(search, attempt);
    put_bytes(&search->listed, &stage, sizeof stage);
    return search->listed.has_failed ? error_explain(-ENOMEM, "out of memory") : 0;
}

static int compare_ids(const void *a, const void *b)
{
    return ORDER(((const struct stage *)a)->id, ((const struct stage *)b)->id);
}

static void add_to(int64_t *sum, int64_t more)
{
    *sum = MIN(*sum + more, INT64_MAX / 4);
}

static void merge_attempt(struct stage *stage, const struct stage *attempt)
{
    struct ui_tasks *tasks = &stage->tasks;
    add_to(&stage->busy_ms, attempt->busy_ms);
    add_to(&stage->records_read, attempt->records_read);
    add_to(&stage->records_written, attempt->records_written);
    add_to(&tasks->reader.spilled_bytes, attempt->tasks.reader.spilled_bytes);
    stage->has_input |= attempt->has_input;
    stage->has_run |= attempt->has_run;
    tasks->last_attempt = MAX(tasks->last_attempt, attempt->tasks.last_attempt);
    tasks->successes = MAX(tasks->successes, attempt->tasks.successes);
    tasks->reader.tasks = MAX(tasks->reader.tasks, attempt->tasks.reader.tasks);
    tasks->reader.is_running |= attempt->tasks.reader.is_running;
}

static void merge_attempts(struct search *search)
{
    struct stage *all = search->stages = (struct stage *)search->listed.start;
    size_t count = search->listed.size / sizeof *all;
    qsort(all, count, sizeof *all, compare_ids);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && all[i].id == all[search->count - 1].id)
            merge_attempt(&all[search->count - 1], &all[i]);
        else
            all[search->count++] = all[i];
    }
}

static int compare_rdds(const void *a, const void *b)
{
    return ORDER((*(struct stage *const *)a)->rdd, (*(struct stage *const *)b)->rdd);
}

/* An RDD that two stages wrote may have been shuffled in two ways. */
static void find_originals(struct search *search)
{
    struct stage **all =
        (struct stage **)arena_array(&search->arena, search->count, sizeof(struct stage *));
    if (!all)
        return;
    for (size_t i = 0; i < search->count; i++)
        all[i] = &search->stages[i];
    qsort((void *)all, search->count, sizeof(struct stage *), compare_rdds);
    for (size_t first = 0, end; first < search->count; first = end) {
        struct stage *writer = NULL;
        size_t writers = 0;
        for (end = first; end < search->count && all[end]->rdd == all[first]->rdd; end++)
            if (all[end]->records_written > 0 && writers++ == 0)
                writer = all[end];
        for (size_t i = first; i < end; i++)
            all[i]->original = writers == 1 ? writer : NULL;
    }
    for (size_t i = 0; i < search->count; i++)
        if (all[i]->has_run)
            all[i]->original = all[i];
}

/* Nothing can be ruled out in a job of which the UI has dropped a stage. */
static void take_job(struct search *search, const json_t *listed)
{
    const json_t *ids = json_object_get(listed, "stageIds");
    struct job *job = arena_array(&search->arena, 1, sizeof *job);
    size_t count = json_array_size(ids);
    if (!job || count > MOST_WRITERS ||
        !(job->stages =
              (struct stage **)arena_array(&search->arena, count, sizeof(struct stage *))))
        return;
    job->id = field_number(listed, "jobId");
    for (; job->count < count; job->count++) {
        struct stage sought = {.id = json_integer_value(json_array_get(ids, job->count))};
        job->stages[job->count] =
            bsearch(&sought, search->stages, search->count, sizeof sought, compare_ids);
        if (!job->stages[job->count])
            return;
    }
    qsort((void *)job->stages, count, sizeof(struct stage *), compare_rdds);
    for (size_t i = 0; i < count; i++)
        if (!job->stages[i]->job || job->id < job->stages[i]->job->id)
            job->stages[i]->job = job;
}

/* ---- Who reads whom ---- */

/* So many of its job's stages, from the first, could be its ancestors. */
static size_t count_earlier(const struct stage *stage)
{
    size_t count = 0;
    while (stage->job && stage->job->stages[count]->rdd < stage->rdd)
        count++;
    return count;
}

/* All other stages of its job are then its ancestors. */
static bool ends_job(const struct stage *stage)
{
    return stage->job && stage->job->stages[stage->job->count - 1] == stage;
}

static bool may_read_any(const struct stage *stage)
{
    return stage->records_read > 0 || stage->tasks.reader.is_running || !stage->has_input;
}

/* It may have read one shuffle, or two, or one twice. */
static void find_sources(struct stage *stage)
{
    size_t count = stage->records_read > 0 ? count_earlier(stage) : 0;
    size_t ways = 0;
    for (size_t i = 0; i < count && ways < 2; i++) {
        struct stage *one = stage->job->stages[i]->original;
        if (!one || stage->tasks.reader.is_running)
            ways = 2;
        for (size_t j = 0; one && one->records_written > 0 && j <= i && ways < 2; j++) {
            struct stage *other = stage->job->stages[j]->original;
            int64_t rest = stage->records_read - one->records_written;
            if (rest == 0 ? j == i : rest == other->records_written) {
                stage->sources[0] = one;
                stage->sources[1] = other;
                ways++;
            }
        }
    }
    if (ways > 1)
        stage->sources[0] = stage->sources[1] = NULL;
}

static bool has_source(const struct stage *stage, const struct stage *writer)
{
    return stage->sources[0] == writer || stage->sources[1] == writer;
}

static bool may_read(const struct stage *listed, const struct stage *writer)
{
    const struct stage *stage = listed->original;
    if (!stage || !stage->job)
        return true;
    if (stage->sources[0])
        return has_source(stage, writer);
    return (may_read_any(stage) || ends_job(stage)) &&
           bsearch((const void *)&writer, (void *)stage->job->stages, stage->job->count,
                   sizeof(struct stage *), compare_rdds);
}

/* Some stage of a job reads each of the others but the last, unless a cache has their rows. */
static bool is_only_reader(const struct stage *stage, size_t writer)
{
    struct stage *const *all = stage->job->stages;
    for (size_t i = writer + 1; i < stage->job->count; i++)
        if (all[i] != stage && all[i]->rdd > all[writer]->rdd &&
            may_read(all[i], all[writer]->original))
            return false;
    return true;
}

static void find_writers(struct stage *stage)
{
    bool has_read = stage->records_read > 0;
    size_t count = has_read || (stage->has_run && ends_job(stage)) ? count_earlier(stage) : 0;
    for (size_t i = 0; i < count; i++) {
        struct stage *writer = stage->job->stages[i]->original;
        if (!writer)
            continue;
        bool may_use_cache = writer->readers.size > 0 && (stage->has_input || !has_read);
        if (has_source(stage, writer) || (count == 1 && has_read) ||
            (!may_use_cache && is_only_reader(stage, i)))
            put_bytes(&writer->readers, (const void *)&stage, sizeof(struct stage *));
    }
}

/* ---- Results ---- */

static void list_stages(const struct search *search)
{
    struct history *history = search->history;
    history->stages = arena_array(&history->arena, search->count, sizeof *history->stages);
    for (size_t i = 0; history->stages && i < search->count; i++) {
        const struct stage *stage = &search->stages[i];
        bool is_uncounted = ends_job(stage) && count_earlier(stage) > 0 && may_read_any(stage);
        if (stage->has_run)
            history->stages[history->stage_count++] = (struct logged_stage){
                (int32_t)stage->id, stage->records_read > 0 || is_uncounted,
                .wrote_shuffle = stage->records_written > 0, stage->query, stage->tasks.reader};
    }
}

static int list_readers(const struct search *search, const struct stage *writer)
{
    struct logged_shuffle *shuffle = shuffle_with(search->by_writer, writer->id);
    struct stage **readers = (struct stage **)writer->readers.start;
    size_t count = writer->readers.size / sizeof(struct stage *);
    search->history->arena.has_failed |= writer->readers.has_failed;
    if (!shuffle || count == 0)
        return 0;
    shuffle->readers = arena_array(&search->history->arena, count, sizeof *shuffle->readers);
    for (size_t i = 0; shuffle->readers && i < count; i++) {
        int error = readers[i]->has_times ? 0 : ui_time_tasks(search->ui, &readers[i]->tasks);
        if (error)
            return error;
        readers[i]->has_times = true;
        shuffle->readers[shuffle->reader_count++] = readers[i]->tasks.reader;
    }
    return 0;
}

/* The busiest that has read a shuffle, and has no times yet; or the one that is asked for. */
static struct stage *next_to_time(const struct search *search)
{
    long asked = search->history->asked_stage;
    struct stage *next = NULL;
    for (struct stage *stage = search->stages; stage < search->stages + search->count; stage++) {
        bool is_wanted =
            asked >= 0 ? stage->id == asked : stage->records_read > 0 && stage->busy_ms >= BUSY_MS;
        if (is_wanted && stage->has_run && !stage->has_times &&
            (!next || stage->busy_ms > next->busy_ms))
            next = stage;
    }
    return next;
}

static int time_other_stages(const struct search *search)
{
    int error = 0;
    struct stage *stage;
    for (size_t i = 0; !error && i < MOST_TIMED && (stage = next_to_time(search)); i++) {
        error = ui_time_tasks(search->ui, &stage->tasks);
        stage->has_times = true;
    }
    return error;
}

static int conclude(struct search *search)
{
    merge_attempts(search);
    find_originals(search);
    size_t i;
    const json_t *job;
    json_array_foreach(search->ui->jobs, i, job)
        take_job(search, job);
    for (i = 0; i < search->count; i++)
        find_sources(&search->stages[i]);
    for (i = 0; i < search->count; i++)
        find_writers(&search->stages[i]);
    int error = 0;
    for (i = 0; i < search->count; i++) {
        error = error ? error : list_readers(search, &search->stages[i]);
        builder_free(&search->stages[i].readers);
    }
    if (!error && search->history->wants_stages)
        error = time_other_stages(search);
    list_stages(search);
    return error;
}

int ui_find_readers(struct ui *ui, struct history *history)
{
    struct search search = {
        ui, history, .by_writer = index_shuffles(history, offsetof(struct logged_shuffle, stage))};
    int error = ui_read_jobs(ui);
    if (!error)
        error = live_visit(ui->app, "stages", NULL, list_attempt, &search);
    if (!error && search.listed.size > 0)
        error = conclude(&search);
    history->arena.has_failed |= search.arena.has_failed;
    builder_free(&search.listed);
    arena_free(&search.arena);
    return error;
}
